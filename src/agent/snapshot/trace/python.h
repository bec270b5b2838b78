/* CPython's objects, as a snapshot sees them. It calls only the interpreter's own functions for
 * going through a container, which allocate nothing and need no thread state. */
#ifndef TN_AGENT_SNAPSHOT_TRACE_PYTHON_H
#define TN_AGENT_SNAPSHOT_TRACE_PYTHON_H

#include "agent/snapshot/trace/shapes.h"

#pragma GCC visibility push(hidden)

/* Offsets that are the same in every supported release that has the GIL. */
enum {
    TN_PY_TYPE = 8,
    TN_PY_LENGTH = 16,
    TN_PY_TUPLE_ITEMS_BEFORE_3_14 = 24,
    TN_PY_GC_NEXT = -16,
    TN_PY_GC_PREVIOUS = -8,
    TN_PY_MODULE_DICT = 16,
    TN_PY_TYPE_NAME = 24,
    TN_PY_TYPE_BASIC_SIZE = 32,
    TN_PY_TYPE_FLAGS = 168,
    TN_PY_TYPE_MEMBERS = 240,
    TN_PY_TYPE_BASE = 256,
    TN_PY_TYPE_DICT = 264,

    TN_PY_HAS_INLINE_VALUES = 1 << 2,
    TN_PY_HAS_MANAGED_WEAK_LIST = 1 << 3,
    TN_PY_HAS_MANAGED_DICT = 1 << 4,
    TN_PY_IS_HEAP_TYPE = 1 << 9,
    TN_PY_HAS_GC = 1 << 14
};

/* What a type is, or derives from. */
typedef enum tn_py_kind {
    TN_PY_OTHER,
    TN_PY_SCALAR, /* Holds no pointer. */
    TN_PY_STR,
    TN_PY_BUFFER, /* Its pointers lead to plain bytes. */
    TN_PY_LOCK,   /* Points to a semaphore, whose unused bytes are stale. */
    TN_PY_SEQUENCE,
    TN_PY_DEQUE,
    TN_PY_SET,
    TN_PY_DICT,
    TN_PY_CELL,
    TN_PY_FUNCTION,
    TN_PY_CODE,
    TN_PY_CLASS,
    TN_PY_MODULE,
    TN_PY_FRAME,
    TN_PY_GENERATOR,
    TN_PY_TRACEBACK,
    TN_PY_WEAK,
    TN_PY_MEMO,
    TN_PY_THREAD_LOCAL,
    TN_PY_ARRAY,
    TN_PY_TENSOR
} tn_py_kind;

typedef int (*tn_py_visit)(uintptr_t child, void *context);

typedef struct tn_py_type {
    uintptr_t address;
    const char *name;
    uint64_t flags;
    uint64_t basic_bytes;
    uint64_t header_bytes; /* Before an object, in its block. */
    tn_py_kind kind;
    /* NULL if it would run an extension's code. */
    int (*traverse)(uintptr_t object, tn_py_visit visit, void *context);
} tn_py_type;

typedef struct tn_py_object {
    uintptr_t address;
    const tn_py_type *type;
    tn_extent block; /* A static object has one of no size. */
} tn_py_object;

/* Zero if the process has no interpreter. */
extern unsigned tn_py_minor;

/* Ends the snapshot if there is an interpreter that it cannot read. */
void tn_py_start(void);

/* Say whether any number is the address of a live object, and whether a block is one. */
bool tn_py_find(uintptr_t address, tn_py_object *out_object);
bool tn_py_find_in(const tn_extent *block, tn_py_object *out_object);

/* TN_PY_OTHER for what is no object. */
tn_py_kind tn_py_kind_of(uintptr_t address);

bool tn_py_next_item(uintptr_t dict, intptr_t *cursor, uintptr_t *out_key, uintptr_t *out_value);

/* Zero if there is no such item. */
uintptr_t tn_py_look_up(uintptr_t dict, const char *key);
uintptr_t tn_py_get_item(uintptr_t tuple, uint64_t index);

/* The text of a str that is all ASCII, or "". */
const char *tn_py_ascii(uintptr_t text);

/* Writes a str in UTF-8. */
void tn_py_write(uintptr_t text, char *out_text, size_t capacity);

/* A program can make an attribute of any text, as from the keys of a request. So a name is shown
 * only if some code spells it. */
void tn_py_note_spellings(uintptr_t code);
bool tn_py_is_spelled(uintptr_t name);

/* True of every name that was compiled, even when its code has gone, and not of a plain key. */
bool tn_py_is_interned(uintptr_t text);

#pragma GCC visibility pop

#endif
