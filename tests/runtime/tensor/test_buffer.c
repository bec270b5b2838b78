/* When a buffer's memory may be touched, reused and given back. */
#include "common.h"
#include "runtime/tensor/buffer/buffer.h"

enum {
    SIZE = 4096,
    MANY_QUEUES = 2 * TN_POINT_SET_CAPACITY + 3
};

static const uint8_t marker = 0xab;

static void a_reader_sees_the_old_bytes_of_a_released_buffer(void **state) {
    fixture *f = *state;
    tn_queue *writer = make_queue(f->device);
    uint8_t *bytes = make_bytes(SIZE, 1);
    tn_buffer *source = make_buffer(f->pool, SIZE, NULL);
    tn_buffer *target = make_buffer(f->pool, SIZE, NULL);
    assert_ok(tn_buffer_write(f->queue, source, 0, bytes, SIZE, NULL));
    hold *held = hold_queue(f->queue);
    assert_ok(tn_buffer_copy(f->queue, target, 0, source, 0, SIZE, NULL));
    drop(source);
    assert_int_equal(fixture_stats(f->pool).waiting_bytes, SIZE);

    tn_buffer *successor = make_buffer(f->pool, SIZE, writer);
    assert_ok(tn_buffer_fill(writer, successor, 0, SIZE, &marker, 1, NULL));
    assert_ok(tn_queue_finish(writer, TN_WAIT_FOREVER));
    hold_lift(held);
    assert_buffer_holds(f->queue, target, bytes);
}

/* Gives a buffer with memory that the fixture's queue, now held, has yet to copy to `target`. */
static tn_buffer *inherit(fixture *f, tn_device *device, tn_buffer *target, const uint8_t *bytes,
                          hold **out_held) {
    tn_pool *pool = make_pool(device, (tn_pool_options){.limit_bytes = SIZE});
    tn_buffer *source = make_buffer(pool, SIZE, NULL);
    assert_ok(tn_buffer_write(f->queue, source, 0, bytes, SIZE, NULL));
    *out_held = hold_queue(f->queue);
    assert_ok(tn_buffer_copy(f->queue, target, 0, source, 0, SIZE, NULL));
    drop(source);
    tn_buffer *heir = make_buffer(pool, SIZE, f->queue);
    assert_int_not_equal(heir->inherited.queue_id, 0);
    return heir;
}

static void another_queue_waits_for_an_inherited_point(void **state) {
    fixture *f = *state;
    tn_queue *copier = make_queue(f->device);
    tn_queue *launcher = make_queue(f->device);
    uint8_t *bytes = make_bytes(SIZE, 2);
    tn_buffer *target = make_buffer(f->pool, SIZE, NULL);
    hold *held = NULL;
    tn_buffer *heir = inherit(f, f->device, target, bytes, &held);

    tn_point filled;
    assert_ok(tn_buffer_fill(copier, heir, 0, SIZE, &marker, 1, &filled));
    assert_ok(tn_buffer_prepare_use(heir, launcher));
    tn_status fill_wait = tn_point_wait(filled, 20);
    tn_status launch_wait = tn_point_wait(mark_queue(launcher), 20);
    hold_lift(held);
    assert_status(fill_wait, TN_TIMED_OUT);
    assert_status(launch_wait, TN_TIMED_OUT);
    assert_ok(tn_point_wait(filled, TN_WAIT_FOREVER));
    assert_buffer_holds(f->queue, target, bytes);
}

static void host_access_waits_for_an_inherited_point(void **state) {
    fixture *f = *state;
    uint8_t *bytes = make_bytes(SIZE, 3);
    tn_buffer *target = make_buffer(f->pool, SIZE, NULL);
    hold *held = NULL;
    tn_buffer *heir = inherit(f, f->host, target, bytes, &held);
    void *pointer = bytes;
    assert_status(tn_buffer_get_pointer(heir, 5, &pointer), TN_TIMED_OUT);
    assert_null(pointer);
    hold_lift(held);
    assert_ok(tn_buffer_get_pointer(heir, TN_WAIT_FOREVER, &pointer));
    memset(pointer, 0, SIZE);
    assert_buffer_holds(f->queue, target, bytes);
}

static void an_unused_heir_passes_its_point_on(void **state) {
    fixture *f = *state;
    hold *held = NULL;
    tn_buffer *heir =
        inherit(f, f->device, make_buffer(f->pool, SIZE, NULL), make_bytes(SIZE, 4), &held);
    tn_pool *pool = heir->pool;
    drop(heir);
    assert_int_equal(fixture_stats(pool).waiting_bytes, SIZE);
    hold_lift(held);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    assert_int_equal(fixture_stats(pool).waiting_bytes, 0);
}

static tn_tensor *wrap_callers_memory(const fixture *f, void *memory, _Atomic int *releases) {
    tn_buffer *buffer = NULL;
    assert_ok(tn_buffer_borrow(f->host, memory, SIZE, 0, count_call, (void *)releases, &buffer));
    tn_tensor *tensor = make_view(buffer, UINT8, SHAPE(SIZE), (tn_view_options){0});
    tn_buffer_release(buffer);
    return tensor;
}

static void borrowed_memory_is_released_once_after_its_last_use(void **state) {
    fixture *f = *state;
    _Atomic int releases = 0;
    uint8_t *bytes = make_bytes(SIZE, 5);
    tn_tensor *borrower = wrap_callers_memory(f, bytes, &releases);
    tn_tensor *target = make_tensor(f->pool, UINT8, SHAPE(SIZE));
    hold *held = hold_queue(f->queue);
    tn_point copied;
    assert_ok(tn_tensor_copy(f->queue, target, borrower, &copied));
    drop(borrower);
    tn_collect();
    assert_int_equal(releases, 0);
    hold_lift(held);
    assert_ok(tn_point_wait(copied, TN_WAIT_FOREVER));
    assert_int_equal(releases, 1);
    assert_tensor_holds(f->queue, target, bytes);
    assert_int_equal(releases, 1);
}

static void unused_borrowed_memory_is_released_at_once(void **state) {
    _Atomic int releases = 0;
    drop(wrap_callers_memory(*state, make_bytes(SIZE, 6), &releases));
    assert_int_equal(releases, 1);
}

static void borrowed_memory_outlasts_a_failed_queue(void **state) {
    fixture *f = *state;
    _Atomic int releases = 0;
    tn_tensor *borrower = wrap_callers_memory(f, make_bytes(SIZE, 7), &releases);
    tn_tensor *target = make_tensor(f->pool, UINT8, SHAPE(SIZE));
    tn_queue *queue = make_queue(f->device);
    hold *held = hold_queue(queue);
    assert_ok(tn_tensor_copy(queue, target, borrower, NULL));
    drop(borrower);
    hold_fail(held);
    assert_status(tn_buffer_wait(tn_tensor_get_buffer(target), TN_WAIT_FOREVER), TN_DEVICE_LOST);
    tn_collect();
    assert_int_equal(releases, 0);
    drop(queue);
    assert_int_equal(releases, 1);
}

static void use_on_many_queues(const fixture *f, tn_buffer *buffer, hold **holds,
                               tn_point *points) {
    for (size_t i = 0; i < MANY_QUEUES; i++) {
        tn_queue *queue = make_queue(f->device);
        holds[i] = hold_queue(queue);
        assert_ok(tn_buffer_record_use(buffer, mark_queue(queue)));
        points[i] = mark_queue(queue);
        assert_ok(tn_buffer_record_use(buffer, points[i]));
    }
}

static void finish_all_but(size_t kept, hold **holds, const tn_point *points) {
    for (size_t i = 0; i < MANY_QUEUES; i++) {
        if (i != kept) {
            hold_lift(holds[i]);
            assert_ok(tn_point_wait(points[i], TN_WAIT_FOREVER));
        }
    }
}

static void a_buffer_waits_for_the_slowest_of_many_queues(void **state) {
    fixture *f = *state;
    for (size_t slowest = 0; slowest < MANY_QUEUES; slowest += MANY_QUEUES / 2) {
        hold *holds[MANY_QUEUES];
        tn_point points[MANY_QUEUES];
        tn_buffer *buffer = make_buffer(f->pool, SIZE, NULL);
        use_on_many_queues(f, buffer, holds, points);
        finish_all_but(slowest, holds, points);
        tn_status waited = tn_buffer_wait(buffer, 1);
        drop(buffer);
        tn_pool_stats stats = fixture_stats(f->pool);
        hold_lift(holds[slowest]);
        assert_status(waited, TN_TIMED_OUT);
        assert_int_equal(stats.live_bytes + stats.waiting_bytes, SIZE);
        assert_ok(tn_point_wait(points[slowest], TN_WAIT_FOREVER));
        stats = fixture_stats(f->pool);
        assert_int_equal(stats.live_bytes + stats.waiting_bytes, 0);
    }
}

static void a_release_under_many_queues_runs_after_the_last(void **state) {
    fixture *f = *state;
    for (size_t slowest = 0; slowest < MANY_QUEUES; slowest += MANY_QUEUES / 2) {
        hold *holds[MANY_QUEUES];
        tn_point points[MANY_QUEUES];
        _Atomic int releases = 0;
        tn_tensor *borrower = wrap_callers_memory(f, make_bytes(SIZE, 8), &releases);
        use_on_many_queues(f, tn_tensor_get_buffer(borrower), holds, points);
        drop(borrower);
        finish_all_but(slowest, holds, points);
        int early_releases = releases;
        hold_lift(holds[slowest]);
        assert_int_equal(early_releases, 0);
        assert_ok(tn_point_wait(points[slowest], TN_WAIT_FOREVER));
        assert_int_equal(releases, 1);
    }
}

static void poll_until_complete(tn_point point) {
    while (!is_complete(point)) {
        tn_os_sleep_ns(TN_NS_PER_MS);
    }
}

static void loans_do_not_pile_up_in_a_program_that_only_polls(void **state) {
    fixture *f = *state;
    _Atomic int releases = 0;
    tn_queue *queue = make_queue(f->host);
    for (int step = 0; step < 3; step++) {
        tn_tensor *borrower = wrap_callers_memory(f, make_bytes(SIZE, 9), &releases);
        assert_int_equal(releases, step);
        hold *held = hold_queue(queue);
        tn_point point = mark_queue(queue);
        assert_ok(tn_buffer_record_use(tn_tensor_get_buffer(borrower), point));
        drop(borrower);
        hold_lift(held);
        poll_until_complete(point);
    }
    tn_buffer *first_of_its_pool = make_buffer(f->pool, SIZE, NULL);
    assert_int_equal(releases, 3);
    drop(first_of_its_pool);
}

static void a_use_that_cannot_be_noted_is_waited_for(void **state) {
    fixture *f = *state;
    if (!fixture_device_is("test")) {
        skip_because("needs queues that run only when they are waited for");
    }
    tn_buffer *buffer = make_buffer(f->pool, SIZE, NULL);
    for (int i = 0; i <= TN_POINT_SET_CAPACITY; i++) {
        tn_point point = mark_queue(make_queue(f->device));
        faults_arm(FAULT_MALLOC, 1, true);
        assert_ok(tn_buffer_record_use(buffer, point));
        faults_disarm(FAULT_MALLOC);
        assert_int_equal(is_complete(point), i == TN_POINT_SET_CAPACITY);
    }
}

static void a_window_is_made_on_first_use_and_goes_with_its_buffer(void **state) {
    fixture *f = *state;
    make_buffer(f->pool, SIZE, NULL);
    uint64_t objects = driver_live_objects();
    tn_buffer *buffer = make_buffer(f->pool, SIZE, NULL);
    assert_int_equal(driver_live_objects(), objects);
    tn_location first;
    tn_location second;
    assert_ok(tn_buffer_locate(buffer, 0, &first));
    assert_ok(tn_buffer_locate(buffer, 8, &second));
    assert_ptr_equal(first.window, second.window);
    assert_int_equal(first.window != NULL, f->device->backend->window_create != NULL);
    drop(buffer);
    assert_int_equal(driver_live_objects(), objects);
}

static void only_host_memory_has_a_pointer(void **state) {
    fixture *f = *state;
    tn_pool *pinned = make_pool(f->device, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    tn_buffer_options options = {.struct_size = sizeof options, .alignment_bytes = 8192};
    tn_buffer *buffer = NULL;
    void *pointer = NULL;
    make_buffer(pinned, 1, NULL);
    assert_ok(tn_buffer_create(pinned, 3, &options, &buffer));
    assert_ok(tn_buffer_get_pointer(buffer, 0, &pointer));
    assert_non_null(pointer);
    assert_int_equal((uintptr_t)pointer % 8192, 0);
    assert_ptr_equal(tn_buffer_get_device(buffer), f->device);
    tn_buffer_release(buffer);
    assert_status(tn_buffer_get_pointer(make_buffer(f->pool, 3, NULL), 0, &pointer),
                  fixture_device_is("host") ? TN_OK : TN_UNSUPPORTED);
}

static void bad_requests_are_refused(void **state) {
    fixture *f = *state;
    tn_buffer *buffer = make_buffer(f->pool, 1, NULL);
    tn_buffer_options options = {.struct_size = sizeof options, .alignment_bytes = 48};
    assert_refused(tn_buffer_create(f->pool, 0, &options, &buffer), "48 is not a power of two");
    assert_null(buffer);
    assert_refused(tn_buffer_create(f->pool, 1, &(tn_buffer_options){0}, &buffer), "struct_size");
    assert_refused(tn_buffer_create(NULL, 1, NULL, &buffer), "pool is NULL");
    assert_int_not_equal(tn_buffer_create(f->pool, UINT64_MAX, NULL, &buffer), TN_OK);
    tn_point made_up = {mark_queue(f->queue).queue_id, UINT64_MAX};
    assert_refused(tn_buffer_record_use(make_buffer(f->pool, 1, NULL), made_up), "point");
    assert_refused(tn_buffer_wait(NULL, 0), "buffer is NULL");
}

static void a_refused_loan_is_returned_at_once(void **state) {
    fixture *f = *state;
    _Atomic int releases = 0;
    void *counter = (void *)&releases;
    tn_buffer *buffer = NULL;
    assert_refused(tn_buffer_borrow(f->host, NULL, 1, 0, count_call, counter, &buffer), "NULL");
    assert_refused(tn_buffer_borrow(f->host, f, UINT64_MAX, 0, count_call, counter, &buffer),
                   "pass the end");
    assert_refused(tn_buffer_borrow(f->host, f, 1, 0x80, count_call, counter, &buffer), "0x80");
    assert_refused(tn_buffer_borrow(NULL, f, 1, 0, count_call, counter, &buffer), "device");
    assert_int_equal(releases, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tensor_test(a_reader_sees_the_old_bytes_of_a_released_buffer),
        tensor_test(another_queue_waits_for_an_inherited_point),
        tensor_test(host_access_waits_for_an_inherited_point),
        tensor_test(an_unused_heir_passes_its_point_on),
        tensor_test(borrowed_memory_is_released_once_after_its_last_use),
        tensor_test(unused_borrowed_memory_is_released_at_once),
        tensor_test(borrowed_memory_outlasts_a_failed_queue),
        tensor_test(a_buffer_waits_for_the_slowest_of_many_queues),
        tensor_test(a_release_under_many_queues_runs_after_the_last),
        tensor_test(loans_do_not_pile_up_in_a_program_that_only_polls),
        tensor_test(a_use_that_cannot_be_noted_is_waited_for),
        tensor_test(a_window_is_made_on_first_use_and_goes_with_its_buffer),
        tensor_test(only_host_memory_has_a_pointer),
        tensor_test(bad_requests_are_refused),
        tensor_test(a_refused_loan_is_returned_at_once),
    };
    return fixture_run(tests);
}
