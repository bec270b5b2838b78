# The Vulkan backend needs the Khronos headers to build. The loader is opened at run time.

if(TENURE_VULKAN)
  tenure_sources(vulkan_sources memory/device/vulkan)
  target_sources(tenure_objects PRIVATE ${vulkan_sources})
  target_link_libraries(tenure_objects PRIVATE needs::vulkan)
  target_compile_definitions(tenure_objects PUBLIC TN_HAVE_VULKAN)
  # Only for the example, tests and benchmark, which call Vulkan themselves.
  find_library(TENURE_VULKAN_LOADER NAMES vulkan libvulkan.so.1 DOC "The Vulkan loader")
endif()
