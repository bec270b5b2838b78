/* A partial plan that grows from the bottom up and can be taken apart again: the exact search's
 * state. */
#ifndef TN_MEMORY_PLAN_EXACT_STACK_H
#define TN_MEMORY_PLAN_EXACT_STACK_H

#include "memory/plan/model/meter.h"
#include "memory/plan/model/model.h"

/* The sections [first, end). As the cause of a failure: whatever is elsewhere, their floors and the
 * items that are left for them allow no plan. */
typedef struct tn_span {
    uint32_t first;
    uint32_t end;
} tn_span;

typedef struct tn_change {
    uint64_t *place;
    uint64_t old_value;
} tn_change;

typedef struct tn_stack {
    const tn_model *model;
    tn_meter *meter;
    uint64_t capacity;
    uint64_t ceiling;           /* The capacity, rounded down to the unit. */
    const uint64_t *allowances; /* For each section: a height that is accepted even so. */
    uint32_t horizon;           /* How many sections ahead a placement is tested. */
    uint32_t left_count;
    /* For each item: */
    uint64_t *offsets; /* TN_NO_OFFSET until it is placed. */
    uint64_t *least;   /* Lower offsets have been tried. */
    /* For each section: */
    uint64_t *floors;
    uint64_t *hollows; /* The empty bytes right under the floor. */
    uint64_t *loads;   /* Of the items left. */
    uint32_t *bridges; /* Items left that span both it and the one before. */
    uint32_t *toppers; /* Items left whose padding lets them pass the ceiling by a unit. */
    uint64_t *weights; /* Grows where failures are found. */
    uint64_t *scratch;
    tn_keyed *order;
    uint32_t *pinned;
    uint32_t pinned_count;
    tn_change *trail;
    size_t trail_count;
    size_t trail_capacity;
} tn_stack;

TN_MUST_CHECK tn_status tn_stack_create(const tn_model *model, tn_pile *pile, tn_meter *meter,
                                        tn_stack *stack);

/* Empties the stack, and borrows `allowances`. False if some section has no room for its load. */
bool tn_stack_reset(tn_stack *stack, uint64_t capacity, const uint64_t *allowances);

/* False if the trail may not hold one more move. */
static inline bool tn_stack_has_room(const tn_stack *stack) {
    return stack->trail_capacity - stack->trail_count >=
           2 * (size_t)stack->model->section_count + stack->model->item_count;
}

static inline bool tn_stack_is_left(const tn_stack *stack, uint32_t item) {
    return stack->offsets[item] == TN_NO_OFFSET;
}

static inline uint64_t tn_stack_get_ceiling(const tn_stack *stack, uint32_t section) {
    return tn_max(stack->allowances[section],
                  stack->ceiling + (stack->toppers[section] != 0 ? stack->model->unit : 0));
}

/* How many more bytes a section can leave empty. */
static inline uint64_t tn_stack_get_slack(const tn_stack *stack, uint32_t section) {
    return tn_excess(tn_stack_get_ceiling(stack, section),
                     stack->floors[section] + stack->loads[section]);
}

/* The item's pin, or where it lands when dropped on the placed items. */
uint64_t tn_stack_find_rest(const tn_stack *stack, const tn_item *item);

/* The three moves. Those that give false have shown a failure, and must still be undone. */
bool tn_stack_place(tn_stack *stack, uint32_t item, uint64_t offset, tn_span *out_cause);
bool tn_stack_raise(tn_stack *stack, tn_span valley, uint64_t height, tn_span *out_cause);
void tn_stack_forbid(tn_stack *stack, uint32_t item, uint64_t offset);

/* Undoes the latest move: lifts its item if it placed one, then rewinds the trail to its count from
 * before the move. */
void tn_stack_lift(tn_stack *stack, uint32_t item);
void tn_stack_rewind(tn_stack *stack, size_t trail_count);

#endif
