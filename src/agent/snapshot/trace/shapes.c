#include "agent/snapshot/trace/shapes.h"

enum {
    /* Leaves room for the gap, and for the steps that end a chain. */
    DEEPEST_WHOLE = TN_MOST_STEPS - 4
};

static TN_LIST(tn_shape) shapes;
static tn_map ids = TN_PAGE_MAP_OF(tn_shape_id);
static TN_LIST(tn_kept) kept;
static bool keeps_addresses;
static uint64_t block_count;

void tn_shapes_start(bool is_for_recording) {
    keeps_addresses = is_for_recording;
    tn_list_add(&shapes)->instance_count = 1;
}

static tn_shape_id reach(tn_edge edge) {
    uint64_t hash = tn_hash_add((uint64_t)edge.link << 8 | (uint64_t)edge.cause, edge.name);
    hash =
        tn_hash_add(tn_hash_add(hash, edge.scope ^ (uintptr_t)edge.member), (uintptr_t)edge.type);
    tn_shape_id *id = tn_copy_reach(&ids, (tn_key){hash, edge.from});
    if (*id == 0) {
        *id = (tn_shape_id)shapes.count;
        uint32_t depth = shapes.items[edge.from].depth + 1;
        *tn_list_add(&shapes) = (tn_shape){.edge = edge, .depth = depth};
    }
    return *id;
}

tn_shape_id tn_shapes_follow(tn_edge edge) {
    bool ends = edge.link == TN_LINK_NATIVE || edge.link == TN_LINK_BLOCK;
    if (shapes.items[edge.from].depth > DEEPEST_WHOLE + (ends ? 3U : 0U)) {
        while (shapes.items[edge.from].depth > DEEPEST_WHOLE) {
            edge.from = shapes.items[edge.from].edge.from;
        }
        edge.from = reach(tn_edge_from(edge.from, TN_LINK_MORE));
    }
    tn_shape_id id = reach(edge);
    shapes.items[id].instance_count++;
    return id;
}

tn_shape *tn_shape_at(tn_shape_id id) {
    return &shapes.items[id];
}

tn_shape_id tn_shapes_count(void) {
    return (tn_shape_id)shapes.count;
}

bool tn_shapes_is_recorded(const tn_extent *block) {
    return keeps_addresses && (block->kind == TN_EXTENT_LARGE || block->kind >= TN_EXTENT_MAPPING ||
                               tn_mark_is_set(TN_MARK_SAMPLED, block->start));
}

void tn_shapes_charge(tn_shape_id id, const tn_extent *block) {
    shapes.items[id].own_bytes += block->size_bytes;
    block_count++;
    if (tn_shapes_is_recorded(block)) {
        *tn_list_add(&kept) = (tn_kept){id, block->start};
    }
}

uint64_t tn_shapes_count_blocks(void) {
    return block_count;
}

const tn_kept *tn_shapes_sort_kept(size_t *out_count) {
    tn_copy_sort(kept.items, kept.count, sizeof *kept.items);
    *out_count = kept.count;
    return kept.items;
}
