/* The tests that show a stack to be hopeless. Each gives false for one that is. */
#ifndef TN_MEMORY_PLAN_EXACT_PRUNE_H
#define TN_MEMORY_PLAN_EXACT_PRUNE_H

#include "memory/plan/exact/stack.h"

/* Whether the floors of these sections leave room for their items, pinned ones included. */
bool tn_stack_has_headroom(tn_stack *stack, tn_span span, tn_span *out_cause);

/* Whether the basins on both sides of a newly placed item can still be filled. */
bool tn_stack_can_fill_beside(tn_stack *stack, const tn_item *item, tn_span *out_cause);

/* Whether the first `count` items of `order`, none below its key, can fit these sections. */
bool tn_stack_can_hold(tn_stack *stack, tn_span span, uint32_t count);

#endif
