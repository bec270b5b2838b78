/* The module's entry, and statuses as exceptions. */
#include "module.h"

#include "base/text.h"
#include "base/units.h"
#include "tenure/version.h"

static PyObject *choose_exception(tn_status status) {
    switch (status) {
    case TN_INVALID_ARGUMENT:
        return PyExc_ValueError;
    case TN_OUT_OF_MEMORY:
    case TN_LIMIT_EXCEEDED:
        return PyExc_MemoryError;
    case TN_TIMED_OUT:
        return PyExc_TimeoutError;
    case TN_IO_ERROR:
        return PyExc_OSError;
    default:
        return PyExc_RuntimeError;
    }
}

PyObject *tn_py_raise(tn_status status) {
    return PyErr_Format(choose_exception(status), "%s", tn_status_message());
}

TN_PY_FUNCTION(version) {
    return PyUnicode_FromString(tn_version());
}

TN_PY_FUNCTION(parse_size) {
    const char *text = NULL;
    if (!PyArg_ParseTuple(arguments, "s", &text)) {
        return NULL;
    }
    uint64_t size_bytes = 0;
    tn_status status = tn_size_parse(text, &size_bytes);
    return status == TN_OK ? PyLong_FromUnsignedLongLong(size_bytes) : tn_py_raise(status);
}

TN_PY_FUNCTION(format_size) {
    unsigned long long size_bytes = 0;
    if (!PyArg_ParseTuple(arguments, "K", &size_bytes)) {
        return NULL;
    }
    return PyUnicode_FromString(TN_SIZE(size_bytes));
}

TN_PY_FUNCTION(escape) {
    const char *text = NULL;
    if (!PyArg_ParseTuple(arguments, "y", &text)) {
        return NULL;
    }
    size_t capacity = strlen("\\x00") * strlen(text) + 1;
    char *escaped = PyMem_Malloc(capacity);
    PyObject *result = escaped == NULL
                           ? PyErr_NoMemory()
                           : PyUnicode_FromString(tn_text_escape(text, escaped, capacity));
    PyMem_Free(escaped);
    return result;
}

PyMODINIT_FUNC PyInit__native(void);

__attribute__((visibility("default"))) PyMODINIT_FUNC PyInit__native(void) {
    static PyMethodDef own[] = {TN_PY_ENTRY(version),
                                TN_PY_ENTRY(parse_size),
                                TN_PY_ENTRY(format_size),
                                TN_PY_ENTRY(escape),
                                {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tenure._native",
                                     .m_size = -1, .m_methods = own};
    PyMethodDef *const parts[] = {
        tn_py_dlpack_functions,  tn_py_ledger_functions, tn_py_numpy_functions,
        tn_py_place_functions,   tn_py_plan_functions,   tn_py_remarks_functions,
        tn_py_tensor_functions,  tn_py_torch_functions,  tn_py_listing_functions,
        tn_py_objects_functions, tn_py_system_functions};
    tn_py_remarks_start();
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module != NULL && i < TN_COUNT_OF(parts); i++) {
        if (PyModule_AddFunctions(module, parts[i]) != 0) {
            Py_CLEAR(module);
        }
    }
    return module;
}
