/* How calls fail. A failed call clears its results, leaks nothing and leaves its objects usable. */
#ifndef TENURE_STATUS_H
#define TENURE_STATUS_H

#include "tenure/export.h"

TN_BEGIN_DECLS

/* The numbers are stable. Later releases may add more. */
typedef enum tn_status {
    TN_OK = 0,
    TN_INVALID_ARGUMENT = 1,
    TN_OUT_OF_MEMORY = 2,  /* The device or the system has no more. */
    TN_LIMIT_EXCEEDED = 3, /* A limit that the caller set would be passed. */
    TN_UNSUPPORTED = 4,    /* The request is valid, but not on this device or in this version. */
    TN_UNAVAILABLE = 5,    /* No such device, or its driver is missing. */
    TN_TIMED_OUT = 6,
    TN_DEVICE_LOST = 7, /* A queue or its device failed; queued work may not have run. */
    TN_DRIVER_ERROR = 8,
    TN_FORKED = 9, /* The handle was made before fork() and belongs to the parent. */
    TN_IO_ERROR = 10,
} tn_status;

/* Returns the constant's name, such as "TN_OK". Static storage. Thread-safe; does not wait. */
TN_API const char *tn_status_name(tn_status status);

/* Returns what went wrong in this thread's latest failed call, as one line of UTF-8 with any
 * controls escaped. The text is valid until the thread's next call into Tenure. Never NULL.
 * Thread-safe; does not wait or allocate. */
TN_API const char *tn_status_message(void);

/* For callbacks that fail: makes a copy of `message` this thread's, and returns `status`.
 * Thread-safe; does not wait or allocate. */
TN_API TN_MUST_CHECK tn_status tn_status_fail(tn_status status, const char *message);

TN_END_DECLS

#endif
