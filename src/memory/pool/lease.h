/* A pool's memory as the layers above see it: a place in a block, not a pointer. */
#ifndef TN_MEMORY_POOL_LEASE_H
#define TN_MEMORY_POOL_LEASE_H

#include "memory/device/device.h"
#include "memory/device/point.h"
#include "tenure/pool.h"

/* A live lease keeps its pool alive, so its holder needs no reference of its own. */
typedef struct tn_lease {
    tn_block *block;
    uint64_t offset_bytes;
    uint64_t size_bytes; /* As requested. */
    uint32_t id;         /* The policy's own. */
} tn_lease;

/* Leases `size_bytes` (not zero) at `alignment_bytes`: a power of two, or zero for the device's.
 * With a `queue_id` other than zero the memory may be some that only that queue still uses; its
 * point is then inherited, and else `*out_inherited` is all zeros. Under pressure this collects,
 * trims, calls the user's callback and waits, as the pool's options allow, so call it with no
 * lock held. Thread-safe. */
TN_MUST_CHECK tn_status tn_lease_acquire(tn_pool *pool, uint64_t size_bytes,
                                         uint64_t alignment_bytes, uint64_t queue_id,
                                         tn_lease *out_lease, tn_point *out_inherited);

/* Gives a lease back, to be reused once `points` (which may be NULL) have completed. Cannot fail
 * and does not wait for queues. Call it with no lock held. Thread-safe. */
void tn_lease_release(tn_pool *pool, const tn_lease *lease, const tn_point_set *points);

tn_memory_kind tn_pool_get_memory_kind(const tn_pool *pool);

#endif
