/* The states of points, and sets of them, stepped through on the test device. */
#include "memory/device/point_slot.h"
#include "support/fixture.h"

static void peeking_sees_progress_only_after_a_refresh(void **state) {
    fixture *f = *state;
    tn_point first = mark_queue(f->queue);
    tn_point second = mark_queue(f->queue);
    uint64_t before = tn_points_refresh();
    assert_int_equal(tn_points_refresh(), before);
    test_queue_advance(f->queue, first);
    assert_int_equal(tn_point_peek(first), TN_POINT_PENDING);
    assert_int_not_equal(tn_points_refresh(), before);
    assert_int_equal(tn_point_peek(first), TN_POINT_COMPLETE);
    assert_int_equal(tn_point_peek(second), TN_POINT_PENDING);
}

static void a_failed_point_is_abandoned_with_its_queue_and_stays_so(void **state) {
    fixture *f = *state;
    tn_point done = mark_queue(f->queue);
    tn_point undone = mark_queue(f->queue);
    test_queue_advance(f->queue, done);
    uint64_t before = tn_points_refresh();
    test_queue_fail(f->queue);
    uint64_t failed = tn_points_refresh();
    assert_int_not_equal(failed, before);
    assert_int_equal(tn_point_peek(undone), TN_POINT_FAILED);
    assert_status(tn_point_wait(undone, 0), TN_DEVICE_LOST);
    assert_message_has("a queue on test:0 has failed: the test failed this queue");
    tn_queue_release(f->queue);
    assert_int_not_equal(tn_points_refresh(), failed);
    f->queue = fixture_create_queue(f);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    assert_int_equal(tn_point_peek(done), TN_POINT_COMPLETE);
    assert_int_equal(tn_point_peek(undone), TN_POINT_ABANDONED);
}

static void a_point_is_not_abandoned_before_those_it_stands_for(void **state) {
    fixture *f = *state;
    tn_queue *follower = fixture_create_queue(f);
    assert_ok(tn_queue_wait_point(follower, mark_queue(f->queue)));
    tn_point point = mark_queue(follower);
    test_queue_fail(f->queue);
    tn_queue_release(follower);
    assert_int_equal(tn_point_peek(point), TN_POINT_FAILED);
    tn_queue_release(f->queue);
    f->queue = NULL;
    assert_int_equal(tn_point_peek(point), TN_POINT_ABANDONED);
}

static void failed_queues_that_waited_for_each_other_are_abandoned_together(void **state) {
    fixture *f = *state;
    tn_queue *first = fixture_create_queue(f);
    tn_queue *second = fixture_create_queue(f);
    tn_point of_first = mark_queue(first);
    assert_ok(tn_queue_wait_point(second, of_first));
    tn_point of_second = mark_queue(second);
    assert_ok(tn_queue_wait_point(first, of_second));
    test_queue_fail(first);
    tn_queue_release(first);
    assert_int_equal(tn_point_peek(of_first), TN_POINT_FAILED);
    tn_queue_release(second);
    assert_int_equal(tn_point_peek(of_first), TN_POINT_ABANDONED);
    assert_int_equal(tn_point_peek(of_second), TN_POINT_ABANDONED);
}

static void work_that_cannot_be_signalled_fails_the_queue_and_keeps_its_point(void **state) {
    fixture *f = *state;
    static uint8_t bytes[2];
    tn_location to = {.host_address = &bytes[0]};
    tn_location from = {.host_address = &bytes[1]};
    tn_point point;
    driver_arm(1, false);
    assert_status(tn_queue_submit_copy(f->queue, &to, &from, 1, &point), TN_OUT_OF_MEMORY);
    assert_int_equal(point.queue_id, 0);
    driver_arm(1, false);
    assert_status(tn_queue_mark(f->queue, &point), TN_OUT_OF_MEMORY);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    driver_arm(2, false);
    assert_status(tn_queue_submit_copy(f->queue, &to, &from, 1, &point), TN_DEVICE_LOST);
    assert_int_equal(tn_point_peek(point), TN_POINT_FAILED);
}

static void a_set_keeps_the_latest_point_of_each_queue(void **state) {
    fixture *f = *state;
    tn_point earlier = mark_queue(f->queue);
    tn_point later = mark_queue(f->queue);
    tn_point_set set = {0};
    assert_true(tn_point_set_add(&set, (tn_point){0}));
    assert_true(tn_point_set_add(&set, earlier));
    assert_true(tn_point_set_add(&set, later));
    assert_true(tn_point_set_add(&set, earlier));
    assert_int_equal(set.count, 1);
    assert_ok(tn_point_wait(earlier, TN_WAIT_FOREVER));
    assert_int_equal(tn_point_set_prune(&set), TN_POINT_PENDING);
    assert_ok(tn_point_wait(later, TN_WAIT_FOREVER));
    assert_int_equal(tn_point_set_prune(&set), TN_POINT_COMPLETE);
    assert_int_equal(set.count, 0);
}

static void a_full_set_makes_room_only_from_complete_points(void **state) {
    fixture *f = *state;
    tn_queue *queues[TN_POINT_SET_CAPACITY];
    tn_point_set set = {0};
    for (size_t i = 0; i < TN_COUNT_OF(queues); i++) {
        queues[i] = fixture_create_queue(f);
        assert_true(tn_point_set_add(&set, mark_queue(queues[i])));
    }
    tn_point extra = mark_queue(f->queue);
    assert_false(tn_point_set_add(&set, extra));
    tn_queue_release(queues[0]);
    assert_true(tn_point_set_add(&set, extra));
    test_queue_fail(f->queue);
    tn_points_refresh();
    assert_int_equal(tn_point_set_prune(&set), TN_POINT_FAILED);
    tn_queue_release(f->queue);
    f->queue = NULL;
    assert_int_equal(tn_point_set_prune(&set), TN_POINT_PENDING);
    for (size_t i = 1; i < TN_COUNT_OF(queues); i++) {
        tn_queue_release(queues[i]);
    }
    assert_int_equal(tn_point_set_prune(&set), TN_POINT_ABANDONED);
}

static void a_process_may_create_more_queues_than_there_are_slots(void **state) {
    fixture *f = *state;
    for (int i = 0; i <= TN_SLOT_CAPACITY; i++) {
        tn_queue *queue = fixture_create_queue(f);
        tn_point point = mark_queue(queue);
        tn_queue_release(queue);
        assert_true(is_complete(point));
    }
}

static void any_number_of_queues_may_fail_and_their_points_keep_their_outcomes(void **state) {
    fixture *f = *state;
    static tn_point done[TN_SLOT_CAPACITY + 1];
    static tn_point undone[TN_SLOT_CAPACITY + 1];
    uint32_t used = atomic_load(&tn_slots_used);
    for (size_t i = 0; i < TN_COUNT_OF(done); i++) {
        tn_queue *queue = fixture_create_queue(f);
        done[i] = mark_queue(queue);
        undone[i] = mark_queue(queue);
        assert_int_equal(tn_point_peek(done[i]), TN_POINT_PENDING);
        assert_ok(tn_point_wait(done[i], TN_WAIT_FOREVER));
        test_queue_fail(queue);
        tn_queue_release(queue);
        assert_true(atomic_load(&tn_slots_used) <= used + 1);
    }
    tn_queue *successor = fixture_create_queue(f);
    assert_ok(tn_queue_finish(successor, TN_WAIT_FOREVER));
    tn_point own = mark_queue(successor);
    test_queue_fail(successor);
    assert_status(tn_point_wait(own, 0), TN_DEVICE_LOST);
    for (size_t i = 0; i < TN_COUNT_OF(done); i++) {
        assert_true(is_complete(done[i]));
        assert_int_equal(tn_point_peek(undone[i]), TN_POINT_ABANDONED);
        assert_status(tn_point_wait(undone[i], 0), TN_DEVICE_LOST);
        assert_message_has("failed and has been released");
    }
    own.queue_id += TN_SLOT_CAPACITY;
    assert_status(tn_point_wait(own, 0), TN_INVALID_ARGUMENT);
    tn_queue_release(successor);
}

static void a_set_keeps_a_failed_point_beside_the_next_queue_in_its_slot(void **state) {
    fixture *f = *state;
    tn_queue *failed = fixture_create_queue(f);
    tn_point_set set = {0};
    assert_true(tn_point_set_add(&set, mark_queue(failed)));
    test_queue_fail(failed);
    tn_queue_release(failed);
    tn_queue *successor = fixture_create_queue(f);
    assert_ptr_equal(tn_slot_of(successor->id), tn_slot_of(set.points[0].queue_id));
    assert_true(tn_point_set_add(&set, mark_queue(successor)));
    assert_int_equal(tn_point_set_prune(&set), TN_POINT_PENDING);
    tn_queue_release(successor);
    assert_int_equal(tn_point_set_prune(&set), TN_POINT_ABANDONED);
}

static bool fill_every_slot(void *context) {
    (void)context;
    tn_device *device = NULL;
    tn_queue *queue = NULL;
    for (int i = 0; i < TN_SLOT_CAPACITY - 1; i++) {
        atomic_store(&tn_slots[i].taken, true);
    }
    return test_device_open(NULL, &device) == TN_OK && tn_queue_create(device, &queue) == TN_OK &&
           tn_queue_finish(queue, TN_WAIT_FOREVER) == TN_OK &&
           tn_queue_create(device, &queue) == TN_OUT_OF_MEMORY &&
           strstr(tn_status_message(), "may have 16384") != NULL;
}

static void a_queue_past_the_limit_is_refused(void **state) {
    (void)state;
    assert_true(passes_in_child(fill_every_slot, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(peeking_sees_progress_only_after_a_refresh),
        fixture_test(a_failed_point_is_abandoned_with_its_queue_and_stays_so),
        fixture_test(a_point_is_not_abandoned_before_those_it_stands_for),
        fixture_test(failed_queues_that_waited_for_each_other_are_abandoned_together),
        fixture_test(work_that_cannot_be_signalled_fails_the_queue_and_keeps_its_point),
        fixture_test(a_set_keeps_the_latest_point_of_each_queue),
        fixture_test(a_full_set_makes_room_only_from_complete_points),
        fixture_test(a_process_may_create_more_queues_than_there_are_slots),
        fixture_test(any_number_of_queues_may_fail_and_their_points_keep_their_outcomes),
        fixture_test(a_set_keeps_a_failed_point_beside_the_next_queue_in_its_slot),
        fixture_test(a_queue_past_the_limit_is_refused),
    };
    return fixture_run(tests);
}
