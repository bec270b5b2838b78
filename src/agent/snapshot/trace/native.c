/* Following words that may be pointers. All the native objects between a holder and a block make
 * one step, which has the class that says most about them. */
#include "agent/snapshot/process/maps.h"
#include "agent/snapshot/trace/trace.h"
#include "base/arithmetic.h"
#include "memory/heap/small/spans.h"
#include "memory/heap/walk.h"

enum {
    /* A size, a count of references or alignment may come before what a pointer names. */
    MOST_HEADER_BYTES = 64,
    SHOWN_SIZE_BYTES = 4096
};

/* Where in a block a word may point, so far. */
typedef enum tn_reach {
    STARTS,
    INSIDE_SMALL,
    ANYWHERE
} tn_reach;

typedef struct pending {
    uintptr_t address;
    tn_shape_id from;
    bool is_data;
    bool is_entered; /* Only its words are left to follow. */
} pending;

static TN_LIST(pending) queue;
static TN_LIST(pending) doubtful;
static tn_reach reach;
static pending holder; /* Of the words that are being read. */

void tn_native_claim(uintptr_t address, tn_shape_id shape) {
    tn_extent block;
    if (tn_blocks_find(address, &block) && tn_mark_set(TN_MARK_REACHED, block.start)) {
        tn_shapes_charge(shape, &block);
    }
}

void tn_native_defer(uintptr_t address, tn_shape_id shape) {
    tn_extent block;
    if (tn_blocks_find(address, &block) && !tn_mark_is_set(TN_MARK_REACHED, block.start)) {
        *tn_list_add(&queue) = (pending){.address = address, .from = shape};
    }
}

void tn_native_enter(const tn_extent *block, tn_shape_id shape) {
    tn_shapes_charge(shape, block);
    *tn_list_add(&queue) = (pending){block->start, shape, .is_entered = true};
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static tn_edge classify(const tn_extent *block, const char *name, uint64_t *out_rows) {
    tn_edge edge = tn_edge_from(0, TN_LINK_NATIVE);
    edge.type = name;
    if (name == NULL) {
        return edge;
    }
    if (starts_with(name, "dnnl") || starts_with(name, "ideep::")) {
        edge.type = "oneDNN primitives";
        edge.cause = TN_CAUSE_ONEDNN;
    } else if (starts_with(name, "arrow::") && strstr(name, "Array") != NULL) {
        *out_rows = tn_arrays_measure_slice(block);
        edge.cause = *out_rows != 0 ? TN_CAUSE_VIEW : TN_CAUSE_NONE;
    }
    return edge;
}

static int rank(const tn_edge *edge) {
    return (edge->type != NULL) + (edge->cause != TN_CAUSE_NONE);
}

static tn_shape_id step_to(const tn_extent *block, const char *name, tn_shape_id from) {
    uint64_t rows = 0;
    tn_edge edge = classify(block, name, &rows);
    const tn_edge *before = &tn_shape_at(from)->edge;
    if (edge.type == NULL || (before->link == TN_LINK_NATIVE && rank(&edge) <= rank(before))) {
        return from;
    }
    edge.from = before->link == TN_LINK_NATIVE ? before->from : from;
    /* Some of oneDNN's caches are thread-local, so a static word that leads there may be stale. */
    if (edge.cause == TN_CAUSE_ONEDNN && tn_shape_at(edge.from)->edge.link == TN_LINK_STATIC) {
        edge.from = tn_shapes_follow(tn_edge_from(0, TN_LINK_UNNAMED));
    }
    tn_shape_id id = tn_shapes_follow(edge);
    tn_shape_at(id)->item_count += rows;
    return id;
}

static void charge(const tn_extent *block, tn_shape_id shape) {
    if (block->size_bytes >= SHOWN_SIZE_BYTES) {
        shape = tn_shapes_follow(tn_edge_from(shape, TN_LINK_BLOCK));
        tn_shape_at(shape)->shown_bytes += block->size_bytes;
    }
    tn_shapes_charge(shape, block);
}

static bool is_new(uintptr_t word, tn_extent *out_block) {
    if (!tn_blocks_find(word, out_block) || tn_mark_is_set(TN_MARK_REACHED, out_block->start) ||
        tn_mark_is_set(TN_MARK_GARBAGE, out_block->start)) {
        return false;
    }
    /* The allocator's own tables point to every block of a GPU. */
    if (out_block->kind == TN_EXTENT_OF_GPU) {
        return holder.is_data && word == out_block->start;
    }
    if (word - out_block->start > MOST_HEADER_BYTES &&
        reach < (out_block->kind == TN_EXTENT_SMALL ? INSIDE_SMALL : ANYWHERE)) {
        *tn_list_add(&doubtful) = (pending){.address = word, .from = holder.from};
        return false;
    }
    return true;
}

static void read_words(uintptr_t start, uintptr_t end) {
    for (uintptr_t at = tn_round_up(start, sizeof at); at + sizeof at <= end; at += sizeof at) {
        tn_extent block;
        if (is_new(tn_word_at(at), &block)) {
            tn_edge edge = tn_edge_from(0, TN_LINK_STATIC);
            edge.name = at;
            tn_shape_id from = holder.from != 0 ? holder.from : tn_shapes_follow(edge);
            *tn_list_add(&queue) = (pending){tn_word_at(at), from, holder.is_data, false};
        }
    }
}

static void follow(uintptr_t index) {
    pending item = queue.items[index];
    tn_extent block;
    tn_py_object object;
    if (!tn_blocks_find(item.address, &block)) {
        return;
    }
    if (item.is_entered) {
        holder = item;
        read_words(block.start, block.start + block.size_bytes);
    }
    if (tn_mark_is_set(TN_MARK_REACHED, block.start)) {
        return;
    }
    if (tn_py_find_in(&block, &object)) {
        if (item.address == object.address || reach == ANYWHERE) {
            tn_objects_reach(object.address, tn_edge_from(item.from, TN_LINK_REFERENCE));
        }
        return;
    }
    tn_mark_set(TN_MARK_REACHED, block.start);
    const char *name = block.kind == TN_EXTENT_SMALL ? tn_symbols_find_class(block.start) : NULL;
    holder = (pending){block.start, step_to(&block, name, item.from),
                       name != NULL && (strcmp(name, "c10::StorageImpl") == 0 ||
                                        strcmp(name, "arrow::PoolBuffer") == 0),
                       true};
    charge(&block, holder.from);
    if (block.kind < TN_EXTENT_MAPPING && !(item.is_data && block.kind == TN_EXTENT_LARGE)) {
        tn_maps_visit_touched(block.start, block.start + block.size_bytes, read_words);
    }
}

bool tn_native_drain(void) {
    return tn_list_drain(&queue, follow);
}

static void read_segment(uintptr_t address) {
    const tn_segment_of_data *segment = tn_at(address);
    for (uintptr_t start = segment->start; start < segment->end;) {
        const tn_region *region = tn_maps_find(start);
        uintptr_t end = region == NULL ? segment->end : tn_min(region->end, segment->end);
        if (region != NULL && region->is_writable && region->may_read) {
            tn_maps_visit_touched(start, end, read_words);
        }
        start = end;
    }
}

void tn_native_reach_statics(void) {
    size_t count = 0;
    const tn_segment_of_data *segments = tn_maps_get_data(&count);
    uintptr_t own_image = tn_maps_find_data((uintptr_t)&queue)->image_start;
    holder = (pending){0};
    for (size_t i = 0; i < count; i++) {
        if (segments[i].image_start != own_image) {
            (void)tn_copy_attempt(read_segment, (uintptr_t)&segments[i]);
        }
    }
}

void tn_native_reach_inside(void) {
    reach = INSIDE_SMALL;
    for (const pending *at = doubtful.items; at < doubtful.items + doubtful.count; at++) {
        if (at->from != 0 && tn_unit_of(tn_at(at->address)) != 0) {
            tn_native_defer(at->address, at->from);
        }
    }
}

static TN_LIST(uintptr_t) leaves;

static void read_foreign_words(uintptr_t start, uintptr_t end) {
    for (size_t i = 0; i < leaves.count; i++) {
        if (start - leaves.items[i] < tn_spans_measure_leaf()) {
            return;
        }
    }
    if (!tn_heap_reserves(start) && tn_maps_find_data(start) == NULL) {
        read_words(start, end);
    }
}

static void read_region(uintptr_t address) {
    const tn_region *region = tn_at(address);
    tn_maps_visit_touched(region->start, region->end, read_foreign_words);
}

void tn_native_reach_unnamed(void) {
    reach = ANYWHERE;
    holder = (pending){.from = tn_shapes_follow(tn_edge_from(0, TN_LINK_UNNAMED))};
    for (size_t i = 0; i < doubtful.count; i++) {
        tn_native_defer(doubtful.items[i].address, holder.from);
    }
    for (size_t i = 0; i < TN_LEAF_COUNT; i++) {
        if (tn_spans.leaves[i] != NULL) {
            *tn_list_add(&leaves) = (uintptr_t)tn_spans.leaves[i];
        }
    }
    size_t count = 0;
    const tn_region *regions = tn_maps_get_regions(&count);
    for (const tn_region *at = regions; at < regions + count; at++) {
        if (at->is_writable && at->may_read && at->path[0] == '\0') {
            (void)tn_copy_attempt(read_region, (uintptr_t)at);
        }
    }
}

void tn_native_give_up(const tn_extent *block, tn_shape_id shape) {
    tn_py_object object;
    if (block->kind == TN_EXTENT_OF_GPU || !tn_mark_set(TN_MARK_REACHED, block->start)) {
        return;
    }
    tn_edge edge = tn_edge_from(shape, TN_LINK_NATIVE);
    edge.type = tn_py_find_in(block, &object)    ? object.type->name
                : block->kind == TN_EXTENT_SMALL ? tn_symbols_find_class(block->start)
                                                 : NULL;
    charge(block, edge.type != NULL ? tn_shapes_follow(edge) : shape);
}
