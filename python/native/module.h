/* What the parts of tenure._native share. The module is private: python/tenure checks arguments and
 * gives the public names, and _native.pyi there lists these functions. Include this first. */
#ifndef TN_PYTHON_MODULE_H
#define TN_PYTHON_MODULE_H

/* Use no format with '#': built on Python 3.13 or later, the module would fail on earlier ones. */
#include <Python.h>

#include "base/arithmetic.h"
#include "base/status.h"

/* Raises the exception that stands for `status`, with the thread's message. Returns NULL. */
PyObject *tn_py_raise(tn_status status);

/* Runs a statement that may wait, while other Python threads run. */
#define TN_PY_WITHOUT_GIL(statement)                                                               \
    do {                                                                                           \
        PyThreadState *saved_ = PyEval_SaveThread();                                               \
        statement;                                                                                 \
        PyEval_RestoreThread(saved_);                                                              \
    } while (0)

/* The first line of a function of the module. */
#define TN_PY_FUNCTION(name)                                                                       \
    static PyObject *name(__attribute__((unused)) PyObject *module,                                \
                          __attribute__((unused)) PyObject *arguments)

#define TN_PY_ENTRY(name)                                                                          \
    { #name, name, METH_VARARGS, NULL }

/* Call once, before the functions of remarks.c. */
void tn_py_remarks_start(void);

extern PyMethodDef tn_py_dlpack_functions[];
extern PyMethodDef tn_py_ledger_functions[];
extern PyMethodDef tn_py_listing_functions[];
extern PyMethodDef tn_py_numpy_functions[];
extern PyMethodDef tn_py_objects_functions[];
extern PyMethodDef tn_py_place_functions[];
extern PyMethodDef tn_py_plan_functions[];
extern PyMethodDef tn_py_remarks_functions[];
extern PyMethodDef tn_py_system_functions[];
extern PyMethodDef tn_py_tensor_functions[];
extern PyMethodDef tn_py_torch_functions[];

#endif
