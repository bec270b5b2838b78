/* The top of what is placed is a list of flat ledges. A ledge between two higher ones is a valley.
 * It takes the best item that fits, or else rises to its lower wall.
 *
 * An item is the point (first, end), so the items that fit a valley are a quadrant. They are found
 * in a tree of bounding boxes over the points in Z order, whose nodes know their best item. Most
 * valleys have no item, which the tree is slowest to find out, so that is asked first. */
#include "memory/plan/heuristics/skyline.h"

#include "memory/plan/model/minima.h"
#include "memory/plan/model/profile.h"

enum {
    INDEX_BITS = 24,
    INDEX_MASK = (1 << INDEX_BITS) - 1,
    LEAF_ITEMS = 8,
    MOST_TO_SCAN = 96,
    TICKS_PER_SCAN = 2,
    TICKS_PER_NODE = 5,
    TICKS_PER_QUESTION = 50,
    TICKS_PER_VALLEY = 25,
    TICKS_PER_ITEM = 30
};

/* A key is an item's priority and index. It is zero once the item is placed. */
typedef struct point {
    uint64_t key;
    uint32_t first;
    uint32_t end;
} point;

/* Of the items under it that are left. */
typedef struct node {
    point best;
    uint32_t last_first;
    uint32_t first_end;
} node;

/* Stored at its first section. */
typedef struct ledge {
    uint64_t height;
    uint32_t end;
    uint32_t previous;
} ledge;

struct tn_skyline {
    const tn_model *model;
    tn_meter *meter;
    point *points;   /* By item. */
    point *leaves;   /* In Z order. */
    uint32_t *slots; /* Each item's place among the leaves. */
    node *nodes;     /* A heap from 1. */
    uint32_t leaf_count;
    uint32_t *diagonal; /* By section: the first slot from the point (section, section) on. */
    tn_minima ends;     /* Of the items that are left. */
    uint64_t *floors;   /* The top of the pinned items. */
    ledge *ledges;
};

static uint64_t spread_bits(uint64_t bits) {
    bits = (bits | bits << 16) & UINT64_C(0x0000ffff0000ffff);
    bits = (bits | bits << 8) & UINT64_C(0x00ff00ff00ff00ff);
    bits = (bits | bits << 4) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    bits = (bits | bits << 2) & UINT64_C(0x3333333333333333);
    return (bits | bits << 1) & UINT64_C(0x5555555555555555);
}

static void build_tree(tn_skyline *skyline, tn_keyed *order) {
    const tn_model *model = skyline->model;
    for (uint32_t i = 0; i < model->item_count; i++) {
        const tn_item *item = &model->items[i];
        skyline->points[i] = (point){0, item->first, item->end};
        order[i] = (tn_keyed){spread_bits(item->first) << 1 | spread_bits(item->end), i};
    }
    tn_sort_keyed(order, order + model->item_count, model->item_count);
    for (uint32_t section = 0, slot = 0; section <= model->section_count; section++) {
        while (slot < model->item_count && order[slot].key < 3 * spread_bits(section)) {
            slot++;
        }
        skyline->diagonal[section] = slot;
    }
    for (uint32_t slot = 0; slot < model->item_count; slot++) {
        skyline->leaves[slot] = skyline->points[order[slot].index];
        skyline->slots[order[slot].index] = slot;
    }
}

static void raise_over_pins(tn_skyline *skyline, tn_profile *pins) {
    const tn_model *model = skyline->model;
    for (uint32_t i = 0; i < model->item_count; i++) {
        const tn_item *item = &model->items[i];
        if (item->pin != TN_NO_OFFSET) {
            tn_profile_raise(pins, item->first, item->end, item->pin + item->size);
        }
    }
    for (uint32_t section = 0; section < model->section_count; section++) {
        skyline->floors[section] = tn_profile_find_highest(pins, section, section + 1);
    }
}

tn_status tn_skyline_create(const tn_model *model, tn_pile *pile, tn_meter *meter,
                            tn_skyline **out_skyline) {
    tn_skyline *skyline = *out_skyline = tn_pile_take(pile, 1, sizeof *skyline);
    TN_TRY(tn_pile_check(pile));
    *skyline = (tn_skyline){.model = model, .meter = meter};
    skyline->leaf_count =
        (uint32_t)tn_power_of_two_from((model->item_count + LEAF_ITEMS - 1) / LEAF_ITEMS);
    TN_TAKE(pile, skyline->points, model->item_count);
    TN_TAKE(pile, skyline->slots, model->item_count);
    TN_TAKE(pile, skyline->leaves, (size_t)skyline->leaf_count * LEAF_ITEMS);
    TN_TAKE(pile, skyline->nodes, 2 * (size_t)skyline->leaf_count);
    TN_TAKE(pile, skyline->diagonal, model->section_count + 1);
    skyline->ends = tn_minima_create(model->item_count, pile);
    TN_TAKE(pile, skyline->floors, model->section_count);
    TN_TAKE(pile, skyline->ledges, model->section_count + 1);
    TN_TRY(tn_pile_check(pile));
    TN_LOCAL_PILE(scratch);
    tn_keyed *order = tn_pile_take(&scratch, 2 * (size_t)model->item_count, sizeof *order);
    tn_profile pins = tn_profile_create(model->has_pins ? model->section_count : 0, &scratch);
    TN_TRY(tn_pile_check(&scratch));
    build_tree(skyline, order);
    if (model->has_pins) {
        raise_over_pins(skyline, &pins);
    }
    meter->ticks += (uint64_t)TICKS_PER_ITEM * model->item_count;
    return TN_OK;
}

static node join(const node *a, const node *b) {
    return (node){(b->best.key > a->best.key ? b : a)->best,
                  (uint32_t)tn_max(a->last_first, b->last_first),
                  (uint32_t)tn_min(a->first_end, b->first_end)};
}

static node sum_up_leaves(const point *leaves) {
    node box = {.first_end = UINT32_MAX};
    uint32_t winner = 0;
    for (uint32_t i = 0; i < LEAF_ITEMS; i++) {
        uint32_t is_left = 0 - (uint32_t)(leaves[i].key != 0);
        winner = leaves[i].key > leaves[winner].key ? i : winner;
        box.last_first = (uint32_t)tn_max(box.last_first, leaves[i].first & is_left);
        box.first_end = (uint32_t)tn_min(box.first_end, leaves[i].end | ~is_left);
    }
    box.best = leaves[winner];
    return box;
}

/* Says whether the node has changed. */
static bool refresh(tn_skyline *skyline, uint32_t index) {
    node *nodes = skyline->nodes;
    const node old = nodes[index];
    nodes[index] =
        index < skyline->leaf_count
            ? join(&nodes[2 * index], &nodes[2 * index + 1])
            : sum_up_leaves(&skyline->leaves[(index - skyline->leaf_count) * LEAF_ITEMS]);
    return nodes[index].best.key != old.best.key || nodes[index].last_first != old.last_first ||
           nodes[index].first_end != old.first_end;
}

static void remove_item(tn_skyline *skyline, uint32_t item) {
    uint32_t slot = skyline->slots[item];
    skyline->points[item].key = skyline->leaves[slot].key = 0;
    tn_minima_remove(&skyline->ends, item);
    for (uint32_t i = skyline->leaf_count + slot / LEAF_ITEMS; i != 0 && refresh(skyline, i);
         i /= 2) {
        skyline->meter->ticks += TICKS_PER_NODE;
    }
}

static uint64_t scan(const point *points, uint32_t count, uint32_t first, uint32_t end,
                     uint64_t best) {
    for (uint32_t i = 0; i < count; i++) {
        uint64_t fits = (points[i].first >= first) & (points[i].end <= end);
        best = tn_max(best, points[i].key & (0 - fits));
    }
    return best;
}

/* The highest key among the items inside [first, end), or zero. */
static uint64_t find_best(tn_skyline *skyline, uint32_t first, uint32_t end) {
    const uint32_t *starts = skyline->model->starts;
    uint32_t start_count = starts[end] - starts[first];
    if (start_count <= MOST_TO_SCAN) {
        skyline->meter->ticks += TICKS_PER_SCAN * start_count;
        return scan(&skyline->points[starts[first]], start_count, first, end, 0);
    }
    skyline->meter->ticks += TICKS_PER_QUESTION;
    if (!tn_minima_has_any(&skyline->ends, starts[first], starts[end], end)) {
        return 0;
    }
    /* In Z order the quadrant lies between its two corners, and so under two neighbouring nodes. */
    uint32_t left = skyline->leaf_count + skyline->diagonal[first] / LEAF_ITEMS;
    uint32_t right = skyline->leaf_count + (skyline->diagonal[end] - 1) / LEAF_ITEMS;
    for (; right - left > 1; right /= 2) {
        left /= 2;
    }
    uint64_t best = 0;
    uint32_t pending[INDEX_BITS + 2] = {left, right};
    for (uint32_t depth = 1 + right - left; depth != 0;) {
        uint32_t index = pending[--depth];
        const node *box = &skyline->nodes[index];
        skyline->meter->ticks += TICKS_PER_NODE;
        if (box->best.key <= best || box->last_first < first || box->first_end > end) {
            continue;
        }
        if (box->best.first >= first && box->best.end <= end) {
            best = box->best.key;
        } else if (index >= skyline->leaf_count) {
            best = scan(&skyline->leaves[(index - skyline->leaf_count) * LEAF_ITEMS], LEAF_ITEMS,
                        first, end, best);
        } else {
            const node *children = &skyline->nodes[2 * index];
            uint32_t better = children[1].best.key > children[0].best.key;
            pending[depth++] = 2 * index + 1 - better;
            pending[depth++] = 2 * index + better;
        }
    }
    return best;
}

/* Cuts the ledge at `start` in two at `section`, unless that is one of its ends. */
static void split(ledge *ledges, uint32_t start, uint32_t section) {
    if (section != start && section != ledges[start].end) {
        ledges[section] = (ledge){ledges[start].height, ledges[start].end, start};
        ledges[ledges[section].end].previous = section;
        ledges[start].end = section;
    }
}

static void place(tn_skyline *skyline, uint32_t valley, const tn_item *item, uint64_t offset) {
    ledge *ledges = skyline->ledges;
    split(ledges, valley, item->first);
    uint32_t start = item->first;
    TN_EACH_PIECE(piece, skyline->model, item) {
        split(ledges, start, piece->first);
        split(ledges, piece->first, piece->end);
        ledges[piece->first].height = offset + piece->to;
        start = piece->end;
    }
}

static void reset(tn_skyline *skyline, const uint64_t *priorities, uint64_t *offsets) {
    const tn_model *model = skyline->model;
    for (uint32_t i = 0; i < model->item_count; i++) {
        offsets[i] = model->items[i].pin;
        uint64_t key = (priorities[i] + 1) << INDEX_BITS | (INDEX_MASK - i);
        skyline->points[i].key = skyline->leaves[skyline->slots[i]].key =
            offsets[i] == TN_NO_OFFSET ? key : 0;
        skyline->ends.levels[0][i] = offsets[i] == TN_NO_OFFSET ? model->items[i].end : UINT32_MAX;
    }
    tn_minima_refresh(&skyline->ends);
    for (uint32_t i = 2 * skyline->leaf_count; --i != 0;) {
        refresh(skyline, i);
    }
    uint32_t previous = 0;
    for (uint32_t first = 0, end = 0; first < model->section_count; previous = first, first = end) {
        while (end < model->section_count && skyline->floors[end] == skyline->floors[first]) {
            end++;
        }
        skyline->ledges[first] = (ledge){skyline->floors[first], end, previous};
    }
    skyline->ledges[model->section_count] = (ledge){.height = UINT64_MAX};
    skyline->meter->ticks += (uint64_t)TICKS_PER_ITEM * model->item_count + model->section_count;
}

bool tn_skyline_run(tn_skyline *skyline, const uint64_t *priorities, bool may_stop,
                    uint64_t *out_offsets) {
    reset(skyline, priorities, out_offsets);
    ledge *ledges = skyline->ledges;
    uint32_t at = 0;
    while (skyline->nodes[1].best.key != 0) {
        ledge *here = &ledges[at];
        uint64_t left = at == 0 ? UINT64_MAX : ledges[here->previous].height;
        uint64_t right = ledges[here->end].height;
        if (left <= here->height) {
            at = here->previous;
        } else if (right < here->height) {
            at = here->end;
        } else if (right == here->height) {
            here->end = ledges[here->end].end;
            ledges[here->end].previous = at;
        } else if (may_stop && tn_meter_is_spent(skyline->meter)) {
            return false;
        } else {
            skyline->meter->ticks += TICKS_PER_VALLEY;
            uint64_t key = find_best(skyline, at, here->end);
            if (key == 0) {
                here->height = tn_min(left, right);
                continue;
            }
            uint32_t index = INDEX_MASK - (uint32_t)(key & INDEX_MASK);
            const tn_item *item = &skyline->model->items[index];
            out_offsets[index] = tn_align_up(here->height, item->alignment);
            place(skyline, at, item, out_offsets[index]);
            remove_item(skyline, index);
        }
    }
    return true;
}
