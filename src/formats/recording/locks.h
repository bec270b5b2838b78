/* How other commands keep in step with the process that writes a recording: by locks on bytes far
 * past the end of the file. They need no address, work between containers, and go when their holder
 * dies. A file system without locks grants everything at once.
 *
 * The writer works in rounds, each of which saves all that had happened when it began. It holds a
 * byte for every round to come, and lets go of each as it finishes. */
#ifndef TN_FORMATS_RECORDING_LOCKS_H
#define TN_FORMATS_RECORDING_LOCKS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum tn_lock {
    TN_LOCK_COMMAND = 0, /* Held while the recorded command runs. */
    TN_LOCK_NAME = 2,    /* Held for the moment in which the file is renamed or replaced. */
} tn_lock;

/* False if another holds it. `file` must be open for writing. */
bool tn_lock_try(int file, tn_lock lock);
void tn_lock_release(int file, tn_lock lock);

/* For the writer: holds the rounds from `round` on, and no earlier one. */
void tn_lock_hold_rounds(int file, uint64_t round);

bool tn_lock_has_writer(int file);

/* False if the file has been renamed, replaced or removed since it was opened by that path. */
bool tn_file_has_path(int file, const char *path);

/* These two use SIGALRM to give up on a holder that is stuck. */

void tn_lock_take(int file, tn_lock lock);

/* Waits until the file has all that happened before the call, or has no writer. That may be because
 * a thinned copy has replaced it. False if the writer is stuck. */
bool tn_lock_await_writer(int file);

#endif
