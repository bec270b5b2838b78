/* Releases that are put off until their points settle. */
#include <pthread.h>

#include "support/fixture.h"

typedef struct item {
    tn_deferred deferred;
    int runs;
    pthread_t thread;
    tn_queue *queue_to_release;
} item;

/* It also collects, as a callback that allocates or releases a queue would. */
static void run_item(tn_deferred *deferred) {
    item *self = (item *)deferred;
    self->runs++;
    self->thread = pthread_self();
    tn_queue_release(self->queue_to_release);
    tn_collect();
}

static void defer_until(item *self, tn_point first, tn_point second) {
    self->deferred.run = run_item;
    assert_true(tn_point_set_add(&self->deferred.points, first));
    assert_true(tn_point_set_add(&self->deferred.points, second));
    tn_defer(&self->deferred);
}

static void a_release_with_nothing_pending_runs_at_once(void **state) {
    fixture *f = *state;
    item release = {0};
    tn_point point = mark_queue(f->queue);
    test_queue_advance(f->queue, point);
    defer_until(&release, point, (tn_point){0});
    assert_int_equal(release.runs, 1);
}

static void a_release_waits_for_all_of_its_points(void **state) {
    fixture *f = *state;
    tn_queue *queues[] = {f->queue, fixture_create_queue(f)};
    for (int first = 0; first < 2; first++) {
        item release = {0};
        tn_point points[] = {mark_queue(queues[0]), mark_queue(queues[1])};
        defer_until(&release, points[0], points[1]);
        assert_ok(tn_point_wait(points[first], TN_WAIT_FOREVER));
        assert_int_equal(release.runs, 0);
        assert_ok(tn_point_wait(points[1 - first], TN_WAIT_FOREVER));
        assert_int_equal(release.runs, 1);
    }
    tn_queue_release(queues[1]);
}

static void a_release_runs_only_on_a_thread_that_collects(void **state) {
    fixture *f = *state;
    tn_queue *queue = NULL;
    assert_ok(tn_queue_create(f->host, &queue));
    hold *held = hold_queue(queue);
    tn_point point = mark_queue(queue);
    item release = {0};
    defer_until(&release, point, (tn_point){0});
    /* The relay thread of this second queue now waits for the same point. */
    assert_ok(tn_queue_wait_point(f->queue, point));
    tn_point after = mark_queue(f->queue);
    hold_lift(held);
    assert_ok(tn_point_await(after, UINT64_MAX));
    tn_collect();
    assert_int_equal(release.runs, 1);
    assert_true(pthread_equal(release.thread, pthread_self()));
    tn_queue_release(queue);
}

static void a_release_on_a_failed_queue_waits_until_the_queue_is_gone(void **state) {
    fixture *f = *state;
    item release = {0};
    defer_until(&release, mark_queue(f->queue), (tn_point){0});
    test_queue_fail(f->queue);
    tn_collect();
    assert_int_equal(release.runs, 0);
    tn_queue_release(f->queue);
    f->queue = NULL;
    assert_int_equal(release.runs, 1);
}

static void a_callback_may_drop_the_last_reference_to_its_own_queue(void **state) {
    fixture *f = *state;
    tn_queue *queue = fixture_create_queue(f);
    item owner = {.queue_to_release = queue};
    item later = {0};
    tn_point point = mark_queue(queue);
    defer_until(&owner, point, (tn_point){0});
    defer_until(&later, mark_queue(queue), (tn_point){0});
    assert_ok(tn_point_wait(point, TN_WAIT_FOREVER));
    assert_int_equal(owner.runs, 1);
    assert_int_equal(later.runs, 1);
}

/* Work that grew with the square of the count would not end within the test's time limit, and
 * callbacks that nested would overflow the stack. */
static void many_releases_in_any_order_each_run_when_due(void **state) {
    enum {
        COUNT = 100000,
        STRIDE = 7919
    };
    fixture *f = *state;
    item *releases = faults_exempt_allocate(COUNT * sizeof *releases);
    tn_point first = mark_queue(f->queue);
    for (int i = 1; i < COUNT; i++) {
        mark_queue(f->queue);
    }
    for (uint64_t i = 0; i < COUNT; i++) {
        uint64_t index = i * STRIDE % COUNT;
        defer_until(&releases[index], (tn_point){first.queue_id, first.count + index},
                    (tn_point){0});
    }
    for (uint64_t i = 0; i < COUNT / 2; i++) {
        assert_int_equal(releases[i].runs, 0);
        assert_ok(tn_point_wait((tn_point){first.queue_id, first.count + i}, TN_WAIT_FOREVER));
        assert_int_equal(releases[i].runs, 1);
    }
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    for (uint64_t i = 0; i < COUNT; i++) {
        assert_int_equal(releases[i].runs, 1);
    }
    faults_exempt_free(releases);
}

static bool collecting_runs_nothing(void *release) {
    tn_collect();
    return ((item *)release)->runs == 0;
}

static void a_forked_child_leaves_the_parents_releases_alone(void **state) {
    fixture *f = *state;
    item release = {0};
    tn_point point = mark_queue(f->queue);
    defer_until(&release, point, (tn_point){0});
    assert_ok(tn_point_await(point, UINT64_MAX));
    bool left_alone = passes_in_child(collecting_runs_nothing, &release);
    tn_collect();
    assert_true(left_alone);
    assert_int_equal(release.runs, 1);
}

typedef struct watched_item {
    tn_deferred deferred;
    bool is_pending_here;
    bool is_pending_elsewhere;
} watched_item;

static void *look_for_pending(void *out_found) {
    tn_point point;
    *(bool *)out_found = tn_deferred_find_pending(&point);
    return NULL;
}

static void look_from_two_threads(tn_deferred *deferred) {
    watched_item *self = (watched_item *)deferred;
    look_for_pending(&self->is_pending_here);
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, look_for_pending, &self->is_pending_elsewhere),
                     0);
    assert_int_equal(pthread_join(other, NULL), 0);
}

static void a_running_release_is_still_pending_for_other_threads(void **state) {
    fixture *f = *state;
    watched_item release = {.deferred.run = look_from_two_threads};
    tn_point point = mark_queue(f->queue);
    assert_true(tn_point_set_add(&release.deferred.points, point));
    tn_defer(&release.deferred);
    assert_ok(tn_point_wait(point, TN_WAIT_FOREVER));
    assert_true(release.is_pending_elsewhere);
    assert_false(release.is_pending_here);
    assert_false(tn_deferred_find_pending(&point));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_release_with_nothing_pending_runs_at_once),
        fixture_test(a_release_waits_for_all_of_its_points),
        fixture_test(a_release_runs_only_on_a_thread_that_collects),
        fixture_test(a_release_on_a_failed_queue_waits_until_the_queue_is_gone),
        fixture_test(a_callback_may_drop_the_last_reference_to_its_own_queue),
        fixture_test(many_releases_in_any_order_each_run_when_due),
        fixture_test(a_running_release_is_still_pending_for_other_threads),
        fixture_test(a_forked_child_leaves_the_parents_releases_alone),
    };
    return fixture_run(tests);
}
