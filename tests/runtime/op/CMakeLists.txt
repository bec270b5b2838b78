add_library(op_reference STATIC reference.c)
target_link_libraries(op_reference PUBLIC tenure_core)
add_library(op_append STATIC append.c)
target_link_libraries(op_append PUBLIC op_reference test_support)

foreach(topic IN ITEMS prepare runs refusals registry comparator)
  tenure_add_device_test(test_op_${topic} test_${topic}.c DEVICES host test-slabs opencl)
  target_link_libraries(test_op_${topic} PRIVATE op_append)
endforeach()
foreach(topic IN ITEMS gemm faults)
  tenure_add_device_test(test_op_${topic} test_${topic}.c DEVICES host opencl)
  target_link_libraries(test_op_${topic} PRIVATE op_append)
endforeach()

add_executable(gemm_combinations gemm_combinations.c)
target_link_libraries(gemm_combinations PRIVATE op_reference)
set_target_properties(quantized_network PROPERTIES EXCLUDE_FROM_ALL OFF)
foreach(device IN ITEMS host opencl)
  add_test(NAME gemm_combinations.${device} COMMAND gemm_combinations ${device})
  set_tests_properties(gemm_combinations.${device} PROPERTIES TIMEOUT 300)
endforeach()
# Checked mode puts guard pages round each tensor, and makes released ones unreadable.
set_tests_properties(gemm_combinations.host PROPERTIES ENVIRONMENT TENURE_CHECK=1)

add_test(NAME example_quantized_network COMMAND quantized_network opencl)
set_tests_properties(example_quantized_network PROPERTIES TIMEOUT 300)

set_property(TEST gemm_combinations.opencl test_op_gemm.opencl test_op_faults.opencl
             example_quantized_network APPEND PROPERTY ENVIRONMENT
             "LSAN_OPTIONS=suppressions='${POCL_LEAKS}'")

# Python cannot load a library that was built with a sanitizer.
if(NOT TENURE_SANITIZE)
  tenure_add_pytest(gemm_ort test_gemm_ort.py)
  tenure_add_pytest(gemm_aarch64 FULL test_gemm_aarch64.py)
endif()
