/* What the exact search does next. */
#ifndef TN_MEMORY_PLAN_EXACT_CHOOSE_H
#define TN_MEMORY_PLAN_EXACT_CHOOSE_H

#include "memory/plan/exact/stack.h"

typedef enum tn_move_kind {
    TN_MOVE_PLACE,
    TN_MOVE_FORBID, /* What a failed TN_MOVE_PLACE turns into. */
    TN_MOVE_RAISE,
    TN_MOVE_FAIL,
} tn_move_kind;

typedef struct tn_move {
    tn_move_kind kind;
    uint32_t item;
    uint64_t height;
    tn_span span;  /* The sections that it changes. */
    tn_span cause; /* Those that leave no other choice, or that fail. */
} tn_move;

/* Which section of which valley to cover next. Each also prefers sections that failed before. */
typedef enum tn_focus {
    TN_FOCUS_FEWEST,   /* The fewest ways to go on. */
    TN_FOCUS_TIGHTEST, /* Few ways and little slack. */
    TN_FOCUS_LOWEST,   /* The fewest ways in the lowest valley. */
    TN_FOCUS_COUNT,
} tn_focus;

/* The order in which a search tries things. It has no bearing on what can be found or proved. */
typedef struct tn_tactic {
    tn_focus focus;
    const uint64_t *priorities; /* For each item. */
    uint32_t window;     /* Look at about this many sections, the earliest that are unfinished. */
    uint64_t wall_bonus; /* For an item that touches a wall; twice more if level with it. */
} tn_tactic;

typedef struct tn_chooser {
    tn_stack *stack;
    tn_tactic tactic;
    uint32_t finished_count; /* No items are left for the sections before this one. */
    uint32_t *counts;        /* For each section: the change in the number of candidates over it. */
    uint32_t *supports;      /* For each section: the first from it on that has no hollow. */
    uint32_t *candidates;
    uint64_t *rests; /* For each item. */
} tn_chooser;

TN_MUST_CHECK tn_status tn_chooser_create(tn_stack *stack, tn_pile *pile, tn_chooser *out_chooser);

/* Some item is left. */
tn_move tn_choose(tn_chooser *chooser);

#endif
