# The GEMM. Its host loops rely on the vectoriser, and its OpenCL kernels are compiled in as text.

tenure_sources(gemm_sources runtime/op/gemm)
list(FILTER gemm_sources INCLUDE REGEX "/host[a-z0-9_]*\\.c$")
set_source_files_properties(${gemm_sources} PROPERTIES COMPILE_OPTIONS -O3)

if(TENURE_HAVE_OPENCL)
  set(kernels ${PROJECT_SOURCE_DIR}/src/runtime/op/gemm/opencl/kernels.cl)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernels})
  file(READ ${kernels} kernel_bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," kernel_bytes "${kernel_bytes}00")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/gemm_kernels.inc CONTENT "${kernel_bytes}\n")
  target_include_directories(tenure_objects PRIVATE ${PROJECT_BINARY_DIR}/generated)
  tenure_sources(gemm_opencl_sources runtime/op/gemm/opencl)
  target_sources(tenure_objects PRIVATE ${gemm_opencl_sources})
endif()
