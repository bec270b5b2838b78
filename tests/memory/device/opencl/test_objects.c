/* The driver's objects do not pile up. */
#include <pthread.h>

#include "native.h"

enum {
    ITEMS = 64,
    SIZE_BYTES = ITEMS * sizeof(uint32_t),
    CALLS = 10000,
    CHAINED_COPIES = 100000,
    COPIES_IN_FLIGHT = 32
};

typedef struct workbench {
    fixture *f;
    cl_kernel kernel;
    tn_buffer *counts;
    tn_buffer *host;
    uint64_t launches;
    uint64_t failures;
    uint64_t calls_that_left_objects;
} workbench;

/* The calls between them make each kind of temporary: events, a gate and a sub-buffer. */
static tn_status make_call(workbench *bench, unsigned call) {
    static const uint8_t pattern[16] = {1};
    tn_queue *queue = bench->f->queue;
    tn_buffer *scratch = NULL;
    tn_status status = TN_OK;
    switch (call % 4) {
    case 0:
        status = native_launch(queue, bench->kernel, bench->counts, 1,
                               (size_t[]){call % 3 == 0 ? SIZE_MAX : ITEMS});
        bench->launches += status == TN_OK;
        return status;
    case 1:
        tn_spy_fail(call % 3, false);
        return tn_buffer_copy(queue, bench->host, 0, bench->host, ITEMS, ITEMS, NULL);
    case 2:
        tn_spy_fail(call % 3 == 0, false);
        return tn_buffer_copy(queue, bench->host, 0, bench->counts, 0, SIZE_BYTES, NULL);
    default:
        TN_TRY(tn_buffer_create(bench->f->pool, SIZE_BYTES, NULL, &scratch));
        tn_spy_fail(call % 3, false);
        status = tn_buffer_fill(queue, scratch, 8, 32, pattern, sizeof pattern, NULL);
        tn_buffer_release(scratch);
        return status;
    }
}

/* The relay thread lets go of a gate's event just after it has opened the gate. */
static bool comes_down_to(uint64_t baseline) {
    uint64_t deadline_ns = tn_os_deadline_ns(20000);
    while (tn_spy_live_objects() != baseline && tn_os_now_ns() < deadline_ns) {
        tn_os_sleep_ns(10000);
    }
    return tn_spy_live_objects() == baseline;
}

static void *make_calls(void *argument) {
    workbench *bench = argument;
    uint64_t baseline = tn_spy_live_objects();
    for (unsigned call = 0; call < CALLS && bench->calls_that_left_objects == 0; call++) {
        bench->failures += make_call(bench, call) != TN_OK;
        tn_spy_fail(0, false);
        tn_status status = tn_queue_finish(bench->f->queue, TN_WAIT_FOREVER);
        bench->calls_that_left_objects += status != TN_OK || !comes_down_to(baseline);
    }
    return NULL;
}

static void launches_and_copies_on_a_fresh_thread_leave_no_temporaries(void **state) {
    fixture *f = *state;
    tn_pool *pinned = fixture_create_pool(f, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    workbench bench = {
        .f = f,
        .kernel = native_create_kernel(f->device, "count"),
        .counts = native_create_buffer(f->pool, SIZE_BYTES),
        .host = native_create_buffer(pinned, SIZE_BYTES),
    };
    native_fill(f->queue, bench.counts, 0);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, make_calls, &bench), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(bench.calls_that_left_objects, 0);
    assert_in_range(bench.failures, CALLS / 3, CALLS * 2 / 3);
    native_assert_filled(f->queue, bench.counts, (uint32_t)bench.launches);

    tn_buffer_release(bench.host);
    tn_buffer_release(bench.counts);
    tn_pool_release(pinned);
    assert_cl(clReleaseKernel(bench.kernel));
}

/* The pace is kept through the driver, so nothing but the submissions can release an event. */
static void chained_copies_keep_the_count_of_live_events_flat(void **state) {
    fixture *f = *state;
    tn_buffer *ends[] = {native_create_buffer(f->pool, SIZE_BYTES),
                         native_create_buffer(f->pool, SIZE_BYTES)};
    native_fill(f->queue, ends[0], 7);
    uint64_t created = tn_spy_created(TN_SPY_EVENT);
    for (unsigned copy = 0; copy < CHAINED_COPIES; copy++) {
        if (copy % COPIES_IN_FLIGHT == 0) {
            assert_cl(clFinish(native_commands(f->queue)));
        }
        assert_ok(
            tn_buffer_copy(f->queue, ends[(copy + 1) % 2], 0, ends[copy % 2], 0, SIZE_BYTES, NULL));
        assert_in_range(tn_spy_live(TN_SPY_EVENT), 0, COPIES_IN_FLIGHT);
    }
    assert_int_equal(tn_spy_created(TN_SPY_EVENT) - created, CHAINED_COPIES);
    native_assert_filled(f->queue, ends[1], 7);
    assert_int_equal(tn_spy_live(TN_SPY_EVENT), 0);
    tn_buffer_release(ends[0]);
    tn_buffer_release(ends[1]);
}

static void each_point_of_a_long_backlog_completes_in_turn_and_frees_its_event(void **state) {
    fixture *f = *state;
    cl_event blocks[100];
    tn_point points[TN_COUNT_OF(blocks)];
    for (size_t i = 0; i < TN_COUNT_OF(blocks); i++) {
        blocks[i] = native_block(f->queue);
        assert_ok(tn_queue_mark(f->queue, &points[i]));
    }
    for (size_t i = 0; i < TN_COUNT_OF(blocks); i++) {
        assert_status(tn_point_wait(points[i], 0), TN_TIMED_OUT);
        assert_int_equal(tn_spy_live(TN_SPY_EVENT), 2 * (TN_COUNT_OF(blocks) - i));
        native_end_event(blocks[i], CL_COMPLETE);
        assert_ok(tn_point_wait(points[i], TN_WAIT_FOREVER));
    }
}

static void spy_refuses_commands_on_a_slab_that_has_sub_buffers(void **state) {
    fixture *f = *state;
    tn_buffer *buffer = native_create_buffer(f->pool, SIZE_BYTES);
    cl_mem slab = NULL;
    assert_cl(clGetMemObjectInfo(native_memory(buffer), CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem),
                                 (void *)&slab, NULL));
    assert_non_null(slab);
    assert_int_equal(
        clEnqueueFillBuffer(native_commands(f->queue), slab, "", 1, 0, 1, 0, NULL, NULL),
        CL_INVALID_OPERATION);
    tn_buffer_release(buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        native_test(launches_and_copies_on_a_fresh_thread_leave_no_temporaries),
        native_test(chained_copies_keep_the_count_of_live_events_flat),
        native_test(each_point_of_a_long_backlog_completes_in_turn_and_frees_its_event),
        native_test(spy_refuses_commands_on_a_slab_that_has_sub_buffers),
    };
    return fixture_run(tests);
}
