/* Run where some part of OpenCL is missing. The argument is what the reason must say. */
#include "memory/device/device.h"
#include "support/test.h"
#include "tenure/opencl.h"

static const char *reason;

static void counting_and_opening_say_what_is_missing(void **state) {
    (void)state;
    uint32_t count = 1;
    assert_status(tn_device_count("opencl", &count), TN_UNAVAILABLE);
    assert_message_has(reason);
    assert_int_equal(count, 0);

    tn_device *device = NULL;
    assert_status(tn_device_open("opencl:0", &device), TN_UNAVAILABLE);
    assert_message_has(reason);
    assert_null(device);
}

static void adopting_says_the_same_without_touching_the_handles(void **state) {
    void *not_a_handle = (void *)state;
    tn_device *device = NULL;
    assert_status(tn_opencl_device_adopt(not_a_handle, not_a_handle, &device), TN_UNAVAILABLE);
    assert_message_has(reason);
}

int main(int argc, char **argv) {
    reason = argc == 2 ? argv[1] : "(no reason was given on the command line)";
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counting_and_opening_say_what_is_missing),
        cmocka_unit_test(adopting_says_the_same_without_touching_the_handles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
