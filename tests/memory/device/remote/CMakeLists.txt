# The remote backend. Every socket here is on loopback.

tenure_add_test(remote_addresses test_addresses.c)

tenure_add_device_test(remote_bad_servers test_bad_servers.c DEVICES host)
tenure_add_device_test(remote_calls test_calls.c local_server.c DEVICES host opencl)
tenure_add_device_test(remote_comparator test_comparator.c local_server.c DEVICES host opencl)
add_executable(remote_stock_server test_stock_server.c)
foreach(program IN ITEMS bad_servers calls comparator stock_server)
  target_link_libraries(remote_${program} PRIVATE tensor_common tenure_server test_support)
endforeach()
set_property(TEST remote_comparator.opencl APPEND PROPERTY ENVIRONMENT
             "LSAN_OPTIONS=suppressions='${POCL_LEAKS}'")
