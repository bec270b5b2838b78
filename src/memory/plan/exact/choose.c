/* Any plan can be slid down until each item rests on another, so only such plans are built. The
 * floor of a valley is covered by items that fit between its walls, or stays empty up to the lower
 * wall. As in exact cover, the search branches on the section with the fewest ways to be covered.
 */
#include "memory/plan/exact/choose.h"

#include "memory/plan/exact/prune.h"

enum {
    SLACK_BITS = 12, /* The precision of slack as a share of the capacity. */
    NO_SLACK_COST = 64,
    TICKS_PER_CHOICE = 60,
    TICKS_PER_SECTION = 1,
    TICKS_PER_VALLEY_SECTION = 5,
    TICKS_PER_ITEM = 3
};

typedef struct valley {
    tn_span span;
    uint32_t seen_end; /* Only items that start before this section are looked at. */
    uint64_t height;
    uint64_t left_wall;
    uint64_t right_wall;
    uint32_t first_candidate; /* The items that could be placed on its floor now. */
    uint32_t end_candidate;
    uint64_t next_height; /* The lowest that its floor would be if none of them were. */
    uint64_t smallest;    /* Of those items. */
} valley;

typedef struct focus {
    valley where;
    uint32_t section;
    uint64_t level; /* The lowest level wins, and then the lowest cost per weight. */
    uint64_t cost;
    uint64_t weight;
} focus;

tn_status tn_chooser_create(tn_stack *stack, tn_pile *pile, tn_chooser *out_chooser) {
    *out_chooser = (tn_chooser){.stack = stack};
    TN_TAKE(pile, out_chooser->counts, stack->model->section_count + 1);
    TN_TAKE(pile, out_chooser->supports, stack->model->section_count + 1);
    TN_TAKE(pile, out_chooser->candidates, stack->model->item_count);
    TN_TAKE(pile, out_chooser->rests, stack->model->item_count);
    return tn_pile_check(pile);
}

static void list_candidates(tn_chooser *chooser, valley *here) {
    tn_stack *stack = chooser->stack;
    const tn_model *model = stack->model;
    tn_span span = here->span;
    uint32_t end = here->seen_end;
    uint32_t support = end;
    while (support < span.end && stack->hollows[support] != 0) {
        support++;
    }
    for (uint32_t section = end; section-- > span.first;) {
        chooser->supports[section] = support = stack->hollows[section] == 0 ? section : support;
        chooser->counts[section] = 0;
    }
    for (uint32_t i = model->starts[span.first]; i < model->starts[end]; i++) {
        const tn_item *item = &model->items[i];
        if (!tn_stack_is_left(stack, i) || item->end > span.end) {
            continue;
        }
        bool rests_here = chooser->supports[item->first] < item->end;
        if (item->alignment != 1 || item->pin != TN_NO_OFFSET) {
            uint64_t rest = tn_stack_find_rest(stack, item);
            rests_here = rest == here->height;
            here->next_height =
                rest > here->height ? tn_min(here->next_height, rest) : here->next_height;
        }
        if (rests_here && stack->least[i] <= here->height) {
            chooser->candidates[here->end_candidate++] = i;
            chooser->counts[item->first]++;
            chooser->counts[tn_min(item->end, end)]--;
            here->smallest =
                tn_min(here->smallest, item->piece_count == 1 ? item->size : model->unit);
        }
    }
    stack->meter->ticks += TICKS_PER_VALLEY_SECTION * (end - span.first) +
                           TICKS_PER_ITEM * (model->starts[end] - model->starts[span.first]);
}

static tn_span add_walls(const valley *here) {
    return (tn_span){here->span.first - (here->left_wall != UINT64_MAX),
                     here->span.end + (here->right_wall != UINT64_MAX)};
}

/* Updates `best`. False if some section can be neither covered nor left empty. */
static bool survey(tn_chooser *chooser, const valley *here, focus *best) {
    tn_stack *stack = chooser->stack;
    uint64_t least_waste = here->seen_end == here->span.end
                               ? tn_min(here->smallest, here->next_height - here->height)
                               : stack->model->unit;
    tn_focus kind = chooser->tactic.focus;
    unsigned slack_shift = (unsigned)tn_excess(tn_floor_log2(stack->capacity | 1), SLACK_BITS);
    uint32_t count = 0;
    for (uint32_t section = here->span.first; section < here->seen_end; section++) {
        count += chooser->counts[section];
        uint64_t slack = tn_stack_get_slack(stack, section);
        bool may_waste = slack >= least_waste;
        if (count == 0) {
            if (!may_waste) {
                stack->weights[section]++;
                return false;
            }
            continue;
        }
        uint64_t cost = count + may_waste;
        uint64_t level = cost == 1 ? 0 : 1 + (kind == TN_FOCUS_LOWEST ? here->height : 0);
        uint64_t weight = stack->weights[section] + 1;
        if (kind == TN_FOCUS_TIGHTEST) {
            cost = count * (NO_SLACK_COST + tn_min(slack >> slack_shift, 2 << SLACK_BITS));
        }
        if (level < best->level ||
            (level == best->level && cost * best->weight < best->cost * weight)) {
            *best = (focus){*here, section, level, cost, weight};
        }
    }
    return true;
}

static tn_move pick_item(const tn_chooser *chooser, const focus *best) {
    const tn_model *model = chooser->stack->model;
    const valley *here = &best->where;
    tn_move move = {.kind = TN_MOVE_PLACE, .height = here->height};
    uint64_t best_score = 0;
    for (uint32_t i = here->first_candidate; i < here->end_candidate; i++) {
        uint32_t index = chooser->candidates[i];
        const tn_item *item = &model->items[index];
        if (item->first > best->section || item->end <= best->section) {
            continue;
        }
        uint64_t score = chooser->tactic.priorities[index] + 1;
        uint64_t top = here->height + item->size;
        uint64_t fit = (item->first == here->span.first ? 1 + 2 * (top == here->left_wall) : 0) +
                       (item->end == here->span.end ? 1 + 2 * (top == here->right_wall) : 0);
        score += fit * chooser->tactic.wall_bonus;
        if (score > best_score) {
            best_score = score;
            move.item = index;
            move.span = move.cause = (tn_span){item->first, item->end};
        }
    }
    chooser->stack->meter->ticks += TICKS_PER_ITEM * (here->end_candidate - here->first_candidate);
    return move;
}

static tn_move choose_in_valleys(tn_chooser *chooser) {
    tn_stack *stack = chooser->stack;
    uint32_t section_count = stack->model->section_count;
    const uint64_t *floors = stack->floors;
    const uint32_t *bridges = stack->bridges;
    focus best = {.level = UINT64_MAX};
    uint32_t candidate_count = 0;
    uint32_t stop = section_count;
    while (stack->loads[chooser->finished_count] == 0) {
        chooser->finished_count++;
    }
    stack->meter->ticks += TICKS_PER_CHOICE;
    for (uint32_t first = chooser->finished_count, end = first + 1; first < stop; first = end++) {
        while (bridges[end] != 0 && floors[end] == floors[first]) {
            end++;
        }
        stack->meter->ticks += TICKS_PER_SECTION * (end - first);
        uint64_t left = bridges[first] != 0 ? floors[first - 1] : UINT64_MAX;
        uint64_t right = bridges[end] != 0 ? floors[end] : UINT64_MAX;
        if (left < floors[first] || right < floors[first] || stack->loads[first] == 0) {
            continue;
        }
        stop = (uint32_t)tn_min(stop, (uint64_t)first + chooser->tactic.window);
        valley here = {.span = {first, end},
                       .seen_end = (uint32_t)tn_min(end, stop),
                       .height = floors[first],
                       .left_wall = left,
                       .right_wall = right,
                       .first_candidate = candidate_count,
                       .end_candidate = candidate_count,
                       .next_height = tn_min(left, right),
                       .smallest = UINT64_MAX};
        list_candidates(chooser, &here);
        if (here.end_candidate == candidate_count && here.seen_end != end) {
            here.seen_end = end;
            list_candidates(chooser, &here);
        }
        bool is_bare = here.end_candidate == candidate_count;
        if (!survey(chooser, &here, &best) || (is_bare && here.next_height == UINT64_MAX)) {
            return (tn_move){.kind = TN_MOVE_FAIL, .cause = add_walls(&here)};
        }
        if (is_bare) {
            return (tn_move){TN_MOVE_RAISE, 0, here.next_height, here.span, add_walls(&here)};
        }
        candidate_count = here.end_candidate;
    }
    return pick_item(chooser, &best);
}

/* An item with holes can straddle walls, so valleys mean nothing. Items are then placed by rising
 * offset, and every failure is blamed on everything. */
static tn_move choose_lowest(tn_chooser *chooser) {
    tn_stack *stack = chooser->stack;
    const tn_model *model = stack->model;
    const uint64_t *priorities = chooser->tactic.priorities;
    tn_span all = {0, model->section_count};
    tn_move move = {TN_MOVE_FAIL, 0, UINT64_MAX, all, all};
    uint64_t *rests = chooser->rests;
    for (uint32_t i = 0; i < model->item_count; i++) {
        rests[i] = tn_stack_is_left(stack, i) ? tn_stack_find_rest(stack, &model->items[i]) : 0;
        if (tn_stack_is_left(stack, i) && rests[i] >= stack->least[i] &&
            (rests[i] < move.height ||
             (rests[i] == move.height && priorities[i] > priorities[move.item]))) {
            move = (tn_move){TN_MOVE_PLACE, i, rests[i], all, all};
        }
    }
    if (move.kind == TN_MOVE_FAIL) {
        return move;
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < model->item_count; i++) {
        if (!tn_stack_is_left(stack, i)) {
            continue;
        }
        /* It fits wholly under all that is to come, and has been tried there. */
        if (rests[i] + model->items[i].size <= move.height) {
            move.kind = TN_MOVE_FAIL;
            return move;
        }
        stack->order[count++] = (tn_keyed){tn_max(rests[i], move.height), i};
    }
    stack->meter->ticks += TICKS_PER_CHOICE + TICKS_PER_ITEM * model->item_count;
    move.kind = tn_stack_can_hold(stack, all, count) ? TN_MOVE_PLACE : TN_MOVE_FAIL;
    return move;
}

tn_move tn_choose(tn_chooser *chooser) {
    return chooser->stack->model->has_holes ? choose_lowest(chooser) : choose_in_valleys(chooser);
}
