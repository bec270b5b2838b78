tenure_add_test(check_ledger_test test_ledger.c)
add_executable(check_library_test test_library.c)
target_link_libraries(check_library_test PRIVATE test_support)
add_test(NAME check_library_test COMMAND check_library_test)
set_tests_properties(check_library_test PROPERTIES TIMEOUT 300)

# The rest crashes programs on purpose, which a sanitizer would report as its own find.
if(TENURE_SANITIZE)
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Every mistake has to stay in, and on its own line.
add_compile_options(-O0 -g -fno-builtin -U_FORTIFY_SOURCE
                    "$<$<C_COMPILER_ID:GNU>:-Wno-use-after-free;-Wno-free-nonheap-object>")

add_executable(check_heap_mistakes programs/heap_mistakes.c)
target_link_libraries(check_heap_mistakes PRIVATE Threads::Threads)
add_executable(check_library_mistakes programs/library_mistakes.c)
target_include_directories(check_library_mistakes PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(check_library_mistakes PRIVATE tenure)
foreach(topic IN ITEMS heap library python)
  tenure_add_pytest(check_${topic}_reports_test test_check_${topic}.py)
endforeach()
tenure_add_pytest(check_torch_test FULL test_check_torch.py)

if(TENURE_HAVE_OPENCL_LAYER)
  add_executable(check_opencl_steps programs/opencl_steps.c)
  target_include_directories(check_opencl_steps SYSTEM PRIVATE ${TENURE_OPENCL_INCLUDE_DIR})
  target_link_libraries(check_opencl_steps PRIVATE ${TENURE_OPENCL_LOADER})
  tenure_add_pytest(check_opencl_test test_check_opencl.py)
endif()
