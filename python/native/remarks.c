/* Marks and the names of cells, passed on to the interposer if there is one. */
#include "module.h"

#include <dlfcn.h>

#include "formats/live/remarks.h"
#include "formats/recording/recording.h"

static tn_mark_call *their_mark;
static tn_name_cell_call *their_name_cell;
static tn_end_work_call *their_end_work;

void tn_py_remarks_start(void) {
    their_mark = (tn_mark_call *)dlsym(RTLD_DEFAULT, TN_MARK_SYMBOL);
    their_name_cell = (tn_name_cell_call *)dlsym(RTLD_DEFAULT, TN_NAME_CELL_SYMBOL);
    their_end_work = (tn_end_work_call *)dlsym(RTLD_DEFAULT, TN_END_WORK_SYMBOL);
    (void)dlerror(); /* Or the program's next call of it would report our look-up. */
}

/* A bad name is refused whether or not anything records, so recording brings no new errors. */
TN_PY_FUNCTION(mark) {
    if (!PyUnicode_Check(arguments)) {
        return PyErr_Format(PyExc_TypeError, "the name of a mark is a str, not %R",
                            Py_TYPE(arguments));
    }
    Py_ssize_t size = 0;
    const char *name = PyUnicode_AsUTF8AndSize(arguments, &size);
    if (name == NULL) {
        return NULL;
    }
    if (size == 0 || size > TN_MOST_MARK_BYTES || strlen(name) != (size_t)size) {
        return PyErr_Format(PyExc_ValueError,
                            "the name of a mark has 1 to %d bytes, none of them zero; this has %zd",
                            TN_MOST_MARK_BYTES, size);
    }
    if (their_mark != NULL) {
        their_mark(name);
    }
    return Py_NewRef(Py_None);
}

TN_PY_FUNCTION(name_cell) {
    const char *file = NULL;
    unsigned number = 0;
    if (!PyArg_ParseTuple(arguments, "yI", &file, &number)) {
        return NULL;
    }
    if (their_name_cell != NULL) {
        their_name_cell(file, number);
    }
    return Py_NewRef(Py_None);
}

TN_PY_FUNCTION(end_work) {
    if (their_end_work != NULL) {
        their_end_work();
    }
    return Py_NewRef(Py_None);
}

PyMethodDef tn_py_remarks_functions[] = {
    {"mark", mark, METH_O,
     "mark($module, name, /)\n--\n\n"
     "Counts a piece of work, such as \"request\", so that a report gives growth per piece.\n\n"
     "The first \"warm\" ends this process's warm-up. Does nothing unless the process is "
     "recorded."},
    TN_PY_ENTRY(name_cell),
    TN_PY_ENTRY(end_work),
    {0}};
