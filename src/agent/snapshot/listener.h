/* The thread that answers `tenure why`. It sleeps until it is asked, and has no part in the
 * program's signals or descriptors. These calls are thread-safe and keep errno. */
#ifndef TN_AGENT_SNAPSHOT_LISTENER_H
#define TN_AGENT_SNAPSHOT_LISTENER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/os/os.h"

/* The most processor time for a snapshot that the end of a process may have to wait for. */
#define TN_MOST_PATIENCE_NS (30 * TN_NS_PER_SECOND)

#pragma GCC visibility push(hidden)

/* Once, on the main thread and outside malloc. */
void tn_listener_start(void);

/* The thread is gone between these two, which nest. A snapshot that it has taken goes on. */
void tn_listener_pause(void);
void tn_listener_resume(void);

/* Forked children get no thread from now on. Makes no system call. */
void tn_listener_ban_in_children(void);

/* Takes a snapshot for the recording, which the thread will deliver. False if it could not. */
bool tn_listener_record(uint64_t most_processor_ns);

/* Whether a snapshot for the recording is under way, and has memory that has since been freed. */
bool tn_listener_has_seen_more(void);

/* Before exec, after which the end of a snapshot would bring SIGCHLD. */
void tn_listener_drop_snapshot(void);

/* For good. Any snapshot goes with it, or is waited for. */
void tn_listener_end(bool waits);

#pragma GCC visibility pop

#endif
