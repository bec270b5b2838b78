/* The references that have names in the program's text: attributes, closures, defaults and locals.
 */
#include "agent/snapshot/trace/trace.h"
#include "base/stacks/python.h"
#include "base/stacks/python_layout.h"

uintptr_t get_main_interpreter(void) TN_FROM_PYTHON(PyInterpreterState_Main);
uintptr_t get_first_thread(uintptr_t interpreter) TN_FROM_PYTHON(PyInterpreterState_ThreadHead);

enum {
    TYPE_BUFFER_SLOTS = 160,
    TYPE_DICT_OFFSET = 288,
    SLOT_NAMES_AFTER_BUFFER_SLOTS = 24,
    SHARED_KEYS_AFTER_BUFFER_SLOTS = 40,
    MOST_TYPE_BYTES = 1024,
    MANAGED_DICT = -24,
    MANAGED_VALUES_IN_3_11 = -32,
    INLINE_VALUES_ARE_VALID = 3,
    KEYS_INDEX_SHIFT = 9,
    KEYS_COUNT = 24,
    KEYS_INDICES = 32,
    KEYS_ENTRY_BYTES = 16,

    MEMBER_OBJECT = 6,
    MEMBER_OBJECT_OR_ERROR = 16,

    FUNCTION_CODE = 48,
    FUNCTION_DEFAULTS = 56,
    FUNCTION_KEYWORD_DEFAULTS = 64,
    FUNCTION_CLOSURE = 72,
    CODE_LOCAL_NAMES = 96,
    FRAME_OBJECT_FRAME = 24,
    REFERENCE_TAG_BITS = 3,
    MOST_FRAMES = 100000
};

/* PyMemberDef. */
typedef struct member {
    const char *name;
    int type;
    intptr_t offset;
    int flags;
    const char *help;
} member;

static uint8_t byte_at(uintptr_t address) {
    return *(const uint8_t *)tn_at(address);
}

/* An instance with no dict of its own has only the values, and its class has the names. */
static uintptr_t find_values(const tn_py_object *object) {
    uintptr_t address = object->address;
    if (tn_py_minor == 11) {
        return tn_word_at(address + (uintptr_t)MANAGED_VALUES_IN_3_11);
    }
    if (tn_py_minor == 12) {
        uintptr_t tagged = tn_word_at(address + (uintptr_t)MANAGED_DICT);
        return tagged % 2 == 1 ? tagged + 1 : 0;
    }
    uintptr_t head = address + object->type->basic_bytes;
    return (object->type->flags & TN_PY_HAS_INLINE_VALUES) != 0 &&
                   byte_at(head + INLINE_VALUES_ARE_VALID) != 0
               ? head + sizeof head
               : 0;
}

static void follow_values(const tn_py_object *object, tn_edge edge) {
    uintptr_t values = find_values(object);
    if (values == 0) {
        return;
    }
    tn_native_claim(values, edge.from);
    uintptr_t keys = tn_word_at(tn_word_at(object->type->address + TYPE_BUFFER_SLOTS) +
                                SHARED_KEYS_AFTER_BUFFER_SLOTS);
    uintptr_t entries =
        keys + KEYS_INDICES + (UINT64_C(1) << byte_at(keys + KEYS_INDEX_SHIFT) % 32);
    for (uint64_t i = 0; i < tn_word_at(keys + KEYS_COUNT); i++) {
        uintptr_t name = tn_word_at(entries + i * KEYS_ENTRY_BYTES);
        edge.name = tn_py_is_spelled(name) ? name : 0;
        tn_objects_reach(tn_word_at(values + i * sizeof values), edge);
    }
}

/* The tuple that names the members of a class with __slots__, or zero. Such a class has its buffer
 * slots inside itself, which an extension's type need not. */
static uintptr_t find_slot_names(uintptr_t type) {
    uintptr_t slots = tn_word_at(type + TYPE_BUFFER_SLOTS);
    bool is_class = (tn_word_at(type + TN_PY_TYPE_FLAGS) & TN_PY_IS_HEAP_TYPE) != 0 &&
                    slots - type < MOST_TYPE_BYTES;
    return is_class ? tn_word_at(slots + SLOT_NAMES_AFTER_BUFFER_SLOTS) : 0;
}

static void follow_members(const tn_py_object *object, tn_edge edge) {
    for (uintptr_t type = object->type->address; type != 0;
         type = tn_word_at(type + TN_PY_TYPE_BASE)) {
        const member *at = tn_at(tn_word_at(type + TN_PY_TYPE_MEMBERS));
        uintptr_t names = find_slot_names(type);
        for (uint64_t i = 0; at != NULL && at->name != NULL; at++, i++) {
            if (at->type == MEMBER_OBJECT || at->type == MEMBER_OBJECT_OR_ERROR) {
                bool is_shown = names == 0 || tn_py_is_spelled(tn_py_get_item(names, i));
                edge.member = is_shown ? at->name : NULL;
                tn_objects_reach(tn_word_at(object->address + (uintptr_t)at->offset), edge);
            }
        }
    }
}

void tn_names_follow_attributes(const tn_py_object *object, tn_shape_id shape) {
    tn_edge edge = tn_edge_from(shape, TN_LINK_ATTRIBUTE);
    intptr_t dict_offset = (intptr_t)tn_word_at(object->type->address + TYPE_DICT_OFFSET);
    if ((object->type->flags & TN_PY_HAS_MANAGED_DICT) != 0) {
        follow_values(object, edge);
        tn_objects_reach_names(tn_word_at(object->address + (uintptr_t)MANAGED_DICT), edge);
    } else if (dict_offset > 0) {
        tn_objects_reach_names(tn_word_at(object->address + (uintptr_t)dict_offset), edge);
    }
    if (object->type->kind != TN_PY_WEAK) {
        follow_members(object, edge);
    }
}

/* The items of `tuple` have the names that end before the `end`th. */
static void follow_tuple(uintptr_t tuple, uintptr_t names, uint64_t end, tn_edge edge) {
    uint64_t count = tuple == 0 ? 0 : tn_word_at(tuple + TN_PY_LENGTH);
    for (uint64_t i = 0; i < count && count <= end; i++) {
        edge.name = tn_py_get_item(names, end - count + i);
        tn_objects_reach(tn_py_get_item(tuple, i), edge);
    }
}

void tn_names_follow_function(uintptr_t function, tn_shape_id shape) {
    uintptr_t code = tn_word_at(function + FUNCTION_CODE);
    uintptr_t names = tn_word_at(code + CODE_LOCAL_NAMES);
    uint32_t parameter_count = (uint32_t)tn_word_at(code + (tn_py_minor == 11 ? 56 : 52));
    follow_tuple(tn_word_at(function + FUNCTION_CLOSURE), names, tn_word_at(names + TN_PY_LENGTH),
                 tn_edge_from(shape, TN_LINK_CLOSURE));
    tn_edge edge = tn_edge_from(shape, TN_LINK_DEFAULT);
    follow_tuple(tn_word_at(function + FUNCTION_DEFAULTS), names, parameter_count, edge);
    uintptr_t dict = tn_word_at(function + FUNCTION_KEYWORD_DEFAULTS);
    uintptr_t value = 0;
    for (intptr_t cursor = 0; dict != 0 && tn_py_next_item(dict, &cursor, &edge.name, &value);) {
        tn_objects_reach(value, edge);
    }
}

static uintptr_t get_locals_offset(void) {
    return tn_py_minor >= 14 ? 80 : 72;
}

static int is_wanted(uintptr_t child, void *wanted) {
    return child == (uintptr_t)wanted;
}

/* A frame that has ended keeps stale words, so its `owner` is asked about each. */
static void follow_locals(uintptr_t frame, const tn_py_object *owner, tn_edge edge) {
    uintptr_t code =
        tn_word_at(frame + tn_python_get_layout()->frame_code) & ~(uintptr_t)REFERENCE_TAG_BITS;
    if (tn_py_kind_of(code) != TN_PY_CODE) {
        return;
    }
    edge.scope = tn_word_at(code + TN_PYTHON_CODE_QUALIFIED_NAME);
    uintptr_t names = tn_word_at(code + CODE_LOCAL_NAMES);
    for (uint64_t i = 0; (edge.name = tn_py_get_item(names, i)) != 0; i++) {
        uintptr_t value = tn_word_at(frame + get_locals_offset() + i * sizeof frame) &
                          ~(uintptr_t)REFERENCE_TAG_BITS;
        if (owner == NULL ||
            owner->type->traverse(owner->address, is_wanted, (void *)tn_at(value))) {
            tn_objects_reach(value, edge);
        }
    }
}

/* sys keeps the exception that ends a program, as on Ctrl-C. Its frames were running until then. */
static bool has_ended_program(tn_shape_id shape) {
    while (tn_shape_at(shape)->depth > 1) {
        shape = tn_shape_at(shape)->edge.from;
    }
    const tn_edge *root = &tn_shape_at(shape)->edge;
    return tn_trace_is_last && root->link == TN_LINK_GLOBAL &&
           strcmp(tn_py_ascii(root->scope), "sys") == 0;
}

void tn_names_follow_frame(const tn_py_object *owner, tn_shape_id shape) {
    tn_edge edge = tn_edge_from(shape, TN_LINK_LOCAL);
    uintptr_t frame = owner->address + owner->type->basic_bytes - get_locals_offset();
    if (owner->type->kind == TN_PY_FRAME) {
        frame = tn_word_at(owner->address + FRAME_OBJECT_FRAME);
        edge.cause = TN_CAUSE_EXCEPTION;
        edge = has_ended_program(shape) ? tn_edge_from(0, TN_LINK_LOCAL) : edge;
    }
    if (owner->type->traverse != NULL) {
        follow_locals(frame, owner, edge);
    }
}

/* Outermost first, since a callee has only borrowed what its caller has too. */
static void follow_thread(uintptr_t state) {
    static TN_LIST(uintptr_t) frames;
    const tn_python_layout *layout = tn_python_get_layout();
    uintptr_t frame = tn_word_at(state + layout->thread_frame);
    if (frame != 0 && layout->cframe_frame != TN_PYTHON_NO_CFRAME) {
        frame = tn_word_at(frame + layout->cframe_frame);
    }
    for (frames.count = 0; frame != 0 && frames.count < MOST_FRAMES;
         frame = tn_word_at(frame + layout->frame_previous)) {
        if (byte_at(frame + layout->frame_owner) < TN_PYTHON_OWNED_BY_INTERPRETER) {
            *tn_list_add(&frames) = frame;
        }
    }
    while (frames.count > 0) {
        follow_locals(frames.items[--frames.count], NULL, tn_edge_from(0, TN_LINK_LOCAL));
    }
}

static void follow_threads(uintptr_t unused) {
    (void)unused;
    for (uintptr_t state = get_first_thread(get_main_interpreter()); state != 0;
         state = tn_word_at(state + TN_PYTHON_THREAD_NEXT)) {
        (void)tn_copy_attempt(follow_thread, state);
    }
}

void tn_names_follow_threads(void) {
    (void)tn_copy_attempt(follow_threads, 0);
}
