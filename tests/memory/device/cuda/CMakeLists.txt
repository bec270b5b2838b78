foreach(part IN ITEMS faults interop transfers)
  tenure_add_device_test(cuda_${part} test_${part}.c support.c DEVICES cuda)
  target_include_directories(cuda_${part} SYSTEM PRIVATE ${TENURE_CUDA_INCLUDE_DIR})
endforeach()
target_compile_definitions(cuda_faults PRIVATE CUDA_HEADER="${TENURE_CUDA_INCLUDE_DIR}/cuda.h")

tenure_add_test(cuda_stand_in_rules test_stand_in.c)
target_link_libraries(cuda_stand_in_rules PRIVATE cuda_stand_in)
set_tests_properties(cuda_stand_in_rules PROPERTIES
                     ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:cuda_stand_in>)

# Two drivers that cannot be used, found ahead of any that is installed.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/unloadable/libcuda.so.1 "")
add_library(cuda_old_driver SHARED old_driver.c)
set_target_properties(cuda_old_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/old)
add_executable(cuda_no_driver test_no_driver.c)
target_link_libraries(cuda_no_driver PRIVATE test_support)
add_dependencies(cuda_no_driver cuda_old_driver)
foreach(driver IN ITEMS unloadable old)
  add_test(NAME cuda_no_driver.${driver} COMMAND cuda_no_driver ${driver})
  set_tests_properties(cuda_no_driver.${driver} PROPERTIES
                       ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/${driver})
endforeach()
