# The folders mirror src/. Each that has a CMakeLists.txt, at any depth, is one group of tests.

# So that none is skipped for want of a backend.
if(APPLE)
  message(STATUS "On macOS, the tests are those of the Metal device")
elseif(NOT TENURE_OPENCL OR NOT TENURE_CUDA OR NOT TENURE_VULKAN)
  message(FATAL_ERROR "The tests need TENURE_OPENCL, TENURE_CUDA and TENURE_VULKAN")
elseif(NOT TENURE_OPENCL_LOADER)
  message(FATAL_ERROR "The tests need libOpenCL and a driver: install ocl-icd-opencl-dev and "
          "pocl-opencl-icd (Debian)")
endif()

find_library(CMOCKA_LIBRARY cmocka REQUIRED)
set(TENURE_PYTHON ${PROJECT_BINARY_DIR}/venv/bin/python CACHE FILEPATH
    "A Python with pytest, NumPy and ONNX Runtime")
set(TENURE_FULL_PYTHON ${PROJECT_BINARY_DIR}/venv-full/bin/python CACHE FILEPATH
    "A Python that has PyTorch too, for the tests labelled full")

# tenure_add_test(NAME SOURCE...): a cmocka program with access to the private headers.
function(tenure_add_test name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE tenure_tools ${CMOCKA_LIBRARY})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# tenure_add_pytest(NAME [FULL] FILE...): pytest files, with the fixtures of conftest.py. FULL is
# for tests that need gigabytes, which only `make test-full` runs.
function(tenure_add_pytest name)
  cmake_parse_arguments(PARSE_ARGV 1 test FULL "" "")
  set(python ${TENURE_PYTHON})
  set(properties TIMEOUT 600)
  if(test_FULL)
    set(python ${TENURE_FULL_PYTHON})
    set(properties TIMEOUT 3600 LABELS full)
  endif()
  add_test(NAME ${name} COMMAND ${python} -B -m pytest -q ${test_UNPARSED_ARGUMENTS}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ${properties}
                       ENVIRONMENT TENURE_BUILD_DIR=${PROJECT_BINARY_DIR})
endfunction()

include(support/device_tests.cmake)

if(APPLE)
  find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
  include_directories(SYSTEM ${CMOCKA_INCLUDE_DIR})
  foreach(folder IN ITEMS support memory/conformance memory/device memory/device/metal runtime/tensor)
    add_subdirectory(${folder})
  endforeach()
  return()
endif()

file(GLOB_RECURSE groups CONFIGURE_DEPENDS */CMakeLists.txt)
# cmake/backends.cmake has added this one.
list(FILTER groups EXCLUDE REGEX "/cuda/stand_in/CMakeLists.txt$")
foreach(group IN LISTS groups)
  get_filename_component(folder ${group} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
