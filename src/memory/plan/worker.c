#include "memory/plan/worker.h"

#include <string.h>

#include "memory/plan/heuristics/merge.h"

enum {
    MOST_ITEMS_TO_SEARCH = 100000,
    QUICK_RUNS = 4, /* Greedy runs before anything else; they settle most real graphs. */
    MOST_EARLY_RUNS = 128,
    ITEMS_PER_EARLY_RUN = 32,
    MISSES_PER_FLIP = 4,
    TICKS_PER_RUN = 500,
    TICKS_PER_MERGED_ITEM = 10000
};

/* An equal plan is taken too, since local search moves along plateaus. Gives the plan's peak. */
static uint64_t offer(tn_worker *worker, const uint64_t *offsets, bool takes_equal) {
    uint64_t peak = tn_model_measure(worker->model, offsets);
    if (peak < worker->peak || (takes_equal && peak == worker->peak)) {
        worker->peak = peak;
        memcpy(worker->offsets, offsets, worker->model->item_count * sizeof *offsets);
    }
    worker->meter->ticks += 2 * (uint64_t)worker->model->item_count;
    return peak;
}

tn_status tn_worker_start(tn_worker *worker, const tn_model *model, const tn_goal *goal,
                          tn_meter *meter, tn_pile *pile, uint64_t seed, const tn_worker *leader) {
    *worker = (tn_worker){.model = model,
                          .goal = *goal,
                          .meter = meter,
                          .pile = pile,
                          .random = seed,
                          .peak = UINT64_MAX,
                          .needed = model->bound,
                          .futile = model->bound};
    TN_TAKE(pile, worker->offsets, model->item_count);
    TN_TRY(tn_greedy_create(model, pile, meter, &worker->greedy));
    if (leader != NULL) {
        worker->run_counts[TN_ENGINE_GREEDY] = TN_CLASSIC_RUNS;
        tn_worker_learn(worker, leader);
        return TN_OK;
    }
    tn_greedy_start(&worker->greedy);
    offer(worker, worker->greedy.offsets, false);
    return TN_OK;
}

void tn_worker_adopt(tn_worker *worker, const uint64_t *offsets, const uint32_t *sources) {
    uint64_t *trial = worker->greedy.offsets;
    for (uint32_t i = 0; i < worker->model->item_count; i++) {
        trial[i] = offsets[sources[i]];
    }
    offer(worker, trial, false);
}

static uint64_t find_lowest_aim(const tn_worker *worker) {
    return tn_min(tn_max(worker->futile, worker->goal.enough), worker->peak - 1);
}

/* A result that comes near the best is flipped for as long as that helps. */
static tn_status run_greedy(tn_worker *worker, uint64_t run) {
    tn_greedy *greedy = &worker->greedy;
    bool has_result = false;
    uint64_t promising = worker->peak + (worker->peak - worker->needed);
    TN_TRY(tn_greedy_run(greedy, run, promising, &worker->random, &has_result));
    while (has_result) {
        uint64_t peak = offer(worker, greedy->offsets, false);
        if (peak >= promising || run < QUICK_RUNS || tn_worker_is_done(worker)) {
            break;
        }
        promising = peak;
        TN_TRY(tn_greedy_flip(greedy, greedy->offsets, &has_result));
    }
    return TN_OK;
}

/* Every other run aims straight at the lowest useful peak, since a tight capacity prunes more and
 * is often the easier. The rest aim a little below the best plan. */
static tn_status run_exact(tn_worker *worker, uint64_t run) {
    if (run == 0) {
        TN_TRY(tn_search_create(worker->model, worker->pile, worker->meter, &worker->search));
    }
    uint64_t lowest = find_lowest_aim(worker);
    uint64_t highest = tn_min(worker->peak, worker->goal.useless) - 1;
    tn_attempt attempt = {.capacity = lowest,
                          .effort = tn_luby(run / 2 + 1),
                          .sweeps = tn_random_below(&worker->random, 2) == 0};
    if (run % 2 == 1 && lowest != worker->goal.capacity) {
        uint64_t halvings = tn_random_below(&worker->random, 6);
        attempt.capacity = highest - (halvings == 0 ? 0 : tn_excess(highest, lowest) >> halvings);
    }
    tn_verdict verdict = tn_search_run(&worker->search, &attempt, &worker->random);
    if (verdict == TN_VERDICT_FITS) {
        offer(worker, worker->search.stack.offsets, false);
    } else if (verdict == TN_VERDICT_IMPOSSIBLE) {
        worker->futile = tn_max(worker->futile, attempt.capacity + 1);
        worker->needed = worker->model->can_interlock ? worker->needed : worker->futile;
    }
    return TN_OK;
}

/* Cones reach only the top of a plan, so one that resists is turned over. */
static tn_status run_repair(tn_worker *worker, uint64_t run) {
    if (run == 0) {
        TN_TRY(tn_repair_create(worker->model, worker->pile, worker->meter, &worker->repair));
    }
    uint64_t *trial = worker->greedy.offsets;
    bool has_flipped = false;
    if (worker->repair.miss_count == MISSES_PER_FLIP) {
        TN_TRY(tn_greedy_flip(&worker->greedy, worker->offsets, &has_flipped));
    }
    if (has_flipped) {
        offer(worker, trial, true);
    }
    if (!tn_worker_is_done(worker) && !tn_meter_is_spent(worker->meter)) {
        memcpy(trial, worker->offsets, worker->model->item_count * sizeof *trial);
        TN_TRY(tn_repair_step(&worker->repair, trial, worker->peak, find_lowest_aim(worker),
                              &worker->random));
        offer(worker, trial, true);
    }
    return TN_OK;
}

static tn_status run_merge(tn_worker *worker, uint64_t run) {
    TN_LOCAL_PILE(pile);
    tn_merged merged;
    unsigned boldness = run == 0 ? 0 : (1U << tn_random_below(&worker->random, 6)) / 2;
    TN_TRY(tn_merge(worker->model, boldness, &worker->random, worker->meter, &pile, &merged));
    const tn_goal goal = {
        .enough = find_lowest_aim(worker), .useless = worker->peak, .is_merged = true};
    tn_worker inner;
    TN_TRY(tn_worker_start(&inner, &merged.model, &goal, worker->meter, &pile,
                           tn_random_next(&worker->random), NULL));
    TN_TRY(
        tn_worker_run(&inner, tn_luby(run + 1) * TICKS_PER_MERGED_ITEM * merged.model.item_count));
    uint64_t *trial = worker->greedy.offsets;
    for (uint32_t i = 0; i < worker->model->item_count; i++) {
        trial[i] = inner.offsets[merged.owners[i]] + merged.heights[i];
    }
    offer(worker, trial, false);
    return TN_OK;
}

/* The engine that is furthest behind its share of the work. Large graphs mostly fall to greedy
 * orders, so those have the lead at first. */
static tn_engine pick_engine(const tn_worker *worker) {
    const tn_model *model = worker->model;
    uint64_t greedy_runs = worker->run_counts[TN_ENGINE_GREEDY];
    bool is_early = greedy_runs < tn_min(model->item_count / ITEMS_PER_EARLY_RUN, MOST_EARLY_RUNS);
    const uint64_t shares[TN_ENGINE_COUNT] = {
        [TN_ENGINE_GREEDY] = is_early ? 16 : 1,
        [TN_ENGINE_MERGE] = model->is_plain && !worker->goal.is_merged ? 3 : 0,
        [TN_ENGINE_EXACT] = model->item_count <= MOST_ITEMS_TO_SEARCH ? 4 : 0,
        [TN_ENGINE_REPAIR] = 4,
    };
    tn_engine best = TN_ENGINE_GREEDY;
    for (tn_engine engine = best; engine < TN_ENGINE_COUNT && greedy_runs >= QUICK_RUNS; engine++) {
        if (worker->spent_ticks[engine] * shares[best] <
            worker->spent_ticks[best] * shares[engine]) {
            best = engine;
        }
    }
    return best;
}

tn_status tn_worker_run(tn_worker *worker, uint64_t ticks) {
    static tn_status (*const engines[TN_ENGINE_COUNT])(tn_worker *, uint64_t) = {
        [TN_ENGINE_GREEDY] = run_greedy,
        [TN_ENGINE_MERGE] = run_merge,
        [TN_ENGINE_EXACT] = run_exact,
        [TN_ENGINE_REPAIR] = run_repair,
    };
    tn_meter *meter = worker->meter;
    uint64_t until = meter->ticks + ticks;
    while (meter->ticks < until && !tn_worker_is_done(worker) && !tn_meter_is_spent(meter)) {
        tn_engine engine = pick_engine(worker);
        uint64_t start_ticks = meter->ticks;
        uint64_t old_peak = worker->peak;
        TN_TRY(engines[engine](worker, worker->run_counts[engine]++));
        meter->ticks += TICKS_PER_RUN;
        /* A run that made progress is charged less, so what works here gets more turns. */
        worker->spent_ticks[engine] +=
            (meter->ticks - start_ticks) / (worker->peak < old_peak ? 8 : 1);
    }
    return TN_OK;
}

bool tn_worker_is_done(const tn_worker *worker) {
    const tn_goal *goal = &worker->goal;
    return worker->peak <= tn_max(worker->needed, goal->enough) ||
           worker->needed >= goal->useless ||
           (goal->capacity != 0 && worker->needed > goal->capacity);
}

void tn_worker_learn(tn_worker *worker, const tn_worker *teacher) {
    if (teacher->peak < worker->peak) {
        offer(worker, teacher->offsets, false);
    }
    worker->needed = tn_max(worker->needed, teacher->needed);
    worker->futile = tn_max(worker->futile, teacher->futile);
}
