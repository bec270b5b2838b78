/* The heap's large blocks, called directly so that the sanitizers see them: threads allocate,
 * resize and free while pages move, go back and are punched. */
#include "support/test.h"

#include "memory/heap/large/large.h"

enum {
    THREAD_COUNT = 3,
    SLOT_COUNT = 12,
    STEP_COUNT = 1500,
    STRIDE_BYTES = 32 * 1024
};

typedef struct block {
    uint8_t *bytes;
    uint64_t size_bytes;
    uint8_t mark;
} block;

typedef struct worker {
    pthread_t thread;
    tn_large *heap;
    uint64_t seed;
    const char *fault;
} worker;

static uint64_t draw(worker *self, uint64_t bound) {
    self->seed = self->seed * 6364136223846793005U + 1442695040888963407U;
    return (self->seed >> 33) % bound;
}

static bool holds(const uint8_t *bytes, uint64_t size_bytes, uint8_t mark) {
    bool same = true;
    for (uint64_t at = 0; at < size_bytes; at += STRIDE_BYTES) {
        same = same && bytes[at] == mark;
    }
    return same;
}

static void replace(worker *self, block *old) {
    tn_heap_call call = {
        .size_bytes = 64 * TN_KIB + draw(self, draw(self, 3) == 0 ? 10 * TN_MIB : TN_MIB),
        .growth_allowance_bytes = UINT64_MAX,
    };
    if (old->bytes != NULL && !holds(old->bytes, old->size_bytes, old->mark)) {
        self->fault = "a live block changed";
    }
    if (old->bytes != NULL && draw(self, 3) == 0) {
        call.resized = old->bytes;
    } else if (old->bytes != NULL && !tn_large_way.release(&self->heap->space, old->bytes, true)) {
        self->fault = "a live block was not known";
    }
    call.zeroed = call.resized == NULL && draw(self, 3) == 0;
    if (call.resized == NULL && !call.zeroed) {
        call.result = tn_large_allocate_warm(self->heap, call.size_bytes);
    }
    if (call.result == NULL && tn_large_way.serve(&self->heap->space, &call) != TN_OK) {
        self->fault = "a request failed";
        return;
    }
    uint8_t *bytes = call.result;
    if (call.zeroed && !holds(bytes, call.size_bytes, 0)) {
        self->fault = "a cleared block was not zeros";
    }
    if (call.resized != NULL &&
        !holds(bytes, tn_min(call.size_bytes, old->size_bytes), old->mark)) {
        self->fault = "a resized block lost its contents";
    }
    *old = (block){bytes, call.size_bytes, (uint8_t)(1 + draw(self, 255))};
    for (uint64_t at = 0; at < old->size_bytes; at += STRIDE_BYTES) {
        bytes[at] = old->mark;
    }
}

static void *work(void *argument) {
    worker *self = argument;
    block blocks[SLOT_COUNT] = {0};
    for (int step = 0; step < STEP_COUNT && self->fault == NULL; step++) {
        replace(self, &blocks[draw(self, SLOT_COUNT)]);
        tn_spinlock_lock(&self->heap->space.lock);
        tn_space_check(&self->heap->space);
        tn_spinlock_unlock(&self->heap->space.lock);
        if (draw(self, 200) == 0) {
            tn_large_trim(self->heap);
        }
    }
    for (size_t slot = 0; slot < SLOT_COUNT && self->fault == NULL; slot++) {
        tn_large_way.release(&self->heap->space, blocks[slot].bytes, true);
    }
    return NULL;
}

static void churn(tn_large *heap, uint64_t keep_ms) {
    tn_large_options options = {.keep_ms = keep_ms, .no_huge_pages = true};
    assert_ok(tn_large_initialize(heap, &options));
    worker workers[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        workers[i] = (worker){.heap = heap, .seed = i + 1};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        pthread_join(workers[i].thread, NULL);
    }
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        assert_string_equal(workers[i].fault == NULL ? "" : workers[i].fault, "");
    }
    tn_idle_pause(&heap->space);
    tn_space_shrink(&heap->space, 0);
    assert_int_equal(heap->space.live_bytes, 0);
    assert_int_equal(heap->space.held_bytes, 0);
    assert_null(heap->space.newest_segment);
}

static void blocks_keep_their_bytes_beside_the_idle_thread(void **state) {
    (void)state;
    static tn_large heap;
    churn(&heap, 2);
}

static void blocks_keep_their_bytes_when_every_free_gives_back(void **state) {
    (void)state;
    static tn_large heap;
    churn(&heap, 0);
}

static void shed_addresses_leave_live_blocks_usable(void **state) {
    (void)state;
    static tn_large heap;
    tn_large_options options = {.keep_ms = TN_KEEP_FOREVER};
    assert_ok(tn_large_initialize(&heap, &options));
    tn_heap_call first = {.size_bytes = 5 * TN_MIB, .growth_allowance_bytes = UINT64_MAX};
    tn_heap_call second = first;
    assert_ok(tn_large_way.serve(&heap.space, &first));
    uint8_t *beyond = (uint8_t *)first.result + 64 * TN_MIB;
    assert_true(tn_pages_contains(&heap.pages, (uintptr_t)beyond));

    tn_large_shed_addresses(&heap);
    assert_false(tn_pages_contains(&heap.pages, (uintptr_t)beyond));
    assert_int_equal(heap.pages.reserved_bytes, 6 * TN_MIB);
    assert_ok(tn_large_way.serve(&heap.space, &second));
    memset(first.result, 1, first.size_bytes);
    memset(second.result, 2, second.size_bytes);
    assert_true(holds(first.result, first.size_bytes, 1));
    assert_true(tn_large_way.release(&heap.space, first.result, true));
    assert_false(tn_large_way.release(&heap.space, first.result, true));
}

static void *take(tn_large *heap, uint64_t size_bytes) {
    tn_heap_call call = {.size_bytes = size_bytes, .growth_allowance_bytes = UINT64_MAX};
    assert_ok(tn_large_way.serve(&heap->space, &call));
    return call.result;
}

static void past_the_cap_on_mappings_pages_are_dropped_rather_than_moved(void **state) {
    (void)state;
    static tn_large heap;
    tn_large_options options = {.keep_ms = TN_KEEP_FOREVER};
    assert_ok(tn_large_initialize(&heap, &options));
    heap.pages.most_moved_pages = 2;
    heap.pages.limits_move_time = false;
    void *first = take(&heap, 16 * TN_MIB);
    take(&heap, 2 * TN_MIB);
    assert_true(tn_large_way.release(&heap.space, first, true));
    take(&heap, 18 * TN_MIB);
    assert_true(heap.space.moved_bytes <= 4 * TN_MIB);
    assert_int_equal(heap.space.peak_held_bytes, 20 * TN_MIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_keep_their_bytes_beside_the_idle_thread),
        cmocka_unit_test(blocks_keep_their_bytes_when_every_free_gives_back),
        cmocka_unit_test(shed_addresses_leave_live_blocks_usable),
        cmocka_unit_test(past_the_cap_on_mappings_pages_are_dropped_rather_than_moved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
