/* Autograd graphs. One can be a list as long as the run, and a stale word that pointed into it
 * would take all the rest. So a tensor claims its graph at once, along the edges alone. */
#include "agent/snapshot/trace/trace.h"
#include "base/arithmetic.h"

enum {
    /* In a c10::TensorImpl, and in its AutogradMeta after the name, whose unused bytes are stale.
     */
    META_ENDS = 48,
    FUNCTION_FROM = 40,
    FUNCTION_ENDS = 64,
    /* The first vector in a node is that of its edges. */
    EDGES_END = 128
};

static TN_LIST(tn_extent) nodes;

bool tn_graphs_is_node(const char *class_name) {
    return class_name != NULL && strncmp(class_name, "torch::autograd::", 17) == 0 &&
           strstr(class_name, "Meta") == NULL;
}

static const char *find_class(uintptr_t word, tn_extent *out_block) {
    return tn_blocks_find(word, out_block) && out_block->kind == TN_EXTENT_SMALL &&
                   word - out_block->start <= 2 * sizeof word
               ? tn_symbols_find_class(out_block->start)
               : NULL;
}

static void add_nodes(uintptr_t start, uintptr_t end) {
    for (uintptr_t at = start; at < end; at += sizeof at) {
        tn_extent block;
        if (tn_graphs_is_node(find_class(tn_word_at(at), &block)) &&
            tn_mark_set(TN_MARK_REACHED, block.start)) {
            *tn_list_add(&nodes) = block;
        }
    }
}

static void follow_edges(const tn_extent *node) {
    for (uint64_t at = 0; at + 3 * sizeof at <= tn_min(node->size_bytes, EDGES_END);
         at += sizeof at) {
        const uintptr_t *vector = tn_at(node->start + at);
        tn_extent block;
        if (vector[0] < vector[1] && vector[1] <= vector[2] && tn_blocks_find(vector[0], &block) &&
            block.start == vector[0] && vector[2] - vector[0] <= block.size_bytes) {
            add_nodes(vector[0], vector[1]);
            return;
        }
    }
}

void tn_graphs_follow(const tn_extent *tensor, tn_shape_id shape) {
    nodes.count = 0;
    for (uint64_t at = 0; at < META_ENDS; at += sizeof at) {
        tn_extent meta;
        const char *name = find_class(tn_word_at(tensor->start + at), &meta);
        if (name != NULL && strncmp(name, "torch::autograd::", 17) == 0 &&
            !tn_graphs_is_node(name)) {
            add_nodes(meta.start + FUNCTION_FROM, meta.start + FUNCTION_ENDS);
        }
    }
    if (nodes.count == 0) {
        return;
    }
    tn_edge edge = tn_edge_from(shape, TN_LINK_NATIVE);
    edge.type = "autograd graph";
    edge.cause = TN_CAUSE_GRAPH;
    shape = tn_shapes_follow(edge);
    while (nodes.count > 0) {
        tn_extent node = nodes.items[--nodes.count];
        tn_native_enter(&node, shape);
        follow_edges(&node);
    }
}
