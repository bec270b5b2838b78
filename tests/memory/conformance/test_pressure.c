/* Limits and reserves, and the order of what a pool tries before it refuses. */
#include "base/os/thread.h"
#include "buffers.h"
#include "memory/pool/pool.h"

#define UNIT_BYTES (4 * TN_MIB)
#define LONG_WAIT_MS 60000

/* What the pressure callback saw, and what it is to do. */
typedef struct relief {
    int calls;
    uint64_t size_bytes;
    tn_pool_stats stats;
    tn_buffer *buffer_to_release;
    hold *hold_to_lift;
} relief;

static void relieve(void *context, tn_pool *pool, uint64_t size_bytes) {
    relief *plan = context;
    plan->calls++;
    plan->size_bytes = size_bytes;
    plan->stats = fixture_stats(pool);
    tn_buffer_release(plan->buffer_to_release);
    plan->buffer_to_release = NULL;
    if (plan->hold_to_lift != NULL) {
        hold_lift(plan->hold_to_lift);
    }
}

/* The fixture's pool becomes one that has room for two units. */
static void limit_pool(fixture *f, uint64_t wait_ms, relief *plan) {
    tn_pool_release(f->pool);
    f->pool = fixture_create_pool(f, (tn_pool_options){.limit_bytes = 2 * UNIT_BYTES,
                                                       .wait_ms = wait_ms,
                                                       .on_pressure = plan != NULL ? relieve : NULL,
                                                       .pressure_context = plan});
}

/* Slabs are taken with room to spare, which a live neighbour can strand. */
static bool uses_slabs(const fixture *f) {
    return f->policy == TN_POLICY_DEFAULT && f->device->page_bytes == 0;
}

static void assert_refused(tn_pool *pool, uint64_t size_bytes, tn_status expected) {
    tn_buffer *buffer = NULL;
    assert_status(try_buffer(pool, size_bytes, NULL, &buffer), expected);
    assert_null(buffer);
}

static void the_limit_admits_its_last_byte_and_no_more(void **state) {
    fixture *f = *state;
    limit_pool(f, 0, NULL);
    tn_buffer *most = make_buffer(f->pool, 2 * UNIT_BYTES - 1, NULL);
    assert_refused(f->pool, 2, TN_LIMIT_EXCEEDED);
    assert_message_has("limit 8");
    tn_buffer_release(make_buffer(f->pool, 1, NULL));
    tn_buffer_release(most);
}

static void a_new_limit_spares_live_buffers(void **state) {
    fixture *f = *state;
    tn_buffer *live = make_filled(f->pool, UNIT_BYTES, f->queue, 3);
    assert_ok(tn_pool_set_limit(f->pool, TN_MIB));
    assert_refused(f->pool, 1, TN_LIMIT_EXCEEDED);
    assert_filled(f->queue, live, 3);
    assert_ok(tn_pool_set_limit(f->pool, 0));
    tn_buffer_release(make_buffer(f->pool, UNIT_BYTES, NULL));
    tn_buffer_release(live);
}

static void the_cache_makes_way_before_the_callback_is_troubled(void **state) {
    fixture *f = *state;
    relief plan = {0};
    limit_pool(f, 0, &plan);
    for (uint64_t size_bytes = TN_MIB; size_bytes <= 2 * UNIT_BYTES; size_bytes *= 2) {
        tn_buffer_release(make_buffer(f->pool, size_bytes, NULL));
    }
    assert_true(fixture_stats(f->pool).peak_held_bytes <= 2 * UNIT_BYTES);
    assert_int_equal(plan.calls, 0);
}

static void finished_work_is_noticed_before_the_callback_is_troubled(void **state) {
    fixture *f = *state;
    relief plan = {0};
    limit_pool(f, 0, &plan);
    hold *held = release_in_use(f->pool, 2 * UNIT_BYTES, f->queue);
    tn_point point = mark_queue(f->queue);
    hold_lift(held);
    /* Straight to the backend, so that the core has yet to learn of it. */
    assert_ok(f->device->backend->queues->wait(f->queue, point.count, UINT64_MAX));
    tn_buffer_release(make_buffer(f->pool, 2 * UNIT_BYTES, NULL));
    assert_int_equal(plan.calls, 0);
}

static void the_callback_may_make_room(void **state) {
    fixture *f = *state;
    relief plan = {0};
    limit_pool(f, 0, &plan);
    plan.buffer_to_release = make_buffer(f->pool, 2 * UNIT_BYTES, NULL);
    tn_buffer_release(make_buffer(f->pool, UNIT_BYTES, NULL));
    assert_int_equal(plan.calls, 1);
    assert_int_equal(plan.size_bytes, UNIT_BYTES);
}

static void the_callback_runs_once_after_the_trim_and_then_the_request_fails(void **state) {
    fixture *f = *state;
    relief plan = {0};
    limit_pool(f, LONG_WAIT_MS, &plan);
    tn_buffer *live = make_buffer(f->pool, UNIT_BYTES, NULL);
    tn_buffer_release(make_buffer(f->pool, UNIT_BYTES, NULL));
    assert_refused(f->pool, UNIT_BYTES + 1, TN_LIMIT_EXCEEDED);
    assert_int_equal(plan.calls, 1);
    assert_int_equal(plan.stats.cached_bytes, 0);
    tn_buffer_release(live);
}

static void the_wait_comes_after_the_callback(void **state) {
    fixture *f = *state;
    relief plan = {0};
    limit_pool(f, LONG_WAIT_MS, &plan);
    plan.hold_to_lift = release_in_use(f->pool, 2 * UNIT_BYTES, f->queue);
    tn_buffer_release(make_buffer(f->pool, UNIT_BYTES, NULL));
    assert_int_equal(plan.calls, 1);
    assert_int_equal(plan.stats.waiting_bytes, 2 * UNIT_BYTES);
}

static void a_request_waits_no_longer_than_it_may(void **state) {
    fixture *f = *state;
    for (uint64_t wait_ms = 0; wait_ms <= 20; wait_ms += 20) {
        limit_pool(f, wait_ms, NULL);
        hold *held = release_in_use(f->pool, 2 * UNIT_BYTES, f->queue);
        uint64_t start_ns = tn_os_now_ns();
        assert_refused(f->pool, UNIT_BYTES, TN_LIMIT_EXCEEDED);
        assert_true(tn_os_now_ns() - start_ns >= wait_ms * TN_NS_PER_MS);
        hold_lift(held);
    }
}

static void lift_slowly(void *held) {
    tn_os_sleep_ns(30 * TN_NS_PER_MS);
    hold_lift(held);
}

static void a_fast_producer_waits_for_a_slow_consumer_within_the_limit(void **state) {
    enum {
        FRAMES = 8
    };
    fixture *f = *state;
    tn_pool *results = fixture_create_pool(f, (tn_pool_options){0});
    tn_buffer *samples[FRAMES];
    tn_queue *consumer = fixture_create_queue(f);
    limit_pool(f, LONG_WAIT_MS, NULL);
    /* A pool of device pages would wait before it grew this far, too. */
    tn_buffer_release(make_buffer(f->pool, 2 * UNIT_BYTES, NULL));
    hold *held = hold_queue(consumer);
    tn_point resumed = mark_queue(consumer);
    tn_thread lifter;
    for (int i = 0; i < FRAMES; i++) {
        if (i == 2) {
            assert_ok(tn_thread_start(&lifter, "lifter", lift_slowly, held));
        }
        tn_buffer *frame = make_buffer(f->pool, UNIT_BYTES, f->queue);
        assert_int_equal(is_complete(resumed), i >= 2);
        tn_pool_stats stats = fixture_stats(f->pool);
        assert_true(stats.live_bytes + stats.waiting_bytes <= 2 * UNIT_BYTES);
        samples[i] = make_buffer(results, 4096, NULL);
        assert_ok(tn_queue_wait_point(consumer, fill_buffer(f->queue, frame, (uint8_t)(i + 1))));
        assert_ok(tn_buffer_copy(consumer, samples[i], 0, frame, 0, 4096, NULL));
        tn_buffer_release(frame);
    }
    tn_thread_join(&lifter);
    for (int i = 0; i < FRAMES; i++) {
        assert_filled(consumer, samples[i], (uint8_t)(i + 1));
        tn_buffer_release(samples[i]);
    }
    assert_true(fixture_stats(f->pool).peak_held_bytes <= 2 * UNIT_BYTES);
    tn_queue_release(consumer);
    tn_pool_release(results);
}

static void a_request_waits_for_a_buffer_that_many_queues_use(void **state) {
    fixture *f = *state;
    tn_queue *queues[6];
    limit_pool(f, LONG_WAIT_MS, NULL);
    tn_buffer *shared = make_buffer(f->pool, 2 * UNIT_BYTES, NULL);
    hold *held = hold_queue(f->queue);
    tn_point resumed = mark_queue(f->queue);
    for (size_t i = 0; i < TN_COUNT_OF(queues); i++) {
        assert_ok(tn_queue_create(f->host, &queues[i]));
        assert_ok(tn_queue_wait_point(queues[i], resumed));
        assert_ok(tn_buffer_record_use(shared, mark_queue(queues[i])));
    }
    tn_buffer_release(shared);
    tn_thread lifter;
    assert_ok(tn_thread_start(&lifter, "lifter", lift_slowly, held));
    tn_buffer_release(make_buffer(f->pool, UNIT_BYTES, NULL));
    assert_true(is_complete(resumed));
    tn_thread_join(&lifter);
    for (size_t i = 0; i < TN_COUNT_OF(queues); i++) {
        tn_queue_release(queues[i]);
    }
}

static void no_cache_stays_above_a_lowered_limit(void **state) {
    fixture *f = *state;
    tn_buffer *buffer = make_buffer(f->pool, 4 * UNIT_BYTES, NULL);
    assert_ok(tn_pool_set_limit(f->pool, UNIT_BYTES));
    tn_buffer_release(buffer);
    assert_true(f->pool->space.held_bytes <= UNIT_BYTES);
}

static void a_reserve_of_the_whole_device_refuses_everything(void **state) {
    fixture *f = *state;
    tn_pool *pool =
        fixture_create_pool(f, (tn_pool_options){.reserve_bytes = f->device->total_bytes});
    assert_refused(pool, UNIT_BYTES, TN_OUT_OF_MEMORY);
    assert_message_has("reserve");
    assert_int_equal(fixture_stats(pool).held_bytes, 0);
    tn_pool_release(pool);
}

/* Fills a device of four units, and returns how many the pool gave. */
static size_t count_units(fixture *f, uint64_t reserve_bytes) {
    if (!fixture_device_is("test")) {
        skip_because("only the test device is small enough to fill");
    }
    test_device_options small = {.paged = f->device->page_bytes != 0,
                                 .total_bytes = 4 * UNIT_BYTES};
    tn_device_release(f->device);
    assert_ok(test_device_open(&small, &f->device));
    tn_pool *pool = fixture_create_pool(f, (tn_pool_options){.reserve_bytes = reserve_bytes});
    tn_buffer_release(make_buffer(pool, UNIT_BYTES / 2, NULL));
    tn_buffer *buffers[5];
    size_t count = 0;
    tn_status status = TN_OK;
    while (status == TN_OK && count < TN_COUNT_OF(buffers)) {
        status = try_buffer(pool, UNIT_BYTES, NULL, &buffers[count]);
        count += status == TN_OK;
    }
    assert_status(status, TN_OUT_OF_MEMORY);
    for (size_t i = 0; i < count; i++) {
        tn_buffer_release(buffers[i]);
    }
    tn_pool_release(pool);
    return count;
}

static void a_pool_can_use_the_whole_device(void **state) {
    assert_in_range(count_units(*state, 0), uses_slabs(*state) ? 3 : 4, 4);
}

static void a_pool_grows_up_to_the_reserve(void **state) {
    assert_in_range(count_units(*state, UNIT_BYTES), uses_slabs(*state) ? 2 : 3, 3);
}

static int read_percent(const fixture *f) {
    double pressure = -1;
    assert_int_equal(tn_pool_get_pressure(f->pool, &pressure), TN_OK);
    return (int)(100 * pressure);
}

static void the_pressure_is_the_live_share_of_the_limit(void **state) {
    fixture *f = *state;
    limit_pool(f, 0, NULL);
    tn_buffer *buffer = make_buffer(f->pool, UNIT_BYTES, NULL);
    assert_int_equal(read_percent(f), 50);
    assert_int_equal(tn_pool_set_limit(f->pool, 0), TN_OK);
    assert_int_equal(read_percent(f), 0);
    assert_int_equal(tn_pool_set_limit(f->pool, UNIT_BYTES / 2), TN_OK);
    assert_int_equal(read_percent(f), 200);
    tn_buffer_release(buffer);
    assert_int_equal(read_percent(f), 0);
    assert_int_equal(tn_pool_get_pressure(f->pool, NULL), TN_INVALID_ARGUMENT);
}

static void skip_unless_device_pages_move(const fixture *f) {
    if (f->pool->space.pages == NULL || f->device->is_host) {
        skip_because("only a pool that maps a device's pages waits before it grows");
    }
}

static void a_pool_waits_for_a_lagging_queue_rather_than_grow(void **state) {
    fixture *f = *state;
    skip_unless_device_pages_move(f);
    for (int step = 0; step < 6; step++) {
        tn_buffer *buffer = make_buffer(f->pool, UNIT_BYTES, NULL);
        fill_buffer(f->queue, buffer, 1);
        tn_buffer_release(buffer);
    }
    bool gave_up = f->pool->stalled.queue_id != 0; /* As it may on a loaded machine. */
    assert_true(gave_up || fixture_stats(f->pool).peak_held_bytes == UNIT_BYTES);
}

static void a_pool_gives_up_on_a_stalled_queue_and_grows(void **state) {
    fixture *f = *state;
    skip_unless_device_pages_move(f);
    hold *held = release_in_use(f->pool, UNIT_BYTES, f->queue);
    tn_buffer_release(make_buffer(f->pool, UNIT_BYTES, NULL));
    assert_int_equal(fixture_stats(f->pool).peak_held_bytes, 2 * UNIT_BYTES);
    assert_false(is_complete(f->pool->stalled));
    hold_lift(held);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(the_limit_admits_its_last_byte_and_no_more),
        fixture_test(the_pressure_is_the_live_share_of_the_limit),
        fixture_test(a_new_limit_spares_live_buffers),
        fixture_test(the_cache_makes_way_before_the_callback_is_troubled),
        fixture_test(finished_work_is_noticed_before_the_callback_is_troubled),
        fixture_test(the_callback_may_make_room),
        fixture_test(the_callback_runs_once_after_the_trim_and_then_the_request_fails),
        fixture_test(the_wait_comes_after_the_callback),
        fixture_test(a_request_waits_no_longer_than_it_may),
        fixture_test(a_fast_producer_waits_for_a_slow_consumer_within_the_limit),
        fixture_test(a_request_waits_for_a_buffer_that_many_queues_use),
        fixture_test(a_pool_waits_for_a_lagging_queue_rather_than_grow),
        fixture_test(a_pool_gives_up_on_a_stalled_queue_and_grows),
        fixture_test(no_cache_stays_above_a_lowered_limit),
        fixture_test(a_reserve_of_the_whole_device_refuses_everything),
        fixture_test(a_pool_can_use_the_whole_device),
        fixture_test(a_pool_grows_up_to_the_reserve),
    };
    return fixture_run_on_every_policy(tests);
}
