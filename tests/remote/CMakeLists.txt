# The wire code, the server and the remote backend. Every socket here is on loopback.

include(../support/device_tests.cmake)

tenure_add_test(remote_addresses test_addresses.c)
tenure_add_test(remote_ring test_ring.c)
target_link_libraries(remote_ring PRIVATE test_support)
tenure_add_test(remote_packets test_packets.c fuzzing.c)
target_link_libraries(remote_packets PRIVATE tenure_server)

tenure_add_device_test(remote_bad_servers test_bad_servers.c DEVICES host)
tenure_add_device_test(remote_calls test_calls.c local_server.c DEVICES host opencl)
tenure_add_device_test(remote_comparator test_comparator.c local_server.c DEVICES host opencl)
add_executable(remote_stock_server test_stock_server.c)
foreach(program IN ITEMS bad_servers calls comparator stock_server)
  target_link_libraries(remote_${program} PRIVATE tensor_common tenure_server test_support)
endforeach()
set_property(TEST remote_comparator.opencl APPEND PROPERTY ENVIRONMENT
             "LSAN_OPTIONS=suppressions='${PROJECT_SOURCE_DIR}/tests/opencl/pocl_leaks.supp'")

set_target_properties(remote_tensor PROPERTIES EXCLUDE_FROM_ALL OFF)
tenure_add_pytest(remote_serve test_serve.py test_bad_clients.py test_users.py)
tenure_add_pytest(remote_conformance test_remote_conformance.py -k conformance_on_host)
tenure_add_pytest(remote_conformance_more FULL test_remote_conformance.py
                  -k "not conformance_on_host")
tenure_add_pytest(remote_tvm FULL test_tvm.py)

# docs/remote.md says how to build and run it.
if(TENURE_SANITIZE MATCHES fuzzer-no-link)
  add_executable(remote_fuzzer EXCLUDE_FROM_ALL fuzzing.c)
  target_include_directories(remote_fuzzer PRIVATE ..)
  target_compile_definitions(remote_fuzzer PRIVATE TN_WITH_LIBFUZZER)
  target_link_libraries(remote_fuzzer PRIVATE tenure_server -fsanitize=fuzzer)
endif()
