/* Holding a queue back for a point that its driver cannot wait for: the queue stops at a gate, and
 * a thread of the queue's own opens each gate once its point has stopped. */
#ifndef TN_MEMORY_DEVICE_RELAY_H
#define TN_MEMORY_DEVICE_RELAY_H

#include "memory/device/queue.h"

typedef struct tn_host_copy {
    uint8_t *to;
    const uint8_t *from;
    uint64_t size_bytes;
} tn_host_copy;

/* If `point` completes, the thread makes `copy`, which may be all zeros, before it opens the gate.
 * Starts the thread on first need. Call it under the queue's submit_lock. */
TN_MUST_CHECK tn_status tn_relay_hold(tn_queue *queue, tn_point point, tn_host_copy copy);

/* Waits until every gate is open, and ends the thread if there is one. */
void tn_relay_finish(tn_queue *queue);

#endif
