tenure_add_device_test(test_metal_interop test_interop.c DEVICES metal)
target_link_libraries(test_metal_interop PRIVATE conformance_buffers)

add_executable(metal_commands ${PROJECT_SOURCE_DIR}/examples/metal_commands.c)
add_test(NAME example_metal_commands.metal COMMAND metal_commands)
set_tests_properties(example_metal_commands.metal PROPERTIES TIMEOUT 300
                     PASS_REGULAR_EXPRESSION "7 0 0 7\n$"
                     ENVIRONMENT "LSAN_OPTIONS=suppressions='${OBJC_LEAKS}':print_suppressions=0")
if(APPLE)
  target_link_libraries(metal_commands PRIVATE tenure objc)
  return()
endif()

add_library(metal_stand_in SHARED stand_in/device.c stand_in/encoders.c stand_in/foundation.c
            stand_in/objects.c stand_in/queue.c stand_in/send.c)
target_include_directories(metal_stand_in PRIVATE ${PROJECT_SOURCE_DIR}/include
                           ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(metal_stand_in PUBLIC -l:libobjc.so.4 PRIVATE Threads::Threads)
# It is the driver.
target_compile_options(metal_stand_in PRIVATE -fno-sanitize=all)
target_link_options(metal_stand_in PRIVATE -fno-sanitize=all)
set_target_properties(metal_stand_in PROPERTIES OUTPUT_NAME Metal
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand_in)
target_link_libraries(metal_commands PRIVATE tenure metal_stand_in)

tenure_add_device_test(test_metal_objects test_objects.c DEVICES metal)
target_link_libraries(test_metal_objects PRIVATE conformance_buffers metal_stand_in)

if(TENURE_SANITIZE)
  target_compile_definitions(test_metal_objects PRIVATE ROUNDS=1000)
  return()
endif()

tenure_add_pytest(metal_bindings FULL test_metal_bindings.py)
include(faults_put_back.cmake)
