/* The function object, and what the built-in functions check their arguments with. */
#ifndef TN_RUNTIME_OP_FUNCTION_FUNCTION_H
#define TN_RUNTIME_OP_FUNCTION_FUNCTION_H

#include <stddef.h>

#include "base/references.h"
#include "base/status.h"
#include "tenure/function.h"

struct tn_function {
    tn_references references;
    const char *name;
    tn_function_callback callback;
    void *context;
    tn_release_callback release;
};

/* In the order of their names. Each has a reference that is never dropped. */
extern tn_function tn_builtin_functions[];
extern const size_t tn_builtin_function_count;

/* Refuses an unknown kind, and a pointer that is NULL or seen to be released. */
TN_MUST_CHECK tn_status tn_value_check(const tn_value *value);

/* Checks a call against `kinds`, which has a letter for each argument: 'i' for an integer, 't' for
 * a tensor and 'a' for an array: bytes, or one integer. Those after the first `required_count` may
 * be left out. `usage` starts the message. */
TN_MUST_CHECK tn_status tn_call_check(const tn_call *call, const char *usage, const char *kinds,
                                      uint64_t required_count);

#endif
