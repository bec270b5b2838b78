/* Stopping another process's threads with ptrace, and letting them go on as if nothing had
 * happened. They also go on, with any signal that was on its way, if the caller dies. */
#ifndef TN_MEMORY_HEAP_SHARE_BARRIER_THREADS_H
#define TN_MEMORY_HEAP_SHARE_BARRIER_THREADS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    TN_MOST_STOPPED_THREADS = 4096
};

typedef struct tn_stopped_threads {
    int process_id;
    int spared_id; /* A thread that is left running. */
    bool has_transfer;
    uint32_t count;
    int ids[TN_MOST_STOPPED_THREADS];
} tn_stopped_threads;

/* Says whether the caller may trace the spared thread, and does not disturb that. */
bool tn_threads_may_stop(const tn_stopped_threads *threads);

/* True once every other thread stands still. Stops none while one waits in the middle of a write.
 * Call tn_threads_release whatever it returns. */
bool tn_threads_stop(tn_stopped_threads *threads, uint64_t patience_ns);

/* Waits until the deadline for those that have yet to stop. Exit afterwards, which frees the rest.
 */
void tn_threads_release(tn_stopped_threads *threads, uint64_t deadline_ns);

#endif
