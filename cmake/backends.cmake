# The backends for GPUs. Each opens its driver at run time, and needs at most headers to build.

foreach(backend IN ITEMS opencl cuda vulkan)
  string(TOUPPER ${backend} upper)
  set(TENURE_HAVE_${upper} ${TENURE_${upper}})
  if(TENURE_${upper})
    tenure_sources(backend_sources memory/device/${backend})
    target_sources(tenure_objects PRIVATE ${backend_sources})
    target_link_libraries(tenure_objects PRIVATE needs::${backend})
    target_compile_definitions(tenure_objects PUBLIC TN_HAVE_${upper})
  endif()
endforeach()

# Metal needs no header, so every build has it.
tenure_sources(backend_sources memory/device/metal)
target_sources(tenure_objects PRIVATE ${backend_sources})

# The loaders are only for the examples, tests and benchmarks that call a driver themselves.
if(TENURE_OPENCL)
  target_link_libraries(tenure_objects INTERFACE needs::opencl)
  find_library(TENURE_OPENCL_LOADER NAMES OpenCL libOpenCL.so.1 DOC "The OpenCL loader")
endif()
if(TENURE_VULKAN)
  find_library(TENURE_VULKAN_LOADER NAMES vulkan libvulkan.so.1 DOC "The Vulkan loader")
endif()

if(TENURE_CUDA)
  file(STRINGS ${TENURE_CUDA_INCLUDE_DIR}/cuda.h cuda_version REGEX "define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
  if(NOT cuda_version GREATER_EQUAL 12000)
    message(FATAL_ERROR "${TENURE_CUDA_INCLUDE_DIR}/cuda.h is older than CUDA 12: set "
            "TENURE_CUDA_INCLUDE_DIR to a newer one (-DTENURE_CUDA=OFF builds without it)")
  endif()
  # The benchmarks need the stand-in driver too, in builds without tests.
  add_subdirectory(tests/memory/device/cuda/stand_in EXCLUDE_FROM_ALL)
endif()
