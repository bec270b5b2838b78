/* The argument names the driver that LD_LIBRARY_PATH leads to: "unloadable" or "old". */
#include "memory/device/device.h"
#include "support/test.h"

static const char *reason;

static void counting_says_why_there_is_no_device(void **state) {
    (void)state;
    uint32_t count = 1;
    assert_status(tn_device_count("cuda", &count), TN_UNAVAILABLE);
    assert_int_equal(count, 0);
    assert_message_has(reason);
    assert_message_has("install");
}

static void opening_fails_each_time_and_the_host_still_opens(void **state) {
    (void)state;
    tn_device *device = NULL;
    for (int attempt = 0; attempt < 2; attempt++) {
        assert_status(tn_device_open("cuda:0", &device), TN_UNAVAILABLE);
        assert_null(device);
        assert_message_has(reason);
    }
    assert_ok(tn_device_open("host", &device));
    tn_device_release(device);
}

int main(int argc, char **argv) {
    reason = argc > 1 && strcmp(argv[1], "old") == 0 ? "the CUDA driver has no cu" : "libcuda.so.1";
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counting_says_why_there_is_no_device),
        cmocka_unit_test(opening_fails_each_time_and_the_host_still_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
