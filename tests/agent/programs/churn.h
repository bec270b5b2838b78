/* Seeded random use of malloc, calloc, realloc and free that checks every block's contents. */
#ifndef TN_TESTS_CHURN_H
#define TN_TESTS_CHURN_H

#include "probe.h"

typedef struct churn_slot {
    void *block;
    size_t size_bytes;
    unsigned tag;
} churn_slot;

/* Set `seed` and `largest_bytes`, and zero the rest. */
typedef struct churn {
    uint64_t seed;
    size_t largest_bytes;
    unsigned refusal_count; /* Requests that ended in NULL and ENOMEM. */
    churn_slot slots[12];
} churn;

void churn_run(churn *state, unsigned step_count);

/* Checks and frees the blocks that are left. */
void churn_finish(churn *state);

#endif
