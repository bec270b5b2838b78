/* Running a trace through a pool. */
#ifndef TN_TOOLS_REPLAY_REPLAY_H
#define TN_TOOLS_REPLAY_REPLAY_H

#include "formats/trace/trace.h"
#include "memory/pool/lease.h"

/* Called just after each allocation and just before each free, except those of size zero. It may
 * submit work on the lease, or let the queue advance. A failure ends the replay. */
typedef tn_status (*tn_replay_hook)(void *context, const tn_trace_event *event,
                                    const tn_lease *lease);

typedef struct tn_replay_options {
    /* If set, each allocation names this queue and each free carries a point marked on it. */
    tn_queue *queue;
    /* Writes to every page of each allocation, which must be host memory that no queue uses. */
    bool touch;
    tn_replay_hook on_event;
    void *context;
} tn_replay_options;

/* Runs the events in order, without pauses, then releases what is still live, also on failure and
 * without calling the hook. The figures are in the pool's statistics. `options` may be NULL. The
 * message of a failed event starts with its line. Waits only where the pool or the hook does. */
TN_MUST_CHECK tn_status tn_replay(const tn_trace *trace, tn_pool *pool,
                                  const tn_replay_options *options);

/* Replays on a fresh pool and gives its statistics. With `touch`, a trace that would hold more than
 * the device has free is refused before any page is written. */
TN_MUST_CHECK tn_status tn_replay_measure(const tn_trace *trace, tn_device *device,
                                          const tn_pool_options *pool_options, bool touch,
                                          tn_pool_stats *out_stats);

#endif
