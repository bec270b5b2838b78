# These need the preload library, which sanitizer builds lack.
if(TENURE_SANITIZE)
  return()
endif()

add_executable(record_dump dump.c)
target_link_libraries(record_dump PRIVATE tenure_tools)

# The compiler must keep these programs' allocations, and their callers' frames.
add_executable(record_subject programs/subject.c)
target_link_libraries(record_subject PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(record_subject PRIVATE -Wl,--build-id)
add_library(record_plugin MODULE programs/plugin.c)
add_library(record_pool MODULE programs/pool.c)
target_link_libraries(record_pool PRIVATE Threads::Threads)
target_compile_options(record_pool PRIVATE -Wno-missing-prototypes)
set_target_properties(record_plugin record_pool
                      PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
enable_language(CXX)
add_executable(record_objects programs/objects.cpp)
set_target_properties(record_objects PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_link_libraries(record_objects PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
foreach(target IN ITEMS record_subject record_plugin record_pool record_objects)
  target_compile_options(${target} PRIVATE -fno-builtin -fno-optimize-sibling-calls)
endforeach()

tenure_add_pytest(record_test test_record_command.py test_record_failures.py test_record_python.py
                  test_record_restarts.py test_record_secrets.py test_stats_command.py)
tenure_add_pytest(record_preloaded_test test_record_preloaded.py test_record_cgroup.py)
tenure_add_pytest(record_for_long_test FULL test_record_for_long.py)
tenure_add_pytest(record_owners_test test_record_samples.py test_record_census.py)
tenure_add_pytest(record_torch_test FULL test_record_torch.py)
tenure_add_pytest(record_frames_test test_record_frames.py)
tenure_add_pytest(record_every_python_test FULL test_record_every_python.py)
tenure_add_pytest(record_pools_test FULL test_record_pools.py)
