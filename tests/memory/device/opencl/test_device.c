/* Opening a device, and keeping to its limits. */
#include <sys/wait.h>
#include <unistd.h>

#include "memory/device/device.h"
#include "native.h"

static void info_gives_the_drivers_figures(void **state) {
    fixture *f = *state;
    native_reopen(f, (tn_spy_limits){.total_bytes = 64 * TN_MIB,
                                     .max_allocation_bytes = 16 * TN_MIB,
                                     .alignment_bytes = 1024,
                                     .device_work_group_size = 256,
                                     .last_axis_size = 32});
    tn_device_info info = {.struct_size = sizeof info};
    assert_ok(tn_device_get_info(f->device, &info));
    assert_string_equal(info.name, "opencl:0");
    assert_true(strlen(info.description) > 0);
    assert_int_equal(info.total_bytes, 64 * TN_MIB);
    assert_int_equal(info.max_allocation_bytes, 16 * TN_MIB);
    assert_int_equal(info.alignment_bytes, 1024);
    assert_int_equal(info.page_bytes, 0);
    assert_int_equal(info.max_work_group_size, 256);
    assert_int_equal(info.max_work_group_shape[2], 32);
}

static void platform_without_a_usable_device_is_given_as_the_reason(void **state) {
    (void)state;
    uint32_t count = 0;
    tn_spy_fail(1, true);
    assert_status(tn_device_count("opencl", &count), TN_UNAVAILABLE);
    assert_message_has("no OpenCL platform has a device");
    assert_message_has("CL_OUT_OF_RESOURCES");
}

static void small_buffers_share_a_slab_at_the_devices_alignment(void **state) {
    fixture *f = *state;
    native_reopen(f, (tn_spy_limits){.alignment_bytes = 8192});
    tn_buffer *buffers[8];
    uint64_t slabs = tn_spy_created(TN_SPY_BUFFER);
    for (uint32_t i = 0; i < TN_COUNT_OF(buffers); i++) {
        buffers[i] = native_create_buffer(f->pool, 4 + 100 * i);
        native_fill(f->queue, buffers[i], i);
    }
    assert_int_equal(tn_spy_created(TN_SPY_BUFFER) - slabs, 1);
    for (uint32_t i = 0; i < TN_COUNT_OF(buffers); i++) {
        native_assert_filled(f->queue, buffers[i], i);
        tn_buffer_release(buffers[i]);
    }
}

static void largest_allocation_is_served_and_one_byte_more_is_refused(void **state) {
    fixture *f = *state;
    const uint64_t largest_bytes = 768 * TN_KIB;
    native_reopen(f, (tn_spy_limits){.max_allocation_bytes = largest_bytes});
    tn_buffer *buffers[] = {native_create_buffer(f->pool, 4),
                            native_create_buffer(f->pool, largest_bytes),
                            native_create_buffer(f->pool, largest_bytes)};
    tn_buffer *refused = NULL;
    assert_status(tn_buffer_create(f->pool, largest_bytes + 1, NULL, &refused), TN_OUT_OF_MEMORY);
    assert_message_has("largest");
    assert_message_has("768 KiB");
    for (size_t i = 0; i < TN_COUNT_OF(buffers); i++) {
        native_fill(f->queue, buffers[i], 1);
        tn_buffer_release(buffers[i]);
    }
}

static void device_is_not_overcommitted_though_the_driver_would_allow_it(void **state) {
    fixture *f = *state;
    native_reopen(f, (tn_spy_limits){.total_bytes = 16 * TN_MIB});
    tn_buffer *first = native_create_buffer(f->pool, 10 * TN_MIB);
    tn_buffer *second = NULL;
    assert_status(tn_buffer_create(f->pool, 10 * TN_MIB, NULL, &second), TN_OUT_OF_MEMORY);
    assert_message_has("16 MiB");
    tn_buffer_release(first);
    tn_buffer_release(native_create_buffer(f->pool, 12 * TN_MIB));
}

static void pinned_memory_is_mapped_at_the_alignment_asked_for(void **state) {
    fixture *f = *state;
    tn_block block;
    assert_ok(tn_block_allocate(f->device, TN_MEMORY_PINNED_HOST, 1000, TN_MIB, &block));
    assert_int_equal(tn_spy_live(TN_SPY_MAPPING), 1);
    assert_int_equal((uintptr_t)block.host_address % TN_MIB, 0);
    memset(block.host_address, 1, 1000);
    tn_block_free(f->device, &block);
}

static void forked_child_is_told_that_it_cannot_start_opencl_again(void **state) {
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        tn_device *device = NULL;
        bool told = tn_device_open("opencl", &device) == TN_UNAVAILABLE &&
                    strstr(tn_status_message(), "fork()") != NULL;
        _exit(told ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        native_test(info_gives_the_drivers_figures),
        native_test(platform_without_a_usable_device_is_given_as_the_reason),
        native_test(small_buffers_share_a_slab_at_the_devices_alignment),
        native_test(largest_allocation_is_served_and_one_byte_more_is_refused),
        native_test(device_is_not_overcommitted_though_the_driver_would_allow_it),
        native_test(pinned_memory_is_mapped_at_the_alignment_asked_for),
        native_test(forked_child_is_told_that_it_cannot_start_opencl_again),
    };
    return fixture_run(tests);
}
