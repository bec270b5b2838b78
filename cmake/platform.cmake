# What is built for which system.
#
# A source in a folder called linux or macos, or whose name ends in _linux or _macos, is built only
# there. NAME_macos.c takes the place of NAME.c.

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(TENURE_LINUX ON)
  set(TENURE_FOREIGN_SOURCES "[/_]macos[/.]")
  add_compile_definitions(_GNU_SOURCE)
elseif(CMAKE_SYSTEM_NAME STREQUAL Darwin)
  set(TENURE_LINUX OFF)
  # These serve only `tenure run` and the commands that look into its processes.
  string(JOIN "|" TENURE_FOREIGN_SOURCES "[/_]linux[/.]"
         "^base/stacks/(call_frames|find_object|waiter)"
         "^memory/heap/share/"
         "^formats/live/"
         "^tools/chains/ask"
         "^tools/compare/"
         "^tools/cli/(beside|compare|run|stats|top|why)")
  add_compile_definitions(_DARWIN_C_SOURCE st_mtim=st_mtimespec)
  add_compile_options(-Wunguarded-availability)
else()
  message(FATAL_ERROR "Tenure builds for Linux and macOS, not for ${CMAKE_SYSTEM_NAME}")
endif()

# tenure_sources(VARIABLE FOLDER...): this system's C files under those folders of src/. The
# subfolder of a driver has to be named, since a build may lack it.
function(tenure_sources variable)
  set(sources)
  foreach(name IN LISTS ARGN)
    set(folder ${PROJECT_SOURCE_DIR}/src/${name})
    file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.c)
    list(FILTER found EXCLUDE REGEX "(^|/)(cuda|metal|opencl|vulkan)/")
    list(TRANSFORM found PREPEND ${name}/)
    list(APPEND sources ${found})
  endforeach()
  list(FILTER sources EXCLUDE REGEX "${TENURE_FOREIGN_SOURCES}")
  foreach(source IN LISTS sources)
    if(source MATCHES "^(.*)_macos\\.c$")
      list(REMOVE_ITEM sources ${CMAKE_MATCH_1}.c)
    endif()
  endforeach()
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
