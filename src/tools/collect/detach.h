/* Starts a process of Tenure's, out of the way of the program that the caller is about to become.
 */
#ifndef TN_TOOLS_COLLECT_DETACH_H
#define TN_TOOLS_COLLECT_DETACH_H

#include "base/status.h"

#define TN_WATCHER_NAME "tenure-watch"

typedef struct tn_detached {
    const char *name; /* As ps shows it. */
    const char *role; /* For a message: "the recorder". */
    void (*run)(void *context);
    void *context;
    int kept_files[2]; /* With standard error, all that it inherits. -1 for none. */
} tn_detached;

TN_MUST_CHECK tn_status tn_detach(const tn_detached *process);

/* The caller may have closed its standard streams, and ours must not take their numbers. Gives the
 * descriptor to use in place of `file`. */
int tn_raise_above_streams(int file);

#endif
