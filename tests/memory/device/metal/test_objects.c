/* What only the stand-in can show: counts of objects, limits and failures. */
#include <pthread.h>

#include "memory/device/metal/queue.h"
#include "program.h"
#include "stand_in/controls.h"

/* Each makes over ten calls. A sanitized build sets fewer. */
#ifndef ROUNDS
#define ROUNDS 100000
#endif

enum {
    SIZE_BYTES = 32
};

typedef struct caller {
    const fixture *f;
    tn_id pipeline;
    tn_buffer *to;
    tn_buffer *from;
    int rounds; /* Those that gave the right statuses and left nothing. */
} caller;

static bool make_calls(const caller *c) {
    tn_queue *queue = c->f->queue;
    tn_device_info info = {.struct_size = sizeof info};
    tn_buffer *borrowed = NULL;
    tn_id slab = NULL;
    tn_point point;
    return launch(queue, c->pipeline, c->to, c->from, (tn_mtl_size){1, 1, 1}, &point) == TN_OK &&
           tn_metal_check_launch(c->f->device, c->pipeline, 32, 32, 1) == TN_INVALID_ARGUMENT &&
           tn_buffer_copy(queue, c->to, 0, c->from, 0, SIZE_BYTES, &point) == TN_OK &&
           tn_point_poll(point, &(bool){false}) == TN_OK &&
           tn_device_get_info(c->f->device, &info) == TN_OK &&
           tn_metal_buffer_get_native(c->to, &slab, &(uint64_t){0}) == TN_OK &&
           tn_buffer_borrow(c->f->device, slab, TN_GIB, 0, NULL, NULL, &borrowed) ==
               TN_INVALID_ARGUMENT &&
           tn_queue_finish(queue, TN_WAIT_FOREVER) == TN_OK && tn_point_wait(point, 0) == TN_OK;
}

static void *call_with_no_pool(void *context) {
    caller *c = context;
    uint64_t objects = driver_live_objects();
    while (c->rounds < ROUNDS && make_calls(c) && driver_live_objects() == objects) {
        c->rounds++;
    }
    return NULL;
}

static void a_million_calls_on_a_thread_with_no_pool_leave_nothing_behind(void **state) {
    const fixture *f = *state;
    TN_METAL_POOL();
    caller c = {f, new_pipeline(f->device), make_filled(f->pool, SIZE_BYTES, f->queue, 1),
                make_filled(f->pool, SIZE_BYTES, f->queue, 2), 0};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, call_with_no_pool, &c), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    if (c.rounds != ROUNDS) {
        fail_msg("round %d left objects behind, or gave a wrong status", c.rounds + 1);
    }
    TN_SEND(c.pipeline, release);
    tn_buffer_release(c.to);
    tn_buffer_release(c.from);
}

static void nothing_is_left_in_the_callers_pool_or_in_freed_buffers(void **state) {
    const fixture *f = *state;
    TN_METAL_POOL();
    uint64_t objects = driver_live_objects();
    tn_queue *queue = fixture_create_queue(f);
    tn_buffer *buffer = make_filled(f->pool, TN_MIB, queue, 1);
    assert_filled(queue, buffer, 1);
    tn_buffer_release(buffer);
    tn_queue_release(queue);
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    if (driver_live_objects() != objects) {
        fail_msg("objects were left behind");
    }
}

static void the_drivers_budget_is_what_is_free_and_bounds_a_pool(void **state) {
    const fixture *f = *state;
    fixture tight = {0};
    tn_spy_configure((tn_spy_settings){.budget_bytes = 64 * TN_MIB});
    assert_ok(fixture_open_device(&tight.device));
    tn_spy_configure((tn_spy_settings){0});
    tn_pool *pool = fixture_create_pool(&tight, (tn_pool_options){0});
    tn_buffer *elsewhere = make_buffer(f->pool, 40 * TN_MIB, NULL);
    tn_device_info info = {.struct_size = sizeof info};
    assert_ok(tn_device_get_info(tight.device, &info));
    assert_int_equal(info.free_bytes, 64 * TN_MIB - fixture_stats(f->pool).held_bytes);
    assert_memory_equal(info.max_work_group_shape, ((uint64_t[]){1024, 512, 64}), 24);
    tn_buffer *buffer = NULL;
    assert_status(try_buffer(pool, 32 * TN_MIB, NULL, &buffer), TN_OUT_OF_MEMORY);
    tn_buffer_release(elsewhere);
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    tn_buffer_release(make_buffer(pool, 32 * TN_MIB, NULL));
    tn_pool_release(pool);
    tn_device_release(tight.device);
}

static void a_second_gpu_has_its_own_number_and_its_objects_are_refused(void **state) {
    const fixture *f = *state;
    TN_METAL_POOL();
    tn_device *second = NULL;
    tn_device *adopted = NULL;
    assert_status(tn_device_open("metal:2", &second), TN_UNAVAILABLE);
    assert_ok(tn_device_open("metal:1", &second));
    assert_ok(tn_metal_device_adopt(native_device(second), &adopted));
    assert_string_equal(adopted->name, "metal:1");
    assert_true(f->device->is_integrated && !adopted->is_integrated);
    tn_id pipeline = new_pipeline(second);
    tn_id memory = TN_SEND(native_device(second), new_buffer, SIZE_BYTES, 0);
    assert_status(tn_metal_check_launch(f->device, pipeline, 1, 1, 1), TN_INVALID_ARGUMENT);
    assert_status(tn_buffer_borrow(f->device, memory, 1, 0, NULL, NULL, &(tn_buffer *){NULL}),
                  TN_INVALID_ARGUMENT);
    assert_message_has("another device than metal:0");
    TN_SEND(pipeline, release);
    TN_SEND(memory, release);
    tn_device_release(adopted);
    tn_device_release(second);
}

static void an_empty_list_still_has_the_default_device(void **state) {
    (void)state;
    uint32_t count = 0;
    tn_spy_configure((tn_spy_settings){.lists_no_devices = true});
    assert_ok(tn_device_count("metal", &count));
    tn_spy_configure((tn_spy_settings){0});
    assert_int_equal(count, 1);
}

static void a_stalled_gpu_times_a_wait_out_and_bounds_what_is_pending(void **state) {
    const fixture *f = *state;
    tn_buffer *buffer = make_filled(f->pool, SIZE_BYTES, f->queue, 1);
    uint64_t objects = driver_live_objects();
    tn_point point = {0};
    tn_spy_configure((tn_spy_settings){.is_stalled = true});
    for (int i = 1; i <= 3 * TN_METAL_COMMAND_BUFFERS; i++) {
        point = fill_buffer(f->queue, buffer, (uint8_t)i);
    }
    assert_int_equal(driver_live_objects(), objects + TN_METAL_MOST_PENDING);
    assert_status(tn_point_wait(point, 25), TN_TIMED_OUT);
    tn_spy_configure((tn_spy_settings){0});
    assert_ok(tn_point_wait(point, 1000000));
    assert_filled(f->queue, buffer, 0);
    tn_buffer_release(buffer);
}

static void with_no_shared_event_a_queue_works_and_a_wait_times_out(void **state) {
    const fixture *f = *state;
    tn_spy_configure((tn_spy_settings){.is_sandboxed = true, .is_stalled = true});
    tn_queue *queue = fixture_create_queue(f);
    tn_buffer *buffer = make_buffer(f->pool, SIZE_BYTES, NULL);
    tn_point point = fill_buffer(queue, buffer, 5);
    assert_status(tn_point_wait(point, 5), TN_TIMED_OUT);
    tn_spy_configure((tn_spy_settings){0});
    assert_ok(tn_point_wait(point, 1000000));
    assert_filled(queue, buffer, 5);
    tn_buffer_release(buffer);
    tn_queue_release(queue);
}

static void a_long_fill_or_copy_is_several_blits(void **state) {
    const fixture *f = *state;
    const uint64_t longest_bytes = 64 * TN_MIB;
    tn_spy_configure((tn_spy_settings){.longest_blit_bytes = longest_bytes});
    tn_buffer *from = make_filled(f->pool, longest_bytes + 16, f->queue, 1);
    tn_buffer *to = make_filled(f->pool, longest_bytes + 16, f->queue, 2);
    assert_ok(tn_buffer_write(f->queue, from, longest_bytes + 4, "abcdefgh", 8, NULL));
    assert_ok(tn_buffer_copy(f->queue, to, 4, from, 8, longest_bytes + 8, NULL));
    char seen[20];
    assert_ok(tn_buffer_read(f->queue, seen, to, longest_bytes - 4, sizeof seen));
    tn_spy_configure((tn_spy_settings){0});
    assert_memory_equal(seen, "\1\1\1\1abcdefgh\1\1\1\1\2\2\2\2", sizeof seen);
    tn_buffer_release(from);
    tn_buffer_release(to);
}

static void a_command_buffer_that_never_signals_fails_only_later_points(void **state) {
    const fixture *f = *state;
    tn_buffer *buffer = make_filled(f->pool, SIZE_BYTES, f->queue, 1);
    tn_spy_configure((tn_spy_settings){.is_stalled = true});
    tn_point before = fill_buffer(f->queue, buffer, 2);
    driver_arm(3, false); /* The command buffer, the encoder, the commit. */
    fill_buffer(f->queue, buffer, 3);
    tn_point after = fill_buffer(f->queue, buffer, 4);
    tn_spy_configure((tn_spy_settings){0});
    assert_status(tn_point_wait(after, 1000000), TN_DEVICE_LOST);
    assert_message_has("the GPU timed out");
    assert_true(is_complete(before));
    tn_buffer_release(buffer);
}

static void any_call_for_the_mover_may_fail_and_its_limit_may_be_low(void **state) {
    (void)state;
    tn_spy_configure((tn_spy_settings){.group_threads = 8});
    bool has_fired = true;
    uint64_t call = 0;
    while (has_fired) {
        fixture own = {0};
        assert_ok(fixture_open_device(&own.device));
        own.pool = fixture_create_pool(&own, (tn_pool_options){0});
        own.queue = fixture_create_queue(&own);
        tn_buffer *buffer = make_buffer(own.pool, 43, NULL);
        driver_arm(++call, false);
        tn_status status = tn_buffer_fill(own.queue, buffer, 0, 43, "\7", 1, NULL);
        has_fired = driver_disarm();
        if (status != TN_OK) {
            assert_message_has("Metal ");
            fill_buffer(own.queue, buffer, 7);
        }
        assert_status(check_filled(own.queue, buffer, 7),
                      has_fired && status == TN_OK ? TN_DEVICE_LOST : TN_OK);
        tn_buffer_release(buffer);
        tn_queue_release(own.queue);
        tn_pool_release(own.pool);
        tn_device_release(own.device);
    }
    tn_spy_configure((tn_spy_settings){0});
    assert_int_equal(call - 1, 9);
}

static bool is_refused_after_fork(void *context) {
    (void)context;
    tn_device *device = NULL;
    return tn_device_open("metal", &device) == TN_UNAVAILABLE &&
           strstr(tn_status_message(), "before fork()") != NULL;
}

static void a_forked_child_is_told_that_it_cannot_use_the_driver(void **state) {
    assert_true(passes_in_child(is_refused_after_fork, *state));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_million_calls_on_a_thread_with_no_pool_leave_nothing_behind),
        fixture_test(nothing_is_left_in_the_callers_pool_or_in_freed_buffers),
        fixture_test(the_drivers_budget_is_what_is_free_and_bounds_a_pool),
        fixture_test(a_second_gpu_has_its_own_number_and_its_objects_are_refused),
        fixture_test(an_empty_list_still_has_the_default_device),
        fixture_test(a_stalled_gpu_times_a_wait_out_and_bounds_what_is_pending),
        fixture_test(with_no_shared_event_a_queue_works_and_a_wait_times_out),
        fixture_test(a_long_fill_or_copy_is_several_blits),
        fixture_test(a_command_buffer_that_never_signals_fails_only_later_points),
        fixture_test(any_call_for_the_mover_may_fail_and_its_limit_may_be_low),
        fixture_test(a_forked_child_is_told_that_it_cannot_use_the_driver),
    };
    return fixture_run(tests);
}
