# Examples see only what a user's program sees: the public headers and the shared library. The
# tests build and run them.

if(TENURE_HAVE_OPENCL AND TENURE_OPENCL_LOADER)
  add_executable(opencl_pipeline EXCLUDE_FROM_ALL opencl_pipeline.c)
  target_include_directories(opencl_pipeline SYSTEM PRIVATE ${TENURE_OPENCL_INCLUDE_DIR})
  target_link_libraries(opencl_pipeline PRIVATE tenure ${TENURE_OPENCL_LOADER})
endif()

if(TENURE_VULKAN AND TENURE_VULKAN_LOADER)
  add_executable(vulkan_commands EXCLUDE_FROM_ALL vulkan_commands.c)
  target_link_libraries(vulkan_commands PRIVATE tenure needs::vulkan ${TENURE_VULKAN_LOADER})
endif()

add_executable(quantized_network EXCLUDE_FROM_ALL quantized_network.c)
target_link_libraries(quantized_network PRIVATE tenure)

add_executable(remote_tensor EXCLUDE_FROM_ALL remote_tensor.c)
target_link_libraries(remote_tensor PRIVATE tenure)
