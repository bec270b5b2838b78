tenure_add_test(test_growth test_growth.c shapes.c)
target_link_libraries(test_growth PRIVATE bench_synthetic tenure_report)
add_dependencies(test_growth write_long)
tenure_add_pytest(report_command test_report_command.py)

if(NOT TARGET tenure_preload)
  return()
endif()

enable_language(CXX)
add_executable(report_leaks programs/leaks.cpp)
target_compile_options(report_leaks PRIVATE -O2 -g)
target_link_options(report_leaks PRIVATE -Wl,--build-id)

tenure_add_pytest(report_programs test_report_programs.py)
tenure_add_pytest(report_frameworks FULL test_report_frameworks.py)
tenure_add_pytest(report_page FULL test_report_page.py)
