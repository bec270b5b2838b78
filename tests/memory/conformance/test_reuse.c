/* Memory is reused only after the queues that use it have passed. */
#include "buffers.h"

#define SIZE_BYTES (2 * TN_MIB)

/* Leaves the fixture's queue held back before a copy from a buffer of ones, which is released. */
static tn_buffer *start_late_read(fixture *f, hold **out_held) {
    tn_buffer *source = make_filled(f->pool, SIZE_BYTES, f->queue, 1);
    tn_buffer *result = make_filled(f->pool, SIZE_BYTES, f->queue, 0);
    *out_held = hold_queue(f->queue);
    copy_buffer(f->queue, result, source);
    tn_buffer_release(source);
    return result;
}

static void a_reader_sees_the_old_bytes_when_another_queue_reallocates(void **state) {
    fixture *f = *state;
    hold *held = NULL;
    tn_buffer *result = start_late_read(f, &held);
    tn_queue *writer = fixture_create_queue(f);
    tn_buffer *for_writer = make_filled(f->pool, SIZE_BYTES, writer, 2);
    tn_buffer *for_anyone = make_buffer(f->pool, SIZE_BYTES, NULL);
    fill_buffer(writer, for_anyone, 3);
    tn_queue_release(writer);
    hold_lift(held);
    tn_buffer_release(for_writer);
    tn_buffer_release(for_anyone);
    assert_filled(f->queue, result, 1);
    tn_buffer_release(result);
}

static void a_queue_takes_back_its_own_range_at_once_and_others_wait_for_it(void **state) {
    fixture *f = *state;
    if (f->policy == TN_POLICY_NAIVE) {
        skip_because("the naive policy reuses nothing");
    }
    hold *held = NULL;
    tn_buffer *result = start_late_read(f, &held);
    /* No room for a third buffer, so only the released range will do. */
    assert_ok(tn_pool_set_limit(f->pool, 2 * SIZE_BYTES));
    tn_buffer *heir = make_buffer(f->pool, SIZE_BYTES, f->queue);
    assert_status(tn_buffer_wait(heir, 0), TN_TIMED_OUT);
    tn_queue *writer = fixture_create_queue(f);
    assert_status(tn_point_wait(fill_buffer(writer, heir, 2), 10), TN_TIMED_OUT);
    hold_lift(held);
    assert_filled(writer, heir, 2);
    assert_filled(f->queue, result, 1);
    tn_queue_release(writer);
    tn_buffer_release(heir);
    tn_buffer_release(result);
}

static void an_inherited_point_outlasts_an_heir_that_was_never_used(void **state) {
    fixture *f = *state;
    hold *held = NULL;
    tn_buffer *result = start_late_read(f, &held);
    tn_buffer_release(make_buffer(f->pool, SIZE_BYTES, f->queue));
    tn_queue *writer = fixture_create_queue(f);
    tn_buffer_release(make_filled(f->pool, SIZE_BYTES, writer, 2));
    tn_queue_release(writer);
    hold_lift(held);
    assert_filled(f->queue, result, 1);
    tn_buffer_release(result);
}

static void a_buffer_read_by_many_queues_waits_for_the_last(void **state) {
    enum {
        READERS = TN_POINT_SET_CAPACITY + 2,
        SMALL_BYTES = 4096
    };
    fixture *f = *state;
    tn_buffer *source = make_filled(f->pool, SMALL_BYTES, f->queue, 1);
    tn_queue *readers[READERS];
    tn_buffer *results[READERS];
    hold *holds[READERS];
    for (size_t i = 0; i < READERS; i++) {
        readers[i] = fixture_create_queue(f);
        results[i] = make_buffer(f->pool, SMALL_BYTES, NULL);
        holds[i] = hold_queue(readers[i]);
        copy_buffer(readers[i], results[i], source);
    }
    tn_buffer_release(source);
    for (size_t i = 0; i < READERS; i++) {
        tn_buffer_release(make_filled(f->pool, SMALL_BYTES, f->queue, 2));
        hold_lift(holds[i]);
        assert_filled(readers[i], results[i], 1);
        tn_queue_release(readers[i]);
    }
    for (size_t i = 0; i < READERS; i++) {
        tn_buffer_release(results[i]);
    }
    tn_pool_stats stats = fixture_stats(f->pool);
    assert_int_equal(stats.live_bytes + stats.waiting_bytes, 0);
}

static void a_delayed_upload_keeps_its_host_source(void **state) {
    fixture *f = *state;
    tn_buffer *target = make_buffer(f->pool, SIZE_BYTES, NULL);
    tn_buffer *temporary = make_buffer(f->host_pool, SIZE_BYTES, NULL);
    fill_buffer(NULL, temporary, 1);
    hold *held = hold_queue(f->queue);
    copy_buffer(f->queue, target, temporary);
    tn_buffer_release(temporary);
    tn_buffer *successor = make_buffer(f->host_pool, SIZE_BYTES, NULL);
    fill_buffer(NULL, successor, 2);
    tn_buffer_release(successor);
    hold_lift(held);
    assert_filled(f->queue, target, 1);
    tn_buffer_release(target);
}

static void a_delayed_write_does_not_need_the_callers_memory(void **state) {
    fixture *f = *state;
    uint8_t bytes[5000];
    tn_buffer *target = make_buffer(f->pool, sizeof bytes, NULL);
    hold *held = hold_queue(f->queue);
    memset(bytes, 1, sizeof bytes);
    assert_ok(tn_buffer_write(f->queue, target, 0, bytes, sizeof bytes, NULL));
    memset(bytes, 2, sizeof bytes);
    hold_lift(held);
    assert_filled(f->queue, target, 1);
    tn_buffer_release(target);
}

static void a_wait_orders_a_read_after_another_devices_write(void **state) {
    fixture *f = *state;
    tn_queue *on_host = NULL;
    assert_ok(tn_queue_create(f->host, &on_host));
    tn_buffer *shared = make_filled(f->host_pool, SIZE_BYTES, on_host, 0);
    tn_buffer *result = make_buffer(f->pool, SIZE_BYTES, NULL);
    hold *held = hold_queue(on_host);
    assert_ok(tn_queue_wait_point(f->queue, fill_buffer(on_host, shared, 1)));
    assert_status(tn_point_wait(copy_buffer(f->queue, result, shared), 10), TN_TIMED_OUT);
    hold_lift(held);
    assert_filled(f->queue, result, 1);
    tn_buffer_release(shared);
    tn_buffer_release(result);
    tn_queue_release(on_host);
}

static void chained_copies_leave_the_count_of_driver_objects_flat(void **state) {
    enum {
        BATCH = 500
    };
    fixture *f = *state;
    bool is_slow =
        fixture_device_is("cuda") || fixture_device_is("vulkan") || fixture_device_is("metal");
    int copies = f->policy == TN_POLICY_DEFAULT && !is_slow ? 100000 : 4 * BATCH;
    tn_buffer *pair[] = {make_filled(f->pool, 64, f->queue, 1),
                         make_filled(f->pool, 64, f->queue, 2)};
    uint64_t objects = driver_live_objects();
    int64_t allocations = faults_live_allocations();
    for (int i = 1; i <= copies; i++) {
        tn_point point = copy_buffer(f->queue, pair[i % 2], pair[1 - i % 2]);
        if (i % BATCH == 0) {
            assert_ok(tn_point_wait(point, TN_WAIT_FOREVER));
            assert_true(driver_live_objects() <= objects + 2 * BATCH);
            assert_true(faults_live_allocations() <= allocations + 2 * BATCH);
        }
    }
    assert_filled(f->queue, pair[1], 1);
    tn_buffer_release(pair[0]);
    tn_buffer_release(pair[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_reader_sees_the_old_bytes_when_another_queue_reallocates),
        fixture_test(a_queue_takes_back_its_own_range_at_once_and_others_wait_for_it),
        fixture_test(an_inherited_point_outlasts_an_heir_that_was_never_used),
        fixture_test(a_buffer_read_by_many_queues_waits_for_the_last),
        fixture_test(a_delayed_upload_keeps_its_host_source),
        fixture_test(a_delayed_write_does_not_need_the_callers_memory),
        fixture_test(a_wait_orders_a_read_after_another_devices_write),
        fixture_test(chained_copies_leave_the_count_of_driver_objects_flat),
    };
    return fixture_run_on_every_policy(tests);
}
