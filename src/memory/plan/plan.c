#include "memory/plan/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/sized.h"
#include "memory/plan/check.h"

static tn_status check_options(const tn_plan_options *options) {
    if ((options->flags & ~TN_PLAN_MINIMIZE) != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "unknown plan flags 0x%" PRIx32, options->flags);
    }
    if (options->thread_count > TN_PLAN_MAX_THREADS) {
        return tn_fail(TN_INVALID_ARGUMENT, "%" PRIu32 " threads are past the limit of %d",
                       options->thread_count, TN_PLAN_MAX_THREADS);
    }
    return TN_OK;
}

static tn_status allocate_plan(const tn_plan_input *input, tn_plan **out_plan) {
    tn_plan *plan = calloc(1, sizeof *plan + 2 * sizeof(uint64_t) * input->count);
    if (plan == NULL) {
        return tn_fail_for_plan_memory();
    }
    atomic_init(&plan->references, 1);
    plan->info = (tn_plan_info){.struct_size = sizeof plan->info, .buffer_count = input->count};
    plan->sizes = plan->offsets + input->count;
    for (uint32_t i = 0; i < input->count; i++) {
        uint64_t alignment = tn_plan_buffer_get_alignment(&input->buffers[i]);
        plan->alignment_bytes = tn_max(plan->alignment_bytes, alignment & (0 - alignment));
        plan->sizes[i] = input->buffers[i].size_bytes;
    }
    *out_plan = plan;
    return TN_OK;
}

static tn_status verify(const tn_plan_input *input, tn_plan *plan) {
    tn_status status = tn_plan_verify(input, plan->offsets, false, &plan->info.arena_bytes);
    if (status == TN_INVALID_ARGUMENT) {
        return tn_fail(TN_DRIVER_ERROR, "a bug in Tenure: its checker refused its own plan: %s",
                       tn_status_message());
    }
    plan->info.flags = plan->info.arena_bytes <= plan->needed_bytes ? TN_PLAN_OPTIMAL : 0;
    return status;
}

tn_status tn_plan_make(const tn_plan_input *input, const tn_plan_options *options,
                       tn_plan **out_plan) {
    *out_plan = NULL;
    TN_TRY(check_options(options));
    TN_TRY(tn_plan_input_validate(input));
    tn_plan *plan = NULL;
    TN_TRY(allocate_plan(input, &plan));
    tn_status status = tn_plan_solve(input, options, plan);
    status = status == TN_OK ? verify(input, plan) : status;
    if (status != TN_OK) {
        free(plan);
        return status;
    }
    *out_plan = plan;
    return TN_OK;
}

tn_status tn_plan_judge(const tn_plan *plan, uint64_t capacity_bytes) {
    if (capacity_bytes == 0 || plan->info.arena_bytes <= capacity_bytes) {
        return TN_OK;
    }
    if (plan->needed_bytes > capacity_bytes) {
        return tn_fail(TN_LIMIT_EXCEEDED,
                       "cannot fit in %" PRIu64 " bytes: every plan needs at least %" PRIu64
                       ", and one of %" PRIu64 " was found",
                       capacity_bytes, plan->needed_bytes, plan->info.arena_bytes);
    }
    return tn_fail(TN_TIMED_OUT,
                   "no plan within %" PRIu64 " bytes was found in time, though one may exist: the "
                   "best needs %" PRIu64 ", and the lower bound is %" PRIu64,
                   capacity_bytes, plan->info.arena_bytes, plan->info.lower_bound_bytes);
}

tn_status tn_plan_create(const tn_plan_buffer *buffers, uint64_t buffer_count,
                         const tn_plan_options *options, tn_plan **out_plan) {
    TN_REQUIRE(out_plan);
    *out_plan = NULL;
    tn_plan_options ours;
    TN_TRY(tn_sized_read("tn_plan_options", options, &ours, sizeof ours));
    TN_LOCAL_PILE(pile);
    tn_plan_input input;
    tn_plan *plan = NULL;
    TN_TRY(tn_plan_input_adopt(buffers, buffer_count, &pile, &input));
    TN_TRY(tn_plan_make(&input, &ours, &plan));
    tn_status status = tn_plan_judge(plan, ours.capacity_bytes);
    if (status != TN_OK) {
        free(plan);
        return status;
    }
    *out_plan = plan;
    return TN_OK;
}

tn_plan *tn_plan_retain(tn_plan *plan) {
    if (plan != NULL) {
        tn_references_add(&plan->references);
    }
    return plan;
}

void tn_plan_release(tn_plan *plan) {
    if (plan != NULL && tn_references_drop(&plan->references)) {
        free(plan);
    }
}

tn_status tn_plan_get_info(const tn_plan *plan, tn_plan_info *info) {
    TN_REQUIRE(info);
    TN_TRY(tn_sized_write("tn_plan_info", info, plan == NULL ? NULL : &plan->info, sizeof *info));
    TN_REQUIRE(plan);
    return TN_OK;
}

const uint64_t *tn_plan_get_offsets(const tn_plan *plan) {
    return plan == NULL ? NULL : plan->offsets;
}
