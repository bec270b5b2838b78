/* The life of a request and of a release, shared by leases, pointers and the heap. The warm paths
 * are inline: they take `lock` once and call neither the system nor a driver. */
#ifndef TN_MEMORY_POOL_REQUEST_H
#define TN_MEMORY_POOL_REQUEST_H

#include "base/poison.h"
#include "memory/pages/parked.h"
#include "memory/pages/placement.h"

/* Checks a caller's figures. */
TN_MUST_CHECK tn_status tn_request_check(const tn_pool *pool, uint64_t size_bytes,
                                         uint64_t alignment_bytes);

/* Here and below, `size_bytes` is at most the device's largest allocation. */
static inline uint64_t tn_request_round(const tn_pool *pool, uint64_t size_bytes) {
    if (pool->policy->round != NULL) {
        return pool->policy->round(pool, size_bytes);
    }
    return tn_round_up(size_bytes, size_bytes < pool->small_lane_bytes ? pool->granule_bytes
                                                                       : pool->large_granule_bytes);
}

static inline tn_request tn_request_make(const tn_pool *pool, uint64_t size_bytes,
                                         uint64_t alignment_bytes) {
    return (tn_request){
        .size_bytes = size_bytes,
        .alignment_bytes = tn_max(alignment_bytes, pool->granule_bytes),
        .growth_allowance_bytes = UINT64_MAX,
        .span_bytes = tn_request_round(pool, size_bytes),
    };
}

/* `lock` held. Counts a range that was just taken as live. */
static inline void tn_request_record(tn_pool *pool, uint32_t id, uint64_t size_bytes) {
    tn_range *range = tn_pool_range(pool, id);
    range->value = size_bytes;
    pool->holders++;
    pool->allocation_count++;
    pool->live_bytes += size_bytes;
    pool->peak_live_bytes = tn_max(pool->peak_live_bytes, pool->live_bytes);
    if (TN_UNLIKELY(pool->poisons)) {
        tn_unpoison(range->offset, size_bytes);
    }
}

/* `lock` held. Serves a request at the granule's alignment from a parked range, if there is one. */
static inline uint32_t tn_request_take_parked(tn_pool *pool, uint64_t size_bytes) {
    uint32_t id = tn_pool_has_allowance(pool, size_bytes)
                      ? tn_parked_take(pool, tn_round_up(size_bytes, pool->granule_bytes))
                      : TN_RANGE_NONE;
    if (id != TN_RANGE_NONE) {
        tn_request_record(pool, id, size_bytes);
    }
    return id;
}

/* `lock` held. Fails with the limit and what counts against it. */
TN_MUST_CHECK tn_status tn_request_refuse(const tn_pool *pool);

/* Serves a request, by every means that the pool's options allow. Call it with no lock held; on
 * success it returns with `lock` held, so that the caller can read the range. */
TN_MUST_CHECK tn_status tn_request_serve_and_lock(tn_pool *pool, tn_request *request,
                                                  uint32_t *out_id);

/* `lock` held. Stops counting a range as live. */
static inline void tn_release_record(tn_pool *pool, uint32_t id) {
    const tn_range *range = tn_pool_range(pool, id);
    pool->holders--;
    pool->live_bytes -= range->value;
    pool->freed_bytes += range->size;
}

/* `lock` held. Frees a live range that no queue uses. */
static inline void tn_release_now(tn_pool *pool, uint32_t id) {
    tn_release_record(pool, id);
    if (TN_UNLIKELY(pool->poisons)) {
        tn_poison(tn_pool_range(pool, id)->offset, tn_pool_range(pool, id)->size);
    }
    if (!tn_parked_add(pool, id)) {
        pool->policy->put(pool, id);
    }
}

void tn_release_follow_up_and_unlock(tn_pool *pool);

/* Drops `lock` after a release, and does what the release has made due. */
static inline void tn_release_unlock(tn_pool *pool) {
    tn_pool_debug_check(pool);
    if (TN_UNLIKELY(pool->freed_bytes >= pool->wake_bytes || pool->holders == 0 ||
                    pool->held_bytes > pool->limit_bytes)) {
        tn_release_follow_up_and_unlock(pool);
    } else {
        tn_spinlock_unlock(&pool->lock);
    }
}

#endif
