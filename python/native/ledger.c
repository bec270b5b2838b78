#include "ledger.h"

#include <frameobject.h>
#include <pthread.h>

#include "base/stacks/python.h"
#include "memory/check/ledger.h"
#include "memory/pool/default.h"

enum {
    MOST_FRAMES = 128,
    MOST_STACK_BYTES = 8192
};

static tn_ledger ledger = TN_LEDGER_EMPTY;
/* The entries' stacks by their hashes, under the ledger's lock and for as long as it is open. They
 * are small blocks, which malloc does not report back here. */
static tn_map stacks = TN_PAGE_MAP_OF(tn_stack_trace *);
_Atomic unsigned tn_py_ledger_open_count;
static _Thread_local unsigned mute_count;

void tn_py_ledger_mute(void) {
    mute_count++;
}

void tn_py_ledger_unmute(void) {
    mute_count--;
}

static PyObject *encode_attribute(PyObject *object, const char *name) {
    PyObject *value = PyObject_GetAttrString(object, name);
    PyObject *bytes =
        value != NULL ? PyUnicode_AsEncodedString(value, "utf-8", "surrogateescape") : NULL;
    Py_XDECREF(value);
    return bytes;
}

static bool add_frame_object(tn_python_text *text, PyFrameObject *frame) {
    PyObject *code = (PyObject *)PyFrame_GetCode(frame);
    PyObject *file = encode_attribute(code, "co_filename");
    PyObject *function = file != NULL ? encode_attribute(code, "co_name") : NULL;
    bool added = function != NULL &&
                 tn_python_text_add(text, PyBytes_AsString(file), PyFrame_GetLineNumber(frame),
                                    PyBytes_AsString(function));
    Py_XDECREF(function);
    Py_XDECREF(file);
    Py_DECREF(code);
    return added;
}

/* Takes the GIL, and works on every Python. */
static void read_stack(tn_python_text *text) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *type = NULL;
    PyObject *value = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
    while (frame != NULL && frame != Py_None && add_frame_object(text, (PyFrameObject *)frame)) {
        PyObject *caller = PyObject_GetAttrString(frame, "f_back");
        Py_DECREF(frame);
        frame = caller;
    }
    Py_XDECREF(frame);
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(state);
}

/* Lock held. NULL if there is no memory. */
static const tn_stack_trace *keep_stack(uint64_t hash, const tn_python_text *text) {
    tn_stack_trace **kept = tn_map_reach(&stacks, (tn_key){hash, 0});
    if (kept != NULL && *kept == NULL &&
        (*kept = malloc(sizeof **kept + text->size_bytes)) != NULL) {
        **kept = (tn_stack_trace){.python_bytes = (uint32_t)text->size_bytes};
        memcpy((*kept)->addresses, text->bytes, text->size_bytes);
    }
    return kept == NULL ? NULL : *kept;
}

/* Lock held. */
static void add_entry(const void *key, uint64_t size_bytes, tn_py_kind kind,
                      const tn_stack_trace *made) {
    tn_ledger_entry *entry = made == NULL ? NULL : tn_ledger_add(&ledger, key, kind, made);
    if (entry != NULL) {
        entry->size_bytes = size_bytes;
    }
}

void tn_py_ledger_add(const void *key, uint64_t size_bytes, tn_py_kind kind) {
    if (!tn_py_ledger_is_open()) {
        return;
    }
    char stack[MOST_STACK_BYTES];
    tn_python_text text = {.bytes = stack, .capacity = sizeof stack};
    tn_py_ledger_mute();
    read_stack(&text);
    tn_py_ledger_unmute();
    tn_mutex_lock(&ledger.lock);
    if (tn_py_ledger_is_open()) {
        add_entry(key, size_bytes, kind,
                  keep_stack(tn_hash_bytes(0, stack, text.size_bytes), &text));
    }
    tn_mutex_unlock(&ledger.lock);
}

/* Lock held. */
static const tn_stack_trace *keep_frames(uint64_t hash, const tn_python_frame *frames,
                                         size_t count) {
    const tn_stack_trace *const *known = tn_map_find(&stacks, (tn_key){hash, 0});
    if (known != NULL && *known != NULL) {
        return *known;
    }
    static char stack[MOST_STACK_BYTES];
    tn_python_text text = {.bytes = stack, .capacity = sizeof stack};
    tn_python_text_add_frames(&text, frames, count);
    return keep_stack(hash, &text);
}

void tn_py_ledger_add_without_gil(const void *key, uint64_t size_bytes, tn_py_kind kind) {
    if (key == NULL || !tn_py_ledger_is_open()) {
        return;
    }
    tn_python_frame frames[MOST_FRAMES];
    const void *limit = NULL;
    size_t count = tn_python_capture(frames, MOST_FRAMES, &limit);
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++) {
        uint64_t place = tn_python_identify(&frames[i]);
        hash = tn_hash_bytes(hash, &place, sizeof place);
    }
    tn_mutex_lock(&ledger.lock);
    if (tn_py_ledger_is_open()) {
        add_entry(key, size_bytes, kind, keep_frames(hash, frames, count));
    }
    tn_mutex_unlock(&ledger.lock);
}

uint64_t tn_py_ledger_remove(const void *key) {
    if (!tn_py_ledger_is_open()) {
        return 0;
    }
    tn_mutex_lock(&ledger.lock);
    tn_ledger_entry *entry = tn_ledger_find(&ledger, key);
    uint64_t size_bytes = entry == NULL ? 0 : entry->size_bytes;
    if (entry != NULL) {
        tn_map_remove(&ledger.entries, entry);
    }
    tn_mutex_unlock(&ledger.lock);
    return size_bytes;
}

void tn_py_ledger_add_block(void *block, uint64_t size_bytes) {
    if (mute_count == 0) {
        tn_py_ledger_add_without_gil(block, size_bytes, TN_PY_BLOCK);
    }
}

static void on_release(void *block) {
    tn_py_ledger_remove(block);
}

/* A child has no thread that could finish a change, so it starts with an empty list. */
static void forget_in_child(void) {
    ledger =
        (tn_ledger){.entries = TN_PAGE_MAP_OF(tn_ledger_entry), .last_serial = ledger.last_serial};
    stacks = (tn_map)TN_PAGE_MAP_OF(tn_stack_trace *);
}

/* Returns the serial number of the latest entry. The GIL puts this and close_ledger in order. */
TN_PY_FUNCTION(open_ledger) {
    static const tn_host_watcher watcher = {tn_py_ledger_add_block, on_release};
    static bool is_set_up;
    const tn_host_table *table = NULL;
    tn_status status = tn_default_pool_get_table(&table);
    if (status != TN_OK) {
        return tn_py_raise(status);
    }
    if (!is_set_up && pthread_atfork(NULL, NULL, forget_in_child) != 0) {
        return PyErr_NoMemory();
    }
    if (!is_set_up) {
        (void)tn_python_find(NULL);
    }
    if (!is_set_up && table->watch != NULL) {
        table->watch(&watcher);
    } else if (!is_set_up) {
        tn_py_watch_blocks();
    }
    is_set_up = true;
    tn_mutex_lock(&ledger.lock);
    uint64_t serial = ledger.last_serial;
    tn_mutex_unlock(&ledger.lock);
    atomic_fetch_add(&tn_py_ledger_open_count, 1);
    return PyLong_FromUnsignedLongLong(serial);
}

TN_PY_FUNCTION(close_ledger) {
    if (atomic_fetch_sub(&tn_py_ledger_open_count, 1) == 1) {
        tn_mutex_lock(&ledger.lock);
        size_t cursor = 0;
        for (tn_stack_trace **each; (each = tn_map_next(&stacks, &cursor)) != NULL;) {
            free(*each);
        }
        tn_map_clear(&stacks);
        tn_map_clear(&ledger.entries);
        tn_mutex_unlock(&ledger.lock);
    }
    return Py_NewRef(Py_None);
}

/* The entries of one stack and kind that are all small, or all not. */
typedef struct group {
    const tn_stack_trace *made;
    tn_py_kind kind;
    bool is_small;
    unsigned long long size_bytes;
    unsigned long long count;
} group;

/* Apart from the list, because making Python objects may release memory, which needs the lock. */
static bool gather(uint64_t after_serial, tn_map *groups) {
    bool is_whole = true;
    size_t cursor = 0;
    tn_mutex_lock(&ledger.lock);
    for (tn_ledger_entry *each; (each = tn_map_next(&ledger.entries, &cursor)) != NULL;) {
        if (each->serial <= after_serial) {
            continue;
        }
        bool is_small = each->kind != TN_PY_TENSOR && each->size_bytes < TN_PY_LARGE_BYTES;
        group *sum =
            tn_map_reach(groups, (tn_key){(uintptr_t)each->made, 2U * each->kind + is_small});
        is_whole &= sum != NULL;
        if (sum != NULL) {
            *sum = (group){each->made, each->kind, is_small, sum->size_bytes + each->size_bytes,
                           sum->count + 1};
        }
    }
    tn_mutex_unlock(&ledger.lock);
    return is_whole;
}

/* The caller has the ledger open. */
TN_PY_FUNCTION(read_ledger) {
    static const char *const nouns[] = {[TN_PY_ARRAY] = "array",
                                        [TN_PY_TENSOR] = "tensor",
                                        [TN_PY_TORCH] = "PyTorch tensor",
                                        [TN_PY_BLOCK] = "block"};
    unsigned long long after_serial = 0;
    if (!PyArg_ParseTuple(arguments, "K", &after_serial)) {
        return NULL;
    }
    tn_map groups = TN_PAGE_MAP_OF(group);
    size_t cursor = 0;
    tn_py_ledger_mute();
    PyObject *list = gather(after_serial, &groups) ? PyList_New(0) : PyErr_NoMemory();
    for (group *each; list != NULL && (each = tn_map_next(&groups, &cursor)) != NULL;) {
        PyObject *stack = PyBytes_FromStringAndSize(tn_stack_trace_get_python(each->made),
                                                    each->made->python_bytes);
        PyObject *item = Py_BuildValue("KKsON", each->size_bytes, each->count, nouns[each->kind],
                                       each->is_small ? Py_True : Py_False, stack);
        if (item == NULL || PyList_Append(list, item) != 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(item);
    }
    tn_py_ledger_unmute();
    tn_map_clear(&groups);
    return list;
}

PyMethodDef tn_py_ledger_functions[] = {
    TN_PY_ENTRY(open_ledger), TN_PY_ENTRY(close_ledger), TN_PY_ENTRY(read_ledger), {0}};
