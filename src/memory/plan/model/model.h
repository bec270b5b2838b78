/* The problem as the engines see it: rigid items to stack over sections of time.
 *
 * An item is a buffer, or a chain of buffers that overwrite each other. A section is a stretch of
 * time whose live set is not part of a neighbour's. Where all alignments share a divisor, sizes are
 * rounded up to it, and the alignments that this satisfies become one. */
#ifndef TN_MEMORY_PLAN_MODEL_MODEL_H
#define TN_MEMORY_PLAN_MODEL_MODEL_H

#include "memory/plan/model/input.h"
#include "memory/plan/model/numbers.h"

/* In the sections [first, end), an item holds its own bytes [from, to). */
typedef struct tn_piece {
    uint32_t first;
    uint32_t end;
    uint64_t from;
    uint64_t to;
} tn_piece;

typedef struct tn_item {
    uint32_t first; /* Its pieces lie in the sections [first, end), in order. */
    uint32_t end;
    uint32_t piece;
    uint32_t piece_count;
    uint64_t size;   /* The highest `to`. */
    uint64_t extent; /* What counts toward the arena's size; it is not rounded. */
    uint64_t alignment;
    uint64_t pin; /* Or TN_NO_OFFSET. */
} tn_item;

typedef struct tn_model {
    tn_item *items; /* By rising `first`. */
    tn_piece *pieces;
    uint32_t item_count;
    uint32_t piece_count;
    uint32_t section_count;
    uint32_t *starts; /* For each section and one more: the first item that starts no earlier. */
    uint64_t *floors; /* For each section: nothing may lie lower. */
    uint64_t *loads;  /* For each section: the bytes of its pieces. */
    uint64_t unit;    /* Divides every size, floor and useful offset. */
    uint64_t bound;   /* No plan has a lower peak. */
    bool is_plain;    /* Only rectangles that may lie anywhere. */
    bool has_pins;
    bool has_holes;     /* Some item skips a section, or has a piece above its offset. */
    bool can_interlock; /* The latter. Stacking one item after another then misses some plans. */
} tn_model;

/* Derives everything from the counts, `items`, `pieces`, `unit` and `floors`. */
TN_MUST_CHECK tn_status tn_model_finish(tn_model *model, tn_pile *pile);

/* The size of the arena that these offsets need. */
uint64_t tn_model_measure(const tn_model *model, const uint64_t *offsets);

static inline const tn_piece *tn_model_pieces_begin(const tn_model *model, const tn_item *item) {
    return &model->pieces[item->piece];
}

static inline const tn_piece *tn_model_pieces_end(const tn_model *model, const tn_item *item) {
    return &model->pieces[item->piece + item->piece_count];
}

#define TN_EACH_PIECE(name, model, item)                                                           \
    for (const tn_piece *name = tn_model_pieces_begin(model, item), /* NOLINT(*-parentheses) */    \
             *name##_end = tn_model_pieces_end(model, item);                                       \
         (name) != name##_end; (name)++)

#endif
