# libtenure. The command and the tests link tenure_core, which also offers the private headers.

tenure_sources(library_sources base memory runtime)
add_library(tenure_objects OBJECT ${library_sources})
target_include_directories(tenure_objects PUBLIC include src)
target_link_libraries(tenure_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

include(cmake/backends.cmake)
include(cmake/gemm.cmake)

add_library(tenure_core STATIC)
target_link_libraries(tenure_core PUBLIC tenure_objects)

add_library(tenure SHARED)
target_link_libraries(tenure PRIVATE tenure_objects)
set_target_properties(tenure PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
if(TENURE_LINUX)
  target_link_options(tenure PRIVATE -static-libgcc
                      "LINKER:--version-script=${PROJECT_SOURCE_DIR}/abi/tenure.map")
  set_target_properties(tenure PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/abi/tenure.map)
endif()

add_library(tenure_static STATIC $<TARGET_OBJECTS:tenure_objects>)
target_link_libraries(tenure_static INTERFACE -pthread ${CMAKE_DL_LIBS})
set_target_properties(tenure_static PROPERTIES OUTPUT_NAME tenure)

# The same names serve a project that adds this one as a subdirectory and one that finds it.
foreach(target IN ITEMS tenure tenure_static)
  add_library(tenure::${target} ALIAS ${target})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
