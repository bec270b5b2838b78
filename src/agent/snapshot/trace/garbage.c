/* Python's garbage, found as its collector would. Among the objects that no name leads to, one with
 * more references than the others account for is held by native code, and so is all that it leads
 * to. The count is kept in the collector's own back link, which a snapshot has no use for. */
#include "agent/snapshot/trace/trace.h"

static TN_LIST(uintptr_t) unreached;
static TN_LIST(uintptr_t) held;
static tn_extent visited;

static uint64_t *get_count(uintptr_t object) {
    return (uint64_t *)tn_at(object + (uintptr_t)TN_PY_GC_PREVIOUS);
}

static bool is_candidate(const tn_py_object *object) {
    return object->block.size_bytes != 0 && object->type->traverse != NULL &&
           !tn_mark_is_set(TN_MARK_REACHED, object->block.start) &&
           tn_word_at(object->address + (uintptr_t)TN_PY_GC_NEXT) != 0;
}

static void gather(uintptr_t unused) {
    (void)unused;
    tn_py_object object;
    if (tn_py_find_in(&visited, &object) && is_candidate(&object)) {
        *get_count(object.address) = tn_word_at(object.address);
        *tn_list_add(&unreached) = object.address;
    }
}

static void gather_block(tn_extent block) {
    visited = block;
    if (!tn_mark_is_set(TN_MARK_REACHED, block.start)) {
        (void)tn_copy_attempt(gather, 0);
    }
}

static int subtract(uintptr_t child, void *unused) {
    (void)unused;
    tn_py_object object;
    if (tn_py_find(child, &object) && is_candidate(&object)) {
        --*get_count(child);
    }
    return 0;
}

static int hold(uintptr_t child, void *unused) {
    (void)unused;
    tn_py_object object;
    if (tn_py_find(child, &object) && is_candidate(&object) && tn_mark_set(TN_MARK_HELD, child)) {
        *tn_list_add(&held) = child;
    }
    return 0;
}

static tn_py_visit visit_child;

static void visit_children(uintptr_t address) {
    tn_py_object object;
    if (tn_py_find(address, &object)) {
        object.type->traverse(address, visit_child, NULL);
    }
}

/* With a container's table of items, or a stale word that points there would claim the items. */
static void condemn(uintptr_t address) {
    tn_py_object object;
    if (!tn_py_find(address, &object)) {
        return;
    }
    tn_mark_set(TN_MARK_GARBAGE, object.block.start);
    tn_py_kind kind = object.type->kind;
    if (kind != TN_PY_SEQUENCE && kind != TN_PY_SET && kind != TN_PY_DICT) {
        return;
    }
    for (uintptr_t at = TN_PY_LENGTH; at < object.type->basic_bytes; at += sizeof at) {
        tn_extent table;
        tn_py_object other;
        if (tn_blocks_find(tn_word_at(address + at), &table) && !tn_py_find_in(&table, &other)) {
            tn_mark_set(TN_MARK_GARBAGE, table.start);
        }
    }
}

void tn_garbage_find(void) {
    tn_blocks_visit(gather_block);
    visit_child = subtract;
    for (size_t i = 0; i < unreached.count; i++) {
        (void)tn_copy_attempt(visit_children, unreached.items[i]);
    }
    visit_child = hold;
    for (size_t i = 0; i < unreached.count; i++) {
        if (*get_count(unreached.items[i]) != 0) {
            hold(unreached.items[i], NULL);
        }
        while (held.count > 0) {
            (void)tn_copy_attempt(visit_children, held.items[--held.count]);
        }
    }
    for (size_t i = 0; i < unreached.count; i++) {
        if (!tn_mark_is_set(TN_MARK_HELD, unreached.items[i])) {
            (void)tn_copy_attempt(condemn, unreached.items[i]);
        }
    }
}

static tn_shape_id garbage;

static void reach(uintptr_t address) {
    tn_objects_reach(address, tn_edge_from(garbage, TN_LINK_REFERENCE));
}

/* A cycle has no first member. Instances of the program's classes say more than their dicts do. */
void tn_garbage_reach(void) {
    tn_edge edge = tn_edge_from(0, TN_LINK_GARBAGE);
    edge.cause = TN_CAUSE_GARBAGE;
    garbage = tn_shapes_follow(edge);
    for (int takes_any = 0; takes_any < 2; takes_any++) {
        for (size_t i = 0; i < unreached.count; i++) {
            tn_py_object object;
            if (!tn_mark_is_set(TN_MARK_HELD, unreached.items[i]) &&
                tn_py_find(unreached.items[i], &object) &&
                (takes_any || (object.type->flags & TN_PY_IS_HEAP_TYPE) != 0)) {
                (void)tn_copy_attempt(reach, object.address);
            }
        }
        tn_objects_drain();
    }
}
