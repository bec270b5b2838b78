tenure_add_device_test(test_queues test_queues.c)
tenure_add_device_test(test_points test_points.c DEVICES test-slabs)
tenure_add_device_test(test_deferred test_deferred.c DEVICES test-slabs)
tenure_add_device_test(test_test_device test_test_device.c DEVICES test-pages)
tenure_add_device_test(test_odd_transfers test_odd_transfers.c DEVICES vulkan metal)
target_link_libraries(test_odd_transfers PRIVATE conformance_buffers)

if(NOT TENURE_SANITIZE AND NOT APPLE)
  tenure_add_pytest(device_tools test_device_tools.py)
  set_property(TEST device_tools APPEND PROPERTY ENVIRONMENT ${LAVAPIPE_ONLY}
               LD_LIBRARY_PATH=$<TARGET_FILE_DIR:vulkan_spy>:$<TARGET_FILE_DIR:metal_stand_in>)
endif()
