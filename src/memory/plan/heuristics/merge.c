#include "memory/plan/heuristics/merge.h"

enum {
    MOST_PASSES = 200,
    TICKS_PER_ENTRY = 25
};

/* An item, or what it has grown to. The lower or earlier of two absorbs the other. */
typedef struct block {
    uint32_t first;
    uint32_t end;
    uint64_t size;
    uint32_t parent; /* Or TN_NO_INDEX. */
    uint64_t height; /* Above the parent. */
} block;

typedef struct merger {
    block *blocks;
    uint32_t *roots; /* The blocks with no parent. */
    uint32_t root_count;
    uint32_t *absorbed; /* In order. */
    uint32_t absorbed_count;
    tn_keyed *order;
    uint64_t *random;
    tn_meter *meter;
} merger;

static void absorb(merger *state, uint32_t parent, uint32_t child, bool is_above) {
    block *grown = &state->blocks[parent];
    block *part = &state->blocks[child];
    part->parent = parent;
    part->height = is_above ? grown->size : 0;
    grown->size += is_above ? part->size : 0;
    grown->end = part->end;
    state->absorbed[state->absorbed_count++] = child;
}

/* An entry's index is a block's, doubled, plus one if it stands for the block's start. */
static void pair_up(merger *state, uint32_t a, uint32_t b, bool stacks) {
    if (stacks) {
        absorb(state, a / 2, b / 2, true);
        return;
    }
    uint32_t earlier = (a % 2 == 0 ? a : b) / 2;
    uint32_t later = (a % 2 == 0 ? b : a) / 2;
    while (state->blocks[earlier].parent != TN_NO_INDEX) {
        earlier = state->blocks[earlier].parent;
    }
    const block *left = &state->blocks[earlier];
    const block *right = &state->blocks[later];
    /* The keys are hashes, so equal ones prove nothing. */
    if (a % 2 != b % 2 && left->end == right->first && left->size == right->size) {
        absorb(state, earlier, later, false);
    }
}

static uint64_t hash_edge(uint64_t size, uint32_t section) {
    uint64_t state = tn_random_next(&size) + section;
    return tn_random_next(&state) >> 24;
}

/* Pairs blocks of equal spans, or else blocks whose end and start are equal edges. */
static void run_pass(merger *state, bool stacks, unsigned boldness) {
    tn_keyed *order = state->order;
    uint32_t count = 0;
    for (uint32_t i = 0; i < state->root_count; i++) {
        uint32_t index = state->roots[i];
        const block *root = &state->blocks[index];
        if (stacks) {
            order[count++] = (tn_keyed){(uint64_t)root->first << 32 | root->end, 2 * index};
        } else {
            order[count++] = (tn_keyed){hash_edge(root->size, root->end), 2 * index};
            order[count++] = (tn_keyed){hash_edge(root->size, root->first), 2 * index + 1};
        }
    }
    tn_sort_keyed(order, order + count, count);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && order[end].key == order[first].key) {
            end++;
        }
        uint32_t size = end - first;
        if (size == 2 || (size > 2 && tn_random_below(state->random, 16) < boldness)) {
            uint32_t a = (uint32_t)tn_random_below(state->random, size);
            uint32_t b = (a + 1 + (uint32_t)tn_random_below(state->random, size - 1)) % size;
            pair_up(state, order[first + a].index, order[first + b].index, stacks);
        }
    }
    uint32_t kept_count = 0;
    for (uint32_t i = 0; i < state->root_count; i++) {
        state->roots[kept_count] = state->roots[i];
        kept_count += state->blocks[state->roots[i]].parent == TN_NO_INDEX;
    }
    state->root_count = kept_count;
    state->meter->ticks += (uint64_t)TICKS_PER_ENTRY * count;
}

/* Doubtful pairs wait until no sure ones are left, since those often settle the doubt. */
static void merge_all(merger *state, unsigned boldness) {
    unsigned idle_count = 0;
    for (int pass = 0; pass < MOST_PASSES && idle_count < 6 && !tn_meter_is_spent(state->meter);
         pass++) {
        uint32_t before = state->root_count;
        run_pass(state, pass % 2 == 1, idle_count >= 2 ? boldness : 0);
        idle_count = state->root_count == before ? idle_count + 1 : 0;
    }
}

/* Writes the roots as items, without the section boundaries that none of them has. */
static void write_items(merger *state, uint32_t *renamed, uint32_t section_count,
                        tn_merged *merged) {
    tn_model *model = &merged->model;
    for (uint32_t i = 0; i < state->root_count; i++) {
        const block *root = &state->blocks[state->roots[i]];
        state->order[i] = (tn_keyed){(uint64_t)root->first << 32 | root->end, state->roots[i]};
        renamed[root->first + 1] = renamed[root->end + 1] = 1;
    }
    for (uint32_t section = 0; section < section_count; section++) {
        renamed[section + 1] += renamed[section];
    }
    tn_sort_keyed(state->order, state->order + state->root_count, state->root_count);
    model->item_count = model->piece_count = state->root_count;
    model->section_count = renamed[section_count];
    for (uint32_t i = 0; i < state->root_count; i++) {
        const block *root = &state->blocks[state->order[i].index];
        merged->owners[state->order[i].index] = i;
        model->pieces[i] = (tn_piece){renamed[root->first], renamed[root->end], 0, root->size};
        model->items[i] = (tn_item){.first = renamed[root->first],
                                    .end = renamed[root->end],
                                    .piece = i,
                                    .piece_count = 1,
                                    .size = root->size,
                                    .alignment = 1,
                                    .pin = TN_NO_OFFSET};
    }
}

tn_status tn_merge(const tn_model *whole, unsigned boldness, uint64_t *random, tn_meter *meter,
                   tn_pile *pile, tn_merged *out_merged) {
    *out_merged = (tn_merged){.model.unit = whole->unit};
    uint32_t count = whole->item_count;
    merger state = {.root_count = count, .random = random, .meter = meter};
    uint32_t *renamed = NULL;
    TN_TAKE(pile, state.blocks, count);
    TN_TAKE(pile, state.roots, count);
    TN_TAKE(pile, state.absorbed, count);
    TN_TAKE(pile, state.order, 4 * (size_t)count);
    TN_TAKE(pile, renamed, whole->section_count + 2);
    TN_TAKE(pile, out_merged->owners, count);
    TN_TAKE(pile, out_merged->heights, count);
    TN_TAKE(pile, out_merged->model.items, count);
    TN_TAKE(pile, out_merged->model.pieces, count);
    TN_TAKE(pile, out_merged->model.floors, whole->section_count);
    TN_TRY(tn_pile_check(pile));
    for (uint32_t i = 0; i < count; i++) {
        const tn_item *item = &whole->items[i];
        state.blocks[i] = (block){item->first, item->end, item->size, TN_NO_INDEX, 0};
        state.roots[i] = i;
    }
    merge_all(&state, boldness);
    write_items(&state, renamed, whole->section_count, out_merged);
    for (uint32_t i = state.absorbed_count; i-- > 0;) {
        uint32_t child = state.absorbed[i];
        uint32_t parent = state.blocks[child].parent;
        out_merged->owners[child] = out_merged->owners[parent];
        out_merged->heights[child] = out_merged->heights[parent] + state.blocks[child].height;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint64_t *extent = &out_merged->model.items[out_merged->owners[i]].extent;
        *extent = tn_max(*extent, out_merged->heights[i] + whole->items[i].extent);
    }
    return tn_model_finish(&out_merged->model, pile);
}
