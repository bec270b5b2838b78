#include "support/fixture.h"
#include "tools/replay/replay.h"

static tn_trace_event events[] = {
    {.line = 2, .allocation = 0, .size_bytes = 3 * TN_MIB},
    {.line = 3, .allocation = 1, .size_bytes = 0},
    {.line = 4, .allocation = 2, .size_bytes = TN_MIB},
    {.line = 5, .allocation = 1, .size_bytes = 0, .is_free = true},
    {.line = 6, .allocation = 0, .size_bytes = 3 * TN_MIB, .is_free = true},
    {.line = 7, .allocation = 3, .size_bytes = 4 * TN_MIB},
};

static const tn_trace trace = {
    .events = events, .event_count = TN_COUNT_OF(events), .allocation_count = 4};

typedef struct watcher {
    uint64_t lines; /* One decimal digit for each call. */
    uint64_t failing_line;
} watcher;

static tn_status watch(void *context, const tn_trace_event *event, const tn_lease *lease) {
    watcher *seen = context;
    assert_int_equal(lease->size_bytes, event->size_bytes);
    seen->lines = 10 * seen->lines + event->line;
    return event->line == seen->failing_line ? tn_fail(TN_TIMED_OUT, "stopped") : TN_OK;
}

static void every_event_reaches_the_pool_and_the_hook(void **state) {
    fixture *f = *state;
    watcher seen = {0};
    assert_ok(
        tn_replay(&trace, f->pool, &(tn_replay_options){.on_event = watch, .context = &seen}));
    assert_int_equal(seen.lines, 2467);
    tn_pool_stats stats = fixture_stats(f->pool);
    assert_int_equal(stats.allocation_count, 3);
    assert_int_equal(stats.peak_live_bytes, 5 * TN_MIB);
    assert_int_equal(stats.live_bytes, 0);
}

static void a_failed_hook_ends_the_replay_with_nothing_live(void **state) {
    fixture *f = *state;
    watcher seen = {.failing_line = 6};
    const tn_replay_options options = {.on_event = watch, .context = &seen};
    assert_status(tn_replay(&trace, f->pool, &options), TN_TIMED_OUT);
    assert_string_equal(tn_status_message(), "line 6: stopped");
    assert_int_equal(seen.lines, 246);
    assert_int_equal(fixture_stats(f->pool).live_bytes, 0);
}

static void a_refused_request_names_its_line(void **state) {
    fixture *f = *state;
    assert_ok(tn_pool_set_limit(f->pool, 5 * TN_MIB - 1));
    assert_status(tn_replay(&trace, f->pool, NULL), TN_LIMIT_EXCEEDED);
    assert_message_has("line 7: ");
    assert_int_equal(fixture_stats(f->pool).live_bytes, 0);
}

static void freed_memory_waits_for_a_lagging_queue(void **state) {
    fixture *f = *state;
    hold *held = hold_queue(f->queue);
    assert_ok(tn_replay(&trace, f->pool, &(tn_replay_options){.queue = f->queue}));
    assert_true(fixture_stats(f->pool).waiting_bytes >= 5 * TN_MIB);
    hold_lift(held);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    assert_int_equal(fixture_stats(f->pool).waiting_bytes, 0);
}

static void a_failed_queue_ends_the_replay_and_its_memory_is_set_aside(void **state) {
    fixture *f = *state;
    hold *held = hold_queue(f->queue);
    tn_point point;
    assert_ok(tn_queue_mark(f->queue, &point));
    hold_fail(held);
    assert_status(tn_point_wait(point, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    assert_status(tn_replay(&trace, f->pool, &(tn_replay_options){.queue = f->queue}),
                  TN_DEVICE_LOST);
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    tn_pool_stats stats = fixture_stats(f->pool);
    assert_int_equal(stats.live_bytes, 0);
    assert_true(stats.held_bytes >= 4 * TN_MIB);
}

static void only_host_memory_is_touched(void **state) {
    fixture *f = *state;
    assert_status(tn_replay(&trace, f->pool, &(tn_replay_options){.touch = true}),
                  fixture_device_is("host") ? TN_OK : TN_UNSUPPORTED);
}

static tn_status query_little_free(tn_device *device, uint64_t *out_free_bytes) {
    (void)device;
    *out_free_bytes = 4 * TN_MIB;
    return TN_OK;
}

static void touching_more_than_is_free_is_refused(void **state) {
    fixture *f = *state;
    tn_backend small_host = tn_host_backend;
    small_host.query_free = query_little_free;
    tn_device *device = NULL;
    assert_ok(tn_device_create(&small_host, 0, NULL, &device));
    const tn_pool_options options = {.struct_size = sizeof options, .policy = f->policy};
    tn_pool_stats stats;
    assert_ok(tn_replay_measure(&trace, device, &options, false, &stats));
    assert_status(tn_replay_measure(&trace, device, &options, true, &stats), TN_OUT_OF_MEMORY);
    assert_message_has("4.0 MiB is free");
    tn_device_release(device);
}

static void slabs_follow_the_live_bytes_of_recorded_programs(void **state) {
    fixture *f = *state;
    if (!fixture_device_is("opencl") && !fixture_device_is("metal")) {
        skip_because("two devices with slabs are enough for traces this large");
    }
    static const char *const paths[] = {
        TN_TRACES "/bert-serve.csv", TN_TRACES "/bert-train.csv", TN_TRACES "/gpt-generate.csv",
        TN_TRACES "/numpy-features.csv", TN_TRACES "/vision-serve.csv"};
    for (size_t i = 0; i < TN_COUNT_OF(paths); i++) {
        tn_trace recorded;
        tn_pool_stats stats;
        assert_ok(tn_trace_load(paths[i], &recorded));
        assert_ok(tn_replay_measure(&recorded, f->device, NULL, false, &stats));
        tn_trace_destroy(&recorded);
        assert_in_range(100 * stats.peak_held_bytes / stats.peak_live_bytes, 100, 120);
        assert_in_range(stats.device_allocation_count, 1, 3 * stats.allocation_count / 100);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(every_event_reaches_the_pool_and_the_hook),
        fixture_test(a_failed_hook_ends_the_replay_with_nothing_live),
        fixture_test(a_refused_request_names_its_line),
        fixture_test(freed_memory_waits_for_a_lagging_queue),
        fixture_test(a_failed_queue_ends_the_replay_and_its_memory_is_set_aside),
        fixture_test(slabs_follow_the_live_bytes_of_recorded_programs),
        fixture_test(only_host_memory_is_touched),
        fixture_test(touching_more_than_is_free_is_refused),
    };
    return fixture_run_on_every_policy(tests);
}
