/* Local search: brings a plan under a target height, one cone at a time. */
#ifndef TN_MEMORY_PLAN_HEURISTICS_REPAIR_H
#define TN_MEMORY_PLAN_HEURISTICS_REPAIR_H

#include "memory/plan/heuristics/cone.h"

typedef struct tn_repair {
    tn_cutter cutter;
    uint64_t target;
    unsigned ambition;   /* The target closes one part in 2^ambition of the gap to the bound. */
    uint32_t item_limit; /* Grows when cones are too small to help, and shrinks when too hard. */
    uint32_t miss_count; /* Since the last success. */
} tn_repair;

TN_MUST_CHECK tn_status tn_repair_create(const tn_model *model, tn_pile *pile, tn_meter *meter,
                                         tn_repair *out_repair);

/* Plans one cone again, in place. `lowest` is the least that is worth aiming for, and is below
 * `peak`. Only padding can make the peak rise. */
TN_MUST_CHECK tn_status tn_repair_step(tn_repair *repair, uint64_t *offsets, uint64_t peak,
                                       uint64_t lowest, uint64_t *random);

#endif
