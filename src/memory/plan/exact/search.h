/* The exact engine: does any plan fit this capacity? */
#ifndef TN_MEMORY_PLAN_EXACT_SEARCH_H
#define TN_MEMORY_PLAN_EXACT_SEARCH_H

#include "memory/plan/exact/choose.h"

typedef enum tn_verdict {
    TN_VERDICT_OPEN,
    TN_VERDICT_FITS,       /* The stack has the offsets. */
    TN_VERDICT_IMPOSSIBLE, /* A proof, unless the model can interlock. */
} tn_verdict;

typedef struct tn_search {
    tn_stack stack;
    tn_chooser chooser;
    struct tn_frame *frames;
    uint32_t frame_capacity;
    uint64_t *priorities;
    uint64_t *no_allowances;
} tn_search;

typedef struct tn_attempt {
    uint64_t capacity;
    const uint64_t *allowances; /* As in tn_stack; NULL for none. */
    uint64_t effort; /* From 1. Scales the dead ends and the work after which it gives up. */
    bool sweeps; /* Finish early sections first, which costs less for each move on long inputs. */
} tn_attempt;

/* `search` must then stay in place. */
TN_MUST_CHECK tn_status tn_search_create(const tn_model *model, tn_pile *pile, tn_meter *meter,
                                         tn_search *search);

/* Starts afresh with a random tactic, and gives up when the attempt's effort or the meter is spent.
 * Only the sections' weights carry over from earlier runs. */
tn_verdict tn_search_run(tn_search *search, const tn_attempt *attempt, uint64_t *random);

#endif
