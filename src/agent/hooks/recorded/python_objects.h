/* Sampling what CPython's own allocator serves. */
#ifndef TN_AGENT_HOOKS_RECORDED_PYTHON_OBJECTS_H
#define TN_AGENT_HOOKS_RECORDED_PYTHON_OBJECTS_H

#include <stdbool.h>

/* Call before the interpreter starts, if the process samples. */
void tn_python_objects_prepare(void);

/* Call whenever the interpreter asks for an arena, or for a piece of its stack of frames. By the
 * first time it has chosen its allocator, and has one thread. */
void tn_python_objects_sample(bool is_for_arena);

#endif
