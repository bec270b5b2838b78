# The Python package: in a wheel when pip builds it, and otherwise under python/ in the build folder.

if(NOT SKBUILD)
  set(Python_EXECUTABLE ${TENURE_PYTHON})
endif()
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
set(needs "The Python module needs Python 3.10 or later with its headers (Debian: python3-dev)")
if(NOT Python_FOUND AND SKBUILD)
  message(FATAL_ERROR ${needs})
elseif(NOT Python_FOUND)
  message(STATUS ${needs})
  return()
endif()

file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
add_library(tenure_python MODULE ${native_sources})
target_include_directories(tenure_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_link_libraries(tenure_python PRIVATE tenure_core)
if(TENURE_LINUX)
  target_sources(tenure_python PRIVATE ${PROJECT_SOURCE_DIR}/src/agent/process/redirect.c)
  # Its copy of the library stays its own, and its deleters have to outlive the interpreter.
  target_link_options(tenure_python PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
  # Bound at once, so that its own calls pass by the functions that it redirects.
  target_link_options(tenure_python PRIVATE LINKER:-z,now)
else()
  # Python's symbols come from whichever interpreter loads it. All others are bound to their
  # libraries, and so its own calls stay in its own copy.
  target_link_options(tenure_python PRIVATE "SHELL:-undefined dynamic_lookup")
endif()
set_target_properties(tenure_python PROPERTIES OUTPUT_NAME _native PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tenure)

# One wheel serves every later Python, except the free-threaded ones, which have no stable ABI.
if(SKBUILD AND NOT SKBUILD_SABI_COMPONENT)
  set_target_properties(tenure_python PROPERTIES SUFFIX .${SKBUILD_SOABI}.so)
else()
  set_target_properties(tenure_python PROPERTIES SUFFIX .abi3.so)
  target_compile_definitions(tenure_python PRIVATE Py_LIMITED_API=0x030A0000)
endif()

if(SKBUILD)
  install(TARGETS tenure_python DESTINATION tenure COMPONENT python)
else()
  file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       tenure/*.py* tenure/_leaks/*.py)
  foreach(file IN LISTS package_files)
    configure_file(${file} ${file} COPYONLY)
  endforeach()
endif()
