file(GLOB soft_limit_sources ${PROJECT_SOURCE_DIR}/src/tools/watch/soft_limit/*.c)
tenure_add_test(test_replacement test_replacement.c ${soft_limit_sources})

# These need the preload library, which sanitizer builds lack.
if(TENURE_SANITIZE)
  return()
endif()

tenure_add_pytest(watch_test test_top_command.py test_metrics.py test_soft_limit.py)
tenure_add_pytest(watch_servers_test FULL test_prometheus.py test_alert_rules.py
                  test_soft_limit_servers.py)
