#include "stack.h"

#include <frameobject.h>

#include "agent/events/python.h"

enum {
    MOST_FRAMES = 128
};

static bool add_frame(tn_py_stack *stack, const char *file, long line, const char *function) {
    size_t room_bytes = sizeof stack->text - stack->size_bytes;
    int length = snprintf(stack->text + stack->size_bytes, room_bytes, "%s%c%ld%c%s", file, 0, line,
                          0, function);
    bool fits = length >= 0 && (size_t)length < room_bytes;
    stack->size_bytes += fits ? (size_t)length + 1 : 0;
    return fits;
}

static PyObject *encode_attribute(PyObject *object, const char *name) {
    PyObject *text = PyObject_GetAttrString(object, name);
    PyObject *bytes =
        text != NULL ? PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape") : NULL;
    Py_XDECREF(text);
    return bytes;
}

static bool add_frame_object(tn_py_stack *stack, PyFrameObject *frame) {
    PyObject *code = (PyObject *)PyFrame_GetCode(frame);
    PyObject *file = encode_attribute(code, "co_filename");
    PyObject *function = file != NULL ? encode_attribute(code, "co_name") : NULL;
    bool added =
        function != NULL && add_frame(stack, PyBytes_AsString(file), PyFrame_GetLineNumber(frame),
                                      PyBytes_AsString(function));
    Py_XDECREF(function);
    Py_XDECREF(file);
    Py_DECREF(code);
    return added;
}

void tn_py_stack_read(tn_py_stack *stack) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *type = NULL;
    PyObject *value = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
    while (frame != NULL && frame != Py_None && add_frame_object(stack, (PyFrameObject *)frame)) {
        PyObject *caller = PyObject_GetAttrString(frame, "f_back");
        Py_DECREF(frame);
        frame = caller;
    }
    Py_XDECREF(frame);
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(state);
}

void tn_py_stack_prepare(void) {
    (void)tn_python_find(NULL);
}

void tn_py_stack_peek(tn_py_stack *stack) {
    tn_python_frame frames[MOST_FRAMES];
    const void *limit = NULL;
    size_t count = tn_python_capture(frames, MOST_FRAMES, &limit);
    bool fits = true;
    for (size_t i = 0; i < count && fits; i++) {
        tn_python_place place;
        tn_python_describe(&frames[i], &place);
        fits = add_frame(stack, place.file, place.line, place.function);
    }
}
