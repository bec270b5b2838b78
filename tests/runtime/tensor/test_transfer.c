/* Copies, fills and staging. */
#include <pthread.h>

#include "common.h"
#include "runtime/tensor/buffer/staging.h"

enum {
    SIZE = 1000,
    PLACES = 4,
    THREADS = 4
};

/* Every kind of memory, and every kind of queue, that a transfer can meet. */
typedef struct world {
    tn_pool *pools[PLACES];
    tn_queue *queues[3];
} world;

static world make_world(const fixture *f) {
    tn_device *second = make_device();
    return (world){{f->host_pool, f->pool, make_pool(second, (tn_pool_options){0}),
                    make_pool(f->device, (tn_pool_options){.flags = TN_POOL_PINNED_HOST})},
                   {make_queue(f->host), f->queue, make_queue(second)}};
}

static tn_pool_stats staging_stats(tn_queue *queue) {
    tn_pool *pool = NULL;
    assert_ok(tn_staging_get_pool(queue, &pool));
    return fixture_stats(pool);
}

static void copy_with_offsets(tn_queue *queue, tn_pool *to_pool, tn_pool *from_pool,
                              uint64_t size_bytes, uint64_t seed) {
    uint8_t *bytes = make_bytes(size_bytes, seed);
    uint8_t *expected = make_bytes(size_bytes, ~seed);
    tn_buffer *from = make_buffer(from_pool, size_bytes, queue);
    tn_buffer *to = make_buffer(to_pool, size_bytes, queue);
    assert_ok(tn_buffer_write(queue, from, 0, bytes, size_bytes, NULL));
    assert_ok(tn_buffer_write(queue, to, 0, expected, size_bytes, NULL));
    assert_ok(tn_buffer_copy(queue, to, 3, from, 7, size_bytes - 20, NULL));
    drop(from);
    memcpy(expected + 3, bytes + 7, size_bytes - 20);
    assert_buffer_holds(queue, to, expected);
    drop(to);
}

static void any_queue_copies_between_any_two_places(void **state) {
    world all = make_world(*state);
    for (size_t trial = 0; trial < TN_COUNT_OF(all.queues) * PLACES * PLACES; trial++) {
        copy_with_offsets(all.queues[trial / PLACES / PLACES], all.pools[trial / PLACES % PLACES],
                          all.pools[trial % PLACES], SIZE, trial);
    }
    copy_with_offsets(NULL, all.pools[0], all.pools[3], SIZE, 0);
}

static void a_copy_may_be_larger_than_its_staging(void **state) {
    world all = make_world(*state);
    copy_with_offsets(all.queues[1], all.pools[2], all.pools[1], TN_STAGING_CHUNK_BYTES + 99, 1);
}

static void fill_with_offset(tn_queue *queue, tn_pool *pool, size_t pattern_bytes) {
    uint8_t *expected = make_bytes(SIZE, pattern_bytes);
    uint8_t *pattern = make_bytes(pattern_bytes, 99);
    tn_buffer *buffer = make_buffer(pool, SIZE, NULL);
    assert_ok(tn_buffer_write(queue, buffer, 0, expected, SIZE, NULL));
    assert_ok(tn_buffer_fill(queue, buffer, 5, 37 * pattern_bytes, pattern, pattern_bytes, NULL));
    for (size_t at = 0; at < 37 * pattern_bytes; at++) {
        expected[5 + at] = pattern[at % pattern_bytes];
    }
    drop(pattern);
    assert_buffer_holds(queue, buffer, expected);
}

static void any_queue_fills_any_place(void **state) {
    world all = make_world(*state);
    for (size_t pattern_bytes = 1; pattern_bytes <= 16; pattern_bytes *= 2) {
        for (size_t trial = 0; trial < TN_COUNT_OF(all.queues) * PLACES; trial++) {
            fill_with_offset(all.queues[trial / PLACES], all.pools[trial % PLACES], pattern_bytes);
        }
        fill_with_offset(NULL, all.pools[0], pattern_bytes);
    }
}

static void a_copy_across_devices_returns_at_once_and_keeps_its_place(void **state) {
    fixture *f = *state;
    world all = make_world(f);
    uint8_t *bytes = make_bytes(SIZE, 1);
    tn_buffer *from = make_buffer(all.pools[2], SIZE, NULL);
    tn_buffer *to = make_buffer(f->pool, SIZE, NULL);
    hold *held = hold_queue(f->queue);
    tn_point copied;
    assert_ok(tn_buffer_write(f->queue, from, 0, bytes, SIZE, NULL));
    assert_ok(tn_buffer_copy(f->queue, to, 0, from, 0, SIZE, &copied));
    assert_ok(tn_buffer_fill(f->queue, from, 0, SIZE, "x", 1, NULL));
    drop(from);
    assert_status(tn_point_wait(copied, 10), TN_TIMED_OUT);
    assert_int_equal(fixture_stats(all.pools[2]).waiting_bytes, SIZE);
    hold_lift(held);
    assert_buffer_holds(f->queue, to, bytes);
}

static void a_write_needs_its_source_only_during_the_call(void **state) {
    fixture *f = *state;
    tn_buffer *buffer = make_buffer(f->pool, 2 * SIZE, NULL);
    uint8_t *expected = make_bytes(2 * SIZE, 2);
    uint8_t temporary[SIZE];
    hold *held = hold_queue(f->queue);
    for (size_t at = 0; at < 2 * SIZE; at += SIZE) {
        memcpy(temporary, expected + at, SIZE);
        assert_ok(tn_buffer_write(f->queue, buffer, at, temporary, SIZE, NULL));
        memset(temporary, 0, SIZE);
    }
    assert_int_equal(staging_stats(f->queue).waiting_bytes, 2 * SIZE);
    hold_lift(held);
    assert_buffer_holds(f->queue, buffer, expected);
}

static void staging_that_regrows_leaves_nothing_behind(void **state) {
    fixture *f = *state;
    uint8_t *bytes = make_bytes(TN_MIB, 3);
    uint64_t objects = driver_live_objects();
    tn_queue *queue = make_queue(f->device);
    uint64_t warm_bytes = 0;
    for (int round = 0; round < 10; round++) {
        for (uint64_t size_bytes = TN_KIB; size_bytes <= TN_MIB; size_bytes *= 1024) {
            tn_buffer *buffer = make_buffer(f->pool, size_bytes, NULL);
            assert_ok(tn_buffer_write(queue, buffer, 0, bytes, size_bytes, NULL));
            assert_ok(tn_queue_finish(queue, TN_WAIT_FOREVER));
            assert_buffer_holds(queue, buffer, bytes);
            drop(buffer);
        }
        tn_pool_stats stats = staging_stats(queue);
        warm_bytes = round < 2 ? stats.held_bytes : warm_bytes;
        assert_int_equal(stats.live_bytes + stats.waiting_bytes, 0);
        assert_int_equal(stats.held_bytes, warm_bytes);
    }
    assert_ok(tn_pool_clear_all(NULL));
    assert_int_equal(staging_stats(queue).held_bytes, 0);
    drop(queue);
    tn_pool_release(f->pool);
    f->pool = NULL;
    assert_int_equal(driver_live_objects(), objects);
}

static void a_fast_producer_cannot_stage_without_bound(void **state) {
    fixture *f = *state;
    if (!fixture_device_is("test-slabs")) {
        skip_because("needs a queue that runs only when it is waited for");
    }
    uint8_t *bytes = make_bytes(TN_MIB, 4);
    tn_buffer *buffer = make_buffer(f->pool, TN_MIB, NULL);
    uint64_t most_bytes = 0;
    for (int step = 0; step < 100; step++) {
        assert_ok(tn_buffer_write(f->queue, buffer, 0, bytes, TN_MIB, NULL));
        most_bytes = tn_max(most_bytes, staging_stats(f->queue).waiting_bytes);
    }
    assert_in_range(most_bytes, 32 * TN_MIB, 64 * TN_MIB);
}

static void an_empty_transfer_gives_a_point_after_earlier_work(void **state) {
    fixture *f = *state;
    tn_buffer *empty = make_buffer(f->pool, 0, NULL);
    hold *held = hold_queue(f->queue);
    tn_point point;
    assert_ok(tn_buffer_write(f->queue, empty, 0, NULL, 0, NULL));
    assert_ok(tn_buffer_read(f->queue, NULL, empty, 0, 0));
    assert_ok(tn_buffer_fill(f->queue, empty, 0, 0, "x", 1, NULL));
    assert_ok(tn_buffer_copy(f->queue, empty, 0, empty, 0, 0, &point));
    assert_false(is_complete(point));
    hold_lift(held);
    assert_ok(tn_point_wait(point, TN_WAIT_FOREVER));
}

static void bad_transfers_are_refused_and_change_nothing(void **state) {
    fixture *f = *state;
    tn_queue *queue = f->queue;
    uint8_t *bytes = make_bytes(SIZE, 5);
    tn_buffer *buffer = make_buffer(f->pool, SIZE, NULL);
    tn_point point;
    assert_ok(tn_buffer_write(queue, buffer, 0, bytes, SIZE, &point));
    assert_refused(tn_buffer_write(queue, buffer, 1, bytes, SIZE, &point), "buffer has 1000");
    assert_int_equal(point.queue_id, 0);
    assert_refused(tn_buffer_read(queue, bytes, buffer, UINT64_MAX, 2), "cannot read 2 bytes");
    assert_refused(tn_buffer_read(queue, NULL, buffer, 0, 2), "NULL");
    assert_refused(tn_buffer_write(queue, buffer, 0, NULL, 2, NULL), "NULL");
    assert_refused(tn_buffer_copy(queue, buffer, 2, buffer, 0, UINT64_MAX, NULL), "cannot write");
    assert_refused(tn_buffer_copy(queue, buffer, 9, buffer, 0, 10, NULL), "overlap");
    assert_refused(tn_buffer_fill(queue, buffer, 0, 9, bytes, 3, NULL), "pattern of 3");
    assert_refused(tn_buffer_fill(queue, buffer, 0, 6, bytes, 4, NULL), "divide");
    assert_refused(tn_buffer_fill(queue, buffer, 0, 32, bytes, 32, NULL), "pattern of 32");
    assert_refused(tn_buffer_fill(queue, buffer, 0, 4, NULL, 4, NULL), "NULL");
    if (!fixture_device_is("host")) {
        assert_refused(tn_buffer_read(NULL, bytes, buffer, 0, 1), "needs a queue");
    }
    assert_ok(tn_buffer_copy(queue, buffer, 10, buffer, 0, 10, NULL));
    memcpy(bytes + 10, bytes, 10);
    assert_buffer_holds(queue, buffer, bytes);
}

static void borrowed_memory_keeps_its_rules(void **state) {
    fixture *f = *state;
    uint8_t *bytes = make_bytes(SIZE, 6);
    tn_buffer *whole = NULL;
    tn_buffer *tail = NULL;
    assert_ok(tn_buffer_borrow(f->host, bytes, SIZE, TN_BORROW_READ_ONLY, NULL, NULL, &whole));
    assert_ok(tn_buffer_borrow(f->host, bytes + 10, SIZE - 10, 0, NULL, NULL, &tail));
    assert_refused(tn_buffer_fill(f->queue, whole, 0, 1, "x", 1, NULL), "read-only");
    assert_refused(tn_buffer_copy(f->queue, tail, 0, whole, 0, 11, NULL), "overlap");
    tn_buffer_release(whole);
    tn_buffer_release(tail);
}

static void a_failed_queue_is_reported_and_writes_no_more(void **state) {
    fixture *f = *state;
    uint8_t *bytes = make_bytes(SIZE, 7);
    tn_buffer *buffer = make_buffer(f->pool, SIZE, NULL);
    tn_queue *queue = make_queue(f->device);
    hold *held = hold_queue(queue);
    assert_ok(tn_buffer_write(queue, buffer, 0, bytes, SIZE, NULL));
    hold_fail(held);
    assert_status(tn_buffer_read(queue, bytes, buffer, 0, SIZE), TN_DEVICE_LOST);
    drop(queue);
    assert_memory_equal(bytes, make_bytes(SIZE, 7), SIZE);
}

typedef struct worker {
    pthread_t thread;
    tn_queue *queue;
    tn_buffer *from;
    tn_buffer *to;
    const uint8_t *bytes;
    uint64_t offset_bytes;
    tn_status status;
} worker;

static void *write_and_copy(void *context) {
    worker *work = context;
    for (uint64_t at = work->offset_bytes; at < SIZE && work->status == TN_OK; at += 10 * THREADS) {
        work->status = tn_buffer_write(work->queue, work->from, at, work->bytes + at, 10, NULL);
        if (work->status == TN_OK) {
            work->status = tn_buffer_copy(work->queue, work->to, at, work->from, at, 10, NULL);
        }
    }
    return NULL;
}

static void threads_share_buffers_and_a_queue_from_their_first_use(void **state) {
    fixture *f = *state;
    world all = make_world(f);
    worker shared = {.queue = f->queue,
                     .from = make_buffer(f->pool, SIZE, NULL),
                     .to = make_buffer(all.pools[2], SIZE, NULL),
                     .bytes = make_bytes(SIZE, 8)};
    worker workers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = shared;
        workers[i].offset_bytes = 10 * i;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, write_and_copy, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        assert_ok(workers[i].status);
    }
    assert_buffer_holds(f->queue, shared.to, shared.bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tensor_test(any_queue_copies_between_any_two_places),
        tensor_test(a_copy_may_be_larger_than_its_staging),
        tensor_test(any_queue_fills_any_place),
        tensor_test(a_copy_across_devices_returns_at_once_and_keeps_its_place),
        tensor_test(a_write_needs_its_source_only_during_the_call),
        tensor_test(staging_that_regrows_leaves_nothing_behind),
        tensor_test(a_fast_producer_cannot_stage_without_bound),
        tensor_test(an_empty_transfer_gives_a_point_after_earlier_work),
        tensor_test(bad_transfers_are_refused_and_change_nothing),
        tensor_test(borrowed_memory_keeps_its_rules),
        tensor_test(a_failed_queue_is_reported_and_writes_no_more),
        tensor_test(threads_share_buffers_and_a_queue_from_their_first_use),
    };
    return fixture_run(tests);
}
