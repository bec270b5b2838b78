/* Copies, fills and waits where OpenCL has no one command for them. */
#include "native.h"

static void fill_is_exact_at_every_offset_for_every_pattern_size(void **state) {
    fixture *f = *state;
    static const uint8_t pattern[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    uint8_t got[5 * sizeof pattern];
    tn_buffer *buffer = native_create_buffer(f->pool, sizeof got);
    for (size_t width = 1; width <= sizeof pattern; width *= 2) {
        for (size_t offset = 0; offset <= sizeof pattern; offset++) {
            for (size_t size = width; size <= 3 * width; size += width) {
                uint8_t expected[sizeof got] = {0};
                for (size_t i = 0; i < size; i++) {
                    expected[offset + i] = pattern[i % width];
                }
                native_fill(f->queue, buffer, 0);
                assert_ok(tn_buffer_fill(f->queue, buffer, offset, size, pattern, width, NULL));
                assert_ok(tn_buffer_read(f->queue, got, buffer, 0, sizeof got));
                assert_memory_equal(got, expected, sizeof got);
            }
        }
    }
    tn_buffer_release(buffer);
}

static void fill_that_stops_halfway_fails_the_queue_and_sets_its_memory_aside(void **state) {
    fixture *f = *state;
    tn_buffer *buffer = native_create_buffer(f->pool, 64);
    cl_event block = native_block(f->queue);
    (void)native_memory(buffer);
    tn_spy_fail(2, false);
    assert_status(tn_buffer_fill(f->queue, buffer, 1, 8, "abcd", 4, NULL), TN_DEVICE_LOST);
    assert_message_has("clEnqueueFillBuffer");
    tn_buffer_release(buffer);
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    assert_int_equal(tn_spy_live(TN_SPY_BUFFER), 1);
    native_end_event(block, CL_COMPLETE);
}

static void host_to_host_copy_reads_its_source_in_the_queues_order(void **state) {
    fixture *f = *state;
    const uint64_t size_bytes = 2 * TN_MIB + 4;
    tn_spy_set_limits((tn_spy_limits){.reads_at_enqueue = true});
    tn_pool *pinned = fixture_create_pool(f, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    tn_buffer *from = native_create_buffer(pinned, size_bytes);
    tn_buffer *to = native_create_buffer(pinned, size_bytes);
    void *pointer = NULL;
    assert_ok(tn_buffer_get_pointer(from, 0, &pointer));
    uint32_t *source = pointer;

    cl_event block = native_block(f->queue);
    assert_ok(tn_buffer_copy(f->queue, to, 0, from, 0, size_bytes, NULL));
    for (uint32_t i = 0; i < size_bytes / sizeof i; i++) {
        source[i] = i;
    }
    native_end_event(block, CL_COMPLETE);
    assert_ok(tn_buffer_get_pointer(to, TN_WAIT_FOREVER, &pointer));
    assert_memory_equal(pointer, source, size_bytes);
    tn_buffer_release(to);
    tn_buffer_release(from);
    tn_pool_release(pinned);
}

typedef enum filler {
    HOST_QUEUE,
    EARLIER_DOWNLOAD,
    PROGRAMS_COMMAND,
    OTHER_CONTEXT
} filler;

/* Uploads to the middle of a buffer from a source that is still to be filled. */
static void check_upload(fixture *f, filler who) {
    tn_spy_set_limits((tn_spy_limits){.reads_at_enqueue = true});
    tn_device *other = NULL;
    tn_pool *pool = NULL;
    tn_queue *writer = NULL;
    assert_ok(who == OTHER_CONTEXT ? fixture_open_device(&other) : tn_device_open("host", &other));
    assert_ok(tn_pool_create(other, NULL, &pool));
    assert_ok(tn_queue_create(other, &writer));
    tn_buffer *source = native_create_buffer(pool, 8);
    tn_buffer *filled = native_create_buffer(f->pool, 8);
    tn_buffer *target = native_create_buffer(f->pool, 16);
    void *host = NULL;
    tn_point point;
    /* A fill, since a write would leave the right bytes in the queue's staging. */
    assert_ok(tn_buffer_fill(f->queue, filled, 0, 8, "in order", 8, NULL));
    assert_ok(tn_buffer_fill(f->queue, target, 0, 16, ".", 1, NULL));
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    hold *held = NULL;
    cl_event block = NULL;
    if (who == PROGRAMS_COMMAND) {
        assert_ok(tn_buffer_get_pointer(source, 0, &host));
        block = native_block(f->queue);
        assert_cl(clEnqueueReadBuffer(native_commands(f->queue), native_memory(filled), CL_FALSE, 0,
                                      8, host, 0, NULL, NULL));
    } else if (who == EARLIER_DOWNLOAD) {
        held = hold_queue(f->queue);
        assert_ok(tn_buffer_copy(f->queue, source, 0, filled, 0, 8, NULL));
    } else {
        held = hold_queue(writer);
        assert_ok(tn_buffer_write(writer, source, 0, "in order", 8, &point));
        assert_ok(tn_queue_wait_point(f->queue, point));
    }
    assert_ok(tn_buffer_copy(f->queue, target, 3, source, 0, 8, NULL));
    tn_buffer_release(source);
    if (held != NULL) {
        hold_lift(held);
    } else {
        native_end_event(block, CL_COMPLETE);
    }
    char found[16];
    assert_ok(tn_buffer_read(f->queue, found, target, 0, sizeof found));
    assert_memory_equal(found, "...in order.....", sizeof found);
    tn_buffer_release(filled);
    tn_buffer_release(target);
    tn_queue_release(writer);
    tn_pool_release(pool);
    tn_device_release(other);
}

static void upload_waits_for_the_host_queue_that_fills_its_source(void **state) {
    check_upload(*state, HOST_QUEUE);
}

static void upload_waits_for_the_download_that_fills_its_source(void **state) {
    check_upload(*state, EARLIER_DOWNLOAD);
}

static void upload_waits_for_the_programs_command_that_fills_its_source(void **state) {
    check_upload(*state, PROGRAMS_COMMAND);
}

static void copy_from_another_context_waits_for_its_staging(void **state) {
    check_upload(*state, OTHER_CONTEXT);
}

static void upload_of_a_ready_source_is_one_command(void **state) {
    fixture *f = *state;
    tn_buffer *source = native_create_buffer(f->host_pool, 64);
    tn_buffer *target = native_create_buffer(f->pool, 64);
    native_fill(f->queue, target, 0);
    uint64_t commands = tn_spy_commands();
    assert_ok(tn_buffer_copy(f->queue, target, 0, source, 0, 64, NULL));
    assert_int_equal(tn_spy_commands(), commands + 1);
    tn_buffer_release(source);
    tn_buffer_release(target);
}

/* Returns how many threads it took for `follower` to wait for a point of the fixture's queue. */
static int64_t follow(fixture *f, tn_queue *follower) {
    cl_event block = native_block(f->queue);
    tn_point point;
    assert_ok(tn_queue_mark(f->queue, &point));
    int64_t threads = -faults_live_threads();
    assert_ok(tn_queue_wait_point(follower, point));
    threads += faults_live_threads();
    assert_status(tn_queue_finish(follower, 20), TN_TIMED_OUT);
    native_end_event(block, CL_COMPLETE);
    assert_ok(tn_queue_finish(follower, 100000));
    tn_queue_release(follower);
    return threads;
}

static void queue_of_the_same_context_waits_in_the_driver(void **state) {
    assert_int_equal(follow(*state, fixture_create_queue(*state)), 0);
}

static void queue_of_another_context_waits_behind_a_gate(void **state) {
    tn_device *other = NULL;
    tn_queue *follower = NULL;
    assert_ok(fixture_open_device(&other));
    assert_ok(tn_queue_create(other, &follower));
    tn_device_release(other);
    assert_int_equal(follow(*state, follower), 1);
}

static void command_that_fails_in_the_driver_fails_its_queue_and_the_followers(void **state) {
    fixture *f = *state;
    tn_queue *follower = fixture_create_queue(f);
    tn_point before;
    tn_point failed;
    tn_point followed;
    assert_ok(tn_queue_mark(f->queue, &before));
    assert_cl(clFinish(native_commands(f->queue)));
    /* PoCL 3.1 aborts when a command fails whose event nobody holds. */
    cl_event block = clCreateUserEvent(native_context(f->device), NULL);
    cl_event own = NULL;
    assert_cl(clEnqueueBarrierWithWaitList(native_commands(f->queue), 1, &block, &own));
    assert_ok(tn_queue_mark(f->queue, &failed));
    assert_ok(tn_queue_wait_point(follower, failed));
    assert_ok(tn_queue_mark(follower, &followed));

    native_end_event(block, CL_OUT_OF_RESOURCES);
    assert_status(tn_point_wait(followed, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    assert_status(tn_point_wait(failed, TN_WAIT_FOREVER), TN_DEVICE_LOST);
    assert_message_has("work on an OpenCL queue failed");
    assert_ok(tn_point_wait(before, 0));
    assert_cl(clReleaseEvent(own));
    tn_queue_release(follower);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        native_test(fill_is_exact_at_every_offset_for_every_pattern_size),
        native_test(fill_that_stops_halfway_fails_the_queue_and_sets_its_memory_aside),
        native_test(host_to_host_copy_reads_its_source_in_the_queues_order),
        native_test(upload_waits_for_the_host_queue_that_fills_its_source),
        native_test(upload_waits_for_the_download_that_fills_its_source),
        native_test(upload_waits_for_the_programs_command_that_fills_its_source),
        native_test(copy_from_another_context_waits_for_its_staging),
        native_test(upload_of_a_ready_source_is_one_command),
        native_test(queue_of_the_same_context_waits_in_the_driver),
        native_test(queue_of_another_context_waits_behind_a_gate),
        native_test(command_that_fails_in_the_driver_fails_its_queue_and_the_followers),
    };
    return fixture_run(tests);
}
