# A sanitizer brings its own malloc.
if(TENURE_SANITIZE)
  return()
endif()

add_executable(compare_subject programs/subject.c)
foreach(library IN ITEMS allocator bystander)
  add_library(compare_${library} MODULE programs/${library}.c)
  set_target_properties(compare_${library} PROPERTIES C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

tenure_add_pytest(compare_command test_compare_command.py)
