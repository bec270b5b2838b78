foreach(name IN ITEMS check exact search calls minima)
  tenure_add_test(plan_${name} test_${name}.c problems.c)
  target_link_libraries(plan_${name} PRIVATE test_support)
endforeach()
