/* What operators need of a remote device, beside tn_remote_call. */
#ifndef TN_RUNTIME_OP_FUNCTION_REMOTE_H
#define TN_RUNTIME_OP_FUNCTION_REMOTE_H

#include "tenure/remote.h"

/* Says whether the server of a remote device has a function. Thread-safe; waits for the server. */
TN_MUST_CHECK tn_status tn_remote_find_function(tn_device *device, const char *name,
                                                bool *out_found);

#endif
