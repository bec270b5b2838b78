# What the build needs from outside. A part is left out only when its option says so: anything else
# that is missing stops the build, with one message for all of it.

set(missing "")

# tenure_require(NAME HEADER file [LIBRARY name] FROM source [OPTION option] [find_path's hints])
# Unless the option is off, gives TENURE_<NAME>_INCLUDE_DIR and a target to link, needs::NAME.
function(tenure_require name)
  cmake_parse_arguments(PARSE_ARGV 1 need "" "HEADER;LIBRARY;FROM;OPTION" "")
  if(need_OPTION AND NOT ${need_OPTION})
    return()
  endif()
  string(TOUPPER TENURE_${name} stem)
  add_library(needs::${name} INTERFACE IMPORTED)
  find_path(${stem}_INCLUDE_DIR ${need_HEADER} ${need_UNPARSED_ARGUMENTS}
            DOC "The folder that holds ${need_HEADER}")
  target_include_directories(needs::${name} INTERFACE ${${stem}_INCLUDE_DIR})
  if(need_LIBRARY)
    find_library(${stem}_LIBRARY ${need_LIBRARY} DOC "The path of lib${need_LIBRARY}")
    target_link_libraries(needs::${name} INTERFACE ${${stem}_LIBRARY})
  endif()
  if(NOT EXISTS "${${stem}_INCLUDE_DIR}/${need_HEADER}")
    string(APPEND missing "\n  ${need_HEADER}: install ${need_FROM}, or set ${stem}_INCLUDE_DIR")
  elseif(need_LIBRARY AND NOT EXISTS "${${stem}_LIBRARY}")
    string(APPEND missing "\n  lib${need_LIBRARY}: install ${need_FROM}, or set ${stem}_LIBRARY")
  else()
    return()
  endif()
  if(need_OPTION)
    string(APPEND missing " (-D${need_OPTION}=OFF builds without it)")
  endif()
  set(missing "${missing}" PARENT_SCOPE)
endfunction()

# pip has the package with cuda.h on CMAKE_PREFIX_PATH, and make has it in venv-build.
file(GLOB python_packages ${PROJECT_BINARY_DIR}/venv-build/lib/*/site-packages)
if(TENURE_PYTHON)
  execute_process(
    COMMAND ${TENURE_PYTHON} -c "import sysconfig; print(sysconfig.get_path('purelib'))"
    OUTPUT_VARIABLE test_packages OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND python_packages ${test_packages})
endif()

tenure_require(cuda HEADER cuda.h OPTION TENURE_CUDA
               FROM "the CUDA toolkit or PyPI's nvidia-cuda-runtime"
               HINTS ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} ${python_packages}
                     /usr/local/cuda /opt/cuda
               PATH_SUFFIXES include nvidia/cu13/include nvidia/cuda_runtime/include)
tenure_require(opencl HEADER CL/cl_layer.h FROM opencl-c-headers OPTION TENURE_OPENCL)
tenure_require(vulkan HEADER vulkan/vulkan_core.h FROM libvulkan-dev OPTION TENURE_VULKAN)
tenure_require(valgrind HEADER valgrind/memcheck.h FROM valgrind OPTION TENURE_VALGRIND)
tenure_require(csv HEADER csv.h LIBRARY csv FROM libcsv-dev OPTION TENURE_COMMAND)
tenure_require(z HEADER zlib.h LIBRARY z FROM zlib1g-dev OPTION TENURE_COMMAND)
if(TENURE_LINUX)
  tenure_require(dw HEADER elfutils/libdwfl.h LIBRARY dw FROM libdw-dev OPTION TENURE_COMMAND)
  tenure_require(event HEADER event2/http.h LIBRARY event FROM libevent-dev OPTION TENURE_COMMAND)
endif()

if(missing)
  message(FATAL_ERROR "Tenure cannot be built without these (the packages are Debian's):${missing}\n"
          "pip and make take CMake's options in CMAKE_ARGS. See docs/install.md.")
endif()

# Both the library and the interposer compile the file that uses it.
if(TENURE_VALGRIND)
  set_source_files_properties(src/base/os/poison.c PROPERTIES COMPILE_DEFINITIONS TN_HAVE_VALGRIND
                              COMPILE_OPTIONS "-idirafter;${TENURE_VALGRIND_INCLUDE_DIR}")
endif()
