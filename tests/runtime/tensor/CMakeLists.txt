# Buffers, tensors, sparse tensors, scopes, arenas, DLPack and the allocator for ONNX Runtime.

add_library(tensor_common OBJECT common.c)
target_link_libraries(tensor_common PRIVATE test_support)

function(add_tensor_test name)
  tenure_add_device_test(tensor_${name} test_${name}.c ${ARGN})
  target_link_libraries(tensor_${name} PRIVATE tensor_common m)
endfunction()

foreach(name IN ITEMS buffer transfer tensor strides random sparse)
  add_tensor_test(${name})
endforeach()
if(TENURE_SANITIZE STREQUAL "thread")
  # The CUDA stand-in maps fresh memory for each of thousands of runs, which takes minutes here.
  add_tensor_test(faults DEVICES host test-slabs opencl)
else()
  add_tensor_test(faults)
endif()
add_tensor_test(scope DEVICES host test-slabs)
add_tensor_test(handles DEVICES host)
tenure_add_device_test(plan_arena test_arena.c)
tenure_add_device_test(ort_allocator test_ort_allocator.c DEVICES host test-slabs)

execute_process(
  COMMAND ${TENURE_PYTHON} -c "import sysconfig; print(sysconfig.get_path('purelib'))"
  OUTPUT_VARIABLE packages OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(EXISTS ${packages}/tvm_ffi/include/dlpack/dlpack.h)
  add_tensor_test(dlpack dlpack_layout.c)
  target_include_directories(tensor_dlpack SYSTEM PRIVATE ${packages}/tvm_ffi/include)
else()
  add_test(NAME tensor_dlpack COMMAND ${CMAKE_COMMAND} -E echo
           "skipped: TENURE_PYTHON lacks apache-tvm-ffi, which has the real dlpack.h")
  set_tests_properties(tensor_dlpack PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()

# Python cannot load a sanitized library.
if(NOT TENURE_SANITIZE)
  tenure_add_pytest(tensor_numpy test_dlpack_numpy.py)
endif()
