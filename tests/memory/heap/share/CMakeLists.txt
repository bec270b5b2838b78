# Black-box tests of `tenure run --share`, which sanitized builds do not have.
if(TENURE_SANITIZE)
  return()
endif()

add_compile_options(-fno-builtin)
add_library(share_weights STATIC programs/weights.c)
target_link_libraries(share_weights PUBLIC launcher_probe tenure Threads::Threads)

add_executable(share_scenarios programs/promises.c programs/workers.c programs/refusals.c
                               programs/pauses.c programs/globals.c
                               ${PROJECT_SOURCE_DIR}/tests/agent/scenarios/main.c)
target_include_directories(share_scenarios PRIVATE ${PROJECT_SOURCE_DIR}/tests/agent/scenarios)
add_library(share_library MODULE programs/library.c)
set_target_properties(share_library PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(share_scenarios share_library)
target_compile_definitions(share_scenarios PRIVATE SHARE_LIBRARY="$<TARGET_FILE:share_library>")
target_link_libraries(share_scenarios PRIVATE ${CMAKE_DL_LIBS})
add_executable(share_stress programs/stress.c)
foreach(program IN ITEMS share_scenarios share_stress)
  target_link_libraries(${program} PRIVATE share_weights)
endforeach()

tenure_add_pytest(share_test test_share.py test_share_figures.py)
tenure_add_pytest(share_long_test FULL test_share_long.py)
tenure_add_pytest(share_guest_test FULL test_share_guest.py)
