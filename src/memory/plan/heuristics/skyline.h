/* The fast engine: fills the arena from the bottom up, in near-linear time and with no way back.
 * It stacks free items above pinned ones, fills no gaps inside an item, and takes no floors. */
#ifndef TN_MEMORY_PLAN_HEURISTICS_SKYLINE_H
#define TN_MEMORY_PLAN_HEURISTICS_SKYLINE_H

#include "memory/plan/model/meter.h"
#include "memory/plan/model/model.h"

typedef struct tn_skyline tn_skyline;

TN_MUST_CHECK tn_status tn_skyline_create(const tn_model *model, tn_pile *pile, tn_meter *meter,
                                          tn_skyline **out_skyline);

/* Each valley gets the item of the highest priority that fits between its walls; those are below
 * 2^39. If `may_stop`, it gives up when the meter is spent, and returns false. */
bool tn_skyline_run(tn_skyline *skyline, const uint64_t *priorities, bool may_stop,
                    uint64_t *out_offsets);

#endif
