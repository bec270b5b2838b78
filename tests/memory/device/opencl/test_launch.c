/* The launch check. */
#include "native.h"

static const tn_spy_limits small_kernels = {
    .device_work_group_size = 1024,
    .kernel_work_group_size = 512,
    .last_axis_size = 64,
};

static void assert_refused(const fixture *f, const char *name, uint32_t axis_count,
                           const size_t *shape, const char *reason) {
    cl_kernel kernel = native_create_kernel(f->device, name);
    assert_status(tn_opencl_check_launch(f->device, kernel, axis_count, shape),
                  TN_INVALID_ARGUMENT);
    assert_message_has(reason);
    assert_cl(clReleaseKernel(kernel));
}

static void group_within_the_device_limit_but_past_the_kernels_is_never_queued(void **state) {
    fixture *f = *state;
    native_reopen(f, small_kernels);
    cl_kernel kernel = native_create_kernel(f->device, "count");
    tn_buffer *counts = native_create_buffer(f->pool, 512 * sizeof(uint32_t));
    native_fill(f->queue, counts, 0);

    uint64_t commands = tn_spy_commands();
    assert_status(native_launch(f->queue, kernel, counts, 3, (size_t[]){32, 32, 1}),
                  TN_INVALID_ARGUMENT);
    assert_message_has("cannot launch count on opencl:0 with a work group of 32 x 32 x 1");
    assert_message_has("1024 items, and the compiled kernel's limit is 512");
    assert_int_equal(tn_spy_commands(), commands);

    assert_ok(native_launch(f->queue, kernel, counts, 3, (size_t[]){32, 16, 1}));
    native_assert_filled(f->queue, counts, 1);
    tn_buffer_release(counts);
    assert_cl(clReleaseKernel(kernel));
}

static void each_axis_is_held_to_its_own_limit(void **state) {
    fixture *f = *state;
    native_reopen(f, small_kernels);
    cl_kernel kernel = native_create_kernel(f->device, "count");
    assert_ok(tn_opencl_check_launch(f->device, kernel, 3, (size_t[]){65, 1, 1}));
    assert_ok(tn_opencl_check_launch(f->device, kernel, 3, (size_t[]){1, 1, 64}));
    assert_cl(clReleaseKernel(kernel));
    assert_refused(f, "count", 3, (size_t[]){1, 1, 65},
                   "axis 2 is 65, and the device's limit for it is 64");
}

static void device_limit_holds_where_the_kernel_reports_more(void **state) {
    fixture *f = *state;
    native_reopen(f, (tn_spy_limits){.device_work_group_size = 64, .kernel_work_group_size = 128});
    assert_refused(f, "count", 1, (size_t[]){65}, "65 items, and the device's limit is 64");
}

static void product_that_wraps_to_a_small_number_is_refused(void **state) {
    size_t wraps_to_two = SIZE_MAX / 2 + 2;
    assert_refused(*state, "count", 2, (size_t[]){wraps_to_two, 2}, "overflows");
}

static void empty_groups_and_bad_axis_counts_are_refused(void **state) {
    assert_refused(*state, "count", 2, (size_t[]){4, 0}, "axis 1 is 0");
    assert_refused(*state, "count", 0, (size_t[]){1}, "1 to 3 axes, not 0");
    assert_refused(*state, "count", 4, (size_t[]){1, 1, 1, 1}, "1 to 3 axes, not 4");
    assert_refused(*state, "count", 1, NULL, "local_size is NULL");
}

static void kernel_that_requires_a_shape_takes_no_other(void **state) {
    fixture *f = *state;
    cl_kernel kernel = native_create_kernel(f->device, "count_8_by_4");
    assert_ok(tn_opencl_check_launch(f->device, kernel, 2, (size_t[]){8, 4}));
    assert_cl(clReleaseKernel(kernel));
    assert_refused(f, "count_8_by_4", 2, (size_t[]){4, 8},
                   "4 x 8 x 1: it was compiled for 8 x 4 x 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        native_test(group_within_the_device_limit_but_past_the_kernels_is_never_queued),
        native_test(each_axis_is_held_to_its_own_limit),
        native_test(device_limit_holds_where_the_kernel_reports_more),
        native_test(product_that_wraps_to_a_small_number_is_refused),
        native_test(empty_groups_and_bad_axis_counts_are_refused),
        native_test(kernel_that_requires_a_shape_takes_no_other),
    };
    return fixture_run(tests);
}
