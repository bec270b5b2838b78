tenure_add_test(remote_ring test_ring.c)
target_link_libraries(remote_ring PRIVATE test_support)
tenure_add_test(remote_packets test_packets.c fuzzing.c)
target_link_libraries(remote_packets PRIVATE tenure_server)

# docs/contributing/development.md says how to build and run it.
if(TENURE_SANITIZE MATCHES fuzzer-no-link)
  add_executable(remote_fuzzer EXCLUDE_FROM_ALL fuzzing.c)
  target_compile_definitions(remote_fuzzer PRIVATE TN_WITH_LIBFUZZER)
  target_link_libraries(remote_fuzzer PRIVATE tenure_server -fsanitize=fuzzer)
endif()
