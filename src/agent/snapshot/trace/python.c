#include "agent/snapshot/trace/python.h"

#include "agent/snapshot/process/maps.h"
#include "base/arithmetic.h"
#include "base/stacks/python.h"
#include "base/stacks/python_layout.h"

extern const char type_type[] TN_FROM_PYTHON(PyType_Type);
int next_item(uintptr_t dict, intptr_t *cursor, uintptr_t *key, uintptr_t *value)
    TN_FROM_PYTHON(PyDict_Next);

enum {
    TYPE_TRAVERSE = 184,
    CODE_NAMES = 32,
    STR_IS_INTERNED = 3,
    STR_IS_COMPACT = 1 << 5,
    STR_IS_ASCII = 1 << 6,
    MOST_METACLASSES = 4,
    GC_HEADER_BYTES = 16
};

static const struct {
    const char *name;
    tn_py_kind kind;
} kinds[] = {
    {"int", TN_PY_SCALAR},
    {"float", TN_PY_SCALAR},
    {"bytes", TN_PY_SCALAR},
    {"str", TN_PY_STR},
    {"bytearray", TN_PY_BUFFER},
    {"array.array", TN_PY_BUFFER},
    {"list", TN_PY_SEQUENCE},
    {"tuple", TN_PY_SEQUENCE},
    {"collections.deque", TN_PY_DEQUE},
    {"set", TN_PY_SET},
    {"frozenset", TN_PY_SET},
    {"dict", TN_PY_DICT},
    {"cell", TN_PY_CELL},
    {"function", TN_PY_FUNCTION},
    {"code", TN_PY_CODE},
    {"type", TN_PY_CLASS},
    {"module", TN_PY_MODULE},
    {"frame", TN_PY_FRAME},
    {"generator", TN_PY_GENERATOR},
    {"coroutine", TN_PY_GENERATOR},
    {"async_generator", TN_PY_GENERATOR},
    {"traceback", TN_PY_TRACEBACK},
    {"weakref.ReferenceType", TN_PY_WEAK},
    {"weakref.ProxyType", TN_PY_WEAK},
    {"weakref.CallableProxyType", TN_PY_WEAK},
    {"functools._lru_cache_wrapper", TN_PY_MEMO},
    {"_thread.lock", TN_PY_LOCK},
    {"_thread.RLock", TN_PY_LOCK},
    {"_thread._local", TN_PY_THREAD_LOCAL},
    {"numpy.ndarray", TN_PY_ARRAY},
    {"torch._C.TensorBase", TN_PY_TENSOR},
    {"torch._C._TensorBase", TN_PY_TENSOR},
};

unsigned tn_py_minor;
static const tn_python_layout *layout;
static tn_map types = TN_PAGE_MAP_OF(tn_py_type *);
static tn_map spellings = TN_PAGE_MAP_OF(bool);

void tn_py_start(void) {
    layout = tn_python_get_layout();
    if (layout == NULL && type_type == NULL) {
        return;
    }
    if (type_type == NULL) {
        tn_copy_end("its Python was loaded with dlopen");
    }
    if (layout == NULL || layout->object_extra != 0) {
        tn_copy_end("chains need CPython " TN_PYTHON_RELEASES ", with the GIL");
    }
    tn_py_minor = layout->minor;
}

static bool is_type(uintptr_t address) {
    for (int i = 0; i < MOST_METACLASSES && tn_maps_may_read(address + TN_PY_TYPE_FLAGS) &&
                    tn_maps_may_read(address);
         i++) {
        uintptr_t meta = tn_word_at(address + TN_PY_TYPE);
        if (!tn_maps_may_read(meta + TN_PY_TYPE_FLAGS) ||
            (tn_word_at(meta + TN_PY_TYPE_FLAGS) >> 31 & 1) == 0) {
            return false;
        }
        if (meta == (uintptr_t)type_type) {
            return true;
        }
        address = meta;
    }
    return false;
}

static bool is_interpreters(uintptr_t function) {
    const char *path = tn_maps_find_path(function);
    return function == 0 || path == tn_maps_find_path((uintptr_t)type_type) ||
           path == tn_maps_find_path((uintptr_t)next_item) || strstr(path, "/lib-dynload/") != NULL;
}

static void describe(tn_py_type *type) {
    type->name = tn_at(tn_word_at(type->address + TN_PY_TYPE_NAME));
    type->flags = tn_word_at(type->address + TN_PY_TYPE_FLAGS);
    type->basic_bytes = tn_word_at(type->address + TN_PY_TYPE_BASIC_SIZE);
    bool is_trusted = (type->flags & TN_PY_HAS_GC) != 0;
    bool is_managed = (type->flags & (TN_PY_HAS_MANAGED_DICT | TN_PY_HAS_MANAGED_WEAK_LIST)) != 0;
    type->header_bytes = (uint64_t)GC_HEADER_BYTES * (is_trusted + is_managed);
    for (uintptr_t at = type->address; at != 0; at = tn_word_at(at + TN_PY_TYPE_BASE)) {
        const char *name = tn_at(tn_word_at(at + TN_PY_TYPE_NAME));
        /* A class statement gives a name with no dot, and may reuse that of a built-in type. */
        bool is_class = (tn_word_at(at + TN_PY_TYPE_FLAGS) & TN_PY_IS_HEAP_TYPE) != 0 &&
                        strchr(name, '.') == NULL;
        for (size_t i = 0; i < TN_COUNT_OF(kinds) && !is_class; i++) {
            type->kind = strcmp(name, kinds[i].name) == 0 ? kinds[i].kind : type->kind;
        }
        is_trusted = is_trusted && is_interpreters(tn_word_at(at + TYPE_TRAVERSE));
    }
    if (is_trusted) {
        memcpy(&type->traverse, tn_at(type->address + TYPE_TRAVERSE), sizeof type->traverse);
    }
}

static const tn_py_type *find_type(uintptr_t address) {
    static struct {
        size_t left_count;
        tn_py_type *next;
    } spare;
    const tn_py_type *const *known = tn_map_find(&types, (tn_key){address, 0});
    if (known != NULL || !is_type(address)) {
        return known == NULL ? NULL : *known;
    }
    if (spare.left_count == 0) {
        spare.left_count = 1024;
        spare.next = tn_copy_allocate(spare.left_count * sizeof *spare.next);
    }
    spare.left_count--;
    tn_py_type *type = spare.next++;
    type->address = address;
    describe(type);
    return *(tn_py_type **)tn_copy_reach(&types, (tn_key){address, 0}) = type;
}

/* On a list of free objects, the count is zero or has given way to a link. Its top two bytes are
 * flags from 3.14 on. */
static const tn_py_type *find_type_of(uintptr_t address, bool is_static) {
    uint64_t count = tn_word_at(address);
    return is_static || ((uint32_t)count != 0 && (uint16_t)(count >> 32) == 0)
               ? find_type(tn_word_at(address + TN_PY_TYPE))
               : NULL;
}

bool tn_py_find(uintptr_t address, tn_py_object *out_object) {
    tn_extent *block = &out_object->block;
    if (tn_py_minor == 0 || address % sizeof address != 0) {
        return false;
    }
    out_object->address = address;
    if (!tn_blocks_find(address, block)) {
        *block = (tn_extent){.start = address};
        out_object->type = tn_maps_find_data(address) != NULL && tn_maps_may_read(address) &&
                                   tn_maps_may_read(address + TN_PY_TYPE)
                               ? find_type_of(address, true)
                               : NULL;
        return out_object->type != NULL;
    }
    uint64_t offset = address - block->start;
    out_object->type = offset <= (uint64_t)2 * GC_HEADER_BYTES &&
                               offset + TN_PY_LENGTH <= block->size_bytes &&
                               block->kind < TN_EXTENT_MAPPING
                           ? find_type_of(address, false)
                           : NULL;
    return out_object->type != NULL && out_object->type->header_bytes == offset;
}

bool tn_py_find_in(const tn_extent *block, tn_py_object *out_object) {
    if (tn_py_minor == 0 || block->kind >= TN_EXTENT_MAPPING ||
        (block->kind == TN_EXTENT_LARGE && !tn_maps_may_read(block->start))) {
        return false;
    }
    for (uint64_t offset = 0;
         offset <= (uint64_t)2 * GC_HEADER_BYTES && offset + TN_PY_LENGTH <= block->size_bytes;
         offset += GC_HEADER_BYTES) {
        const tn_py_type *type = find_type_of(block->start + offset, false);
        if (type != NULL && type->header_bytes == offset) {
            *out_object = (tn_py_object){block->start + offset, type, *block};
            return true;
        }
    }
    return false;
}

tn_py_kind tn_py_kind_of(uintptr_t address) {
    tn_py_object object;
    return tn_py_find(address, &object) ? object.type->kind : TN_PY_OTHER;
}

bool tn_py_next_item(uintptr_t dict, intptr_t *cursor, uintptr_t *out_key, uintptr_t *out_value) {
    return next_item(dict, cursor, out_key, out_value) != 0;
}

uintptr_t tn_py_look_up(uintptr_t dict, const char *key) {
    uintptr_t name = 0;
    uintptr_t value = 0;
    for (intptr_t cursor = 0; tn_py_next_item(dict, &cursor, &name, &value);) {
        if (strcmp(tn_py_ascii(name), key) == 0) {
            return value;
        }
    }
    return 0;
}

uintptr_t tn_py_get_item(uintptr_t tuple, uint64_t index) {
    uint64_t first = TN_PY_TUPLE_ITEMS_BEFORE_3_14 + (tn_py_minor >= 14 ? sizeof tuple : 0);
    return tuple != 0 && index < tn_word_at(tuple + TN_PY_LENGTH)
               ? tn_word_at(tuple + first + index * sizeof tuple)
               : 0;
}

static unsigned get_state(uintptr_t text) {
    return tn_py_kind_of(text) == TN_PY_STR ? (uint8_t)tn_word_at(text + TN_PYTHON_STR_STATE) : 0;
}

const char *tn_py_ascii(uintptr_t text) {
    const unsigned wanted = STR_IS_COMPACT | STR_IS_ASCII;
    return (get_state(text) & wanted) == wanted ? tn_at(text + layout->ascii_data) : "";
}

void tn_py_write(uintptr_t text, char *out_text, size_t capacity) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned state = get_state(text);
    size_t length = 0;
    uint64_t count = (state & STR_IS_COMPACT) != 0 ? tn_word_at(text + TN_PY_LENGTH) : 0;
    for (uint64_t i = 0; i < count && length + sizeof leads < capacity; i++) {
        size_t width = state >> 2 & 7;
        uintptr_t data =
            text + ((state & STR_IS_ASCII) != 0 ? layout->ascii_data : layout->compact_data);
        uint32_t point = 0;
        memcpy(&point, tn_at(data + i * width), tn_min(width, sizeof point));
        int rest = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        out_text[length++] = (char)(leads[rest] | point >> 6 * rest);
        while (rest-- > 0) {
            out_text[length++] = (char)(0x80 | (point >> 6 * rest & 0x3f));
        }
    }
    out_text[length] = '\0';
}

void tn_py_note_spellings(uintptr_t code) {
    /* The methods that dataclasses writes spell any field, even one that was made from data. */
    static const char generated[] = "__create_fn__";
    const char *function = tn_py_ascii(tn_word_at(code + TN_PYTHON_CODE_QUALIFIED_NAME));
    if (strncmp(function, generated, strlen(generated)) == 0) {
        return;
    }
    uintptr_t names = tn_word_at(code + CODE_NAMES);
    for (uintptr_t i = 0, name; (name = tn_py_get_item(names, i)) != 0; i++) {
        (void)tn_copy_reach(&spellings, (tn_key){name, 0});
    }
}

bool tn_py_is_interned(uintptr_t text) {
    return (get_state(text) & STR_IS_INTERNED) != 0;
}

bool tn_py_is_spelled(uintptr_t name) {
    return tn_map_find(&spellings, (tn_key){name, 0}) != NULL;
}
