/* Going from one Python object to the next. */
#include "agent/snapshot/trace/trace.h"
#include "base/arithmetic.h"

enum {
    /* A smaller object with no pointers gets no step of its own, unless it is an item. */
    LEAST_SHOWN_BYTES = 512,
    SHOWN_SIZE_BYTES = 4096,
    SET_LENGTH = 24,
    DICT_KEYS = 32,
    DICT_VALUES = 40,
    CELL_CONTENT = 16
};

typedef struct pending {
    uintptr_t address;
    tn_shape_id shape;
} pending;

static TN_LIST(pending) queue;

static bool claim(const tn_py_object *object) {
    return tn_mark_set(TN_MARK_REACHED, object->block.start);
}

static uint64_t count_items(const tn_py_object *object) {
    tn_py_kind kind = object->type->kind;
    return kind == TN_PY_SEQUENCE || kind == TN_PY_DICT || kind == TN_PY_DEQUE
               ? tn_word_at(object->address + TN_PY_LENGTH)
           : kind == TN_PY_SET ? tn_word_at(object->address + SET_LENGTH)
                               : 0;
}

static bool is_leaf(const tn_py_object *object) {
    return (object->type->flags & TN_PY_IS_HEAP_TYPE) == 0 &&
           (object->type->kind == TN_PY_SCALAR ||
            (object->type->kind == TN_PY_STR && tn_py_ascii(object->address)[0] != '\0'));
}

/* The links of a list, and what the interpreter puts between an exception and its frames, would
 * only make a chain longer. */
static bool needs_step(const tn_py_object *object, const tn_edge *edge, bool is_leaf) {
    const tn_edge *before = &tn_shape_at(edge->from)->edge;
    tn_py_kind kind = object->type->kind;
    if (edge->from == 0 || edge->link == TN_LINK_ITEM) {
        return true;
    }
    if (is_leaf) {
        return object->block.size_bytes >= LEAST_SHOWN_BYTES ||
               tn_shapes_is_recorded(&object->block);
    }
    bool repeats = edge->link == before->link && edge->name == before->name &&
                   edge->member == before->member && edge->type == before->type;
    return !repeats && kind != TN_PY_TRACEBACK && kind != TN_PY_FRAME && kind != TN_PY_CODE;
}

static tn_shape_id add_step(const tn_py_object *object, tn_edge edge) {
    tn_py_kind kind = object->type->kind;
    uint64_t shown_bytes = object->block.size_bytes >= SHOWN_SIZE_BYTES && count_items(object) == 0
                               ? object->block.size_bytes
                               : 0;
    if (kind == TN_PY_ARRAY || kind == TN_PY_TENSOR) {
        shown_bytes = tn_arrays_measure(object, &edge);
    } else if (kind == TN_PY_BUFFER) {
        shown_bytes = tn_word_at(object->address + TN_PY_LENGTH);
    } else if (kind == TN_PY_MEMO || kind == TN_PY_THREAD_LOCAL) {
        edge.cause = kind == TN_PY_MEMO ? TN_CAUSE_MEMO : TN_CAUSE_THREAD_LOCAL;
    }
    tn_shape_id id = tn_shapes_follow(edge);
    tn_shape_at(id)->item_count += count_items(object);
    tn_shape_at(id)->shown_bytes += shown_bytes;
    return id;
}

tn_shape_id tn_objects_reach(uintptr_t address, tn_edge edge) {
    tn_py_object object;
    if (!tn_py_find(address, &object) || !claim(&object)) {
        return 0;
    }
    if (object.type->kind == TN_PY_CELL) {
        tn_shape_id id = tn_objects_reach(tn_word_at(address + CELL_CONTENT), edge);
        tn_shapes_charge(id != 0 ? id : edge.from, &object.block);
        return id;
    }
    bool ends = is_leaf(&object);
    edge.type = object.type->name;
    tn_shape_id id = needs_step(&object, &edge, ends) ? add_step(&object, edge) : edge.from;
    tn_shapes_charge(id, &object.block);
    if (!ends) {
        *tn_list_add(&queue) = (pending){address, id};
    }
    return id;
}

/* IPython keeps a cell's result in Out, and under these names besides: _oh, _7, _, __ and ___. */
static bool is_alias_of_output(const char *name) {
    return name[0] == '_' &&
           (strcmp(name, "_oh") == 0 || name[strspn(name, "_0123456789")] == '\0');
}

static void claim_tables(uintptr_t dict, tn_shape_id shape) {
    tn_native_claim(tn_word_at(dict + DICT_KEYS), shape);
    tn_native_claim(tn_word_at(dict + DICT_VALUES), shape);
}

void tn_objects_reach_names(uintptr_t dict, tn_edge edge) {
    tn_py_object object;
    if (!tn_py_find(dict, &object) || object.type->kind != TN_PY_DICT || !claim(&object)) {
        return;
    }
    tn_shapes_charge(edge.from, &object.block);
    claim_tables(dict, edge.from);
    bool is_global = edge.link == TN_LINK_GLOBAL;
    bool is_notebook = is_global && tn_py_look_up(dict, "_oh") != 0;
    uintptr_t key = 0;
    uintptr_t value = 0;
    for (intptr_t cursor = 0; tn_py_next_item(dict, &cursor, &key, &value);) {
        tn_edge named = edge;
        /* The code of a module or a cell is gone once it has run, and its spellings with it. */
        named.name = (is_global ? tn_py_is_interned(key) : tn_py_is_spelled(key)) ? key : 0;
        if (is_notebook && is_alias_of_output(tn_py_ascii(key))) {
            continue;
        }
        if (is_notebook && strcmp(tn_py_ascii(key), "Out") == 0) {
            named.cause = TN_CAUSE_OUTPUT;
        }
        tn_objects_reach(value, named);
        tn_objects_reach(
            key, tn_edge_from(edge.from, edge.from == 0 ? TN_LINK_UNNAMED : TN_LINK_REFERENCE));
    }
}

static void follow_items(uintptr_t dict, tn_shape_id shape) {
    uintptr_t key = 0;
    uintptr_t value = 0;
    claim_tables(dict, shape);
    for (intptr_t cursor = 0; tn_py_next_item(dict, &cursor, &key, &value);) {
        tn_objects_reach(value, tn_edge_from(shape, TN_LINK_ITEM));
        tn_objects_reach(key, tn_edge_from(shape, TN_LINK_ITEM));
    }
}

static int visit_child(uintptr_t child, void *edge) {
    tn_objects_reach(child, *(const tn_edge *)edge);
    return 0;
}

/* A threading.local has a dict, whose values are each thread's attributes. */
static int visit_threads(uintptr_t child, void *context) {
    const tn_edge *edge = context;
    uintptr_t key = 0;
    uintptr_t value = 0;
    for (intptr_t cursor = 0;
         tn_py_kind_of(child) == TN_PY_DICT && tn_py_next_item(child, &cursor, &key, &value);) {
        tn_objects_reach_names(value, tn_edge_from(edge->from, TN_LINK_ATTRIBUTE));
    }
    return visit_child(child, context);
}

/* A small integer and the stale padding after it read as an address just past a multiple of 4 GiB,
 * where a large block may well lie. Functions and code have such fields, and no such blocks. */
static bool may_point_to(const tn_py_type *type, const tn_extent *block) {
    return block->kind == TN_EXTENT_SMALL ||
           (type->kind != TN_PY_FUNCTION && type->kind != TN_PY_CODE);
}

/* A word among an object's fields that points to a block is most likely a pointer. But not every
 * type clears its fields, so one that the type's own traversal left out waits for the sure ones. */
static void follow_fields(const tn_py_object *object, tn_shape_id shape) {
    const tn_py_type *type = object->type;
    bool holds_bytes = type->kind == TN_PY_STR || type->kind == TN_PY_BUFFER ||
                       type->kind == TN_PY_LOCK || type->kind == TN_PY_SEQUENCE ||
                       type->kind == TN_PY_SET;
    uintptr_t end =
        tn_min(object->address + type->basic_bytes, object->block.start + object->block.size_bytes);
    for (uintptr_t at = object->address + TN_PY_LENGTH; at + sizeof at <= end; at += sizeof at) {
        uintptr_t word = tn_word_at(at);
        tn_py_object child;
        bool is_object = tn_py_find(word, &child);
        if (is_object && type->traverse != NULL) {
            tn_native_defer(word, shape);
        } else if (is_object) {
            tn_objects_reach(word, tn_edge_from(shape, TN_LINK_REFERENCE));
        } else if (child.block.size_bytes != 0 && may_point_to(type, &child.block) &&
                   !tn_py_find_in(&child.block, &child)) {
            (holds_bytes ? tn_native_claim : tn_native_defer)(word, shape);
        }
    }
}

static void follow(uintptr_t index) {
    pending item = queue.items[index];
    tn_py_object object;
    if (!tn_py_find(item.address, &object)) {
        return;
    }
    tn_py_kind kind = object.type->kind;
    if (kind == TN_PY_CLASS) {
        tn_objects_reach_names(tn_word_at(item.address + TN_PY_TYPE_DICT),
                               tn_edge_from(item.shape, TN_LINK_ATTRIBUTE));
    } else if (kind == TN_PY_FUNCTION) {
        tn_names_follow_function(item.address, item.shape);
    } else if (kind == TN_PY_FRAME || kind == TN_PY_GENERATOR) {
        tn_names_follow_frame(&object, item.shape);
    } else if (kind == TN_PY_DICT) {
        follow_items(item.address, item.shape);
    } else if (kind == TN_PY_ARRAY || kind == TN_PY_TENSOR) {
        tn_arrays_follow(&object, item.shape);
    }
    if (object.block.size_bytes == 0) {
        return;
    }
    if (kind != TN_PY_CLASS) {
        tn_names_follow_attributes(&object, item.shape);
    }
    bool has_items = kind == TN_PY_SEQUENCE || kind == TN_PY_SET || kind == TN_PY_DEQUE;
    tn_edge edge = tn_edge_from(item.shape, has_items ? TN_LINK_ITEM : TN_LINK_REFERENCE);
    if (object.type->traverse != NULL &&
        (kind != TN_PY_DICT || (object.type->flags & TN_PY_IS_HEAP_TYPE) != 0)) {
        object.type->traverse(item.address,
                              kind == TN_PY_THREAD_LOCAL ? visit_threads : visit_child, &edge);
    }
    if (kind != TN_PY_WEAK && kind != TN_PY_SCALAR && kind != TN_PY_ARRAY && kind != TN_PY_FRAME &&
        kind != TN_PY_GENERATOR) {
        follow_fields(&object, item.shape);
    }
}

bool tn_objects_drain(void) {
    return tn_list_drain(&queue, follow);
}
