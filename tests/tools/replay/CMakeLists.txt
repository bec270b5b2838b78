tenure_add_device_test(test_replay test_replay.c)
target_link_libraries(test_replay PRIVATE tenure_tools)
target_compile_definitions(test_replay PRIVATE TN_TRACES="${PROJECT_SOURCE_DIR}/bench/traces")

tenure_add_pytest(replay_command test_replay_command.py ../cli/test_devices_command.py)
# A sanitizer's shadow memory would be counted as resident.
if(NOT TENURE_SANITIZE)
  tenure_add_pytest(replay_resident test_replay_resident.py)
endif()
