/* A program's own streams, context and kernels beside Tenure. */
#include <pthread.h>

#include "support.h"

enum {
    WORD_COUNT = 512,
    WORDS_BYTES = WORD_COUNT * sizeof(uint32_t)
};

static tn_buffer *create_words(const fixture *f, tn_queue *queue, uint32_t value) {
    tn_buffer *words = create_buffer(f->pool, WORDS_BYTES);
    assert_ok(tn_buffer_fill(queue, words, 0, WORDS_BYTES, &value, sizeof value, NULL));
    return words;
}

static void assert_words(tn_queue *queue, tn_buffer *words, uint32_t expected) {
    uint32_t found[WORD_COUNT];
    assert_ok(tn_buffer_read(queue, found, words, 0, sizeof found));
    for (size_t i = 0; i < WORD_COUNT; i++) {
        assert_int_equal(found[i], expected);
    }
}

static CUstream create_stream(tn_device *device) {
    CUstream stream = NULL;
    push_context(device);
    assert_cuda(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    pop_context();
    return stream;
}

static void destroy_stream(tn_device *device, CUstream stream) {
    push_context(device);
    assert_cuda(cuStreamDestroy, stream);
    pop_context();
}

static void a_kernel_runs_on_an_adopted_stream_which_stays_the_programs(void **state) {
    const fixture *f = *state;
    kernel add_one = kernel_load(f->device);
    CUstream streams[] = {create_stream(f->device), NULL, CU_STREAM_LEGACY};
    for (size_t i = 0; i < TN_COUNT_OF(streams); i++) {
        tn_queue *queue = NULL;
        CUstream native = NULL;
        assert_ok(tn_cuda_queue_adopt(f->device, streams[i], &queue));
        assert_ok(tn_cuda_queue_get_native(queue, &native));
        assert_ptr_equal(native, streams[i]);
        tn_buffer *words = create_words(f, queue, 41);
        assert_ok(kernel_launch(&add_one, queue, words, WORD_COUNT, 1));
        assert_words(queue, words, 42);
        tn_buffer_release(words);
        tn_queue_release(queue);
    }
    destroy_stream(f->device, streams[0]);
    kernel_unload(&add_one);
}

static void a_buffer_released_under_a_kernel_is_not_reused_until_it_ends(void **state) {
    const fixture *f = *state;
    need_stand_in();
    kernel add_one = kernel_load(f->device);
    tn_buffer *first = create_words(f, f->queue, 0);
    CUdeviceptr pointers[2] = {0};
    assert_ok(tn_cuda_buffer_get_native(first, &pointers[0]));
    /* The stream stays behind until it is waited for. */
    tn_stand_in_settings settings = need_stand_in()->get_settings();
    tn_stand_in_settings lazy = settings;
    lazy.ignores_clock = true;
    need_stand_in()->set_settings(lazy);
    assert_ok(kernel_launch(&add_one, f->queue, first, WORD_COUNT, 1));
    tn_buffer_release(first);
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    tn_buffer *second = create_buffer(f->pool, WORDS_BYTES);
    assert_ok(tn_cuda_buffer_get_native(second, &pointers[1]));
    assert_int_not_equal(pointers[0], pointers[1]);
    need_stand_in()->set_settings(settings);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    assert_int_equal(fixture_stats(f->pool).waiting_bytes, 0);
    tn_buffer_release(second);
    kernel_unload(&add_one);
}

static void *lift_soon(void *held) {
    tn_os_sleep_ns(20 * TN_NS_PER_MS);
    hold_lift(held);
    return NULL;
}

/* The first round takes the stream while work is held back, and the second has it already. */
static void a_kernel_follows_a_point_of_another_device(void **state) {
    const fixture *f = *state;
    kernel add_one = kernel_load(f->device);
    tn_buffer *words = create_buffer(f->pool, WORDS_BYTES);
    tn_queue *on_host = NULL;
    assert_ok(tn_queue_create(f->host, &on_host));
    for (uint32_t value = 10; value <= 20; value += 10) {
        pthread_t lifter;
        hold *held = hold_queue(on_host);
        tn_point awaited = mark_queue(on_host);
        assert_int_equal(pthread_create(&lifter, NULL, lift_soon, held), 0);
        assert_ok(tn_queue_wait_point(f->queue, awaited));
        assert_ok(tn_buffer_fill(f->queue, words, 0, WORDS_BYTES, &value, sizeof value, NULL));
        assert_ok(kernel_launch(&add_one, f->queue, words, WORD_COUNT, 1));
        assert_true(is_complete(awaited));
        assert_words(f->queue, words, value + 1);
        assert_int_equal(pthread_join(lifter, NULL), 0);
    }
    tn_queue_release(on_host);
    tn_buffer_release(words);
    kernel_unload(&add_one);
}

static void a_block_past_the_kernels_limit_is_refused_and_one_at_it_runs(void **state) {
    const fixture *f = *state;
    kernel add_one = kernel_load(f->device);
    tn_buffer *words = create_words(f, f->queue, 7);
    tn_device_info info = {.struct_size = sizeof info};
    assert_ok(tn_device_get_info(f->device, &info));
    assert_int_equal(info.max_work_group_size, 1024);

    assert_status(kernel_launch(&add_one, f->queue, words, 32, 32), TN_INVALID_ARGUMENT);
    assert_message_has("1024");
    assert_message_has("512");
    assert_words(f->queue, words, 7);
    assert_ok(kernel_launch(&add_one, f->queue, words, 32, 16));
    assert_words(f->queue, words, 8);
    tn_buffer_release(words);
    kernel_unload(&add_one);
}

static void a_block_with_a_bad_axis_or_an_overflow_is_refused(void **state) {
    const fixture *f = *state;
    kernel add_one = kernel_load(f->device);
    const uint64_t huge = UINT64_C(1) << 32;
    assert_ok(tn_cuda_check_launch(f->device, add_one.function, 1, 1, 64));
    assert_status(tn_cuda_check_launch(f->device, add_one.function, 1, 1, 65), TN_INVALID_ARGUMENT);
    assert_message_has("limit for it is 64");
    assert_status(tn_cuda_check_launch(f->device, add_one.function, 8, 0, 1), TN_INVALID_ARGUMENT);
    assert_status(tn_cuda_check_launch(f->device, add_one.function, huge, huge, 1),
                  TN_INVALID_ARGUMENT);
    assert_message_has("overflows");
    assert_status(tn_cuda_check_launch(f->device, NULL, 1, 1, 1), TN_INVALID_ARGUMENT);
    kernel_unload(&add_one);
}

typedef struct churn {
    const fixture *f;
    kernel add_one;
    tn_buffer *words;
    tn_buffer *copy;
    uint32_t launched;
    uint32_t rounds_that_left_objects;
} churn;

/* Every third round fails its launch check, and every fifth has its event fail to record. */
static void *launch_and_copy(void *context) {
    churn *work = context;
    tn_queue *queue = work->f->queue;
    uint64_t baseline = driver_live_objects();
    const tn_stand_in_controls *stand_in = find_stand_in();
    for (unsigned round = 0; round < 10000; round++) {
        unsigned rows = round % 3 == 0 ? 32 : 16;
        work->launched += kernel_launch(&work->add_one, queue, work->words, 32, rows) == TN_OK;
        assert_ok(tn_buffer_copy(queue, work->copy, 0, work->words, 0, WORDS_BYTES, NULL));
        if (round % 5 == 0 && stand_in != NULL) {
            tn_stand_in_settings settings = stand_in->get_settings();
            tn_stand_in_settings failing = settings;
            failing.failing_call = "cuEventRecord";
            stand_in->set_settings(failing);
            tn_point point;
            assert_status(tn_queue_mark(queue, &point), TN_DRIVER_ERROR);
            stand_in->set_settings(settings);
        }
        assert_ok(tn_queue_finish(queue, TN_WAIT_FOREVER));
        work->rounds_that_left_objects += driver_live_objects() != baseline;
    }
    return NULL;
}

static void launches_and_copies_on_a_fresh_thread_leave_no_temporaries(void **state) {
    const fixture *f = *state;
    churn work = {.f = f,
                  .add_one = kernel_load(f->device),
                  .words = create_words(f, f->queue, 0),
                  .copy = create_buffer(f->pool, WORDS_BYTES)};
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, launch_and_copy, &work), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(work.rounds_that_left_objects, 0);
    assert_int_equal(work.launched, 6666);
    assert_words(f->queue, work.copy, work.launched);
    tn_buffer_release(work.words);
    tn_buffer_release(work.copy);
    kernel_unload(&work.add_one);
}

static tn_device *open_second_gpu(void) {
    tn_device *device = NULL;
    if (tn_device_open("cuda:1", &device) != TN_OK) {
        skip_because("there is only one GPU");
    }
    return device;
}

static void use_the_device_expecting_current(const fixture *f, CUcontext expected) {
    tn_queue *queue = fixture_create_queue(f);
    tn_buffer *words = create_words(f, queue, 3);
    assert_words(queue, words, 3);
    tn_buffer_release(words);
    tn_queue_release(queue);
    assert_ok(tn_pool_trim(f->pool, 0, NULL));
    CUcontext current = NULL;
    assert_cuda(cuCtxGetCurrent, &current);
    assert_ptr_equal(current, expected);
}

static void the_threads_current_context_is_left_as_it_was(void **state) {
    use_the_device_expecting_current(*state, NULL);
    tn_device *other = open_second_gpu();
    CUcontext theirs = NULL;
    assert_ok(tn_cuda_device_get_native(other, &theirs));
    push_context(other);
    use_the_device_expecting_current(*state, theirs);
    pop_context();
    tn_device_release(other);
}

static void a_per_thread_stream_or_another_gpus_is_refused(void **state) {
    const fixture *f = *state;
    tn_queue *queue = NULL;
    assert_status(tn_cuda_queue_adopt(f->device, CU_STREAM_PER_THREAD, &queue),
                  TN_INVALID_ARGUMENT);
    assert_message_has("per-thread");
    tn_device *other = open_second_gpu();
    CUstream stream = create_stream(other);
    assert_status(tn_cuda_queue_adopt(f->device, stream, &queue), TN_INVALID_ARGUMENT);
    assert_message_has("primary context of cuda:0");
    assert_null(queue);
    destroy_stream(other, stream);
    tn_device_release(other);
}

static void a_capturing_stream_refuses_work_while_other_queues_carry_on(void **state) {
    const fixture *f = *state;
    tn_buffer *words = create_words(f, f->queue, 5);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    CUstream stream = NULL;
    CUgraph graph = NULL;
    tn_queue *other = fixture_create_queue(f);
    assert_words(other, words, 5);
    tn_point point;
    assert_ok(tn_cuda_queue_get_native(f->queue, &stream));
    push_context(f->device);
    assert_cuda(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_words(other, words, 5);
    assert_status(tn_buffer_fill(f->queue, words, 0, WORDS_BYTES, "", 1, NULL), TN_UNSUPPORTED);
    assert_message_has("capturing");
    assert_status(tn_queue_mark(f->queue, &point), TN_UNSUPPORTED);
    assert_cuda(cuStreamEndCapture, stream, &graph);
    if (graph != NULL) {
        assert_cuda(cuGraphDestroy, graph);
    }
    pop_context();
    assert_words(f->queue, words, 5);
    tn_queue_release(other);
    tn_buffer_release(words);
}

static void the_default_stream_is_left_alone_while_a_blocking_stream_captures(void **state) {
    const fixture *f = *state;
    tn_queue *queue = NULL;
    CUstream stream = NULL;
    CUgraph graph = NULL;
    tn_point point;
    assert_ok(tn_cuda_queue_adopt(f->device, NULL, &queue));
    push_context(f->device);
    assert_cuda(cuStreamCreate, &stream, CU_STREAM_DEFAULT);
    assert_cuda(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_status(tn_queue_mark(queue, &point), TN_UNSUPPORTED);
    assert_message_has("capturing");
    tn_queue_release(queue);
    assert_cuda(cuStreamEndCapture, stream, &graph);
    if (graph != NULL) {
        assert_cuda(cuGraphDestroy, graph);
    }
    assert_cuda(cuStreamDestroy, stream);
    pop_context();
}

static void only_cuda_objects_have_cuda_handles(void **state) {
    const fixture *f = *state;
    tn_pool *pinned = fixture_create_pool(f, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    tn_pool *pools[] = {f->host_pool, pinned};
    CUdeviceptr pointer = 0;
    for (size_t i = 0; i < TN_COUNT_OF(pools); i++) {
        tn_buffer *buffer = create_buffer(pools[i], 64);
        assert_status(tn_cuda_buffer_get_native(buffer, &pointer), TN_INVALID_ARGUMENT);
        tn_buffer_release(buffer);
    }
    tn_pool_release(pinned);

    CUcontext context = NULL;
    CUstream stream = NULL;
    tn_queue *queue = NULL;
    assert_status(tn_cuda_device_get_native(f->host, &context), TN_INVALID_ARGUMENT);
    assert_message_has("host is not a CUDA device");
    assert_status(tn_cuda_queue_adopt(f->host, NULL, &queue), TN_INVALID_ARGUMENT);
    assert_ok(tn_queue_create(f->host, &queue));
    assert_status(tn_cuda_queue_get_native(queue, &stream), TN_INVALID_ARGUMENT);
    tn_queue_release(queue);

    tn_buffer *empty = create_buffer(f->pool, 0);
    pointer = 1;
    assert_ok(tn_cuda_buffer_get_native(empty, &pointer));
    assert_int_equal(pointer, 0);
    tn_buffer_release(empty);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_kernel_runs_on_an_adopted_stream_which_stays_the_programs),
        fixture_test(a_buffer_released_under_a_kernel_is_not_reused_until_it_ends),
        fixture_test(a_block_past_the_kernels_limit_is_refused_and_one_at_it_runs),
        fixture_test(a_block_with_a_bad_axis_or_an_overflow_is_refused),
        fixture_test(launches_and_copies_on_a_fresh_thread_leave_no_temporaries),
        fixture_test(the_threads_current_context_is_left_as_it_was),
        fixture_test(a_per_thread_stream_or_another_gpus_is_refused),
        fixture_test(a_capturing_stream_refuses_work_while_other_queues_carry_on),
        fixture_test(the_default_stream_is_left_alone_while_a_blocking_stream_captures),
        fixture_test(a_kernel_follows_a_point_of_another_device),
        fixture_test(only_cuda_objects_have_cuda_handles),
    };
    return fixture_run(tests);
}
