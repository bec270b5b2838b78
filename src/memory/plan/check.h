/* The checker. It shares only the input's rules with the planner. */
#ifndef TN_MEMORY_PLAN_CHECK_H
#define TN_MEMORY_PLAN_CHECK_H

#include "memory/plan/model/input.h"

/* tn_plan_check for a validated input. With `only_pins`, buffers at TN_NO_OFFSET are left out and
 * an overlap is called a clash of pins. */
TN_MUST_CHECK tn_status tn_plan_verify(const tn_plan_input *input, const uint64_t *offsets,
                                       bool only_pins, uint64_t *out_arena_bytes);

#endif
