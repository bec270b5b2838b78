#include "memory/pool/default_pool.h"
#include "memory/pool/request.h"

static inline tn_status hand_out_and_unlock(tn_pool *pool, uint32_t id, tn_lease *out_lease) {
    const tn_range *range = tn_pool_range(pool, id);
    tn_segment *segment = range->area;
    *out_lease = (tn_lease){&segment->block, range->offset - segment->origin, range->value, id};
    tn_pool_debug_check(pool);
    tn_spinlock_unlock(&pool->lock);
    return TN_OK;
}

__attribute__((noinline)) static tn_status acquire_placed(tn_pool *pool, uint64_t size_bytes,
                                                          uint64_t alignment_bytes,
                                                          uint64_t queue_id, tn_lease *out_lease,
                                                          tn_point *out_inherited) {
    *out_lease = (tn_lease){0};
    if (pool->table != NULL) {
        return tn_default_pool_lease(size_bytes, alignment_bytes, out_lease);
    }
    TN_TRY(tn_request_check(pool, size_bytes, alignment_bytes));
    tn_request request = tn_request_make(pool, size_bytes, alignment_bytes);
    request.queue_id = queue_id;
    uint32_t id = TN_RANGE_NONE;
    TN_TRY(tn_request_serve_and_lock(pool, &request, &id));
    *out_inherited = request.inherited;
    return hand_out_and_unlock(pool, id, out_lease);
}

tn_status tn_lease_acquire(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                           uint64_t queue_id, tn_lease *out_lease, tn_point *out_inherited) {
    *out_inherited = (tn_point){0};
    if (size_bytes < pool->parked_limit_bytes && !tn_device_is_forked(pool->device) &&
        (alignment_bytes == 0 || alignment_bytes == pool->granule_bytes)) {
        tn_spinlock_lock(&pool->lock);
        uint32_t id =
            tn_waiting_prepare(pool) ? tn_request_take_parked(pool, size_bytes) : TN_RANGE_NONE;
        if (id != TN_RANGE_NONE) {
            return hand_out_and_unlock(pool, id, out_lease);
        }
        tn_spinlock_unlock(&pool->lock);
    }
    return acquire_placed(pool, size_bytes, alignment_bytes, queue_id, out_lease, out_inherited);
}

__attribute__((noinline)) static void release_after(tn_pool *pool, uint32_t id,
                                                    tn_point_set points) {
    tn_point_state state = tn_point_set_prune(&points);
    if (state == TN_POINT_COMPLETE || state == TN_POINT_ABANDONED) {
        tn_release_now(pool, id);
    } else {
        if (TN_UNLIKELY(pool->is_guarded)) {
            tn_guarded_note_release(pool, id);
        }
        tn_release_record(pool, id);
        tn_waiting_add(pool, id, &points);
        /* The next collection has to set it aside, even if no point changes before then. */
        pool->collected_epoch = state == TN_POINT_FAILED ? UINT64_MAX : pool->collected_epoch;
    }
}

void tn_lease_release(tn_pool *pool, const tn_lease *lease, const tn_point_set *points) {
    if (tn_device_is_forked(pool->device)) {
        return;
    }
    if (TN_UNLIKELY(pool->table != NULL)) {
        tn_default_pool_end_lease(lease, points);
        return;
    }
    tn_spinlock_lock(&pool->lock);
    if (points == NULL || points->count == 0) {
        tn_release_now(pool, lease->id);
    } else {
        release_after(pool, lease->id, *points);
    }
    tn_release_unlock(pool);
}

tn_memory_kind tn_pool_get_memory_kind(const tn_pool *pool) {
    return pool->kind;
}
