#include "stacks.h"

#include <frameobject.h>

#include "base/containers/map.h"
#include "base/os/os.h"

/* Stacks are kept inside other libraries' allocators, so they take pages and never call malloc. */
typedef struct chunk {
    struct chunk *older;
    size_t used_words;
    uint64_t words[32 * 1024];
} chunk;

static chunk *latest;
static tn_map stacks = TN_PAGE_MAP_OF(tn_stack_trace *); /* By their hashes. */

static void *take(size_t size_bytes) {
    size_t word_count = (size_bytes + 7) / 8;
    if (latest == NULL || latest->used_words + word_count > TN_COUNT_OF(latest->words)) {
        chunk *next = tn_os_table_allocate(sizeof *next);
        if (next == NULL) {
            return NULL;
        }
        next->older = latest;
        latest = next;
    }
    latest->used_words += word_count;
    return latest->words + latest->used_words - word_count;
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

void tn_py_stack_read(tn_python_text *text) {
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

static const tn_stack_trace *keep_stack(uint64_t hash, const tn_python_text *text) {
    tn_stack_trace **kept = tn_map_reach(&stacks, (tn_key){hash, 0});
    if (kept != NULL && *kept == NULL && (*kept = take(sizeof **kept + text->size_bytes)) != NULL) {
        **kept = (tn_stack_trace){.python_bytes = (uint32_t)text->size_bytes};
        memcpy((*kept)->addresses, text->bytes, text->size_bytes);
    }
    return kept == NULL ? NULL : *kept;
}

const tn_stack_trace *tn_py_stack_keep(const tn_python_text *text) {
    return keep_stack(tn_hash_bytes(0, text->bytes, text->size_bytes), text);
}

const tn_stack_trace *tn_py_stack_keep_frames(const tn_python_frame *frames, size_t count) {
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++) {
        uint64_t place = tn_python_identify(&frames[i]);
        hash = tn_hash_bytes(hash, &place, sizeof place);
    }
    const tn_stack_trace *const *known = tn_map_find(&stacks, (tn_key){hash, 0});
    if (known != NULL && *known != NULL) {
        return *known;
    }
    static char stack[TN_PY_STACK_BYTES];
    tn_python_text text = {.bytes = stack, .capacity = sizeof stack};
    tn_python_text_add_frames(&text, frames, count);
    return keep_stack(hash, &text);
}

void tn_py_stacks_clear(void) {
    while (latest != NULL) {
        chunk *older = latest->older;
        tn_os_table_free(latest, sizeof *latest);
        latest = older;
    }
    tn_map_clear(&stacks);
}

void tn_py_stacks_abandon(void) {
    latest = NULL;
    stacks = (tn_map)TN_PAGE_MAP_OF(tn_stack_trace *);
}
