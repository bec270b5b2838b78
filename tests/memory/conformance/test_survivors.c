/* What a buffer that outlives its neighbours keeps from going back, under the default policy. */
#include "buffers.h"

#define LARGE_BYTES (128 * TN_MIB)

/* As docs/runtimes/pools.md promises. */
static uint64_t most_kept_bytes(uint64_t size_bytes) {
    return size_bytes < TN_MIB ? 4 * TN_MIB : 32 * size_bytes;
}

static void assert_keeps_little(const fixture *f, tn_buffer *survivor) {
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    assert_ok(tn_pool_clear_all(NULL));
    uint64_t size_bytes = tn_buffer_get_size(survivor);
    assert_in_range(fixture_stats(f->pool).held_bytes, size_bytes, most_kept_bytes(size_bytes));
    tn_buffer_release(survivor);
}

static void a_small_buffer_does_not_keep_a_released_large_one(void **state) {
    fixture *f = *state;
    const uint64_t sizes[] = {1, TN_MIB - 4096, TN_MIB, 3 * TN_MIB};
    for (size_t i = 0; i < TN_COUNT_OF(sizes); i++) {
        tn_buffer_release(make_buffer(f->pool, LARGE_BYTES, NULL));
        assert_keeps_little(f, make_buffer(f->pool, sizes[i], NULL));
    }
}

static void a_small_buffer_does_not_keep_a_large_one_that_is_released_later(void **state) {
    fixture *f = *state;
    tn_buffer *large = make_buffer(f->pool, LARGE_BYTES / 2 + 1, NULL);
    tn_buffer *small = make_buffer(f->pool, TN_MIB, NULL);
    tn_buffer_release(large);
    assert_keeps_little(f, small);
}

static void a_small_buffer_does_not_keep_a_large_one_that_its_queue_was_using(void **state) {
    fixture *f = *state;
    tn_buffer *large = make_buffer(f->pool, LARGE_BYTES, f->queue);
    hold *held = hold_queue(f->queue);
    assert_ok(tn_buffer_record_use(large, mark_queue(f->queue)));
    tn_buffer_release(large);
    tn_buffer *small = make_buffer(f->pool, TN_MIB, f->queue);
    hold_lift(held);
    assert_keeps_little(f, small);
}

static uint64_t below(uint64_t *seed, uint64_t bound) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*seed >> 33) % bound;
}

static void the_smallest_buffer_of_a_random_program_keeps_little(void **state) {
    fixture *f = *state;
    if (!fixture_device_is("test")) {
        skip_because("it would take gigabytes from a real device");
    }
    uint64_t seed = 1;
    for (int round = 0; round < 6; round++) {
        tn_buffer *buffers[6] = {0};
        tn_buffer *survivor = NULL;
        uint64_t survivor_step = below(&seed, 24);
        for (uint64_t step = 0; step < 24; step++) {
            tn_buffer **place = &buffers[below(&seed, TN_COUNT_OF(buffers))];
            tn_buffer_release(*place);
            *place = make_buffer(f->pool, 1 + below(&seed, LARGE_BYTES >> below(&seed, 8)), NULL);
            assert_true(fixture_stats(f->pool).live_bytes >= tn_buffer_get_size(*place));
            if (step == survivor_step) {
                survivor = make_buffer(f->pool, TN_MIB + below(&seed, TN_MIB / 4), NULL);
            }
        }
        for (size_t i = 0; i < TN_COUNT_OF(buffers); i++) {
            tn_buffer_release(buffers[i]);
        }
        assert_keeps_little(f, survivor);
    }
}

static void a_released_large_buffer_makes_way_for_small_ones(void **state) {
    fixture *f = *state;
    tn_buffer_release(make_buffer(f->pool, LARGE_BYTES, NULL));
    tn_buffer *buffers[32];
    for (size_t i = 0; i < TN_COUNT_OF(buffers); i++) {
        buffers[i] = make_buffer(f->pool, 2 * TN_MIB, NULL);
    }
    assert_int_equal(fixture_stats(f->pool).peak_held_bytes, LARGE_BYTES);
    for (size_t i = 0; i < TN_COUNT_OF(buffers); i++) {
        tn_buffer_release(buffers[i]);
    }
}

static void a_loop_of_a_large_buffer_and_a_small_one_settles(void **state) {
    fixture *f = *state;
    uint64_t warm_count = 0;
    for (int step = 0; step < 6; step++) {
        warm_count = step <= 2 ? fixture_stats(f->pool).device_allocation_count : warm_count;
        tn_buffer_release(make_buffer(f->pool, LARGE_BYTES, NULL));
        tn_buffer_release(make_buffer(f->pool, TN_MIB, NULL));
    }
    assert_int_equal(fixture_stats(f->pool).device_allocation_count, warm_count);
}

static void on_a_full_device_a_small_buffer_takes_any_gap(void **state) {
    fixture *f = *state;
    if (!fixture_device_is("test-slabs")) {
        skip_because("only the test device has slabs and is small enough to fill");
    }
    test_device_options options = {.total_bytes = LARGE_BYTES};
    tn_device_release(f->device);
    assert_ok(test_device_open(&options, &f->device));
    tn_pool *pool = fixture_create_pool(f, (tn_pool_options){.limit_bytes = LARGE_BYTES});
    tn_buffer_release(make_buffer(pool, LARGE_BYTES, NULL));
    tn_buffer *most = make_buffer(pool, LARGE_BYTES - TN_MIB, NULL);
    tn_buffer_release(make_buffer(pool, TN_MIB, NULL));
    tn_buffer_release(most);
    tn_pool_release(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_small_buffer_does_not_keep_a_released_large_one),
        fixture_test(a_small_buffer_does_not_keep_a_large_one_that_is_released_later),
        fixture_test(a_small_buffer_does_not_keep_a_large_one_that_its_queue_was_using),
        fixture_test(the_smallest_buffer_of_a_random_program_keeps_little),
        fixture_test(a_released_large_buffer_makes_way_for_small_ones),
        fixture_test(a_loop_of_a_large_buffer_and_a_small_one_settles),
        fixture_test(on_a_full_device_a_small_buffer_takes_any_gap),
    };
    return fixture_run(tests);
}
