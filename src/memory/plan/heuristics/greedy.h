/* Whole plans from the skyline and first fit, in orders that vary from run to run. */
#ifndef TN_MEMORY_PLAN_HEURISTICS_GREEDY_H
#define TN_MEMORY_PLAN_HEURISTICS_GREEDY_H

#include "memory/plan/heuristics/skyline.h"

enum {
    TN_CLASSIC_RUNS = 7
};

typedef struct tn_greedy {
    const tn_model *model;
    tn_meter *meter;
    tn_skyline *skyline;
    uint64_t *offsets; /* The latest result. */
    uint64_t *priorities;
    uint64_t *slacks; /* For each item: how far its fullest section is below the bound. */
    bool has_slacks;
    tn_keyed *order;
} tn_greedy;

TN_MUST_CHECK tn_status tn_greedy_create(const tn_model *model, tn_pile *pile, tn_meter *meter,
                                         tn_greedy *out_greedy);

/* The first plan. It ignores the meter. */
void tn_greedy_start(tn_greedy *greedy);

/* The first TN_CLASSIC_RUNS take the classic orders, and later ones random orders. `*out_done` is
 * false if there is no result: the meter was spent, or the plan was sure to pass `ceiling`. */
TN_MUST_CHECK tn_status tn_greedy_run(tn_greedy *greedy, uint64_t run, uint64_t ceiling,
                                      uint64_t *random, bool *out_done);

/* Turns a plan upside down and lets it settle into any gap. A plain model's peak cannot rise.
 * `offsets` may be the latest result. */
TN_MUST_CHECK tn_status tn_greedy_flip(tn_greedy *greedy, const uint64_t *offsets, bool *out_done);

#endif
