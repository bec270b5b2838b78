/* Depth-first and complete. Each choice is binary: place an item at a height, or never there. */
#include "memory/plan/exact/search.h"

enum {
    FRAMES_PER_ITEM = 32,
    FAILURES_PER_EFFORT = 64,
    MOVES_PER_RETREAT = 32,
    NARROWEST_WINDOW = 16,
    TICKS_PER_EFFORT = 1000000,
    TICKS_PER_EFFORT_AND_ITEM = 4000,
    TICKS_PER_PRIORITY = 12,
    TICKS_PER_SETUP = 200
};

struct tn_frame {
    tn_move move;
    size_t trail_count;
};

tn_status tn_search_create(const tn_model *model, tn_pile *pile, tn_meter *meter,
                           tn_search *search) {
    search->frame_capacity = FRAMES_PER_ITEM * model->item_count;
    TN_TAKE(pile, search->frames, search->frame_capacity);
    TN_TAKE(pile, search->priorities, model->item_count);
    TN_TAKE(pile, search->no_allowances, model->section_count);
    meter->ticks += (uint64_t)TICKS_PER_SETUP * (model->item_count + model->section_count);
    TN_TRY(tn_stack_create(model, pile, meter, &search->stack));
    return tn_chooser_create(&search->stack, pile, &search->chooser);
}

static tn_span join(tn_span a, tn_span b) {
    return (tn_span){(uint32_t)tn_min(a.first, b.first), (uint32_t)tn_max(a.end, b.end)};
}

static void undo(tn_search *search, const struct tn_frame *frame) {
    if (frame->move.kind == TN_MOVE_PLACE) {
        tn_stack_lift(&search->stack, frame->move.item);
    }
    tn_stack_rewind(&search->stack, frame->trail_count);
    search->chooser.finished_count =
        (uint32_t)tn_min(search->chooser.finished_count, frame->move.span.first);
}

/* Undoes moves back to the latest placement that has a part in the failure, and forbids it. Moves
 * outside the cause are passed over: no other choice there would help. Gives the new depth, which
 * is zero if no choice is left. */
static uint32_t jump_back(tn_search *search, uint32_t depth, tn_span cause) {
    tn_stack *stack = &search->stack;
    for (; depth != 0; depth--) {
        tn_move *move = &search->frames[depth - 1].move;
        undo(search, &search->frames[depth - 1]);
        if (move->span.first >= cause.end || move->span.end <= cause.first) {
            continue;
        }
        cause = join(cause, move->cause);
        if (move->kind == TN_MOVE_PLACE) {
            move->kind = TN_MOVE_FORBID;
            move->cause = cause;
            tn_stack_forbid(stack, move->item, move->height);
            break;
        }
    }
    return depth;
}

/* Long items go first, since they find no flat floor later. No one order suits every input, and a
 * bad early choice can cost without bound, so each run weighs size and chance afresh. */
static void draw_tactic(tn_search *search, uint64_t *random) {
    const tn_model *model = search->stack.model;
    uint64_t size_quarters = tn_excess(tn_random_below(random, 6), 1);
    uint64_t noise = TN_OCTAVE / 4 << tn_random_below(random, 4);
    for (uint32_t i = 0; i < model->item_count; i++) {
        const tn_item *item = &model->items[i];
        search->priorities[i] = tn_scaled_log(item->end - item->first) +
                                size_quarters * tn_scaled_log(item->size) / 4 +
                                (tn_random_next(random) & (noise - 1));
    }
    for (uint32_t section = 0; section < model->section_count; section++) {
        search->stack.weights[section] /= 2;
    }
    search->chooser.tactic.focus = (tn_focus)tn_random_below(random, TN_FOCUS_COUNT);
    search->chooser.tactic.priorities = search->priorities;
    search->chooser.tactic.wall_bonus = TN_OCTAVE * tn_random_below(random, 3);
    search->stack.meter->ticks += (uint64_t)TICKS_PER_PRIORITY * model->item_count;
}

typedef struct run {
    const tn_attempt *attempt;
    uint64_t *random;
    uint32_t depth;
    uint32_t fewest_left;
    uint64_t failure_count; /* Since the last retreat, or the last record of a sweep. */
    uint64_t retreat_count; /* Since that record. */
} run;

/* Counts a dead end, and says whether to go on. A sweep that is stuck keeps its earlier moves, and
 * retreats by a growing number of the latest. */
static bool persist(tn_search *search, run *state) {
    if (!state->attempt->sweeps) {
        return ++state->failure_count < FAILURES_PER_EFFORT * state->attempt->effort;
    }
    if (search->stack.left_count < state->fewest_left) {
        state->fewest_left = search->stack.left_count;
        state->failure_count = state->retreat_count = 0;
    }
    if (++state->failure_count < FAILURES_PER_EFFORT) {
        return true;
    }
    uint64_t move_count = MOVES_PER_RETREAT * tn_luby(++state->retreat_count);
    if (move_count >= state->depth) {
        return false;
    }
    for (; move_count != 0; move_count--) {
        undo(search, &search->frames[--state->depth]);
    }
    state->failure_count = 0;
    draw_tactic(search, state->random);
    return true;
}

/* False, with the cause, at a dead end. */
static bool advance(tn_search *search, run *state, tn_span *out_cause) {
    tn_stack *stack = &search->stack;
    tn_move move = tn_choose(&search->chooser);
    if (move.kind == TN_MOVE_FAIL) {
        *out_cause = move.cause;
        return false;
    }
    search->frames[state->depth++] = (struct tn_frame){move, stack->trail_count};
    return move.kind == TN_MOVE_PLACE ? tn_stack_place(stack, move.item, move.height, out_cause)
                                      : tn_stack_raise(stack, move.span, move.height, out_cause);
}

tn_verdict tn_search_run(tn_search *search, const tn_attempt *attempt, uint64_t *random) {
    tn_stack *stack = &search->stack;
    if (!tn_stack_reset(stack, attempt->capacity,
                        attempt->allowances != NULL ? attempt->allowances
                                                    : search->no_allowances)) {
        return TN_VERDICT_IMPOSSIBLE;
    }
    draw_tactic(search, random);
    uint32_t window = NARROWEST_WINDOW << tn_random_below(random, 3);
    search->chooser.tactic.window = attempt->sweeps ? window : UINT32_MAX;
    search->chooser.finished_count = 0;
    stack->horizon = attempt->sweeps ? 2 * window : UINT32_MAX;
    uint64_t last_tick = stack->meter->ticks +
                         attempt->effort * (TICKS_PER_EFFORT + (uint64_t)TICKS_PER_EFFORT_AND_ITEM *
                                                                   stack->left_count);
    run state = {.attempt = attempt, .random = random, .fewest_left = UINT32_MAX};
    while (stack->left_count != 0) {
        if (state.depth == search->frame_capacity || !tn_stack_has_room(stack) ||
            stack->meter->ticks >= last_tick || tn_meter_is_spent(stack->meter)) {
            return TN_VERDICT_OPEN;
        }
        tn_span cause;
        if (advance(search, &state, &cause)) {
            continue;
        }
        state.depth = jump_back(search, state.depth, cause);
        if (state.depth == 0) {
            return TN_VERDICT_IMPOSSIBLE;
        }
        if (!persist(search, &state)) {
            return TN_VERDICT_OPEN;
        }
    }
    return TN_VERDICT_FITS;
}
