# The loader layer of `tenure run --opencl`. It is loaded into programs that have no sanitizer.

set(TENURE_HAVE_OPENCL_LAYER OFF)
if(NOT TENURE_OPENCL OR TENURE_SANITIZE)
  return()
endif()

set(TENURE_HAVE_OPENCL_LAYER ON)
tenure_sources(layer_sources agent/hooks/opencl)
add_library(tenure_opencl_layer MODULE ${layer_sources})
target_link_libraries(tenure_opencl_layer PRIVATE tenure_core)
target_link_options(tenure_opencl_layer PRIVATE -static-libgcc
                    LINKER:--exclude-libs,ALL,--no-undefined,-z,nodelete)
set_target_properties(tenure_opencl_layer PROPERTIES OUTPUT_NAME tenure-opencl-layer)
target_compile_definitions(tenure_command PRIVATE TN_HAVE_OPENCL_LAYER)
add_dependencies(tenure_command tenure_opencl_layer)
install(TARGETS tenure_opencl_layer DESTINATION ${CMAKE_INSTALL_LIBDIR})
