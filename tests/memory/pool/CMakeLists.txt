tenure_add_test(pool_idle_test test_idle.c)

# The default host pool: on a heap of its own, and on the interposer's.
tenure_add_test(default_pool_test test_default_pool.c)
target_link_libraries(default_pool_test PRIVATE test_support)
if(TARGET tenure_preload)
  add_test(NAME default_pool_test.interposed
           COMMAND tenure_command run --quiet -- $<TARGET_FILE:default_pool_test> interposed)
endif()
tenure_add_test(pool_beside_another_release test_other_release.c)
set_target_properties(pool_beside_another_release PROPERTIES ENABLE_EXPORTS ON)
set_tests_properties(pool_beside_another_release PROPERTIES
                     PASS_REGULAR_EXPRESSION "cannot share a heap.*served by its own heap")

# The poison is proved by a program that must be caught, beside one that must not be.
add_executable(pool_misuse misuse.c)
target_link_libraries(pool_misuse PRIVATE tenure)
find_program(VALGRIND valgrind)
if(TENURE_SANITIZE MATCHES address)
  set(checker "")
  set(complaint "use-after-poison")
elseif(VALGRIND AND NOT TENURE_SANITIZE)
  set(checker ${VALGRIND} -q --error-exitcode=1)
  set(complaint "Invalid write")
else()
  message(STATUS "The poison tests are left out: they need Valgrind or AddressSanitizer")
  return()
endif()
add_test(NAME pool_poison_spares_live_memory COMMAND ${checker} $<TARGET_FILE:pool_misuse> none)
foreach(fault IN ITEMS use_after_free overrun)
  add_test(NAME pool_poison_catches_${fault} COMMAND ${checker} $<TARGET_FILE:pool_misuse> ${fault})
  set_tests_properties(pool_poison_catches_${fault} PROPERTIES PASS_REGULAR_EXPRESSION ${complaint})
endforeach()
