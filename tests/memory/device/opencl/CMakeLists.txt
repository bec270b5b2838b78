add_library(opencl_spy SHARED spy/commands.c spy/layer.c spy/ledger.c)
target_include_directories(opencl_spy PUBLIC spy ${PROJECT_SOURCE_DIR}/include)
target_include_directories(opencl_spy SYSTEM PRIVATE ${TENURE_OPENCL_INCLUDE_DIR})
target_link_libraries(opencl_spy PRIVATE Threads::Threads)
# It is part of the driver. Instrumented, its counters would also hide races between its callers.
target_compile_options(opencl_spy PRIVATE -fno-sanitize=all)
target_link_options(opencl_spy PRIVATE -fno-sanitize=all)
set_target_properties(opencl_spy PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# A system without OpenCL, one part at a time. Each test names the reason that it expects.
add_executable(test_opencl_missing test_missing.c)
target_link_libraries(test_opencl_missing PRIVATE test_support)
add_library(opencl_old_loader MODULE old_loader.c)
target_include_directories(opencl_old_loader PRIVATE ${PROJECT_SOURCE_DIR}/include)
set(systems ${CMAKE_CURRENT_BINARY_DIR}/systems)
set_target_properties(opencl_old_loader PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${systems}/old
                      OUTPUT_NAME OpenCL SUFFIX .so.1)
add_dependencies(test_opencl_missing opencl_old_loader)
file(WRITE ${systems}/broken/libOpenCL.so.1 "")
file(MAKE_DIRECTORY ${systems}/no-vendors)

function(add_missing_test part reason environment)
  add_test(NAME test_opencl_missing.${part} COMMAND test_opencl_missing ${reason})
  set_tests_properties(test_opencl_missing.${part} PROPERTIES TIMEOUT 60
                       ENVIRONMENT "${environment}")
endfunction()

add_missing_test(loader "no OpenCL loader: " LD_LIBRARY_PATH=${systems}/broken)
add_missing_test(function "has no clGetDeviceIDs" LD_LIBRARY_PATH=${systems}/old)

add_missing_test(platform "found no platform" OCL_ICD_VENDORS=${systems}/no-vendors)
if(EXISTS /etc/OpenCL/vendors/pocl.icd)
  add_missing_test(device "no OpenCL platform has a device"
                   "OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd;POCL_DEVICES=none")
endif()

add_library(opencl_native STATIC native.c)
target_link_libraries(opencl_native PUBLIC test_support opencl_spy ${TENURE_OPENCL_LOADER})

foreach(topic IN ITEMS device interop launch objects transfers)
  tenure_add_device_test(test_opencl_${topic} test_${topic}.c DEVICES opencl)
  target_link_libraries(test_opencl_${topic} PRIVATE opencl_native)
endforeach()
set_property(TEST test_opencl_interop.opencl APPEND PROPERTY ENVIRONMENT
             "POCL_DEVICES=pthread pthread")

set_target_properties(opencl_pipeline PROPERTIES EXCLUDE_FROM_ALL OFF)
add_test(NAME example_opencl_pipeline COMMAND opencl_pipeline)
set_tests_properties(example_opencl_pipeline PROPERTIES TIMEOUT 300)

set_property(TEST example_opencl_pipeline test_opencl_interop.opencl test_opencl_launch.opencl
             test_opencl_objects.opencl APPEND PROPERTY ENVIRONMENT
             "LSAN_OPTIONS=suppressions='${POCL_LEAKS}'")
set_property(TEST test_opencl_transfers.opencl APPEND PROPERTY ENVIRONMENT
             "TSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/pocl_threads.supp'")
