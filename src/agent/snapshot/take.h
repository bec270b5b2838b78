/* Taking a snapshot: a fork that runs none of the program's handlers, and whose end sends no signal
 * and shows to no plain wait. One at a time. */
#ifndef TN_AGENT_SNAPSHOT_TAKE_H
#define TN_AGENT_SNAPSHOT_TAKE_H

#include "agent/snapshot/process/job.h"

#pragma GCC visibility push(hidden)

typedef struct tn_snapshot {
    int process_id;    /* Zero if there is none. */
    tn_answer *answer; /* NULL once it has been dropped. */
    bool is_recorded;
    uint64_t live_bytes;   /* In the heap as it was taken. */
    uint64_t processor_ns; /* What it used, once it has ended. */
} tn_snapshot;

typedef struct tn_snapshot_options {
    int socket;             /* As in a job. */
    uint64_t most_pause_ns; /* Zero if the program is ending, and waits. */
    uint64_t most_processor_ns;
} tn_snapshot_options;

/* If there is an answer and no process, the answer says why. */
tn_snapshot tn_snapshot_take(tn_snapshot_options options);

/* If it has ended, gives the recording any answer that is for it, and drops it. */
void tn_snapshot_finish(tn_snapshot *snapshot, bool waits);

/* Ends it, if need be. */
void tn_snapshot_drop(tn_snapshot *snapshot);

#pragma GCC visibility pop

#endif
