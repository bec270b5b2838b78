# The CUDA backend. It needs only cuda.h, from CUDA 12 or later: the driver is opened at run time.

set(TENURE_HAVE_CUDA ${TENURE_CUDA})
if(NOT TENURE_CUDA)
  return()
endif()

file(STRINGS ${TENURE_CUDA_INCLUDE_DIR}/cuda.h cuda_version REGEX "define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
if(NOT cuda_version GREATER_EQUAL 12000)
  message(FATAL_ERROR "${TENURE_CUDA_INCLUDE_DIR}/cuda.h is older than CUDA 12: set "
          "TENURE_CUDA_INCLUDE_DIR to a newer one (-DTENURE_CUDA=OFF builds without it)")
endif()

tenure_sources(cuda_sources memory/device/cuda)
target_sources(tenure_objects PRIVATE ${cuda_sources})
target_link_libraries(tenure_objects PRIVATE needs::cuda)
target_compile_definitions(tenure_objects PUBLIC TN_HAVE_CUDA)
# The benchmarks need the stand-in driver too, in builds without tests.
add_subdirectory(tests/memory/device/cuda/stand_in EXCLUDE_FROM_ALL)
