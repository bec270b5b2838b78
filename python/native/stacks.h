/* The Python stacks of the ledger's entries, each kept once. Calls that keep one need its lock. */
#ifndef TN_PYTHON_STACKS_H
#define TN_PYTHON_STACKS_H

#include "module.h"

#include "base/stacks/python.h"
#include "base/stacks/stack_trace.h"

enum {
    TN_PY_STACK_BYTES = 8192
};

/* Takes the GIL, and works on every Python. */
void tn_py_stack_read(tn_python_text *text);

/* NULL if there is no memory. */
const tn_stack_trace *tn_py_stack_keep(const tn_python_text *text);
const tn_stack_trace *tn_py_stack_keep_frames(const tn_python_frame *frames, size_t count);

void tn_py_stacks_clear(void);

/* For a forked child, whose table may be half changed. */
void tn_py_stacks_abandon(void);

#endif
