tenure_add_device_test(test_queues test_queues.c)
tenure_add_device_test(test_points test_points.c DEVICES test-slabs)
tenure_add_device_test(test_deferred test_deferred.c DEVICES test-slabs)
tenure_add_device_test(test_test_device test_test_device.c DEVICES test-pages)
