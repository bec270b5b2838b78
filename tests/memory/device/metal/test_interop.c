/* A program's own Metal code beside Tenure's. These also run on a Mac. */
#include <pthread.h>

#include "memory/device/metal/queue.h"
#include "program.h"

enum {
    SIZE_BYTES = 32,
    UNTRACKED = 256
};

static const tn_mtl_size one_row = {SIZE_BYTES, 1, 1};

static void check_own_kernel(const fixture *f) {
    TN_METAL_POOL();
    tn_buffer *from = make_filled(f->pool, SIZE_BYTES, f->queue, 1);
    tn_buffer *to = make_filled(f->pool, SIZE_BYTES, f->queue, 2);
    tn_id pipeline = new_pipeline(f->device);
    hold *held = hold_queue(f->queue);
    tn_point point;
    fill_buffer(f->queue, from, 3);
    assert_ok(launch(f->queue, pipeline, to, from, one_row, &point));
    fill_buffer(f->queue, from, 4);
    assert_false(is_complete(point));
    hold_lift(held);
    assert_filled(f->queue, to, 3);
    TN_SEND(pipeline, release);
    tn_buffer_release(from);
    tn_buffer_release(to);
}

static void a_programs_kernel_keeps_its_place_in_a_held_queue(void **state) {
    check_own_kernel(*state);
}

static void an_adopted_device_works_and_has_its_number(void **state) {
    const fixture *f = *state;
    fixture own = {0};
    assert_ok(tn_metal_device_adopt(native_device(f->device), &own.device));
    assert_string_equal(own.device->name, f->device->name);
    assert_ptr_equal(native_device(own.device), native_device(f->device));
    own.pool = fixture_create_pool(&own, (tn_pool_options){0});
    own.queue = fixture_create_queue(&own);
    check_own_kernel(&own);
    tn_queue_release(own.queue);
    tn_pool_release(own.pool);
    tn_device_release(own.device);
}

static void a_threadgroup_past_the_pipelines_limit_is_an_error_and_one_at_it_runs(void **state) {
    const fixture *f = *state;
    TN_METAL_POOL();
    tn_buffer *from = make_filled(f->pool, SIZE_BYTES, f->queue, 1);
    tn_buffer *to = make_filled(f->pool, SIZE_BYTES, f->queue, 2);
    tn_id pipeline = new_pipeline(f->device);
    tn_mtl_size group = {SIZE_BYTES, TN_SEND(pipeline, group_size) / SIZE_BYTES * 2, 1};
    tn_point point;
    assert_status(launch(f->queue, pipeline, to, from, group, &point), TN_INVALID_ARGUMENT);
    assert_message_has("the compiled kernel's limit is");
    assert_filled(f->queue, to, 2);
    assert_ok(tn_metal_check_launch(f->device, pipeline, group.width, group.height / 2, 1));
    group = (tn_mtl_size){TN_SEND(pipeline, group_size), 1, 1};
    assert_ok(launch(f->queue, pipeline, to, from, group, &point));
    assert_filled(f->queue, to, 1);
    TN_SEND(pipeline, release);
    tn_buffer_release(from);
    tn_buffer_release(to);
}

static void a_command_buffer_that_cannot_be_committed_here_is_refused(void **state) {
    const fixture *f = *state;
    TN_METAL_POOL();
    tn_queue *other = fixture_create_queue(f);
    tn_id commands = make_commands(other);
    tn_point point;
    assert_status(tn_metal_queue_submit(f->queue, commands, &point), TN_INVALID_ARGUMENT);
    assert_message_has("another MTLCommandQueue");
    assert_ok(tn_metal_queue_submit(other, commands, &point));
    assert_status(tn_metal_queue_submit(other, commands, &point), TN_INVALID_ARGUMENT);
    assert_message_has("already enqueued or committed");
    assert_ok(tn_queue_finish(other, TN_WAIT_FOREVER));

    commands = make_commands(other);
    hold *held = hold_queue(other);
    assert_ok(tn_metal_queue_submit(other, commands, &point));
    assert_ok(tn_metal_queue_submit(other, commands, &point));
    hold_lift(held);
    assert_status(tn_point_wait(point, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    assert_message_has("already enqueued or committed");
    tn_queue_release(other);
}

static void a_mark_comes_after_what_the_program_committed_itself(void **state) {
    const fixture *f = *state;
    TN_METAL_POOL();
    tn_id own = TN_SEND(native_device(f->device), new_buffer, SIZE_BYTES, 0);
    tn_id commands = make_commands(f->queue);
    tn_id encoder = TN_SEND(commands, make_blit);
    TN_SEND(encoder, fill, own, (tn_ns_range){0, SIZE_BYTES}, 9);
    TN_SEND(encoder, end);
    TN_SEND(commands, commit);
    assert_ok(tn_point_wait(mark_queue(f->queue), TN_WAIT_FOREVER));
    assert_int_equal(((uint8_t *)TN_SEND(own, contents))[SIZE_BYTES - 1], 9);
    TN_SEND(own, release);
}

typedef struct lifter {
    tn_queue *queue;
    uint64_t count;
    hold *held;
} lifter;

static void *lift_at_count(void *context) {
    const lifter *job = context;
    while (tn_queue_get_latest(job->queue).count < job->count) {
        tn_os_sleep_ns(TN_NS_PER_MS);
    }
    tn_os_sleep_ns(50 * TN_NS_PER_MS); /* Lets a submitter that does not wait run ahead. */
    hold_lift(job->held);
    return NULL;
}

static void held_command_buffers_never_take_all_of_a_queues(void **state) {
    const fixture *f = *state;
    tn_buffer *buffer = make_buffer(f->pool, SIZE_BYTES, NULL);
    lifter job = {f->queue, mark_queue(f->queue).count + TN_METAL_MOST_AHEAD, hold_queue(f->queue)};
    fill_buffer(f->queue, buffer, 1); /* It takes a command buffer when the gate opens. */
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, lift_at_count, &job), 0);
    for (int i = 0; i < 2 * TN_METAL_COMMAND_BUFFERS; i++) {
        TN_METAL_POOL();
        assert_ok(tn_metal_queue_submit(f->queue, make_commands(f->queue), &(tn_point){0}));
    }
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_filled(f->queue, buffer, 1);
    tn_buffer_release(buffer);
}

static void a_borrowed_mtlbuffer_is_the_same_memory_and_must_suit(void **state) {
    const fixture *f = *state;
    TN_METAL_POOL();
    tn_id own = TN_SEND(native_device(f->device), new_buffer, SIZE_BYTES, 0);
    tn_id untracked = TN_SEND(native_device(f->device), new_buffer, SIZE_BYTES, UNTRACKED);
    tn_buffer *borrowed = NULL;
    assert_status(tn_buffer_borrow(f->device, own, SIZE_BYTES + 1, 0, NULL, NULL, &borrowed),
                  TN_INVALID_ARGUMENT);
    assert_message_has("33 bytes of an MTLBuffer that has 32");
    assert_status(tn_buffer_borrow(f->device, untracked, SIZE_BYTES, 0, NULL, NULL, &borrowed),
                  TN_UNSUPPORTED);
    assert_message_has("untracked");
    assert_ok(tn_buffer_borrow(f->device, own, SIZE_BYTES, 0, NULL, NULL, &borrowed));
    assert_ok(tn_point_wait(fill_buffer(f->queue, borrowed, 9), TN_WAIT_FOREVER));
    assert_int_equal(((uint8_t *)TN_SEND(own, contents))[SIZE_BYTES - 1], 9);
    tn_buffer_release(borrowed);
    TN_SEND(own, release);
    TN_SEND(untracked, release);
}

static void a_kernel_and_the_host_share_a_pinned_buffer(void **state) {
    const fixture *f = *state;
    TN_METAL_POOL();
    tn_pool *pinned = fixture_create_pool(f, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    tn_buffer_options aligned = {.struct_size = sizeof aligned, .alignment_bytes = TN_MIB};
    tn_buffer *from = make_filled(f->pool, SIZE_BYTES, f->queue, 7);
    tn_buffer *to = NULL;
    assert_ok(tn_buffer_create(pinned, SIZE_BYTES, &aligned, &to));
    tn_id pipeline = new_pipeline(f->device);
    tn_point point;
    assert_ok(launch(f->queue, pipeline, to, from, one_row, &point));
    assert_ok(tn_buffer_record_use(to, point));
    uint8_t *bytes = NULL;
    assert_ok(tn_buffer_get_pointer(to, TN_WAIT_FOREVER, (void **)&bytes));
    assert_true(bytes[0] == 7 && bytes[SIZE_BYTES - 1] == 7);

    tn_buffer *bare = NULL;
    assert_ok(
        tn_buffer_borrow(f->device, bytes, SIZE_BYTES, TN_BORROW_PINNED_HOST, NULL, NULL, &bare));
    assert_status(tn_metal_buffer_get_native(bare, &(tn_id){NULL}, &(uint64_t){0}),
                  TN_INVALID_ARGUMENT);
    assert_message_has("in no MTLBuffer");
    TN_SEND(pipeline, release);
    tn_buffer_release(bare);
    tn_buffer_release(to);
    tn_buffer_release(from);
    tn_pool_release(pinned);
}

static void objects_of_another_backend_are_refused(void **state) {
    const fixture *f = *state;
    tn_buffer *on_host = make_buffer(f->host_pool, SIZE_BYTES, NULL);
    tn_id native = NULL;
    assert_status(tn_metal_buffer_get_native(on_host, &native, &(uint64_t){0}),
                  TN_INVALID_ARGUMENT);
    assert_status(tn_metal_device_get_native(f->host, &native), TN_INVALID_ARGUMENT);
    assert_message_has("host is not a Metal device");
    tn_buffer_release(on_host);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_programs_kernel_keeps_its_place_in_a_held_queue),
        fixture_test(an_adopted_device_works_and_has_its_number),
        fixture_test(a_threadgroup_past_the_pipelines_limit_is_an_error_and_one_at_it_runs),
        fixture_test(a_command_buffer_that_cannot_be_committed_here_is_refused),
        fixture_test(a_mark_comes_after_what_the_program_committed_itself),
        fixture_test(held_command_buffers_never_take_all_of_a_queues),
        fixture_test(a_borrowed_mtlbuffer_is_the_same_memory_and_must_suit),
        fixture_test(a_kernel_and_the_host_share_a_pinned_buffer),
        fixture_test(objects_of_another_backend_are_refused),
    };
    return fixture_run(tests);
}
