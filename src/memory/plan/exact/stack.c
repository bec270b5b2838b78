#include "memory/plan/exact/stack.h"

#include <string.h>

#include "memory/plan/exact/prune.h"

enum {
    TRAIL_PER_ENTRY = 64,
    TICKS_PER_SECTION = 2,
    TICKS_PER_ITEM = 2
};

tn_status tn_stack_create(const tn_model *model, tn_pile *pile, tn_meter *meter, tn_stack *stack) {
    size_t sections = (size_t)model->section_count + 1;
    *stack = (tn_stack){.model = model,
                        .meter = meter,
                        .trail_capacity = TRAIL_PER_ENTRY * (sections + model->item_count)};
    TN_TAKE(pile, stack->offsets, model->item_count);
    TN_TAKE(pile, stack->least, model->item_count);
    TN_TAKE(pile, stack->pinned, model->item_count);
    TN_TAKE(pile, stack->order, 2 * (size_t)model->item_count);
    TN_TAKE(pile, stack->floors, sections);
    TN_TAKE(pile, stack->hollows, sections);
    TN_TAKE(pile, stack->loads, sections);
    TN_TAKE(pile, stack->bridges, sections);
    TN_TAKE(pile, stack->toppers, sections);
    TN_TAKE(pile, stack->weights, sections);
    TN_TAKE(pile, stack->scratch, sections);
    TN_TAKE(pile, stack->trail, stack->trail_capacity);
    TN_TRY(tn_pile_check(pile));
    for (uint32_t i = 0; i < model->item_count; i++) {
        if (model->items[i].pin != TN_NO_OFFSET) {
            stack->pinned[stack->pinned_count++] = i;
        }
    }
    return TN_OK;
}

static bool is_topper(const tn_stack *stack, const tn_item *item) {
    return item->size > item->extent &&
           stack->ceiling + stack->model->unit - (item->size - item->extent) <= stack->capacity;
}

static void change(tn_stack *stack, uint64_t *place, uint64_t value) {
    stack->trail[stack->trail_count++] = (tn_change){place, *place};
    *place = value;
}

void tn_stack_rewind(tn_stack *stack, size_t trail_count) {
    while (stack->trail_count > trail_count) {
        const tn_change *last = &stack->trail[--stack->trail_count];
        *last->place = last->old_value;
    }
}

uint64_t tn_stack_find_rest(const tn_stack *stack, const tn_item *item) {
    if (item->pin != TN_NO_OFFSET) {
        return item->pin;
    }
    uint64_t rest = 0;
    TN_EACH_PIECE(piece, stack->model, item) {
        uint64_t top = 0;
        for (uint32_t section = piece->first; section < piece->end; section++) {
            top = tn_max(top, stack->floors[section] - stack->hollows[section]);
        }
        rest = tn_max(rest, tn_excess(top, piece->from));
    }
    stack->meter->ticks += item->end - item->first + TICKS_PER_ITEM;
    return tn_align_up(rest, item->alignment);
}

bool tn_stack_reset(tn_stack *stack, uint64_t capacity, const uint64_t *allowances) {
    const tn_model *model = stack->model;
    size_t sections = model->section_count;
    stack->capacity = capacity;
    stack->ceiling = capacity - capacity % model->unit;
    stack->allowances = allowances;
    stack->left_count = model->item_count;
    stack->trail_count = 0;
    memcpy(stack->floors, model->floors, sections * sizeof *stack->floors);
    memcpy(stack->loads, model->loads, sections * sizeof *stack->loads);
    memset(stack->hollows, 0, sections * sizeof *stack->hollows);
    memset(stack->bridges, 0, (sections + 1) * sizeof *stack->bridges);
    memset(stack->toppers, 0, (sections + 1) * sizeof *stack->toppers);
    for (uint32_t i = 0; i < model->item_count; i++) {
        const tn_item *item = &model->items[i];
        stack->offsets[i] = TN_NO_OFFSET;
        stack->least[i] = 0;
        stack->bridges[item->first + 1]++;
        stack->bridges[item->end]--;
        stack->toppers[item->first] += is_topper(stack, item);
        stack->toppers[item->end] -= is_topper(stack, item);
    }
    for (size_t section = 1; section <= sections; section++) {
        stack->bridges[section] += stack->bridges[section - 1];
        stack->toppers[section] += stack->toppers[section - 1];
    }
    stack->meter->ticks += 4 * (TICKS_PER_ITEM * model->item_count + sections);
    tn_span all = {0, model->section_count};
    return tn_stack_has_headroom(stack, all, &all);
}

/* Rectangles over the same sections can trade places. So if one has been tried at `offset`, it need
 * not be tried right above `item` there; nor need any of the same size be tried in its stead. */
static void break_symmetry(tn_stack *stack, uint32_t index, uint64_t offset, bool is_placed) {
    const tn_model *model = stack->model;
    const tn_item *item = &model->items[index];
    if (item->piece_count != 1 || item->pin != TN_NO_OFFSET || item->alignment != 1 ||
        model->can_interlock || item->extent > item->size) {
        return;
    }
    for (uint32_t i = model->starts[item->first];
         i < model->starts[item->first + 1] && model->items[i].end <= item->end; i++) {
        const tn_item *other = &model->items[i];
        stack->meter->ticks += TICKS_PER_ITEM;
        if (other->end != item->end || !tn_stack_is_left(stack, i) || other->piece_count != 1 ||
            other->pin != TN_NO_OFFSET || other->alignment != 1 || other->extent > other->size ||
            is_topper(stack, other) != is_topper(stack, item)) {
            continue;
        }
        if (is_placed && stack->least[i] == offset + model->unit) {
            change(stack, &stack->least[i], offset + item->size + model->unit);
        } else if (!is_placed && other->size == item->size && stack->least[i] <= offset) {
            change(stack, &stack->least[i], offset + model->unit);
        }
    }
}

void tn_stack_forbid(tn_stack *stack, uint32_t item, uint64_t offset) {
    change(stack, &stack->least[item], offset + stack->model->unit);
    break_symmetry(stack, item, offset, false);
}

/* `step` is 1 or its negative. */
static void count_item(tn_stack *stack, const tn_item *item, uint32_t step) {
    for (uint32_t section = item->first + 1; section < item->end; section++) {
        stack->bridges[section] += step;
    }
    if (is_topper(stack, item)) {
        for (uint32_t section = item->first; section < item->end; section++) {
            stack->toppers[section] += step;
        }
    }
    stack->left_count += step;
    stack->meter->ticks += TICKS_PER_SECTION * (item->end - item->first);
}

bool tn_stack_place(tn_stack *stack, uint32_t index, uint64_t offset, tn_span *out_cause) {
    const tn_item *item = &stack->model->items[index];
    stack->offsets[index] = offset;
    bool is_allowed = true;
    TN_EACH_PIECE(piece, stack->model, item) {
        for (uint32_t section = piece->first; section < piece->end; section++) {
            is_allowed &= offset + piece->to <= stack->allowances[section];
            if (stack->floors[section] != offset) {
                change(stack, &stack->floors[section], offset);
            }
            if (stack->hollows[section] != 0) {
                change(stack, &stack->hollows[section], 0);
            }
            stack->floors[section] = offset + piece->to;
            stack->loads[section] -= piece->to - piece->from;
        }
    }
    count_item(stack, item, UINT32_MAX);
    break_symmetry(stack, index, offset, true);
    *out_cause = (tn_span){item->first, item->end};
    return (is_allowed || offset + item->extent <= stack->capacity) &&
           tn_stack_has_headroom(stack, *out_cause, out_cause) &&
           (stack->model->has_holes || tn_stack_can_fill_beside(stack, item, out_cause));
}

void tn_stack_lift(tn_stack *stack, uint32_t index) {
    const tn_item *item = &stack->model->items[index];
    uint64_t offset = stack->offsets[index];
    TN_EACH_PIECE(piece, stack->model, item) {
        for (uint32_t section = piece->first; section < piece->end; section++) {
            stack->floors[section] = offset;
            stack->loads[section] += piece->to - piece->from;
        }
    }
    count_item(stack, item, 1);
    stack->offsets[index] = TN_NO_OFFSET;
}

bool tn_stack_raise(tn_stack *stack, tn_span valley, uint64_t height, tn_span *out_cause) {
    const tn_model *model = stack->model;
    *out_cause = valley;
    /* An item that fits wholly in what would stay empty has been tried there. */
    for (uint32_t i = model->starts[valley.first]; i < model->starts[valley.end]; i++) {
        const tn_item *item = &model->items[i];
        if (item->end <= valley.end && tn_stack_is_left(stack, i) &&
            tn_stack_find_rest(stack, item) + item->size <= height) {
            return false;
        }
    }
    for (uint32_t section = valley.first; section < valley.end; section++) {
        change(stack, &stack->hollows[section],
               stack->hollows[section] + height - stack->floors[section]);
        change(stack, &stack->floors[section], height);
    }
    stack->meter->ticks += 4 * TICKS_PER_SECTION * (valley.end - valley.first);
    return tn_stack_has_headroom(stack, valley, out_cause);
}
