/* What a queue needs to reach memory that is not its own: host memory to stage through, and
 * queues on other devices. Made on first use and released with the queue. Thread-safe. */
#ifndef TN_RUNTIME_TENSOR_BUFFER_STAGING_H
#define TN_RUNTIME_TENSOR_BUFFER_STAGING_H

#include "base/arithmetic.h"
#include "base/status.h"
#include "tenure/buffer.h"

#define TN_STAGING_CHUNK_BYTES (8 * TN_MIB)

/* Has a new queue, which no other thread knows yet, stage through a host pool of the caller's, with
 * at most two chunks in flight. Retains the pool. A chunk is a power of two, 4 KiB or more. */
TN_MUST_CHECK tn_status tn_staging_use_pool(tn_queue *queue, tn_pool *pool, uint64_t chunk_bytes);

uint64_t tn_staging_get_chunk_bytes(const tn_queue *queue);

/* Gives a new host buffer, of at most a chunk, that no queue uses. So that a fast producer cannot
 * stage without bound, this waits while `queue` has too much in flight: by default, about 64 MiB.
 */
TN_MUST_CHECK tn_status tn_staging_acquire(tn_queue *queue, uint64_t size_bytes,
                                           tn_buffer **out_buffer);

/* Borrows the queue that works on `device` for `queue`. */
TN_MUST_CHECK tn_status tn_staging_get_deputy(tn_queue *queue, tn_device *device,
                                              tn_queue **out_deputy);

/* Borrows the pool that `queue` stages through. */
TN_MUST_CHECK tn_status tn_staging_get_pool(tn_queue *queue, tn_pool **out_pool);

#endif
