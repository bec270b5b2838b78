/* Spends the budget: on each variant in turn, with every thread.
 *
 * Threads work in rounds of equal work, and share their plans and proofs only between rounds. What
 * each one sees is therefore the same on every run. */
#include "memory/plan/plan.h"

#include "base/os/os.h"
#include "base/os/thread.h"
#include "memory/plan/build.h"
#include "memory/plan/worker.h"

enum {
    MOST_LINKS_TO_VARY = 12,
    TRIALS_PER_BUDGET = 8,
    FIRST_ROUND_TICKS = 1000000,
    LONGEST_ROUND_TICKS = 64000000,
    TICKS_PER_BUFFER = 300,
    REPORT_INTERVAL_MS = 20
};

typedef struct member {
    struct solver *solver;
    tn_worker worker;
    tn_meter meter;
    tn_pile pile; /* Its worker's, for one variant. */
    tn_thread thread;
    bool has_thread;
    tn_status status;
} member;

typedef struct solver {
    const tn_plan_options *options;
    tn_plan *plan;
    tn_links links;
    member *members; /* The first runs on the caller's thread. */
    uint32_t member_count;
    uint64_t enough_bytes; /* A plan this small ends the search. */
    uint64_t round_ticks;
    uint64_t trial_ticks;
    uint64_t
        turn_count; /* Varies the seed, so that a variant that goes on does not repeat itself. */
    uint64_t deadline_ns;
    uint64_t next_report_ns;
    _Atomic bool is_stopped;
} solver;

/* The work on one variant. Starts zeroed. */
typedef struct turn {
    bool is_trial; /* It pauses after `trial_ticks`. */
    bool is_paused;
    uint64_t needed_bytes; /* None of its plans is smaller. */
    uint64_t arena_bytes;  /* Of its latest plan that was the best so far, or zero. */
} turn;

static bool should_stop(void *context) {
    member *self = context;
    solver *state = self->solver;
    uint64_t now_ns = tn_os_now_ns();
    bool stops = now_ns >= state->deadline_ns;
    if (self == state->members && state->options->on_progress != NULL && !state->is_stopped &&
        now_ns >= state->next_report_ns) {
        tn_plan_info info = state->plan->info;
        info.arena_bytes =
            tn_max(tn_min(info.arena_bytes, self->worker.peak), info.lower_bound_bytes);
        info.work_done = self->meter.ticks / TN_TICKS_PER_WORK;
        stops |= state->options->on_progress(state->options->progress_context, &info) != 0;
        state->next_report_ns = now_ns + REPORT_INTERVAL_MS * TN_NS_PER_MS;
    }
    if (stops) {
        state->is_stopped = true;
    }
    return state->is_stopped;
}

static void run_member(void *context) {
    member *self = context;
    self->status = tn_worker_run(&self->worker, self->solver->round_ticks);
}

/* A member whose thread cannot start runs here, to the same result. */
static tn_status run_round(solver *state) {
    for (uint32_t i = 1; i < state->member_count; i++) {
        member *other = &state->members[i];
        other->has_thread =
            tn_thread_start(&other->thread, "tenure-plan", run_member, other) == TN_OK;
    }
    bool has_failed = false;
    for (uint32_t i = 0; i < state->member_count; i++) {
        member *each = &state->members[i];
        if (each->has_thread) {
            tn_thread_join(&each->thread);
        } else {
            run_member(each);
        }
        has_failed |= each->status != TN_OK;
    }
    for (uint32_t i = 1; i < state->member_count; i++) {
        tn_worker_learn(&state->members[0].worker, &state->members[i].worker);
    }
    for (uint32_t i = 1; i < state->member_count; i++) {
        tn_worker_learn(&state->members[i].worker, &state->members[0].worker);
    }
    state->round_ticks = tn_min(2 * state->round_ticks, LONGEST_ROUND_TICKS);
    return has_failed ? tn_fail_for_plan_memory() : TN_OK;
}

static bool wants_more(solver *state) {
    uint64_t capacity_bytes = state->options->capacity_bytes;
    return state->plan->info.arena_bytes > state->enough_bytes &&
           (capacity_bytes == 0 || state->plan->info.lower_bound_bytes <= capacity_bytes) &&
           !tn_meter_is_spent(&state->members[0].meter);
}

static tn_status solve_variant(solver *state, turn *current) {
    TN_LOCAL_PILE(pile);
    tn_variant variant;
    TN_TRY(tn_variant_build(&state->links, &pile, &variant));
    tn_plan_info *info = &state->plan->info;
    member *leader = &state->members[0];
    leader->meter.ticks += TICKS_PER_BUFFER * (info->buffer_count + 16);
    current->needed_bytes = tn_max(current->needed_bytes, variant.model.bound);
    current->is_paused = false;
    if (current->needed_bytes >= info->arena_bytes) {
        return TN_OK;
    }
    tn_goal goal = {.enough = state->enough_bytes,
                    .capacity = state->options->capacity_bytes,
                    .useless = info->arena_bytes};
    uint64_t seed = state->options->seed + (state->turn_count++ << 32);
    TN_TRY(tn_worker_start(&leader->worker, &variant.model, &goal, &leader->meter, &leader->pile,
                           seed, NULL));
    if (current->arena_bytes == info->arena_bytes) {
        tn_worker_adopt(&leader->worker, state->plan->offsets, variant.heads);
    }
    bool goes_on = !tn_meter_is_spent(&leader->meter) && !tn_worker_is_done(&leader->worker);
    for (uint32_t i = 1; i < state->member_count && goes_on; i++) {
        member *other = &state->members[i];
        TN_TRY(tn_worker_start(&other->worker, &variant.model, &goal, &other->meter, &other->pile,
                               seed + ((uint64_t)i << 48), &leader->worker));
    }
    uint64_t start_ticks = leader->meter.ticks;
    while (!tn_worker_is_done(&leader->worker) && !tn_meter_is_spent(&leader->meter) &&
           !current->is_paused) {
        TN_TRY(run_round(state));
        current->is_paused = current->is_trial && !tn_worker_is_done(&leader->worker) &&
                             leader->meter.ticks - start_ticks >= state->trial_ticks;
    }
    if (leader->worker.peak < info->arena_bytes) {
        current->arena_bytes = info->arena_bytes = leader->worker.peak;
        tn_variant_spread(&variant, leader->worker.offsets, state->plan->offsets);
    }
    current->needed_bytes = tn_max(current->needed_bytes, leader->worker.needed);
    return TN_OK;
}

static tn_status solve_chosen(solver *state, turn *current) {
    tn_status status = solve_variant(state, current);
    for (uint32_t i = 0; i < state->member_count; i++) {
        tn_pile_free(&state->members[i].pile);
    }
    return status;
}

static tn_status choose_all(tn_links *links) {
    tn_status status = tn_links_choose(links, 0);
    return status == TN_INVALID_ARGUMENT ? tn_links_choose_safely(links) : status;
}

/* Overwrites and gaps lower the bound, but their odd shapes are harder to pack than rectangles.
 * So that permitting them does not cost memory, simpler variants get a trial too, and the best goes
 * on. Gives a size that no plan of variant zero is below. */
static tn_status solve_first_variant(solver *state, uint64_t *out_needed_bytes) {
    tn_links *links = &state->links;
    bool has_options = links->count != links->forced_count;
    tn_status (*const choosers[])(tn_links *) = {choose_all, tn_links_choose_sparingly,
                                                 tn_links_choose_plainly};
    turn turns[TN_COUNT_OF(choosers)] = {{.is_trial = has_options || links->has_gaps}};
    TN_TRY(choose_all(links));
    TN_TRY(solve_chosen(state, &turns[0]));
    const bool may_help[] = {true, links->spare_count != 0, has_options || turns[0].is_paused};
    size_t best = 0;
    for (size_t i = 1; i < TN_COUNT_OF(turns) && wants_more(state); i++) {
        tn_status status = may_help[i] ? choosers[i](links) : TN_INVALID_ARGUMENT;
        if (status != TN_INVALID_ARGUMENT) {
            TN_TRY(status);
            turns[i].is_trial = true;
            TN_TRY(solve_chosen(state, &turns[i]));
            best = turns[i].arena_bytes != 0 ? i : best;
        }
    }
    for (size_t n = 0; n < TN_COUNT_OF(turns) && wants_more(state); n++) {
        size_t i = (best + n) % TN_COUNT_OF(turns);
        if (turns[i].is_paused) {
            turns[i].is_trial = false;
            TN_TRY(choosers[i](links));
            TN_TRY(solve_chosen(state, &turns[i]));
        }
    }
    *out_needed_bytes = turns[0].needed_bytes;
    return TN_OK;
}

/* An overwrite ties two buffers together, so a plan without it can be smaller. Later variants get
 * only the budget that complete searches of the earlier ones leave. */
static tn_status solve_variants(solver *state) {
    tn_links *links = &state->links;
    tn_plan *plan = state->plan;
    uint32_t optional_count = links->count - links->forced_count;
    uint64_t variant_count = UINT64_C(1) << tn_min(optional_count, MOST_LINKS_TO_VARY);
    uint64_t needed_bytes = 0;
    TN_TRY(solve_first_variant(state, &needed_bytes));
    uint64_t done = 1;
    for (; done < variant_count && wants_more(state); done++) {
        tn_status status = tn_links_choose(links, done);
        if (status != TN_INVALID_ARGUMENT) {
            TN_TRY(status);
            turn current = {0};
            TN_TRY(solve_chosen(state, &current));
            needed_bytes = tn_min(needed_bytes, current.needed_bytes);
        }
        state->members[0].meter.ticks += TICKS_PER_BUFFER * plan->info.buffer_count;
    }
    if (done == variant_count && optional_count <= MOST_LINKS_TO_VARY && !links->has_skipped) {
        plan->needed_bytes = tn_max(plan->needed_bytes, needed_bytes);
    }
    return TN_OK;
}

static uint64_t find_tick_limit(const tn_plan_options *options) {
    uint64_t work = options->work_limit;
    if (work == 0) {
        work = options->time_limit_ms == 0 ? TN_PLAN_DEFAULT_WORK : UINT64_MAX;
    }
    return tn_min(work, UINT64_MAX / TN_TICKS_PER_WORK) * TN_TICKS_PER_WORK;
}

static uint64_t find_trial_ticks(const tn_plan_options *options) {
    uint64_t ticks = tn_min(find_tick_limit(options), TN_PLAN_DEFAULT_WORK * TN_TICKS_PER_WORK);
    if (options->time_limit_ms != 0) {
        ticks = tn_min(ticks / TN_NS_PER_MS, options->time_limit_ms) * TN_NS_PER_MS;
    }
    return ticks / TRIALS_PER_BUDGET;
}

static tn_status solve(solver *state, const tn_plan_input *input, tn_pile *pile) {
    const tn_plan_options *options = state->options;
    tn_plan *plan = state->plan;
    TN_TAKE(pile, state->members, state->member_count);
    TN_TRY(tn_links_create(input, pile, &state->links));
    TN_TRY(tn_links_find_bound(&state->links, &plan->info));
    for (uint32_t i = 0; i < state->member_count; i++) {
        member *each = &state->members[i];
        each->solver = state;
        each->meter = (tn_meter){
            .limit = find_tick_limit(options), .should_stop = should_stop, .context = each};
    }
    plan->info.arena_bytes = UINT64_MAX;
    plan->needed_bytes = plan->info.lower_bound_bytes;
    state->enough_bytes = tn_max(
        plan->needed_bytes, (options->flags & TN_PLAN_MINIMIZE) != 0 ? 0 : options->capacity_bytes);
    TN_TRY(solve_variants(state));
    plan->info.work_done = state->members[0].meter.ticks / TN_TICKS_PER_WORK;
    return TN_OK;
}

tn_status tn_plan_solve(const tn_plan_input *input, const tn_plan_options *options, tn_plan *plan) {
    solver state = {.options = options,
                    .plan = plan,
                    .member_count = (uint32_t)tn_max(options->thread_count, 1),
                    .round_ticks = FIRST_ROUND_TICKS,
                    .trial_ticks = find_trial_ticks(options),
                    .deadline_ns = options->time_limit_ms == 0
                                       ? UINT64_MAX
                                       : tn_os_deadline_ns(options->time_limit_ms)};
    TN_LOCAL_PILE(pile);
    return solve(&state, input, &pile);
}
