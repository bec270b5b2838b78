tenure_add_test(snapshot_schedule_test test_schedule.c)

# The rest need the preload library, which sanitizer builds lack.
if(TENURE_SANITIZE)
  return()
endif()

tenure_add_pytest(why_test test_why_command.py test_why_recorded.py)
tenure_add_pytest(why_full_test FULL test_why_full.py)
