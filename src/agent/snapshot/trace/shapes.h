/* The tree of chains. Blocks that are reached by the same names and types share a shape, so the
 * tree grows with the program's text and not with its data, and no block remembers its holder. */
#ifndef TN_AGENT_SNAPSHOT_TRACE_SHAPES_H
#define TN_AGENT_SNAPSHOT_TRACE_SHAPES_H

#include "agent/snapshot/process/blocks.h"

#pragma GCC visibility push(hidden)

typedef uint32_t tn_shape_id; /* Zero is the root, which is no step. */

/* One step. Its texts are never NULL where they are shown. */
typedef struct tn_edge {
    tn_shape_id from;
    char link;
    char cause;
    uintptr_t name;     /* A Python str or zero. For TN_LINK_STATIC, the address of the word. */
    uintptr_t scope;    /* A Python str: the module of a global, or the function of a local. */
    const char *member; /* Stands in for `name`. */
    const char *type;
} tn_edge;

typedef struct tn_shape {
    tn_edge edge;
    uint32_t depth;
    tn_shape_id heaviest; /* Of its children. */
    uint64_t instance_count;
    uint64_t item_count; /* These two are sums over the instances. */
    uint64_t shown_bytes;
    uint64_t own_bytes;
    uint64_t total_bytes; /* With its descendants. */
} tn_shape;

static inline tn_edge tn_edge_from(tn_shape_id from, tn_link link) {
    return (tn_edge){.from = from, .link = (char)link, .cause = TN_CAUSE_NONE};
}

void tn_shapes_start(bool is_for_recording);

/* Finds or adds a shape, and counts an instance. A long chain loses its middle. */
tn_shape_id tn_shapes_follow(tn_edge edge);

/* Valid until the next is added. Parents come before their children. */
tn_shape *tn_shape_at(tn_shape_id id);
tn_shape_id tn_shapes_count(void);

/* Says whether the recording knows a block. */
bool tn_shapes_is_recorded(const tn_extent *block);

/* Charges a block that has just been marked as reached. */
void tn_shapes_charge(tn_shape_id id, const tn_extent *block);
uint64_t tn_shapes_count_blocks(void);

typedef struct tn_kept {
    uint64_t shape;
    uintptr_t address;
} tn_kept;

/* The recorded blocks, by shape. */
const tn_kept *tn_shapes_sort_kept(size_t *out_count);

#pragma GCC visibility pop

#endif
