#include "ledger.h"

#include <frameobject.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/stacks/python.h"
#include "memory/check/ledger.h"
#include "memory/pool/default.h"

enum {
    MOST_FRAMES = 128,
    MOST_STACK_BYTES = 8192
};

/* Each entry owns its stack, since a long test suite has too many to keep for good. Stacks are
 * small blocks, which malloc does not report back here. */
static tn_ledger ledger = TN_LEDGER_EMPTY;
static _Atomic unsigned open_count;
static _Thread_local unsigned mute_count;

void tn_py_ledger_mute(void) {
    mute_count++;
}

void tn_py_ledger_unmute(void) {
    mute_count--;
}

static bool is_open(void) {
    return atomic_load_explicit(&open_count, memory_order_relaxed) != 0;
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

/* For the inside of malloc: neither takes the GIL nor allocates. It finds nothing on a Python whose
 * frames the recorder does not know. */
static void peek_at_stack(tn_python_text *text) {
    tn_python_frame frames[MOST_FRAMES];
    const void *limit = NULL;
    tn_python_text_add_frames(text, frames, tn_python_capture(frames, MOST_FRAMES, &limit));
}

/* Gives the entry's size, or zero if there is none. */
static uint64_t remove_entry(tn_ledger *from, const void *key) {
    tn_ledger_entry *entry = tn_ledger_find(from, key);
    if (entry == NULL) {
        return 0;
    }
    uint64_t size_bytes = entry->size_bytes;
    free((void *)entry->made);
    tn_map_remove(&from->entries, entry);
    return size_bytes;
}

static bool add_entry(tn_ledger *to, const void *key, uint64_t size_bytes, tn_py_kind kind,
                      const char *stack, size_t stack_bytes) {
    remove_entry(to, key);
    tn_stack_trace *made = malloc(sizeof *made + stack_bytes);
    tn_ledger_entry *entry = made == NULL ? NULL : tn_ledger_add(to, key, kind, NULL);
    if (entry == NULL) {
        free(made);
        return false;
    }
    *made = (tn_stack_trace){.python_bytes = (uint32_t)stack_bytes};
    memcpy(made->addresses, stack, stack_bytes);
    entry->made = made;
    entry->size_bytes = size_bytes;
    return true;
}

static void clear(tn_ledger *each) {
    size_t cursor = 0;
    for (tn_ledger_entry *entry; (entry = tn_map_next(&each->entries, &cursor)) != NULL;) {
        free((void *)entry->made);
    }
    tn_map_clear(&each->entries);
}

static void enter(const void *key, uint64_t size_bytes, tn_py_kind kind,
                  void (*get_stack)(tn_python_text *text)) {
    char stack[MOST_STACK_BYTES];
    tn_python_text text = {.bytes = stack, .capacity = sizeof stack};
    tn_py_ledger_mute();
    get_stack(&text);
    tn_py_ledger_unmute();
    tn_mutex_lock(&ledger.lock);
    add_entry(&ledger, key, size_bytes, kind, stack, text.size_bytes);
    tn_mutex_unlock(&ledger.lock);
}

void tn_py_ledger_add(const void *key, uint64_t size_bytes, tn_py_kind kind) {
    if (is_open()) {
        enter(key, size_bytes, kind, read_stack);
    }
}

uint64_t tn_py_ledger_remove(const void *key) {
    if (!is_open()) {
        return 0;
    }
    tn_mutex_lock(&ledger.lock);
    uint64_t size_bytes = remove_entry(&ledger, key);
    tn_mutex_unlock(&ledger.lock);
    return size_bytes;
}

static void on_allocate(void *block, uint64_t size_bytes) {
    if (mute_count == 0 && is_open()) {
        enter(block, size_bytes, TN_PY_BLOCK, peek_at_stack);
    }
}

static void on_release(void *block) {
    tn_py_ledger_remove(block);
}

/* A child has no thread that could finish a change, so it starts with an empty list. */
static void forget_in_child(void) {
    ledger =
        (tn_ledger){.entries = TN_PAGE_MAP_OF(tn_ledger_entry), .last_serial = ledger.last_serial};
}

/* Returns the serial number of the latest entry. The GIL puts this and close_ledger in order. */
TN_PY_FUNCTION(open_ledger) {
    static const tn_host_watcher watcher = {on_allocate, on_release};
    static bool is_set_up;
    const tn_host_table *table = NULL;
    tn_status status = tn_default_pool_get_table(&table);
    if (status != TN_OK) {
        return tn_py_raise(status);
    }
    if (!is_set_up && pthread_atfork(NULL, NULL, forget_in_child) != 0) {
        return PyErr_NoMemory();
    }
    if (!is_set_up && table->watch != NULL) {
        (void)tn_python_find(NULL);
        table->watch(&watcher);
    }
    is_set_up = true;
    tn_mutex_lock(&ledger.lock);
    uint64_t serial = ledger.last_serial;
    tn_mutex_unlock(&ledger.lock);
    atomic_fetch_add(&open_count, 1);
    return PyLong_FromUnsignedLongLong(serial);
}

TN_PY_FUNCTION(close_ledger) {
    if (atomic_fetch_sub(&open_count, 1) == 1) {
        tn_mutex_lock(&ledger.lock);
        clear(&ledger);
        tn_mutex_unlock(&ledger.lock);
    }
    return Py_NewRef(Py_None);
}

/* Copies, because making Python objects may release memory, which needs the lock. */
static bool copy_entries(uint64_t after_serial, tn_ledger *copy) {
    bool copied = true;
    size_t cursor = 0;
    tn_mutex_lock(&ledger.lock);
    for (tn_ledger_entry *each; copied && (each = tn_map_next(&ledger.entries, &cursor)) != NULL;) {
        copied = each->serial <= after_serial ||
                 add_entry(copy, each->object, each->size_bytes, each->kind,
                           tn_stack_trace_get_python(each->made), each->made->python_bytes);
    }
    tn_mutex_unlock(&ledger.lock);
    return copied;
}

TN_PY_FUNCTION(read_ledger) {
    static const char *const nouns[] = {
        [TN_PY_ARRAY] = "array", [TN_PY_TENSOR] = "tensor", [TN_PY_BLOCK] = "block"};
    unsigned long long after_serial = 0;
    if (!PyArg_ParseTuple(arguments, "K", &after_serial)) {
        return NULL;
    }
    tn_ledger copy = TN_LEDGER_EMPTY;
    size_t cursor = 0;
    PyObject *list = copy_entries(after_serial, &copy) ? PyList_New(0) : PyErr_NoMemory();
    tn_py_ledger_mute();
    for (tn_ledger_entry *each;
         list != NULL && (each = tn_map_next(&copy.entries, &cursor)) != NULL;) {
        PyObject *stack = PyBytes_FromStringAndSize(tn_stack_trace_get_python(each->made),
                                                    each->made->python_bytes);
        PyObject *item = Py_BuildValue("KsN", each->size_bytes, nouns[each->kind], stack);
        if (item == NULL || PyList_Append(list, item) != 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(item);
    }
    tn_py_ledger_unmute();
    clear(&copy);
    return list;
}

PyMethodDef tn_py_ledger_functions[] = {
    TN_PY_ENTRY(open_ledger), TN_PY_ENTRY(close_ledger), TN_PY_ENTRY(read_ledger), {0}};
