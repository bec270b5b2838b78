/* ONNX Runtime's Python module holds a copy of the runtime that exports nothing, so it can be
 * reached only from Python. This runs ort.py when that module hands the interpreter its definition,
 * which needs no search path and no site module. */
#include "agent/hooks/libraries/ort.h"

#include <stdatomic.h>

#include "agent/process/redirect.h"
#include "base/arithmetic.h"

#define PYTHON(name) __asm__(#name) __attribute__((weak, visibility("default")))

void *compile_text(const char *text, const char *file, int start) PYTHON(Py_CompileString);
void *evaluate(void *code, void *globals, void *locals) PYTHON(PyEval_EvalCode);
void *get_builtins(void) PYTHON(PyEval_GetBuiltins);
void *build_value(const char *format, ...) PYTHON(Py_BuildValue);
void drop_reference(void *object) PYTHON(Py_DecRef);
void clear_error(void) PYTHON(PyErr_Clear);

enum {
    FILE_INPUT = 257
};

extern const char tn_ort_script[];

static void *(*original_create)(void *definition, int version);
static void *(*original_initialize)(void *definition);
static atomic_bool is_brought_in;

static void note_definition(const void *definition) {
    if (!tn_library_defines(definition, "PyInit_onnxruntime_pybind11_state") ||
        atomic_exchange(&is_brought_in, true)) {
        return;
    }
    /* Reports blame no line of a frozen module. */
    void *code = compile_text(tn_ort_script, "<frozen tenure.ort>", FILE_INPUT);
    void *globals = code == NULL ? NULL : build_value("{sO}", "__builtins__", get_builtins());
    void *result = globals == NULL ? NULL : evaluate(code, globals, globals);
    if (result == NULL) {
        clear_error();
        atomic_store(&is_brought_in, false);
    }
    drop_reference(result);
    drop_reference(globals);
    drop_reference(code);
}

/* pybind11 2 starts a module with the first of these, and pybind11 3 with the second. */
static void *create_module(void *definition, int version) {
    note_definition(definition);
    return original_create(definition, version);
}

static void *initialize_definition(void *definition) {
    note_definition(definition);
    return original_initialize(definition);
}

void tn_ort_bring_in(void) {
    static const tn_redirection entries[] = {
        {"PyModule_Create2", create_module, (void **)&original_create},
        {"PyModuleDef_Init", initialize_definition, (void **)&original_initialize},
    };
    if (evaluate != NULL) {
        tn_redirect(evaluate, entries, TN_COUNT_OF(entries));
    }
}

bool tn_ort_is_brought_in(void) {
    return atomic_load(&is_brought_in);
}
