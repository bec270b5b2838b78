/* From 3.12 on, CPython counts the threads after a fork, and warns if there are two. So a thread of
 * ours that ended for the fork comes back only once the interpreter has left os.fork. */
#ifndef TN_AGENT_PROCESS_AFTER_FORK_H
#define TN_AGENT_PROCESS_AFTER_FORK_H

#include <stdbool.h>
#include <stddef.h>

/* A forked child clears `is_pending`. */
typedef struct tn_deferral {
    void (*resume)(void);
    bool is_pending;
    size_t depth_at_fork;
    unsigned count;
} tn_deferral;

/* In the parent's fork handler. True if `resume` will be called later on account of this call. */
bool tn_defer_past_fork(tn_deferral *deferral);

#endif
