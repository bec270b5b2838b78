/* Plans bound to memory, on every device. */
#include "memory/plan/problems.h"
#include "support/fixture.h"
#include "tenure/arena.h"

enum {
    COUNT = 3,
    ELEMENTS = 256,
    BYTES = ELEMENTS * sizeof(int32_t)
};

static const tn_dtype int32 = {TN_DTYPE_INT, 32, 1};
static const int64_t shape[] = {ELEMENTS};

/* The last buffer reuses the first one's bytes. */
static tn_plan *create_plan(uint64_t alignment_bytes) {
    const tn_plan_buffer buffers[COUNT] = {BUFFER(0, 2, BYTES, .alignment_bytes = alignment_bytes),
                                           BUFFER(1, 3, BYTES, .alignment_bytes = 4),
                                           BUFFER(2, 4, BYTES, .alignment_bytes = 4)};
    tn_plan *plan = NULL;
    assert_ok(tn_plan_create(buffers, COUNT, NULL, &plan));
    return plan;
}

static void tensors_share_one_allocation_and_outlive_the_arena(void **state) {
    fixture *f = *state;
    tn_plan *plan = create_plan(4);
    tn_arena *arena = NULL;
    assert_ok(tn_arena_create(f->pool, plan, NULL, &arena));
    tn_plan_release(plan);
    tn_tensor *tensors[COUNT];
    for (uint64_t i = 0; i < COUNT; i++) {
        assert_ok(tn_arena_create_tensor(arena, i, int32, 1, shape, &tensors[i]));
        assert_ptr_equal(tn_tensor_get_buffer(tensors[i]), tn_arena_get_buffer(arena));
    }
    tn_arena_release(tn_arena_retain(arena));
    tn_arena_release(arena);
    assert_int_equal(fixture_stats(f->pool).allocation_count, 1);
    assert_int_equal(fixture_stats(f->pool).live_bytes, 2 * BYTES);

    int32_t values[ELEMENTS];
    int32_t result[ELEMENTS];
    for (int32_t i = 0; i < ELEMENTS; i++) {
        values[i] = 7 * i;
    }
    assert_ok(tn_tensor_write(f->queue, tensors[0], values, BYTES, NULL));
    assert_ok(tn_tensor_copy(f->queue, tensors[1], tensors[0], NULL));
    assert_ok(tn_tensor_fill_random(f->queue, tensors[2], 1, NULL));
    assert_ok(tn_tensor_read(f->queue, result, tensors[1], BYTES));
    assert_memory_equal(result, values, BYTES);
    for (size_t i = 0; i < COUNT; i++) {
        tn_tensor_release(tensors[i]);
    }
    assert_int_equal(fixture_stats(f->pool).live_bytes, 0);
}

static void refuses_a_tensor_that_was_not_planned(void **state) {
    fixture *f = *state;
    tn_plan *plan = create_plan(4);
    tn_arena *arena = NULL;
    tn_tensor *tensor = NULL;
    assert_ok(tn_arena_create(f->pool, plan, NULL, &arena));
    for (uint64_t i = 0; i < COUNT; i++) {
        assert_status(
            tn_arena_create_tensor(arena, i, int32, 1, (int64_t[]){ELEMENTS + 1}, &tensor),
            TN_INVALID_ARGUMENT);
        assert_null(tensor);
    }
    assert_status(tn_arena_create_tensor(arena, COUNT, int32, 1, shape, &tensor),
                  TN_INVALID_ARGUMENT);
    assert_message_has("no buffer 3");
    tn_arena_release(arena);

    assert_ok(tn_pool_set_limit(f->pool, BYTES));
    assert_status(tn_arena_create(f->pool, plan, NULL, &arena), TN_LIMIT_EXCEEDED);
    assert_null(arena);
    tn_plan_release(plan);
}

static void the_allocation_is_as_aligned_as_its_buffers(void **state) {
    fixture *f = *state;
    tn_plan *plan = create_plan(3 * 2048);
    tn_arena *arenas[4];
    tn_buffer *spacers[4];
    for (size_t i = 0; i < TN_COUNT_OF(arenas); i++) {
        void *pointer = NULL;
        assert_ok(tn_buffer_create(f->host_pool, 100, NULL, &spacers[i]));
        assert_ok(tn_arena_create(f->host_pool, plan, NULL, &arenas[i]));
        assert_ok(tn_buffer_get_pointer(tn_arena_get_buffer(arenas[i]), 0, &pointer));
        assert_int_equal((uintptr_t)pointer % 2048, 0);
    }
    for (size_t i = 0; i < TN_COUNT_OF(arenas); i++) {
        tn_arena_release(arenas[i]);
        tn_buffer_release(spacers[i]);
    }
    tn_plan_release(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(tensors_share_one_allocation_and_outlive_the_arena),
        fixture_test(refuses_a_tensor_that_was_not_planned),
        fixture_test(the_allocation_is_as_aligned_as_its_buffers),
    };
    return fixture_run(tests);
}
