/* A smaller model of the same loads, in which items that make up a rectangle are one item: those
 * over the same sections are stacked, and those of one size that follow each other are joined. Its
 * plans are plans of the whole, but the best may not be among them. */
#ifndef TN_MEMORY_PLAN_HEURISTICS_MERGE_H
#define TN_MEMORY_PLAN_HEURISTICS_MERGE_H

#include "memory/plan/model/meter.h"
#include "memory/plan/model/model.h"

typedef struct tn_merged {
    tn_model model;
    uint32_t *owners;  /* For each item of the whole: the merged item that it is in, */
    uint64_t *heights; /* and how far up. */
} tn_merged;

/* `whole` is plain, and has no floors. Where an item has several partners, it takes one with a
 * chance of `boldness` in 16. */
TN_MUST_CHECK tn_status tn_merge(const tn_model *whole, unsigned boldness, uint64_t *random,
                                 tn_meter *meter, tn_pile *pile, tn_merged *out_merged);

#endif
