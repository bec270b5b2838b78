# Sanitizer builds lack the preload library.
if(TENURE_SANITIZE)
  return()
endif()

set(preload ${PROJECT_SOURCE_DIR}/src/agent/events)
tenure_add_test(test_unwind test_unwind.c ${preload}/unwind.c ${preload}/call_frames.c)
