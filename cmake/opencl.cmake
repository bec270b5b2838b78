# The OpenCL backend needs the Khronos headers to build. The loader is opened at run time.

set(TENURE_HAVE_OPENCL ${TENURE_OPENCL})
if(TENURE_OPENCL)
  tenure_sources(opencl_sources memory/device/opencl)
  target_sources(tenure_objects PRIVATE ${opencl_sources})
  target_link_libraries(tenure_objects PUBLIC needs::opencl)
  target_compile_definitions(tenure_objects PUBLIC TN_HAVE_OPENCL)
  # Only for the examples and tests, which call OpenCL themselves.
  find_library(TENURE_OPENCL_LOADER NAMES OpenCL libOpenCL.so.1 DOC "The OpenCL loader")
endif()
