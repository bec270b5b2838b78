/* Spends the budget: on each variant in turn, with every thread. */
#ifndef TN_MEMORY_PLAN_SOLVE_H
#define TN_MEMORY_PLAN_SOLVE_H

#include "memory/plan/plan.h"

enum {
    TN_PLAN_MAX_THREADS = 256
};

/* Fills the plan's offsets, bounds and work for a validated input. */
TN_MUST_CHECK tn_status tn_plan_solve(const tn_plan_input *input, const tn_plan_options *options,
                                      tn_plan *plan);

#endif
