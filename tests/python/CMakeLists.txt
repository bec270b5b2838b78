# The Python package, from the build folder and installed by pip.

# Python cannot load a sanitized module.
if(TENURE_SANITIZE)
  return()
endif()

add_library(python_linked MODULE linked.c)
target_link_libraries(python_linked PRIVATE tenure_static)
target_include_directories(python_linked PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_options(python_linked PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(python_linked PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(topics tensors sparse devices streams plan pools leaks leak_kinds marks numpy process)
list(TRANSFORM topics REPLACE "(.+)" "test_python_\\1.py")
tenure_add_pytest(python_module_test ${topics})
set_property(TEST python_module_test APPEND PROPERTY ENVIRONMENT
             TENURE_TEST_CUDA_DRIVER=$<TARGET_FILE:cuda_stand_in>
             TENURE_TEST_METAL_DRIVER=$<TARGET_FILE:metal_stand_in>)
tenure_add_pytest(python_sdist_test test_python_sdist.py)
tenure_add_pytest(python_pip_test FULL test_python_pip.py)
tenure_add_pytest(python_wheel_test FULL test_python_wheel.py)
tenure_add_pytest(python_torch_test FULL test_python_torch.py)
tenure_add_pytest(python_leak_libraries_test FULL test_python_leak_libraries.py)
tenure_add_pytest(python_notebook_test FULL test_python_notebook.py)
