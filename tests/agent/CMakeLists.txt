# Black-box tests of `tenure run`. A sanitizer brings its own malloc, so those builds have none.
if(TENURE_SANITIZE)
  return()
endif()

enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# The compiler must not remove or merge the allocations that these programs exist to make.
add_compile_options(-fno-builtin $<$<COMPILE_LANGUAGE:CXX>:-fsized-deallocation>)

add_library(launcher_probe STATIC programs/probe.c programs/churn.c)
target_include_directories(launcher_probe PUBLIC programs)
link_libraries(launcher_probe Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB scenario_sources CONFIGURE_DEPENDS scenarios/*.c)
add_executable(launcher_scenarios ${scenario_sources})
foreach(source IN ITEMS beside_ucx.c direct_entries.c filler.c operators.cpp plugin_host.c
                        replaced_new.cpp worker.c workout.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(launcher_${name} programs/${source})
endforeach()
target_include_directories(launcher_workout PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                    ${PROJECT_SOURCE_DIR}/src)
target_compile_options(launcher_replaced_new PRIVATE -fno-inline
                       $<$<CXX_COMPILER_ID:GNU>:-Wno-sized-deallocation>)
add_executable(launcher_static_worker programs/worker.c)
target_link_options(launcher_static_worker PRIVATE -static)
add_executable(launcher_filtered programs/filtered.c)
target_link_libraries(launcher_filtered PRIVATE seccomp)
add_library(launcher_deep_module MODULE programs/deep_module.c)
add_library(launcher_pool_module MODULE programs/pool_module.c)
add_library(launcher_faults MODULE programs/faults.c)
add_library(launcher_library_fork_handler MODULE programs/library_fork_handler.c)
add_library(launcher_library_new MODULE programs/library_new.cpp)
target_compile_options(launcher_library_new PRIVATE -fno-inline)
add_library(launcher_early_calls MODULE programs/early_calls.c)
add_library(launcher_early_fork_handler MODULE programs/early_fork_handler.c)
add_library(launcher_loader_module MODULE programs/loader_module.cpp)
add_library(launcher_thread_storage MODULE programs/thread_storage.c)
add_library(launcher_operators_module MODULE programs/operators.cpp)
target_compile_definitions(launcher_operators_module PRIVATE AS_MODULE)

foreach(topic IN ITEMS command everyday faults filters install limit neighbours numpy ort ort_native
                       privileges scenarios summary variables)
  tenure_add_pytest(launcher_${topic}_test test_launcher_${topic}.py)
endforeach()
foreach(topic IN ITEMS cgroup libraries rust torch)
  tenure_add_pytest(launcher_${topic}_test FULL test_launcher_${topic}.py)
endforeach()
