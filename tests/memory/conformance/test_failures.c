/* Failed queues and lost devices. */
#include "buffers.h"
#include "runtime/tensor/buffer/buffer.h"

#define SIZE_BYTES (2 * TN_MIB)

static void a_failed_queues_memory_is_set_aside_until_the_queue_is_gone(void **state) {
    fixture *f = *state;
    tn_queue *failing = fixture_create_queue(f);
    hold_fail(release_in_use(f->pool, SIZE_BYTES, failing));
    assert_status(tn_queue_finish(failing, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    tn_pool_stats stats = fixture_stats(f->pool);
    assert_int_equal(stats.waiting_bytes, 0);
    assert_true(stats.stranded_bytes >= SIZE_BYTES);

    tn_buffer *other = make_filled(f->pool, SIZE_BYTES, f->queue, 1);
    tn_queue_release(failing);
    assert_filled(f->queue, other, 1);
    tn_buffer_release(other);
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    assert_int_equal(fixture_stats(f->pool).held_bytes, 0);
}

static void memory_behind_many_failed_queues_returns_with_the_last_of_them(void **state) {
    fixture *f = *state;
    tn_device *device = NULL;
    tn_queue *sources[40];
    tn_queue *follower = fixture_create_queue(f);
    assert_ok(test_device_open(NULL, &device));
    for (size_t i = 0; i < TN_COUNT_OF(sources); i++) {
        assert_ok(tn_queue_create(device, &sources[i]));
        test_queue_set_paused(sources[i], true);
        assert_ok(tn_queue_wait_point(follower, mark_queue(sources[i])));
    }
    tn_buffer *buffer = make_buffer(f->pool, SIZE_BYTES, NULL);
    fill_buffer(follower, buffer, 1);
    tn_buffer_release(buffer);
    test_device_lose(device);
    tn_queue_release(follower);
    for (size_t i = 0; i < TN_COUNT_OF(sources); i++) {
        assert_ok(tn_pool_trim(f->pool, 0, NULL));
        assert_true(fixture_stats(f->pool).stranded_bytes >= SIZE_BYTES);
        tn_queue_release(sources[i]);
    }
    tn_device_release(device);
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    assert_int_equal(fixture_stats(f->pool).held_bytes, 0);
}

static void a_buffer_that_a_failed_queue_wrote_says_so(void **state) {
    fixture *f = *state;
    tn_buffer *buffer = make_buffer(f->pool, SIZE_BYTES, NULL);
    hold *held = hold_queue(f->queue);
    fill_buffer(f->queue, buffer, 1);
    hold_fail(held);
    assert_status(tn_buffer_wait(buffer, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    assert_status(check_filled(f->queue, buffer, 1), TN_DEVICE_LOST);
    assert_message_has("has failed");
    tn_buffer_release(buffer);
}

static void a_failed_inheritance_spares_other_queues_and_ends_with_its_queue(void **state) {
    fixture *f = *state;
    tn_queue *failing = fixture_create_queue(f);
    hold *held = release_in_use(f->pool, SIZE_BYTES, failing);
    tn_buffer *heir = make_buffer(f->pool, SIZE_BYTES, failing);
    hold_fail(held);
    assert_status(tn_queue_finish(failing, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    bool inherits = heir->inherited.queue_id != 0;
    assert_status(tn_buffer_prepare_use(heir, f->queue), inherits ? TN_DEVICE_LOST : TN_OK);
    assert_true(inherits || f->policy == TN_POLICY_NAIVE || f->policy == TN_POLICY_DEFAULT);
    tn_queue_release(failing);
    fill_buffer(f->queue, heir, 1);
    assert_ok(tn_buffer_wait(heir, TN_WAIT_FOREVER));
    assert_filled(f->queue, heir, 1);
    tn_buffer_release(heir);
}

static void a_failure_does_not_let_a_writer_overtake_a_healthy_reader(void **state) {
    fixture *f = *state;
    tn_device *device = NULL;
    tn_queue *between = NULL;
    tn_queue *writer = NULL;
    assert_ok(test_device_open(NULL, &device));
    assert_ok(tn_queue_create(device, &between));
    assert_ok(tn_queue_create(f->host, &writer));
    tn_buffer *shared = make_filled(f->host_pool, SIZE_BYTES, writer, 1);
    tn_buffer *result = make_buffer(f->pool, SIZE_BYTES, NULL);
    hold *held = hold_queue(f->queue);
    assert_ok(tn_queue_wait_point(between, copy_buffer(f->queue, result, shared)));
    assert_ok(tn_queue_wait_point(writer, mark_queue(between)));
    tn_point written = fill_buffer(writer, shared, 2);

    test_queue_fail(between);
    assert_status(tn_point_wait(written, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    tn_os_sleep_ns(20 * TN_NS_PER_MS); /* Time for the writer to run, if it wrongly may. */
    hold_lift(held);
    assert_filled(f->queue, result, 1);
    tn_buffer_release(shared);
    tn_buffer_release(result);
    tn_queue_release(writer);
    tn_queue_release(between);
    tn_device_release(device);
}

static void a_request_does_not_wait_for_a_failed_queue(void **state) {
    fixture *f = *state;
    tn_pool *pool = fixture_create_pool(
        f, (tn_pool_options){.limit_bytes = SIZE_BYTES, .wait_ms = TN_WAIT_FOREVER});
    hold_fail(release_in_use(pool, SIZE_BYTES, f->queue));
    tn_buffer *buffer = NULL;
    tn_status status = try_buffer(pool, SIZE_BYTES, NULL, &buffer);
    assert_true(status == TN_OK || status == TN_LIMIT_EXCEEDED);
    tn_buffer_release(buffer);
    tn_pool_release(pool);
}

static void a_lost_device_gives_a_status_and_leaks_nothing(void **state) {
    fixture *f = *state;
    if (!fixture_device_is("test")) {
        skip_because("only the test device can be lost on demand");
    }
    tn_buffer *live = make_buffer(f->pool, SIZE_BYTES, NULL);
    tn_buffer *released = make_buffer(f->pool, SIZE_BYTES, NULL);
    fill_buffer(f->queue, released, 1);
    tn_point point = copy_buffer(f->queue, live, released);
    tn_buffer_release(released);
    test_device_lose(f->device);

    tn_queue *queue = NULL;
    tn_buffer *buffer = NULL;
    assert_status(tn_point_wait(point, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    assert_status(check_filled(f->queue, live, 1), TN_DEVICE_LOST);
    assert_status(tn_queue_create(f->device, &queue), TN_DEVICE_LOST);
    assert_status(try_buffer(f->pool, 256 * TN_MIB, NULL, &buffer), TN_DEVICE_LOST);
    assert_message_has("lost");
    assert_int_equal(fixture_stats(f->pool).live_bytes, SIZE_BYTES);
    tn_buffer_release(live);
}

static void a_copy_from_a_lost_device_fails_the_queue_and_leaks_nothing(void **state) {
    fixture *f = *state;
    fixture other = {.policy = f->policy};
    assert_ok(test_device_open(NULL, &other.device));
    tn_pool *pool = fixture_create_pool(&other, (tn_pool_options){0});
    tn_buffer *source = make_buffer(pool, SIZE_BYTES, NULL);
    tn_buffer *target = make_buffer(f->pool, SIZE_BYTES, NULL);
    hold *held = hold_queue(f->queue);
    tn_point point = copy_buffer(f->queue, target, source);
    tn_buffer_release(source);
    tn_buffer_release(target);
    tn_pool_release(pool);
    test_device_lose(other.device);
    tn_device_release(other.device);
    hold_lift(held);
    assert_status(tn_point_wait(point, TN_WAIT_FOREVER), TN_DEVICE_LOST);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_failed_queues_memory_is_set_aside_until_the_queue_is_gone),
        fixture_test(memory_behind_many_failed_queues_returns_with_the_last_of_them),
        fixture_test(a_buffer_that_a_failed_queue_wrote_says_so),
        fixture_test(a_failed_inheritance_spares_other_queues_and_ends_with_its_queue),
        fixture_test(a_failure_does_not_let_a_writer_overtake_a_healthy_reader),
        fixture_test(a_request_does_not_wait_for_a_failed_queue),
        fixture_test(a_lost_device_gives_a_status_and_leaks_nothing),
        fixture_test(a_copy_from_a_lost_device_fails_the_queue_and_leaks_nothing),
    };
    return fixture_run_on_every_policy(tests);
}
