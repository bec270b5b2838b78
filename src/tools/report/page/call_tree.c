#include "tools/report/page/call_tree.h"

#include "base/arithmetic.h"
#include "formats/recording/inferred.h"

enum {
    /* On either side of a stack's own line, the nearest are kept. */
    MOST_CALLERS = 24,
    MOST_CALLEES = 16
};

typedef struct path {
    tn_place callers[MOST_CALLERS]; /* The user's, from the own line outward. */
    size_t caller_count;
    tn_place callees[MOST_CALLEES]; /* From the own line inward. */
    size_t callee_count;
    tn_place own;
} path;

tn_status tn_call_tree_create(tn_call_tree *out_tree) {
    *out_tree = (tn_call_tree){.label_numbers = TN_MAP_OF(uint32_t),
                               .children = TN_MAP_OF(uint32_t),
                               .leaves = TN_MAP_OF(uint32_t)};
    TN_TRY(tn_vector_extend(&out_tree->labels));
    return tn_vector_extend(&out_tree->nodes);
}

void tn_call_tree_destroy(tn_call_tree *tree) {
    free(tree->nodes.items);
    free(tree->labels.items);
    tn_map_clear(&tree->label_numbers);
    tn_map_clear(&tree->children);
    tn_map_clear(&tree->leaves);
}

static uint64_t hash_text(uint64_t hash, const char *text) {
    return text == NULL ? hash : tn_hash_bytes(hash, text, strlen(text) + 1);
}

/* Moves `*node` to its child with that label. */
static tn_status descend(tn_call_tree *tree, tn_call_label label, uint32_t *node) {
    const tn_place *place = &label.place;
    uint64_t hash = tn_hash_add(label.kind, place->line != 0 ? place->line : place->address);
    hash = hash_text(hash_text(hash_text(hash, place->file), place->function), place->module);
    uint32_t *number = tn_map_reach(&tree->label_numbers, (tn_key){hash, label.role});
    TN_TRY_MEMORY(number);
    if (*number == 0) {
        TN_TRY(tn_vector_push(&tree->labels, label));
        *number = tree->labels.count - 1;
    }
    uint32_t *child = tn_map_reach(&tree->children, (tn_key){*node, *number});
    TN_TRY_MEMORY(child);
    if (*child == 0) {
        TN_TRY(tn_vector_push(&tree->nodes, (tn_call_node){.parent = *node, .label = *number}));
        *child = tree->nodes.count - 1;
    }
    *node = *child;
    return TN_OK;
}

/* The places of one side must come in order from the own line. */
static void add_place(path *found, const tn_place *place, uint32_t position, uint32_t own) {
    if (position == own) {
        found->own = *place;
    } else if (position < own && found->callee_count < MOST_CALLEES &&
               strncmp(place->file, "<frozen importlib", strlen("<frozen importlib")) != 0) {
        found->callees[found->callee_count++] = *place;
    } else if (position > own && found->caller_count < MOST_CALLERS && tn_place_is_users(place)) {
        found->callers[found->caller_count++] = *place;
    }
}

/* Counts from `own` up to the end, and then from `own` down. */
static uint32_t nth_from(uint32_t own, uint32_t count, uint32_t n) {
    return own + n < count ? own + n : count - 1 - n;
}

static void find_python_path(const tn_sites *sites, uint32_t stack, path *found) {
    uint32_t own = sites->of_stack.items[stack].frame;
    tn_frame_list frames = tn_recording_get_stack(sites->recording, stack);
    for (uint32_t n = 0; n < frames.count; n++) {
        uint32_t position = nth_from(own, frames.count, n);
        tn_frame frame = tn_recording_get_frame(sites->recording, frames.frames[position]);
        if (frame.is_python && !tn_frame_is_tenures(&frame)) {
            const tn_place place = {frame.file, frame.function, "", 0, frame.line, true};
            add_place(found, &place, position, own);
        }
    }
}

static tn_status find_path(tn_sites *sites, uint32_t stack, path *found) {
    if (sites->of_stack.items[stack].is_python) {
        find_python_path(sites, stack, found);
        return TN_OK;
    }
    tn_call_path all;
    TN_TRY(tn_sites_expand(sites, stack, &all));
    for (uint32_t n = 0; n < all.count; n++) {
        uint32_t position = nth_from(all.own, all.count, n);
        add_place(found, &sites->places.items[all.places[position]], position, all.own);
    }
    return TN_OK;
}

static tn_status add_stack(tn_call_tree *tree, tn_sites *sites, uint32_t stack, uint32_t *node) {
    const tn_site site = sites->of_stack.items[stack];
    path found = {0};
    TN_TRY(find_path(sites, stack, &found));
    bool is_users = found.own.file != NULL && tn_place_is_users(&found.own);
    if (!is_users) {
        TN_TRY(descend(tree, (tn_call_label){.role = TN_CALL_NO_USERS}, node));
    }
    for (size_t i = is_users ? found.caller_count : 0; i-- > 0;) {
        TN_TRY(descend(tree, (tn_call_label){TN_CALL_USERS, 0, found.callers[i]}, node));
    }
    if (found.own.file != NULL) {
        tn_call_role role = is_users ? TN_CALL_USERS : TN_CALL_LIBRARY;
        TN_TRY(descend(tree, (tn_call_label){role, 0, found.own}, node));
        tree->nodes.items[*node].owner_plus_one = site.owner + 1;
    }
    if (site.is_inferred) {
        TN_TRY(descend(tree, (tn_call_label){.role = TN_CALL_INFERRED}, node));
    }
    for (size_t i = 0; i < found.callee_count; i++) {
        TN_TRY(descend(tree, (tn_call_label){TN_CALL_LIBRARY, 0, found.callees[i]}, node));
    }
    return TN_OK;
}

tn_status tn_call_tree_reach(tn_call_tree *tree, tn_sites *sites, const tn_holding *holding,
                             uint32_t *out_node) {
    uint32_t *leaf = tn_map_reach(&tree->leaves, (tn_key){holding->holder, holding->kind});
    TN_TRY_MEMORY(leaf);
    if (*leaf == 0) {
        TN_TRY(add_stack(tree, sites, holding->holder, leaf));
        if (holding->kind != TN_OBJECT_BLOCK) {
            TN_TRY(
                descend(tree, (tn_call_label){.role = TN_CALL_KIND, .kind = holding->kind}, leaf));
        }
    }
    *out_node = *leaf;
    return TN_OK;
}
