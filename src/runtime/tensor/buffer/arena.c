#include "tenure/arena.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/sized.h"
#include "memory/plan/plan.h"
#include "runtime/tensor/buffer/buffer.h"

struct tn_arena {
    tn_references references;
    tn_plan *plan;
    tn_buffer *buffer;
};

tn_status tn_arena_create(tn_pool *pool, tn_plan *plan, const tn_buffer_options *options,
                          tn_arena **out_arena) {
    TN_REQUIRE(out_arena);
    *out_arena = NULL;
    TN_REQUIRE(pool);
    TN_REQUIRE(plan);
    tn_buffer_options request;
    uint64_t queue_id = 0;
    TN_TRY(tn_sized_read("tn_buffer_options", options, &request, sizeof request));
    TN_TRY(tn_buffer_check_request(request.queue, request.alignment_bytes, &queue_id));
    request.struct_size = sizeof request;
    if (request.alignment_bytes == 0) {
        request.alignment_bytes = tn_pool_get_device(pool)->alignment_bytes;
    }
    request.alignment_bytes = tn_max(request.alignment_bytes, plan->alignment_bytes);
    tn_arena *arena = malloc(sizeof *arena);
    TN_REQUIRE_MEMORY(arena, "no host memory for an arena's handle");
    tn_status status = tn_buffer_create(pool, plan->info.arena_bytes, &request, &arena->buffer);
    if (status != TN_OK) {
        free(arena);
        return status;
    }
    atomic_init(&arena->references, 1);
    arena->plan = tn_plan_retain(plan);
    *out_arena = arena;
    return TN_OK;
}

tn_arena *tn_arena_retain(tn_arena *arena) {
    if (arena != NULL) {
        tn_references_add(&arena->references);
    }
    return arena;
}

void tn_arena_release(tn_arena *arena) {
    if (arena != NULL && tn_references_drop(&arena->references)) {
        tn_buffer_release(arena->buffer);
        tn_plan_release(arena->plan);
        free(arena);
    }
}

tn_buffer *tn_arena_get_buffer(const tn_arena *arena) {
    return arena == NULL ? NULL : arena->buffer;
}

static tn_status check_fit(const tn_plan *plan, uint64_t index, const tn_tensor *tensor) {
    tn_tensor_info info = {.struct_size = sizeof info};
    TN_TRY(tn_tensor_get_info(tensor, &info));
    if (info.size_bytes > plan->sizes[index]) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "a tensor of %" PRIu64 " bytes does not fit buffer %" PRIu64
                       ", which was planned with %" PRIu64,
                       info.size_bytes, index, plan->sizes[index]);
    }
    return TN_OK;
}

tn_status tn_arena_create_tensor(tn_arena *arena, uint64_t index, tn_dtype dtype, uint32_t rank,
                                 const int64_t *shape, tn_tensor **out_tensor) {
    TN_REQUIRE(out_tensor);
    *out_tensor = NULL;
    TN_REQUIRE(arena);
    const tn_plan *plan = arena->plan;
    if (index >= plan->info.buffer_count) {
        return tn_fail(TN_INVALID_ARGUMENT, "the plan has no buffer %" PRIu64 ": it has %" PRIu64,
                       index, plan->info.buffer_count);
    }
    const tn_view_options view = {.struct_size = sizeof view,
                                  .offset_bytes =
                                      plan->sizes[index] == 0 ? 0 : plan->offsets[index]};
    tn_tensor *tensor = NULL;
    TN_TRY(tn_tensor_view(arena->buffer, dtype, rank, shape, &view, &tensor));
    tn_status status = check_fit(plan, index, tensor);
    if (status != TN_OK) {
        tn_tensor_release(tensor);
        return status;
    }
    *out_tensor = tensor;
    return TN_OK;
}
