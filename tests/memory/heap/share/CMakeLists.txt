# Black-box tests of `tenure run --share`, which sanitized builds do not have.
if(TENURE_SANITIZE)
  return()
endif()

add_compile_options(-fno-builtin)
add_library(share_weights STATIC programs/weights.c)
target_link_libraries(share_weights PUBLIC launcher_probe tenure Threads::Threads)

add_executable(share_scenarios programs/promises.c programs/workers.c programs/refusals.c
                               ${PROJECT_SOURCE_DIR}/tests/agent/scenarios/main.c)
target_include_directories(share_scenarios PRIVATE ${PROJECT_SOURCE_DIR}/tests/agent/scenarios)
add_executable(share_stress programs/stress.c)
foreach(program IN ITEMS share_scenarios share_stress)
  target_link_libraries(${program} PRIVATE share_weights)
endforeach()

tenure_add_pytest(share_test test_share.py test_share_figures.py)
tenure_add_pytest(share_long_test FULL test_share_long.py)
