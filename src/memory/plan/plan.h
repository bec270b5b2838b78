/* The plan object, and planning for callers inside Tenure. */
#ifndef TN_MEMORY_PLAN_PLAN_H
#define TN_MEMORY_PLAN_PLAN_H

#include "base/references.h"
#include "memory/plan/model/input.h"

enum {
    TN_PLAN_MAX_THREADS = 256
};

struct tn_plan {
    tn_references references;
    tn_plan_info info;
    uint64_t needed_bytes;    /* Proved: no plan is smaller. */
    uint64_t alignment_bytes; /* The largest power of two that divides a buffer's alignment. */
    uint64_t *sizes;          /* Follows the offsets. */
    uint64_t offsets[];
};

/* tn_plan_create, except that it also gives a plan that does not fit the capacity. */
TN_MUST_CHECK tn_status tn_plan_make(const tn_plan_input *input, const tn_plan_options *options,
                                     tn_plan **out_plan);

/* TN_LIMIT_EXCEEDED or TN_TIMED_OUT, as tn_plan_create gives them, unless the plan fits. */
TN_MUST_CHECK tn_status tn_plan_judge(const tn_plan *plan, uint64_t capacity_bytes);

/* In solve.c. Fills the plan's offsets, bounds and work for a validated input. */
TN_MUST_CHECK tn_status tn_plan_solve(const tn_plan_input *input, const tn_plan_options *options,
                                      tn_plan *plan);

#endif
