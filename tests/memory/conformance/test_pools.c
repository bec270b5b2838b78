/* Holding, caching and giving back. */
#include "buffers.h"

#define LARGE_BYTES (4 * TN_MIB)

static void skip_if_nothing_is_cached(const fixture *f) {
    if (f->policy == TN_POLICY_NAIVE) {
        skip_because("the naive policy has no cache");
    }
}

static void buffers_of_many_sizes_do_not_overlap(void **state) {
    fixture *f = *state;
    const uint64_t sizes[] = {1, 255, 256, 4097, 65537, 2 * TN_MIB - 1, 2 * TN_MIB + 1, 3, 700001};
    tn_buffer *buffers[TN_COUNT_OF(sizes)];
    uint64_t live_bytes = 0;
    for (size_t i = 0; i < TN_COUNT_OF(sizes); i++) {
        buffers[i] = make_filled(f->pool, sizes[i], f->queue, (uint8_t)(i + 1));
        live_bytes += sizes[i];
        assert_int_equal(fixture_stats(f->pool).live_bytes, live_bytes);
    }
    for (size_t i = 0; i < TN_COUNT_OF(sizes); i++) {
        assert_filled(f->queue, buffers[i], (uint8_t)(i + 1));
        tn_buffer_release(buffers[i]);
    }
    tn_pool_stats stats = fixture_stats(f->pool);
    assert_int_equal(stats.live_bytes, 0);
    assert_int_equal(stats.peak_live_bytes, live_bytes);
    assert_int_equal(stats.allocation_count, TN_COUNT_OF(sizes));
    assert_int_equal(stats.cached_bytes, stats.held_bytes);
}

static void a_warm_loop_takes_nothing_more_from_the_device(void **state) {
    fixture *f = *state;
    uint64_t cold_count = 0;
    for (uint64_t step = 1; step <= 10; step++) {
        tn_buffer *small = make_buffer(f->pool, 5000, NULL);
        tn_buffer_release(make_buffer(f->pool, LARGE_BYTES, NULL));
        tn_buffer_release(small);
        uint64_t count = fixture_stats(f->pool).device_allocation_count;
        cold_count = step == 1 ? count : cold_count;
        assert_int_equal(count, f->policy == TN_POLICY_NAIVE ? 2 * step : cold_count);
    }
}

static void trim_keeps_at_most_what_it_is_told(void **state) {
    fixture *f = *state;
    skip_if_nothing_is_cached(f);
    tn_buffer *buffers[4];
    for (size_t i = 0; i < TN_COUNT_OF(buffers); i++) {
        buffers[i] = make_buffer(f->pool, LARGE_BYTES, NULL);
    }
    for (size_t i = 0; i < TN_COUNT_OF(buffers); i++) {
        tn_buffer_release(buffers[i]);
    }
    const uint64_t keeps[] = {UINT64_MAX, 2 * LARGE_BYTES, 0};
    for (size_t i = 0; i < TN_COUNT_OF(keeps); i++) {
        uint64_t before_bytes = fixture_stats(f->pool).held_bytes;
        uint64_t released_bytes = 0;
        assert_ok(tn_pool_trim(f->pool, keeps[i], &released_bytes));
        tn_pool_stats stats = fixture_stats(f->pool);
        assert_true(stats.cached_bytes <= keeps[i]);
        assert_int_equal(released_bytes, before_bytes - stats.held_bytes);
        assert_true(keeps[i] < before_bytes || released_bytes == 0);
        if (fixture_device_is("test")) {
            assert_int_equal(test_device_get_counts(f->device).device_bytes, stats.held_bytes);
        }
    }
    assert_int_equal(fixture_stats(f->pool).held_bytes, 0);
}

static void trim_leaves_what_a_queue_still_uses(void **state) {
    fixture *f = *state;
    hold *held = release_in_use(f->pool, LARGE_BYTES, f->queue);
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    tn_pool_stats stats = fixture_stats(f->pool);
    assert_int_equal(stats.live_bytes, 0);
    assert_int_equal(stats.waiting_bytes, LARGE_BYTES);
    hold_lift(held);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    assert_int_equal(fixture_stats(f->pool).waiting_bytes, 0);
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    assert_int_equal(fixture_stats(f->pool).held_bytes, 0);
}

static void assert_held(const fixture *f, uint64_t exact_bytes) {
    tn_pool_stats stats = fixture_stats(f->pool);
    if (f->policy == TN_POLICY_EXACT || exact_bytes == 0) {
        assert_int_equal(stats.held_bytes, exact_bytes);
    }
    if (fixture_device_is("test")) {
        assert_int_equal(test_device_get_counts(f->device).device_bytes, stats.held_bytes);
    }
}

static void clear_keeps_live_buffers_valid_and_misses_nothing(void **state) {
    fixture *f = *state;
    tn_buffer *x = make_filled(f->pool, 4096, f->queue, 1);
    tn_buffer *y = make_filled(f->pool, 4096, f->queue, 2);
    tn_buffer_release(x);
    assert_held(f, 8192);
    assert_ok(tn_pool_clear_all(NULL));
    assert_held(f, 4096);
    assert_filled(f->queue, y, 2);
    tn_buffer_release(y);
    assert_held(f, 4096);
    assert_ok(tn_pool_clear_all(NULL));
    assert_held(f, 0);
}

static void clear_reaches_the_pools_of_every_device(void **state) {
    fixture *f = *state;
    tn_pool *pinned = fixture_create_pool(f, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    tn_pool *pools[] = {f->pool, f->host_pool, pinned};
    uint64_t cached_bytes = 0;
    for (size_t i = 0; i < TN_COUNT_OF(pools); i++) {
        tn_buffer_release(make_buffer(pools[i], LARGE_BYTES, NULL));
        cached_bytes += fixture_stats(pools[i]).cached_bytes;
    }
    uint64_t released_bytes = 0;
    assert_ok(tn_pool_clear_all(&released_bytes));
    assert_true(cached_bytes >= LARGE_BYTES);
    assert_int_equal(released_bytes, cached_bytes);
    for (size_t i = 0; i < TN_COUNT_OF(pools); i++) {
        assert_int_equal(fixture_stats(pools[i]).held_bytes, 0);
    }
    tn_pool_release(pinned);
}

static void idle_memory_goes_back_with_no_further_call(void **state) {
    fixture *f = *state;
    skip_if_nothing_is_cached(f);
    tn_pool *pool = fixture_create_pool(f, (tn_pool_options){.idle_ms = 10});
    tn_buffer_release(make_filled(pool, 2 * LARGE_BYTES, f->queue, 1));
    uint64_t deadline_ns = tn_os_deadline_ns(30000);
    while (fixture_stats(pool).held_bytes != 0 && tn_os_now_ns() < deadline_ns) {
        tn_os_sleep_ns(5 * TN_NS_PER_MS);
    }
    assert_int_equal(fixture_stats(pool).held_bytes, 0);
    tn_pool_release(pool);
}

static void a_pool_starts_no_thread_unless_asked(void **state) {
    fixture *f = *state;
    int64_t threads = faults_live_threads();
    tn_buffer_release(make_buffer(f->pool, 2 * LARGE_BYTES, NULL));
    assert_int_equal(faults_live_threads(), threads);
}

static void pinned_memory_has_a_host_address_and_reaches_the_device(void **state) {
    fixture *f = *state;
    const uint64_t size_bytes = 100001;
    tn_pool *pinned = fixture_create_pool(f, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    tn_buffer *staged = make_buffer(pinned, size_bytes, NULL);
    tn_buffer *on_device = make_buffer(f->pool, size_bytes, NULL);
    void *pointer = NULL;
    assert_ok(tn_buffer_get_pointer(staged, 0, &pointer));
    memset(pointer, 5, size_bytes);
    copy_buffer(f->queue, on_device, staged);
    assert_filled(f->queue, on_device, 5);
    fill_buffer(f->queue, on_device, 6);
    copy_buffer(f->queue, staged, on_device);
    assert_ok(tn_buffer_get_pointer(staged, TN_WAIT_FOREVER, &pointer));
    assert_int_equal(((uint8_t *)pointer)[size_bytes - 1], 6);
    tn_buffer_release(staged);
    tn_buffer_release(on_device);
    tn_pool_release(pinned);
}

static void pinned_pointers_are_aligned_and_freed_once(void **state) {
    fixture *f = *state;
    tn_pool *pinned = fixture_create_pool(f, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    for (uint64_t alignment_bytes = 1; alignment_bytes <= 4 * TN_MIB; alignment_bytes *= 4) {
        void *pointer = NULL;
        assert_ok(tn_pool_allocate(pinned, 1000, alignment_bytes, &pointer));
        assert_int_equal((uintptr_t)pointer % alignment_bytes, 0);
        memset(pointer, 1, 1000);
        assert_ok(tn_pool_free(pinned, pointer));
        assert_status(tn_pool_free(pinned, pointer), TN_INVALID_ARGUMENT);
    }
    tn_pool_release(pinned);
}

static void impossible_sizes_are_refused_and_leave_the_pool_usable(void **state) {
    fixture *f = *state;
    const uint64_t sizes[] = {UINT64_C(1) << 60, UINT64_MAX - 4095, UINT64_MAX};
    for (size_t i = 0; i < TN_COUNT_OF(sizes); i++) {
        tn_buffer *buffer = NULL;
        assert_status(try_buffer(f->pool, sizes[i], NULL, &buffer), TN_OUT_OF_MEMORY);
        assert_null(buffer);
    }
    assert_int_equal(fixture_stats(f->pool).held_bytes, 0);
    tn_buffer_release(make_filled(f->pool, 1, f->queue, 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(buffers_of_many_sizes_do_not_overlap),
        fixture_test(a_warm_loop_takes_nothing_more_from_the_device),
        fixture_test(trim_keeps_at_most_what_it_is_told),
        fixture_test(trim_leaves_what_a_queue_still_uses),
        fixture_test(clear_keeps_live_buffers_valid_and_misses_nothing),
        fixture_test(clear_reaches_the_pools_of_every_device),
        fixture_test(idle_memory_goes_back_with_no_further_call),
        fixture_test(a_pool_starts_no_thread_unless_asked),
        fixture_test(pinned_memory_has_a_host_address_and_reaches_the_device),
        fixture_test(pinned_pointers_are_aligned_and_freed_once),
        fixture_test(impossible_sizes_are_refused_and_leave_the_pool_usable),
    };
    return fixture_run_on_every_policy(tests);
}
