#ifndef TN_AGENT_HOOKS_LIBRARIES_ORT_H
#define TN_AGENT_HOOKS_LIBRARIES_ORT_H

#include <stdbool.h>

/* Has ONNX Runtime's Python module, once imported, use malloc and free in place of its CPU arena.
 * Does nothing unless the interpreter is loaded already. */
void tn_ort_bring_in(void);

/* Says whether that module has been imported and changed. */
bool tn_ort_is_brought_in(void);

/* Says whether ONNX Runtime's C library does the same. It is changed as it loads. */
bool tn_ort_native_is_brought_in(void);

#endif
