#include "memory/plan/exact/prune.h"

enum {
    TICKS_PER_SECTION = 2,
    TICKS_PER_ITEM = 2,
    TICKS_PER_SORTED_ITEM = 20
};

static tn_span find_basin(const tn_stack *stack, tn_span span, uint64_t height) {
    while (stack->bridges[span.first] != 0 && stack->floors[span.first - 1] < height) {
        span.first--;
    }
    while (stack->bridges[span.end] != 0 && stack->floors[span.end] < height) {
        span.end++;
    }
    stack->meter->ticks += span.end - span.first;
    return span;
}

static tn_span add_walls(const tn_stack *stack, tn_span span) {
    return (tn_span){span.first - (stack->bridges[span.first] != 0),
                     span.end + (stack->bridges[span.end] != 0)};
}

/* Notes a failure. Gives the sections around it that are below `height`, with their walls. */
static tn_span blame(tn_stack *stack, uint32_t section, uint64_t height) {
    stack->weights[section]++;
    return add_walls(stack, find_basin(stack, (tn_span){section, section + 1}, height));
}

/* Lists the items inside a basin that could lie below `height`. */
static uint32_t list_fillers(tn_stack *stack, tn_span basin, uint64_t height) {
    const tn_model *model = stack->model;
    uint32_t count = 0;
    uint64_t ticks = TICKS_PER_ITEM * (model->starts[basin.end] - model->starts[basin.first]);
    for (uint32_t i = model->starts[basin.first]; i < model->starts[basin.end]; i++) {
        const tn_item *item = &model->items[i];
        if (tn_stack_is_left(stack, i) &&
            (item->end <= basin.end || stack->floors[basin.end] < height)) {
            uint64_t lowest = item->pin == TN_NO_OFFSET ? stack->least[i] : item->pin;
            for (uint32_t section = item->first; section < tn_min(item->end, basin.end);
                 section++) {
                lowest = tn_max(lowest, stack->floors[section]);
            }
            stack->order[count] = (tn_keyed){tn_align_up(lowest, item->alignment), i};
            count += stack->order[count].key < height;
            ticks += TICKS_PER_ITEM + tn_min(item->end, basin.end) - item->first;
        }
    }
    stack->meter->ticks += ticks;
    return count;
}

/* Sets each section's scratch to the height from which all its items would just fit. Gives the
 * lowest of those. */
static uint64_t find_room(tn_stack *stack, tn_span span) {
    uint64_t lowest = UINT64_MAX;
    for (uint32_t section = span.first; section < span.end; section++) {
        stack->scratch[section] = tn_stack_get_ceiling(stack, section) - stack->loads[section];
        lowest = tn_min(lowest, stack->scratch[section]);
    }
    stack->meter->ticks += TICKS_PER_SECTION * (span.end - span.first);
    return lowest;
}

/* In each section and for each height, the items that cannot start lower must fit above it. Counts
 * the listed items out of the scratch, lowest first. */
static bool take_room(tn_stack *stack, uint32_t count, uint32_t end_section, tn_span *out_cause) {
    uint64_t *room = stack->scratch;
    tn_sort_keyed(stack->order, stack->order + count, count);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t lowest = stack->order[i].key;
        TN_EACH_PIECE(piece, stack->model, &stack->model->items[stack->order[i].index]) {
            uint32_t end = (uint32_t)tn_min(piece->end, end_section);
            stack->meter->ticks += TICKS_PER_SORTED_ITEM + tn_excess(end, piece->first);
            for (uint32_t section = piece->first; section < end; section++) {
                if (room[section] < lowest) {
                    *out_cause = blame(stack, section, lowest);
                    return false;
                }
                room[section] += piece->to - piece->from;
            }
        }
    }
    return true;
}

bool tn_stack_can_hold(tn_stack *stack, tn_span span, uint32_t count) {
    (void)find_room(stack, span);
    return take_room(stack, count, span.end, &span);
}

/* Whatever reaches out of a basin lies above its walls, so only the items inside can fill it. */
static bool can_fill(tn_stack *stack, tn_span basin, uint64_t height, tn_span *out_cause) {
    if (find_room(stack, basin) >= height) {
        return true;
    }
    if (!take_room(stack, list_fillers(stack, basin, height), basin.end, out_cause)) {
        return false;
    }
    for (uint32_t section = basin.first; section < basin.end; section++) {
        if (stack->scratch[section] < height &&
            stack->scratch[section] < tn_stack_get_ceiling(stack, section)) {
            *out_cause = blame(stack, section, height);
            return false;
        }
    }
    return true;
}

bool tn_stack_can_fill_beside(tn_stack *stack, const tn_item *item, tn_span *out_cause) {
    uint64_t height = stack->floors[item->first];
    tn_span left = {item->first, item->first};
    while (stack->bridges[left.first] != 0 && stack->floors[left.first - 1] < height) {
        left.first--;
    }
    if (!can_fill(stack, left, height, out_cause)) {
        return false;
    }
    height = stack->floors[item->end - 1];
    tn_span right = {item->end, item->end};
    while (stack->bridges[right.end] != 0 && stack->floors[right.end] < height &&
           right.end - right.first < stack->horizon) {
        right.end++;
    }
    return can_fill(stack, right, height, out_cause);
}

bool tn_stack_has_headroom(tn_stack *stack, tn_span span, tn_span *out_cause) {
    for (uint32_t section = span.first; section < span.end; section++) {
        if (stack->loads[section] != 0 &&
            stack->floors[section] + stack->loads[section] > tn_stack_get_ceiling(stack, section)) {
            *out_cause = blame(stack, section, 0);
            return false;
        }
    }
    stack->meter->ticks += span.end - span.first + TICKS_PER_ITEM * stack->pinned_count;
    for (uint32_t i = 0; i < stack->pinned_count; i++) {
        const tn_item *item = &stack->model->items[stack->pinned[i]];
        if (item->first >= span.end || item->end <= span.first ||
            !tn_stack_is_left(stack, stack->pinned[i])) {
            continue;
        }
        TN_EACH_PIECE(piece, stack->model, item) {
            uint32_t end = (uint32_t)tn_min(piece->end, span.end);
            for (uint32_t at = (uint32_t)tn_max(piece->first, span.first); at < end; at++) {
                stack->meter->ticks++;
                if (stack->floors[at] > item->pin + piece->from) {
                    *out_cause = blame(stack, at, 0);
                    return false;
                }
            }
        }
    }
    return true;
}
