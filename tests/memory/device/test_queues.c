/* Queues and points through the public calls, on every device. */
#include "base/os/thread.h"
#include "support/fixture.h"

enum {
    SHORT_WAIT_MS = 20
};

static void a_queue_keeps_its_device_alive(void **state) {
    (void)state;
    tn_device *device = NULL;
    tn_queue *queue = NULL;
    assert_ok(fixture_open_device(&device));
    assert_ok(tn_queue_create(device, &queue));
    tn_device_release(device);
    assert_ptr_equal(tn_queue_get_device(queue), device);
    assert_ptr_equal(tn_queue_retain(queue), queue);
    tn_queue_release(queue);
    assert_ok(tn_queue_finish(queue, TN_WAIT_FOREVER));
    tn_queue_release(queue);
}

static void null_arguments_are_refused_and_results_cleared(void **state) {
    fixture *f = *state;
    tn_queue *queue = f->queue;
    tn_point point = {1, 1};
    assert_status(tn_queue_create(NULL, &queue), TN_INVALID_ARGUMENT);
    assert_message_has("device is NULL");
    assert_null(queue);
    assert_status(tn_queue_create(f->device, NULL), TN_INVALID_ARGUMENT);
    assert_status(tn_queue_mark(NULL, &point), TN_INVALID_ARGUMENT);
    assert_int_equal(point.queue_id | point.count, 0);
    assert_status(tn_queue_mark(f->queue, NULL), TN_INVALID_ARGUMENT);
    assert_status(tn_queue_wait_point(NULL, point), TN_INVALID_ARGUMENT);
    assert_status(tn_queue_finish(NULL, 0), TN_INVALID_ARGUMENT);
    assert_status(tn_point_poll(point, NULL), TN_INVALID_ARGUMENT);
    assert_null(tn_queue_retain(NULL));
    tn_queue_release(NULL);
}

static void made_up_points_are_refused(void **state) {
    fixture *f = *state;
    tn_point real = mark_queue(f->queue);
    tn_point made_up[] = {{real.queue_id, real.count + 1}, {0, 1}, {9999, 1}, {UINT64_MAX, 1}};
    for (size_t i = 0; i < TN_COUNT_OF(made_up); i++) {
        bool complete = true;
        assert_status(tn_point_poll(made_up[i], &complete), TN_INVALID_ARGUMENT);
        assert_false(complete);
        assert_status(tn_point_wait(made_up[i], TN_WAIT_FOREVER), TN_INVALID_ARGUMENT);
        assert_status(tn_queue_wait_point(f->queue, made_up[i]), TN_INVALID_ARGUMENT);
        assert_message_has("no queue has returned the point");
    }
    assert_true(is_complete((tn_point){0}));
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
}

static void a_wait_times_out_and_can_be_repeated(void **state) {
    fixture *f = *state;
    tn_point before = mark_queue(f->queue);
    hold *held = hold_queue(f->queue);
    tn_point after = mark_queue(f->queue);
    assert_ok(tn_point_wait(before, TN_WAIT_FOREVER));
    assert_status(tn_point_wait(after, 0), TN_TIMED_OUT);
    uint64_t start_ns = tn_os_now_ns();
    assert_status(tn_queue_finish(f->queue, SHORT_WAIT_MS), TN_TIMED_OUT);
    assert_true(tn_os_now_ns() - start_ns >= SHORT_WAIT_MS * TN_NS_PER_MS);
    assert_false(is_complete(after));
    hold_lift(held);
    assert_ok(tn_point_wait(after, UINT64_MAX - 1));
    assert_true(is_complete(after));
}

static void points_stay_complete_after_their_queue_is_replaced(void **state) {
    fixture *f = *state;
    tn_point old = mark_queue(f->queue);
    tn_queue_release(f->queue);
    assert_true(is_complete(old));
    f->queue = fixture_create_queue(f);
    hold_queue(f->queue);
    assert_false(is_complete(mark_queue(f->queue)));
    assert_true(is_complete(old));
}

static void a_queue_may_wait_for_its_own_point(void **state) {
    fixture *f = *state;
    hold *held = hold_queue(f->queue);
    assert_ok(tn_queue_wait_point(f->queue, mark_queue(f->queue)));
    hold_lift(held);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
}

/* From the fixture's queue to the same device, a second handle of it, the host, and back. */
typedef struct chain {
    tn_queue *queues[4];
    tn_point points[4];
    hold *held;
} chain;

static chain build_chain(const fixture *f) {
    chain built = {.held = hold_queue(f->queue)};
    tn_device *twin = NULL;
    assert_ok(fixture_open_device(&twin));
    tn_device *devices[] = {f->device, twin, f->host, f->device};
    tn_point previous = mark_queue(f->queue);
    for (size_t i = 0; i < TN_COUNT_OF(devices); i++) {
        assert_ok(tn_queue_create(devices[i], &built.queues[i]));
        assert_ok(tn_queue_wait_point(built.queues[i], previous));
        previous = built.points[i] = mark_queue(built.queues[i]);
    }
    tn_device_release(twin);
    return built;
}

static void a_wait_carries_across_queues_and_devices(void **state) {
    chain links = build_chain(*state);
    assert_status(tn_point_wait(links.points[3], SHORT_WAIT_MS), TN_TIMED_OUT);
    for (size_t i = 0; i < TN_COUNT_OF(links.points); i++) {
        assert_false(is_complete(links.points[i]));
    }
    hold_lift(links.held);
    assert_ok(tn_point_wait(links.points[3], TN_WAIT_FOREVER));
    for (size_t i = 0; i < TN_COUNT_OF(links.points); i++) {
        assert_true(is_complete(links.points[i]));
        tn_queue_release(links.queues[i]);
    }
}

static void a_failure_carries_across_queues_and_devices(void **state) {
    chain links = build_chain(*state);
    hold_fail(links.held);
    for (size_t i = TN_COUNT_OF(links.points); i-- > 0;) {
        tn_point point;
        assert_status(tn_point_wait(links.points[i], TN_WAIT_FOREVER), TN_DEVICE_LOST);
        assert_message_has("waited for a point that failed");
        assert_status(tn_queue_mark(links.queues[i], &point), TN_DEVICE_LOST);
        tn_queue_release(links.queues[i]);
        assert_status(tn_point_wait(links.points[i], 0), TN_DEVICE_LOST);
    }
}

static void waiting_for_a_failed_point_fails_only_that_queue(void **state) {
    fixture *f = *state;
    tn_point finished = mark_queue(f->queue);
    assert_ok(tn_point_wait(finished, TN_WAIT_FOREVER));
    hold *held = hold_queue(f->queue);
    tn_point failed = mark_queue(f->queue);
    hold_fail(held);
    tn_queue *waiter = fixture_create_queue(f);
    tn_queue *bystander = fixture_create_queue(f);
    assert_status(tn_queue_wait_point(waiter, failed), TN_DEVICE_LOST);
    assert_status(tn_queue_finish(waiter, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    assert_ok(tn_queue_wait_point(bystander, finished));
    assert_ok(tn_queue_finish(bystander, TN_WAIT_FOREVER));
    tn_queue_release(waiter);
    tn_queue_release(bystander);
}

static void two_queues_take_turns_a_thousand_times(void **state) {
    fixture *f = *state;
    tn_queue *pair[] = {f->queue, fixture_create_queue(f)};
    hold *held = hold_queue(f->queue);
    tn_point point = {0};
    for (int turn = 0; turn < 1000; turn++) {
        assert_ok(tn_queue_wait_point(pair[turn % 2], point));
        point = mark_queue(pair[turn % 2]);
        if (turn == 100) { /* A real driver blocks the caller when too much is held back. */
            assert_false(is_complete(point));
            hold_lift(held);
        }
    }
    assert_ok(tn_point_wait(point, TN_WAIT_FOREVER));
    tn_queue_release(pair[1]);
}

static void queues_that_fail_while_taking_turns_can_be_released(void **state) {
    fixture *f = *state;
    tn_queue *pair[] = {f->queue, NULL};
    assert_ok(tn_queue_create(f->host, &pair[1]));
    hold *held = hold_queue(f->queue);
    tn_point point = {0};
    for (int turn = 0; turn < 100; turn++) {
        assert_ok(tn_queue_wait_point(pair[turn % 2], point));
        point = mark_queue(pair[turn % 2]);
    }
    hold_fail(held);
    tn_queue_release(pair[1]);
    assert_status(tn_point_wait(point, 0), TN_DEVICE_LOST);
}

static void lift_soon(void *held) {
    tn_os_sleep_ns(SHORT_WAIT_MS * TN_NS_PER_MS);
    hold_lift(held);
}

static void the_last_release_waits_for_the_work(void **state) {
    fixture *f = *state;
    tn_queue *queue = fixture_create_queue(f);
    hold *held = hold_queue(queue);
    tn_point point = mark_queue(queue);
    tn_thread lifter;
    assert_ok(tn_thread_start(&lifter, "lifter", lift_soon, held));
    tn_queue_release(queue);
    bool complete = is_complete(point);
    tn_thread_join(&lifter);
    assert_true(complete);
}

static void a_release_keeps_the_message_of_an_earlier_failure(void **state) {
    fixture *f = *state;
    hold *held = hold_queue(f->queue);
    mark_queue(f->queue);
    hold_fail(held);
    assert_status(tn_queue_create(f->device, NULL), TN_INVALID_ARGUMENT);
    tn_queue_release(f->queue);
    f->queue = NULL;
    assert_message_has("out_queue is NULL");
}

typedef struct churn {
    const fixture *f;
    _Atomic tn_status status;
} churn;

/* Each round waits for the shared queue, which in turn waits for a queue that is about to end. */
static tn_status churn_once(const fixture *f) {
    tn_queue *own = NULL;
    tn_point point;
    TN_TRY(tn_queue_create(f->device, &own));
    TN_TRY(tn_queue_mark(f->queue, &point));
    TN_TRY(tn_queue_wait_point(own, point));
    TN_TRY(tn_queue_mark(own, &point));
    TN_TRY(tn_queue_wait_point(f->queue, point));
    tn_collect();
    tn_queue_release(own);
    return tn_point_wait(point, 0);
}

static void churn_queues(void *context) {
    churn *shared = context;
    for (int round = 0; round < 50; round++) {
        tn_status status = churn_once(shared->f);
        if (status != TN_OK) {
            shared->status = status;
        }
    }
}

static void threads_create_follow_and_release_queues_together(void **state) {
    churn shared = {.f = *state};
    tn_thread threads[4];
    for (size_t i = 0; i < TN_COUNT_OF(threads); i++) {
        assert_ok(tn_thread_start(&threads[i], "churn", churn_queues, &shared));
    }
    for (size_t i = 0; i < TN_COUNT_OF(threads); i++) {
        tn_thread_join(&threads[i]);
    }
    assert_ok(shared.status);
    assert_ok(tn_queue_finish(shared.f->queue, TN_WAIT_FOREVER));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_queue_keeps_its_device_alive),
        fixture_test(null_arguments_are_refused_and_results_cleared),
        fixture_test(made_up_points_are_refused),
        fixture_test(a_wait_times_out_and_can_be_repeated),
        fixture_test(points_stay_complete_after_their_queue_is_replaced),
        fixture_test(a_queue_may_wait_for_its_own_point),
        fixture_test(a_wait_carries_across_queues_and_devices),
        fixture_test(a_failure_carries_across_queues_and_devices),
        fixture_test(waiting_for_a_failed_point_fails_only_that_queue),
        fixture_test(two_queues_take_turns_a_thousand_times),
        fixture_test(queues_that_fail_while_taking_turns_can_be_released),
        fixture_test(the_last_release_waits_for_the_work),
        fixture_test(a_release_keeps_the_message_of_an_earlier_failure),
        fixture_test(threads_create_follow_and_release_queues_together),
    };
    return fixture_run(tests);
}
