/* Release order, borrowed memory, threads and fork. */
#include "base/os/thread.h"
#include "buffers.h"
#include "tenure/tensor.h"

enum {
    SIZE_BYTES = 4096,
    PARTS = 5
};

typedef struct family {
    tn_device *device;
    tn_pool *pool;
    tn_queue *queue;
    tn_buffer *buffer;
    tn_tensor *tensor;
} family;

static void release_part(const family *parts, int part) {
    tn_device_release(part == 0 ? parts->device : NULL);
    tn_pool_release(part == 1 ? parts->pool : NULL);
    tn_queue_release(part == 2 ? parts->queue : NULL);
    tn_buffer_release(part == 3 ? parts->buffer : NULL);
    tn_tensor_release(part == 4 ? parts->tensor : NULL);
}

static family create_family(const fixture *f) {
    fixture own = {.policy = f->policy};
    assert_ok(fixture_open_device(&own.device));
    family parts = {.device = own.device,
                    .pool = fixture_create_pool(&own, (tn_pool_options){0}),
                    .queue = fixture_create_queue(&own)};
    parts.buffer = make_buffer(parts.pool, SIZE_BYTES, parts.queue);
    assert_ok(tn_tensor_view(parts.buffer, (tn_dtype){TN_DTYPE_UINT, 8, 1}, 0, NULL, NULL,
                             &parts.tensor));
    fill_buffer(parts.queue, parts.buffer, 1);
    return parts;
}

static void device_pool_queue_and_tensors_may_be_released_in_any_order(void **state) {
    uint64_t objects = driver_live_objects();
    for (int order = 0; order < 5 * 4 * 3 * 2; order++) {
        family parts = create_family(*state);
        int left[PARTS] = {0, 1, 2, 3, 4};
        for (int count = PARTS, digits = order; count > 0; digits /= count--) {
            release_part(&parts, left[digits % count]);
            left[digits % count] = left[count - 1];
        }
        assert_int_equal(driver_live_objects(), objects);
    }
}

typedef struct loan {
    uint8_t bytes[SIZE_BYTES];
    int releases;
} loan;

static void end_loan(void *context) {
    loan *lent = context;
    memset(lent->bytes, 0xdd, sizeof lent->bytes);
    lent->releases++;
}

static void borrowed_memory_is_returned_once_after_its_last_use(void **state) {
    fixture *f = *state;
    static loan lent;
    lent.releases = 0;
    memset(lent.bytes, 1, sizeof lent.bytes);
    tn_buffer *borrowed = NULL;
    assert_ok(tn_buffer_borrow(f->host, lent.bytes, SIZE_BYTES, 0, end_loan, &lent, &borrowed));
    tn_buffer *result = make_buffer(f->pool, SIZE_BYTES, NULL);
    hold *held = hold_queue(f->queue);
    copy_buffer(f->queue, result, borrowed);
    tn_buffer_release(borrowed);
    tn_collect();
    assert_int_equal(lent.releases, 0);
    hold_lift(held);
    assert_filled(f->queue, result, 1);
    tn_collect();
    assert_int_equal(lent.releases, 1);
    tn_buffer_release(result);
}

typedef struct worker {
    tn_thread thread;
    const fixture *f;
    tn_queue *queue;
    uint8_t value;
    tn_status status;
} worker;

/* The source is released with its copy still queued, for any other thread to take. */
static tn_status work_once(const worker *self, uint64_t size_bytes) {
    tn_buffer *source = NULL;
    tn_buffer *result = NULL;
    TN_TRY(try_buffer(self->f->pool, size_bytes, self->queue, &source));
    TN_TRY(try_buffer(self->f->pool, size_bytes, NULL, &result));
    TN_TRY(tn_buffer_fill(self->queue, source, 0, size_bytes, &self->value, 1, NULL));
    TN_TRY(tn_buffer_copy(self->queue, result, 0, source, 0, size_bytes, NULL));
    tn_buffer_release(source);
    tn_status status = check_filled(self->queue, result, self->value);
    tn_buffer_release(result);
    return status;
}

static void work(void *context) {
    worker *self = context;
    for (uint64_t round = 0; round < 60 && self->status == TN_OK; round++) {
        self->status = work_once(self, 1 + (round * 7919 * self->value) % 200000);
        if (self->status == TN_OK && round % 16 == self->value) {
            self->status = tn_pool_clear_all(NULL);
        }
    }
}

static void threads_share_a_pool_and_queues_while_it_is_cleared(void **state) {
    fixture *f = *state;
    tn_queue *second = fixture_create_queue(f);
    worker workers[4];
    for (size_t i = 0; i < TN_COUNT_OF(workers); i++) {
        workers[i] =
            (worker){.f = f, .queue = i % 2 ? second : f->queue, .value = (uint8_t)(i + 1)};
        assert_ok(tn_thread_start(&workers[i].thread, "worker", work, &workers[i]));
    }
    for (size_t i = 0; i < TN_COUNT_OF(workers); i++) {
        tn_thread_join(&workers[i].thread);
    }
    tn_queue_release(second);
    for (size_t i = 0; i < TN_COUNT_OF(workers); i++) {
        assert_ok(workers[i].status);
    }
    assert_int_equal(fixture_stats(f->pool).live_bytes, 0);
}

typedef struct inheritance {
    const fixture *f;
    tn_buffer *buffer;
    tn_point pending;
} inheritance;

static bool inherited_handles_are_refused(void *context) {
    const inheritance *from = context;
    const fixture *f = from->f;
    tn_queue *queue = NULL;
    tn_buffer *buffer = NULL;
    tn_point point;
    const tn_status statuses[] = {
        tn_queue_create(f->device, &queue),
        tn_queue_mark(f->queue, &point),
        tn_queue_finish(f->queue, TN_WAIT_FOREVER),
        tn_queue_wait_point(f->queue, from->pending),
        tn_point_wait(from->pending, TN_WAIT_FOREVER),
        tn_pool_trim(f->pool, 0, NULL),
        try_buffer(f->pool, SIZE_BYTES, NULL, &buffer),
        tn_buffer_wait(from->buffer, TN_WAIT_FOREVER),
    };
    bool refused = strstr(tn_status_message(), "fork") != NULL;
    for (size_t i = 0; i < TN_COUNT_OF(statuses); i++) {
        refused &= statuses[i] == TN_FORKED;
    }
    int64_t allocations = faults_live_allocations();
    tn_buffer_release(from->buffer);
    tn_queue_release(f->queue);
    tn_pool_release(f->pool);
    tn_device_release(f->device);
    tn_collect();
    return refused && tn_pool_clear_all(NULL) == TN_OK && faults_live_allocations() == allocations;
}

static void a_forked_child_is_refused_the_parents_handles(void **state) {
    fixture *f = *state;
    inheritance given = {.f = f, .buffer = make_buffer(f->pool, SIZE_BYTES, NULL)};
    hold *held = hold_queue(f->queue);
    given.pending = fill_buffer(f->queue, given.buffer, 1);
    assert_true(passes_in_child(inherited_handles_are_refused, &given));
    hold_lift(held);
    assert_filled(f->queue, given.buffer, 1);
    tn_buffer_release(given.buffer);
}

static bool new_handles_work(void *context) {
    const fixture *parent = context;
    fixture f = {0};
    tn_pool_options options = {.struct_size = sizeof options, .policy = parent->policy};
    return fixture_open_device(&f.device) == TN_OK &&
           tn_pool_create(f.device, &options, &f.pool) == TN_OK &&
           tn_queue_create(f.device, &f.queue) == TN_OK &&
           work_once(&(worker){.f = &f, .queue = f.queue, .value = 1}, SIZE_BYTES) == TN_OK;
}

static void a_forked_child_can_start_afresh(void **state) {
    fixture *f = *state;
    if (!fixture_device_is("host") && !fixture_device_is("test")) {
        skip_because("a driver that was started before fork() cannot be used after it");
    }
    /* Leaves a used slot for the child to take, and no thread, which ThreadSanitizer requires. */
    tn_buffer_release(make_filled(f->pool, SIZE_BYTES, f->queue, 1));
    tn_queue_release(f->queue);
    f->queue = NULL;
    assert_true(passes_in_child(new_handles_work, f));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(device_pool_queue_and_tensors_may_be_released_in_any_order),
        fixture_test(borrowed_memory_is_returned_once_after_its_last_use),
        fixture_test(threads_share_a_pool_and_queues_while_it_is_cleared),
        fixture_test(a_forked_child_is_refused_the_parents_handles),
        fixture_test(a_forked_child_can_start_afresh),
    };
    return fixture_run_on_every_policy(tests);
}
