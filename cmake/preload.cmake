# The library that `tenure run` preloads.

if(TENURE_SANITIZE)
  message(STATUS "The preload library is left out: a sanitizer brings its own malloc")
  return()
endif()

# The interposer has its own build of the heap: inlined across files, with thread-local storage
# that never allocates, and with its mapping calls going past our own definitions of them.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline_across_files LANGUAGES C)

tenure_sources(heap_sources base memory/range memory/device memory/check memory/pages
               memory/heap)
list(FILTER heap_sources EXCLUDE REGEX /device/remote/)
add_library(tenure_preload_heap STATIC ${heap_sources})
target_compile_definitions(tenure_preload_heap PRIVATE mprotect=tn_next_mprotect
                           madvise=tn_next_madvise mmap=tn_next_mmap munmap=tn_next_munmap
                           mremap=tn_next_mremap pthread_create=tn_next_pthread_create
                           TN_SLOT_CAPACITY=64 TN_API=
                           TN_INTERPOSER)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/agent/hooks/libraries/ort.py)
file(READ src/agent/hooks/libraries/ort.py ort_script HEX)
string(REGEX REPLACE "(..)" "0x\\1," ort_script "${ort_script}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/ort_script.c
     CONTENT "const char tn_ort_script[] = {@ort_script@0};\n" @ONLY)

tenure_sources(preload_sources agent formats/chains formats/live)
add_library(tenure_preload MODULE ${preload_sources} ${PROJECT_BINARY_DIR}/ort_script.c)
target_link_libraries(tenure_preload PRIVATE tenure_preload_heap Threads::Threads ${CMAKE_DL_LIBS})
file(RELATIVE_PATH to_command ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
target_compile_definitions(tenure_preload PRIVATE TN_API= TN_COMMAND_FROM_LIBRARY="${to_command}")
target_link_options(tenure_preload PRIVATE -Wl,--gc-sections,--no-undefined,-z,now,-z,nodelete)
target_link_options(tenure_preload PRIVATE -static-libgcc)
set_target_properties(tenure_preload PROPERTIES OUTPUT_NAME tenure-preload)

foreach(target IN ITEMS tenure_preload tenure_preload_heap)
  target_include_directories(${target} PRIVATE include src)
  target_compile_options(${target} PRIVATE -ftls-model=initial-exec -ffunction-sections
                         -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free)
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${can_inline_across_files})
endforeach()
add_dependencies(tenure_command tenure_preload)
install(TARGETS tenure_preload DESTINATION ${CMAKE_INSTALL_LIBDIR})
