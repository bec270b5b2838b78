/* Vulkan's limits, its budget, and the loss of a device. */
#include "native.h"

static void the_last_allowed_allocation_is_followed_by_an_error_that_names_the_limit(void **state) {
    fixture naive = {.policy = TN_POLICY_NAIVE, .device = ((fixture *)*state)->device};
    tn_pool *pool = fixture_create_pool(&naive, (tn_pool_options){0});
    static tn_buffer *buffers[TN_SPY_MOST_ALLOCATIONS];
    size_t count = 0;
    while (tn_spy_live_allocations() < TN_SPY_MOST_ALLOCATIONS) {
        buffers[count++] = make_buffer(pool, 1, NULL);
    }
    assert_status(try_buffer(pool, 1, NULL, &buffers[count]), TN_OUT_OF_MEMORY);
    assert_message_has("allows 4096 allocations");
    tn_buffer_release(buffers[0]);
    buffers[0] = make_buffer(pool, 1, NULL);
    while (count > 0) {
        tn_buffer_release(buffers[--count]);
    }
    tn_pool_release(pool);
}

static void the_default_pool_holds_many_more_buffers_than_the_driver_allows(void **state) {
    fixture *f = *state;
    static tn_buffer *buffers[5 * TN_SPY_MOST_ALLOCATIONS];
    for (size_t i = 0; i < TN_COUNT_OF(buffers); i++) {
        buffers[i] = make_buffer(f->pool, 1000, NULL);
    }
    assert_in_range(tn_spy_live_allocations(), 1, 16);
    for (size_t i = 0; i < TN_COUNT_OF(buffers); i++) {
        tn_buffer_release(buffers[i]);
    }
}

static void the_drivers_budget_is_what_is_free_and_bounds_a_pool(void **state) {
    fixture *f = *state;
    fixture tight = {0};
    tn_spy_set_budget(64 * TN_MIB);
    assert_ok(fixture_open_device(&tight.device));
    tn_pool *pool = fixture_create_pool(&tight, (tn_pool_options){0});
    tn_buffer *elsewhere = make_buffer(f->pool, 40 * TN_MIB, NULL);
    tn_device_info info = {.struct_size = sizeof info};
    assert_ok(tn_device_get_info(tight.device, &info));
    assert_int_equal(info.free_bytes, 64 * TN_MIB - fixture_stats(f->pool).held_bytes);
    tn_buffer *buffer = NULL;
    assert_status(try_buffer(pool, 32 * TN_MIB, NULL, &buffer), TN_OUT_OF_MEMORY);
    tn_buffer_release(elsewhere);
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    tn_buffer_release(make_buffer(pool, 32 * TN_MIB, NULL));
    tn_pool_release(pool);
    tn_device_release(tight.device);
    tn_spy_set_budget(0);
}

static void a_lost_device_fails_held_work_and_leaks_nothing(void **state) {
    fixture *f = *state;
    tn_buffer *buffer = make_filled(f->pool, 64, f->queue, 1);
    hold *held = hold_queue(f->queue);
    tn_point point = fill_buffer(f->queue, buffer, 2);
    tn_spy_lose_device();
    hold_lift(held);
    assert_status(tn_point_wait(point, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    assert_message_has("VK_ERROR_DEVICE_LOST");
    tn_buffer *other = NULL;
    assert_status(try_buffer(f->pool, 64 * TN_MIB, NULL, &other), TN_DEVICE_LOST);
    tn_buffer_release(buffer);
}

static void work_that_a_reset_of_the_gpu_ended_is_not_reported_as_done(void **state) {
    fixture *f = *state;
    tn_vulkan_handles handles = get_handles(f->device);
    tn_buffer *buffer = make_filled(f->pool, 64, f->queue, 1);
    tn_point before = mark_queue(f->queue);
    assert_ok(tn_point_wait(before, TN_WAIT_FOREVER));
    tn_spy_reset_device();
    tn_point point = fill_buffer(f->queue, buffer, 2);
    assert_ok(tn_vulkan_device_lock_queue(f->device));
    assert_int_equal(VK(handles, QueueWaitIdle)(handles.queue), VK_SUCCESS);
    tn_vulkan_device_unlock_queue(f->device);
    assert_status(tn_point_poll(point, &(bool){false}), TN_DEVICE_LOST);
    assert_message_has("VK_ERROR_DEVICE_LOST");
    assert_true(is_complete(before));
    tn_buffer_release(buffer);
}

static void a_read_across_a_reset_of_the_gpu_fails(void **state) {
    fixture *f = *state;
    tn_buffer *buffer = make_filled(f->pool, 64, f->queue, 1);
    tn_spy_reset_device();
    assert_status(check_filled(f->queue, buffer, 1), TN_DEVICE_LOST);
    tn_buffer_release(buffer);
}

static void pinned_memory_past_the_size_of_its_heap_is_refused(void **state) {
    tn_pool *pinned = fixture_create_pool(*state, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    tn_buffer *buffer = NULL;
    assert_status(try_buffer(pinned, TN_SPY_HOST_HEAP_BYTES + 1, NULL, &buffer), TN_OUT_OF_MEMORY);
    assert_message_has("has 1.0 GiB in all");
    tn_pool_release(pinned);
}

static bool is_refused_after_fork(void *context) {
    (void)context;
    tn_device *device = NULL;
    return tn_device_open("vulkan", &device) == TN_UNAVAILABLE &&
           strstr(tn_status_message(), "before fork()") != NULL;
}

static void a_forked_child_is_told_that_it_cannot_use_the_driver(void **state) {
    assert_true(passes_in_child(is_refused_after_fork, *state));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(the_last_allowed_allocation_is_followed_by_an_error_that_names_the_limit),
        fixture_test(the_default_pool_holds_many_more_buffers_than_the_driver_allows),
        fixture_test(the_drivers_budget_is_what_is_free_and_bounds_a_pool),
        fixture_test(a_lost_device_fails_held_work_and_leaks_nothing),
        fixture_test(work_that_a_reset_of_the_gpu_ended_is_not_reported_as_done),
        fixture_test(a_read_across_a_reset_of_the_gpu_fails),
        fixture_test(pinned_memory_past_the_size_of_its_heap_is_refused),
        fixture_test(a_forked_child_is_told_that_it_cannot_use_the_driver),
    };
    return fixture_run(tests);
}
