tenure_add_test(test_recording test_recording.c promises.c scratch.c)
target_compile_definitions(test_recording PRIVATE SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
tenure_add_test(test_thinning test_thinning.c scratch.c)
