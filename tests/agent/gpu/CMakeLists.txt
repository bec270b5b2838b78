# An imitation of PyTorch's CUDA libraries. tests/torch_cuda runs the real ones.
if(NOT TARGET tenure_preload)
  return()
endif()

function(add_imitation target folder name source)
  add_library(${target} SHARED imitation/${source})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  target_link_libraries(${target} PRIVATE ${ARGN})
endfunction()

add_imitation(imitated_runtime runtime cudart runtime.c ${CMAKE_DL_LIBS})
foreach(names IN ITEMS usual other)
  add_imitation(imitated_c10_${names} ${names} c10 c10.c)
  add_imitation(imitated_c10_cuda_${names} ${names} c10_cuda c10_cuda.c imitated_c10_${names}
                imitated_runtime)
endforeach()
target_compile_definitions(imitated_c10_other PUBLIC WITH_OTHER_NAMES)

tenure_add_pytest(gpu test_gpu.py)
