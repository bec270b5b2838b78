/* The engine that fills gaps: each item in turn goes to the lowest place where it fits, around the
 * pinned ones. Taking items by their rising offsets in any plan gives one that is no worse. */
#ifndef TN_MEMORY_PLAN_HEURISTICS_FIRST_FIT_H
#define TN_MEMORY_PLAN_HEURISTICS_FIRST_FIT_H

#include "memory/plan/model/meter.h"
#include "memory/plan/model/model.h"

/* `order` lists every item, and the model has no floors. `*out_done` is false if the meter was
 * spent, or an item passed `ceiling`. */
TN_MUST_CHECK tn_status tn_first_fit(const tn_model *model, const tn_keyed *order, uint64_t ceiling,
                                     tn_meter *meter, uint64_t *out_offsets, bool *out_done);

#endif
