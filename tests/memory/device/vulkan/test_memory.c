/* Vulkan's memory and transfers: its limits, its budget, and what it cannot fill or reach. */
#include "memory/device/queue.h"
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

static void a_fill_of_any_width_at_any_offset_writes_only_its_bytes(void **state) {
    fixture *f = *state;
    const uint8_t pattern[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 254, 255};
    uint8_t expected[128];
    uint8_t seen[sizeof expected];
    tn_buffer *buffer = make_buffer(f->pool, sizeof expected, NULL);
    for (size_t width = 1; width <= sizeof pattern; width *= 2) {
        for (size_t offset = 0; offset < 5; offset++) {
            for (size_t repeats = 1; repeats <= 7; repeats += 3) {
                memset(expected, 99, sizeof expected);
                for (size_t i = 0; i < repeats; i++) {
                    memcpy(expected + offset + i * width, pattern, width);
                }
                fill_buffer(f->queue, buffer, 99);
                assert_ok(tn_buffer_fill(f->queue, buffer, offset, repeats * width, pattern, width,
                                         NULL));
                assert_ok(tn_buffer_read(f->queue, seen, buffer, 0, sizeof seen));
                assert_memory_equal(seen, expected, sizeof seen);
            }
        }
    }
    tn_buffer_release(buffer);
}

/* There and back through a device buffer, at odd offsets and in several pieces. */
static void check_round_trip(const fixture *f, tn_pool *host_pool, uint64_t alignment_bytes) {
    const uint64_t size_bytes = 5 * TN_MIB + 3;
    tn_buffer_options options = {.struct_size = sizeof options, .alignment_bytes = alignment_bytes};
    tn_buffer *ends[2];
    uint8_t *bytes[2];
    for (size_t i = 0; i < 2; i++) {
        assert_ok(tn_buffer_create(host_pool, size_bytes + 8, &options, &ends[i]));
        assert_ok(tn_buffer_get_pointer(ends[i], TN_WAIT_FOREVER, (void **)&bytes[i]));
        assert_int_equal((uintptr_t)bytes[i] % alignment_bytes, 0);
    }
    for (uint64_t i = 0; i < size_bytes + 8; i++) {
        bytes[0][i] = (uint8_t)(i % 251);
    }
    tn_buffer *middle = make_buffer(f->pool, size_bytes + 8, NULL);
    assert_ok(tn_buffer_copy(f->queue, middle, 3, ends[0], 1, size_bytes, NULL));
    assert_ok(tn_buffer_copy(f->queue, ends[1], 7, middle, 3, size_bytes, NULL));
    assert_ok(tn_buffer_wait(ends[1], TN_WAIT_FOREVER));
    assert_int_equal(memcmp(bytes[1] + 7, bytes[0] + 1, size_bytes), 0);
    tn_buffer_release(middle);
    tn_buffer_release(ends[0]);
    tn_buffer_release(ends[1]);
}

static void host_memory_of_every_kind_reaches_memory_that_the_host_cannot_see(void **state) {
    fixture *f = *state;
    fixture twin = {0};
    assert_ok(fixture_open_device(&twin.device));
    tn_pool *pinned = fixture_create_pool(f, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    tn_pool *foreign = fixture_create_pool(&twin, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    check_round_trip(f, pinned, TN_MIB);
    assert_null(f->queue->relay); /* The device copied its own pinned memory directly. */
    check_round_trip(f, foreign, 64);
    check_round_trip(f, f->host_pool, 64);
    tn_pool_release(pinned);
    tn_pool_release(foreign);
    tn_device_release(twin.device);
}

static void a_held_queue_does_not_stall_another_on_the_same_vkqueue(void **state) {
    fixture *f = *state;
    tn_queue *other = fixture_create_queue(f);
    hold *held = release_in_use(f->pool, 64, f->queue);
    tn_buffer *buffer = make_filled(f->pool, 64, other, 5);
    assert_filled(other, buffer, 5);
    hold_lift(held);
    tn_buffer_release(buffer);
    tn_queue_release(other);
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
        fixture_test(a_fill_of_any_width_at_any_offset_writes_only_its_bytes),
        fixture_test(host_memory_of_every_kind_reaches_memory_that_the_host_cannot_see),
        fixture_test(a_held_queue_does_not_stall_another_on_the_same_vkqueue),
        fixture_test(a_lost_device_fails_held_work_and_leaks_nothing),
        fixture_test(a_forked_child_is_told_that_it_cannot_use_the_driver),
    };
    return fixture_run(tests);
}
