/* One thread's effort on one model: it keeps the best plan, and decides which engine runs next.
 *
 * No one method suits every input, so these take turns: greedy orders (skyline and first fit), the
 * exact search, local repair, and all of those on a merged model. None stores the overlapping
 * pairs, whose number can be quadratic. */
#ifndef TN_MEMORY_PLAN_WORKER_H
#define TN_MEMORY_PLAN_WORKER_H

#include "memory/plan/exact/search.h"
#include "memory/plan/heuristics/greedy.h"
#include "memory/plan/heuristics/repair.h"

typedef struct tn_goal {
    uint64_t enough;   /* A peak this low ends the work. */
    uint64_t capacity; /* So does a proof that this is too little. Zero for none. */

    uint64_t useless; /* And a proof that the peak is at least this. */
    bool is_merged;   /* The model comes from tn_merge, and is not merged again. */
} tn_goal;

typedef enum tn_engine {
    TN_ENGINE_GREEDY,
    TN_ENGINE_MERGE,
    TN_ENGINE_EXACT,
    TN_ENGINE_REPAIR,

    TN_ENGINE_COUNT,
} tn_engine;

typedef struct tn_worker {
    const tn_model *model;
    tn_goal goal;
    tn_meter *meter;
    tn_pile *pile;
    uint64_t random;
    uint64_t *offsets; /* The best plan. */
    uint64_t peak;
    uint64_t needed; /* Proved: no peak is lower. */
    uint64_t futile; /* The exact search finds no peak below this. */
    uint64_t spent_ticks[TN_ENGINE_COUNT];
    uint64_t run_counts[TN_ENGINE_COUNT];
    tn_greedy greedy;
    tn_search search;
    tn_repair repair;
} tn_worker;

/* Takes the plan of `leader`, or makes the first plan if that is NULL. */
TN_MUST_CHECK tn_status tn_worker_start(tn_worker *worker, const tn_model *model,
                                        const tn_goal *goal, tn_meter *meter, tn_pile *pile,
                                        uint64_t seed, const tn_worker *leader);

/* Takes over a plan of this model, if it is better. An item's offset is `offsets[sources[item]]`.
 */
void tn_worker_adopt(tn_worker *worker, const uint64_t *offsets, const uint32_t *sources);

/* Works until it is done, or for about this long. Fails only for lack of memory. */
TN_MUST_CHECK tn_status tn_worker_run(tn_worker *worker, uint64_t ticks);

bool tn_worker_is_done(const tn_worker *worker);

/* Takes over a better plan and a better proof. */
void tn_worker_learn(tn_worker *worker, const tn_worker *teacher);

#endif
