/* Queues run work in order. Each submission returns a point, which completes once that work and
 * all before it on the queue has finished. Every call here is thread-safe. */
#ifndef TENURE_QUEUE_H
#define TENURE_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

#include "tenure/device.h"

TN_BEGIN_DECLS

typedef struct tn_queue tn_queue;

/* A plain value that stays meaningful after its queue is gone. All zeros is always complete. */
typedef struct tn_point {
    uint64_t queue_id;
    uint64_t count;
} tn_point;

#define TN_WAIT_FOREVER UINT64_MAX

/* Creates a queue, which retains `device`. The caller owns it. A host queue runs on a thread of
 * its own. Does not wait. */
TN_API TN_MUST_CHECK tn_status tn_queue_create(tn_device *device, tn_queue **out_queue);

/* Adds a reference and returns `queue`. Takes NULL. Does not wait. */
TN_API tn_queue *tn_queue_retain(tn_queue *queue);

/* Drops a reference. Takes NULL. The last release waits for the queue's work, then collects. */
TN_API void tn_queue_release(tn_queue *queue);

/* Borrows the queue's device. Does not wait. */
TN_API tn_device *tn_queue_get_device(const tn_queue *queue);

/* Returns a point after everything submitted so far, including work that the program put on the
 * native queue or stream itself. Does not wait. */
TN_API TN_MUST_CHECK tn_status tn_queue_mark(tn_queue *queue, tn_point *out_point);

/* Holds back later work on `queue` until `point`, of any queue on any device, has completed. If
 * that point fails, so does `queue`. The caller does not wait, except as tenure/cuda.h says. */
TN_API TN_MUST_CHECK tn_status tn_queue_wait_point(tn_queue *queue, tn_point point);

/* Waits until everything submitted so far has finished, then collects. */
TN_API TN_MUST_CHECK tn_status tn_queue_finish(tn_queue *queue, uint64_t timeout_ms);

/* Says whether `point` has completed. TN_DEVICE_LOST if it never will. Does not wait. */
TN_API TN_MUST_CHECK tn_status tn_point_poll(tn_point point, bool *out_complete);

/* Waits for `point`, then collects. TN_TIMED_OUT after `timeout_ms`; TN_DEVICE_LOST if it will
 * never complete. */
TN_API TN_MUST_CHECK tn_status tn_point_wait(tn_point point, uint64_t timeout_ms);

/* Finishes the releases that were put off until a queue had passed them. Release callbacks run
 * here, on the calling thread, with no lock of Tenure's held. Does not wait for queues. Any call
 * that allocates, borrows, waits or clears may collect too, for the whole process, so do not hold a
 * lock across such a call that one of your callbacks takes. */
TN_API void tn_collect(void);

TN_END_DECLS

#endif
