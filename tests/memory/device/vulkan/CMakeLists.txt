add_library(vulkan_spy SHARED spy/loader.c spy/memory.c spy/work.c)
target_include_directories(vulkan_spy PUBLIC spy ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(vulkan_spy PUBLIC needs::vulkan PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(vulkan_spy PRIVATE REAL_LOADER="${TENURE_VULKAN_LOADER}")
# It is part of the driver. Instrumented, its counters would also hide races between its callers.
target_compile_options(vulkan_spy PRIVATE -fno-sanitize=all)
target_link_options(vulkan_spy PRIVATE -fno-sanitize=all)
set_target_properties(vulkan_spy PROPERTIES OUTPUT_NAME vulkan SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/spy)

foreach(topic IN ITEMS memory interop hazard shader)
  tenure_add_device_test(test_vulkan_${topic} test_${topic}.c DEVICES vulkan)
  target_link_libraries(test_vulkan_${topic} PRIVATE conformance_buffers vulkan_spy)
endforeach()
set_tests_properties(test_vulkan_hazard.vulkan PROPERTIES
                     PASS_REGULAR_EXPRESSION "vulkan spy: .*SYNC-HAZARD-WRITE-AFTER-WRITE")

find_program(GLSLANG glslangValidator REQUIRED DOC "The shader compiler (Debian: glslang-tools)")
add_custom_command(OUTPUT step.spv DEPENDS step.comp VERBATIM
                   COMMAND ${GLSLANG} --quiet -V ${CMAKE_CURRENT_SOURCE_DIR}/step.comp -o step.spv)
target_sources(test_vulkan_shader PRIVATE step.spv)
target_compile_definitions(test_vulkan_shader PRIVATE STEP_CODE="${CMAKE_CURRENT_BINARY_DIR}/step.spv")

if(TENURE_SANITIZE)
  return()
endif()

# It links the real loader, which prints what the layer says.
set_target_properties(vulkan_commands PROPERTIES EXCLUDE_FROM_ALL OFF)
add_test(NAME example_vulkan_commands COMMAND vulkan_commands)
set_tests_properties(example_vulkan_commands PROPERTIES TIMEOUT 300 PASS_REGULAR_EXPRESSION "^7 1 2 7\n$"
                     ENVIRONMENT "${LAVAPIPE_ONLY};VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation")
