tenure_add_test(test_trace test_trace.c)
target_link_libraries(test_trace PRIVATE test_support)
