/* A segment tree over the sections keeps the taken bytes as merged spans, so that a dense stack of
 * any number of items is passed in one step. */
#include "memory/plan/heuristics/first_fit.h"
#include "base/containers/vector.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_NODES = 4 * 32, /* That one range touches: on each level, two inside and two across. */
    TICKS_PER_SET = 25,
    TICKS_PER_STEP = 3
};

typedef struct span {
    uint64_t from;
    uint64_t to;
} span;

/* Rising, with gaps between. */
typedef TN_VECTOR(span) span_set;

typedef struct node {
    span_set throughout; /* Taken by pieces that cover this node, but not its parent. */
    span_set somewhere;  /* Those, and the same of every node below. */
} node;

typedef struct packer {
    const tn_model *model;
    tn_meter *meter;
    node *nodes; /* A heap from 1. */
    uint32_t leaf_count;
} packer;

/* The nodes that make up a range of sections, and those that reach across its ends. */
typedef struct cover {
    uint32_t inside[MOST_NODES / 2];
    uint32_t across[MOST_NODES / 2];
    uint32_t inside_count;
    uint32_t across_count;
} cover;

static void find_cover(const packer *state, const tn_piece *piece, cover *found) {
    found->inside_count = found->across_count = 0;
    uint32_t first = piece->first + state->leaf_count;
    uint32_t end = piece->end + state->leaf_count;
    for (uint32_t left = first, right = end; left < right; left = (left + 1) / 2, right /= 2) {
        if (left % 2 == 1) {
            found->inside[found->inside_count++] = left;
        }
        if (right % 2 == 1) {
            found->inside[found->inside_count++] = right - 1;
        }
    }
    for (uint32_t level = 1; first >> level != 0; level++) {
        bool cuts_first = first >> level << level != first;
        if (cuts_first) {
            found->across[found->across_count++] = first >> level;
        }
        if (end >> level << level != end && !(cuts_first && end >> level == first >> level)) {
            found->across[found->across_count++] = end >> level;
        }
    }
}

/* The first span that ends after `byte`. */
static uint32_t find_span(const span_set *set, uint64_t byte) {
    uint32_t low = 0;
    for (uint32_t high = set->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (set->items[middle].to > byte) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static tn_status add_span(packer *state, span_set *set, span added) {
    uint32_t first = added.from == 0 ? 0 : find_span(set, added.from - 1);
    uint32_t end = first;
    for (; end < set->count && set->items[end].from <= added.to; end++) {
        added =
            (span){tn_min(added.from, set->items[end].from), tn_max(added.to, set->items[end].to)};
    }
    uint32_t count = set->count;
    if (first == end && count == set->capacity) {
        TN_TRY(tn_vector_extend(set));
    }
    if (end != first + 1) {
        memmove(&set->items[first + 1], &set->items[end], (count - end) * sizeof added);
        state->meter->ticks += (count - end) / 4;
    }
    set->items[first] = added;
    set->count = count + 1 - (end - first);
    state->meter->ticks += TICKS_PER_SET;
    return TN_OK;
}

static tn_status occupy(packer *state, const tn_item *item, uint64_t offset) {
    TN_EACH_PIECE(piece, state->model, item) {
        span taken = {offset + piece->from, offset + piece->to};
        cover found;
        find_cover(state, piece, &found);
        for (uint32_t i = 0; i < found.inside_count; i++) {
            TN_TRY(add_span(state, &state->nodes[found.inside[i]].throughout, taken));
            TN_TRY(add_span(state, &state->nodes[found.inside[i]].somewhere, taken));
        }
        for (uint32_t i = 0; i < found.across_count; i++) {
            TN_TRY(add_span(state, &state->nodes[found.across[i]].somewhere, taken));
        }
    }
    return TN_OK;
}

/* What is left to pass of one set. */
typedef struct cursor {
    const span *next;
    const span *end;
} cursor;

/* The lowest aligned offset, from `offset` on, at which one piece fits. */
static uint64_t fit_piece(packer *state, const tn_piece *piece, uint64_t alignment,
                          uint64_t offset) {
    cover found;
    find_cover(state, piece, &found);
    cursor cursors[MOST_NODES];
    uint32_t count = 0;
    for (uint32_t i = 0; i < found.inside_count + found.across_count; i++) {
        const span_set *set = i < found.inside_count
                                  ? &state->nodes[found.inside[i]].somewhere
                                  : &state->nodes[found.across[i - found.inside_count]].throughout;
        uint32_t first = offset == 0 ? 0 : find_span(set, offset + piece->from);
        if (first != set->count) {
            cursors[count++] = (cursor){set->items + first, set->items + set->count};
        }
    }
    uint64_t steps = TICKS_PER_SET;
    for (uint32_t i = 0, calm = 0; calm < count; i = i + 1 == count ? 0 : i + 1, calm++, steps++) {
        cursor *at = &cursors[i];
        for (; at->next != at->end && at->next->from < offset + piece->to; at->next++, steps++) {
            if (at->next->to > offset + piece->from) {
                offset = tn_align_up(at->next->to - piece->from, alignment);
                calm = 0;
            }
        }
    }
    state->meter->ticks += TICKS_PER_STEP * steps;
    return offset;
}

static uint64_t fit_item(packer *state, const tn_item *item) {
    const tn_piece *pieces = tn_model_pieces_begin(state->model, item);
    uint64_t offset = 0;
    for (uint32_t i = 0, calm = 0; calm < item->piece_count; i = (i + 1) % item->piece_count) {
        uint64_t lowest = fit_piece(state, &pieces[i], item->alignment, offset);
        calm = lowest == offset ? calm + 1 : 1;
        offset = lowest;
    }
    return offset;
}

static tn_status pack(packer *state, const tn_keyed *order, uint64_t ceiling, uint64_t *offsets,
                      bool *out_done) {
    const tn_model *model = state->model;
    for (uint32_t i = 0; i < model->item_count; i++) {
        offsets[i] = model->items[i].pin;
        if (offsets[i] != TN_NO_OFFSET) {
            TN_TRY(occupy(state, &model->items[i], offsets[i]));
        }
    }
    for (uint32_t i = 0; i < model->item_count; i++) {
        const tn_item *item = &model->items[order[i].index];
        if (item->pin == TN_NO_OFFSET) {
            uint64_t offset = offsets[order[i].index] = fit_item(state, item);
            if (offset + item->extent > ceiling || tn_meter_is_spent(state->meter)) {
                return TN_OK;
            }
            TN_TRY(occupy(state, item, offset));
        }
    }
    *out_done = true;
    return TN_OK;
}

tn_status tn_first_fit(const tn_model *model, const tn_keyed *order, uint64_t ceiling,
                       tn_meter *meter, uint64_t *out_offsets, bool *out_done) {
    *out_done = false;
    packer state = {.model = model, .meter = meter};
    state.leaf_count = (uint32_t)tn_power_of_two_from(model->section_count);
    state.nodes = calloc(2 * (size_t)state.leaf_count, sizeof *state.nodes);
    if (state.nodes == NULL) {
        return tn_fail_for_plan_memory();
    }
    tn_status status = pack(&state, order, ceiling, out_offsets, out_done);
    for (uint32_t i = 0; i < 2 * state.leaf_count; i++) {
        free(state.nodes[i].throughout.items);
        free(state.nodes[i].somewhere.items);
    }
    meter->ticks += (uint64_t)TICKS_PER_SET * 4 * model->section_count;
    free(state.nodes);
    return status;
}
