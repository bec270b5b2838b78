/* Handles that are reused, released twice, shared between threads or inherited by a child. */
#include <pthread.h>

#include "common.h"

enum {
    THREADS = 4,
    MANY = 500
};

static void a_warm_loop_never_calls_malloc(void **state) {
    fixture *f = *state;
    drop(make_tensor(f->pool, FLOAT32, SHAPE(4, 4)));
    faults_arm(FAULT_MALLOC, 1, true);
    for (int i = 0; i < MANY; i++) {
        drop(make_tensor(f->pool, FLOAT32, SHAPE(4, 4)));
    }
    assert_false(faults_disarm(FAULT_MALLOC));
}

static void a_reused_handle_keeps_nothing_of_its_past(void **state) {
    fixture *f = *state;
    tn_tensor *first = make_tensor(f->pool, FLOAT32, SHAPE(2, 3, 4));
    drop(first);
    tn_tensor *failed = first;
    assert_refused(tn_tensor_create(f->pool, UINT8, SHAPE(2, -1), NULL, &failed), "negative");
    assert_null(failed);
    tn_tensor *second = make_tensor(f->host_pool, UINT4, SHAPE(5));
    assert_ptr_equal(second, first);
    tn_tensor_info info = info_of(second);
    assert_int_equal(info.rank, 1);
    assert_int_equal(info.strides[0], 1);
    assert_int_equal(info.dtype.bits, 4);
    assert_int_equal(tn_buffer_get_size(info.buffer), 3);
    assert_ptr_equal(tn_buffer_get_device(info.buffer), f->host);
    drop(second);
    assert_refused(tn_buffer_wait(info.buffer, 0), "already released");

    assert_ok(tn_pool_set_limit(f->pool, 1));
    assert_status(tn_tensor_create(f->pool, UINT8, SHAPE(2), NULL, &failed), TN_LIMIT_EXCEEDED);
    assert_null(failed);
}

static void a_thread_keeps_only_a_few_released_handles(void **state) {
    fixture *f = *state;
    tn_tensor *tensors[MANY];
    int64_t allocations = live_allocations();
    for (int i = 0; i < MANY; i++) {
        assert_ok(tn_tensor_create(f->pool, UINT8, SHAPE(1), NULL, &tensors[i]));
    }
    for (int i = 0; i < MANY; i++) {
        tn_tensor_release(tensors[i]);
    }
    assert_in_range(faults_live_allocations() - allocations, 1, 2 * 64);
    assert_refused(tn_tensor_allocate(tensors[MANY - 1]), "already released");
}

static void a_second_release_is_seen_and_does_no_harm(void **state) {
    fixture *f = *state;
    tn_sparse *sparse = make_sparse(f->pool, TN_SPARSE_ROWS, UINT8, SHAPE(8));
    tn_tensor *tensor = make_tensor(f->pool, UINT8, SHAPE(8));
    tn_buffer *buffer = make_buffer(f->pool, 8, NULL);
    drop(sparse);
    drop(tensor);
    drop(buffer);
    tn_sparse_release(sparse);
    assert_message_has("the sparse tensor at");
    tn_tensor_release(tn_tensor_retain(tensor));
    assert_message_has("the tensor at");
    tn_buffer_release(buffer);
    assert_message_has("the buffer at");

    tn_tensor_info info = {.struct_size = sizeof info, .rank = 9};
    assert_refused(tn_tensor_get_info(tensor, &info), "already released");
    assert_int_equal(info.rank, 0);
    assert_refused(tn_tensor_fill_random(f->queue, tensor, 0, NULL), "already released");
    assert_refused(tn_buffer_fill(f->queue, buffer, 0, 1, "x", 1, NULL), "already released");
    assert_refused(tn_sparse_resize(sparse, 1), "already released");
    assert_int_equal(fixture_stats(f->pool).live_bytes, 0);
    assert_ptr_not_equal(make_buffer(f->pool, 8, NULL), make_buffer(f->pool, 8, NULL));
}

/* Takes over one reference to each tensor. Returns NULL if every call succeeded. */
static void *allocate_and_release(void *context) {
    tn_tensor **tensors = context;
    void *failed = NULL;
    for (int i = 0; i < MANY; i++) {
        failed = tn_tensor_allocate(tensors[i]) == TN_OK ? failed : context;
        tn_buffer *buffer = tn_buffer_retain(tn_tensor_get_buffer(tensors[i]));
        tn_tensor_release(tensors[i]);
        tn_buffer_release(buffer);
    }
    return failed;
}

static void threads_race_to_allocate_and_to_release_last(void **state) {
    fixture *f = *state;
    tn_tensor *tensors[MANY];
    tn_tensor_options options = {.struct_size = sizeof options, .flags = TN_TENSOR_DELAYED};
    for (int i = 0; i < MANY; i++) {
        assert_ok(tn_tensor_create(f->pool, FLOAT32, SHAPE(16), &options, &tensors[i]));
        for (int owner = 1; owner < THREADS; owner++) {
            tn_tensor_retain(tensors[i]);
        }
    }
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, allocate_and_release, tensors), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        void *failed = f;
        pthread_join(threads[i], &failed);
        assert_null(failed);
    }
    assert_int_equal(fixture_stats(f->pool).live_bytes, 0);
}

typedef struct inheritance {
    tn_pool *pool;
    tn_tensor *tensor;
    tn_buffer *borrowed;
    _Atomic int releases;
} inheritance;

static bool child_is_refused(void *context) {
    inheritance *parents = context;
    tn_tensor *created = NULL;
    bool refused = tn_tensor_fill_random(NULL, parents->tensor, 0, NULL) == TN_FORKED &&
                   tn_tensor_create(parents->pool, UINT8, SHAPE(1), NULL, &created) == TN_FORKED &&
                   tn_tensor_create(parents->pool, UINT8, SHAPE(0), NULL, &created) == TN_FORKED &&
                   tn_buffer_wait(parents->borrowed, 0) == TN_FORKED;
    tn_tensor_release(parents->tensor);
    tn_buffer_release(parents->borrowed);
    return refused && parents->releases == 0;
}

static void a_forked_child_is_refused_and_frees_nothing(void **state) {
    fixture *f = *state;
    inheritance ours = {.pool = f->pool, .tensor = make_tensor(f->pool, UINT8, SHAPE(8))};
    assert_ok(
        tn_buffer_borrow(f->host, f, 1, 0, count_call, (void *)&ours.releases, &ours.borrowed));
    assert_true(passes_in_child(child_is_refused, &ours));
    tn_buffer_release(ours.borrowed);
    assert_int_equal(ours.releases, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        tensor_test(a_warm_loop_never_calls_malloc),
        tensor_test(a_reused_handle_keeps_nothing_of_its_past),
        tensor_test(a_thread_keeps_only_a_few_released_handles),
        tensor_test(a_second_release_is_seen_and_does_no_harm),
        tensor_test(threads_race_to_allocate_and_to_release_last),
        tensor_test(a_forked_child_is_refused_and_frees_nothing),
    };
    return fixture_run(tests);
}
