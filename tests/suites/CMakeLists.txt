# Other projects' own tests, with Tenure and without. A sanitizer build has no `tenure run`.
if(NOT TENURE_SANITIZE)
  tenure_add_pytest(suites FULL test_suites.py)
endif()
