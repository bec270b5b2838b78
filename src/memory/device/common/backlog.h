/* Gates for a driver that must not be made to wait for the host: work behind a closed gate is kept
 * here, and reaches the driver only when the gate opens. A wait inside the driver could stall other
 * queues, meet a watchdog, or deadlock if what opens the gate needs the driver.
 *
 * A step is the backend's own description of a copy, fill or signal. Thread-safe. */
#ifndef TN_MEMORY_DEVICE_COMMON_BACKLOG_H
#define TN_MEMORY_DEVICE_COMMON_BACKLOG_H

#include "memory/device/queue.h"

/* All run under the backlog's lock, on the submitting thread or the one that opens a gate. */
typedef struct tn_backlog_calls {
    size_t step_bytes;
    /* Gives one step to the driver. */
    tn_status (*issue)(tn_queue *queue, const void *step);
    /* Held work already has its points, so one step that the driver refuses ends the queue. This
     * waits for what was issued, and makes poll and wait fail with the thread's message. */
    void (*fail)(tn_queue *queue);
    /* Tells when the backlog takes a copy of a step, and when it drops that. May be NULL. */
    void (*note_held)(const void *step, bool is_held);
} tn_backlog_calls;

/* The backend sets the first two, and zeroes the rest. */
typedef struct tn_backlog {
    const tn_backlog_calls *calls;
    tn_queue *queue;
    tn_mutex lock;
    struct tn_backlog_entry *first; /* NULL, or a closed gate. */
    struct tn_backlog_entry *last;
    bool has_failed;
    _Atomic uint32_t is_held; /* Whether there is a `first`. Read without the lock. */
} tn_backlog;

/* Issues the step, or keeps a copy of it if it is behind a gate. */
TN_MUST_CHECK tn_status tn_backlog_submit(tn_backlog *backlog, const void *step);

/* As in tn_queue_calls. Nothing here can hold back a program's own work, so closing gives
 * TN_UNSUPPORTED once the queue is lent. */
TN_MUST_CHECK tn_status tn_backlog_close_gate(tn_backlog *backlog, void **out_gate);
void tn_backlog_open_gate(tn_backlog *backlog, void *gate);

/* Marks the queue as lent, and waits until all that is held back has reached the driver. */
void tn_backlog_lend(tn_backlog *backlog);

#endif
