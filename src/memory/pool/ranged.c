#include "memory/pool/ranged.h"

#include "memory/check/damage.h"
#include "memory/pool/waiting.h"

static inline tn_status hand_out_and_unlock(tn_pool *pool, uint32_t id, tn_lease *out_lease) {
    const tn_range *range = tn_space_range(&pool->space, id);
    tn_segment *segment = range->area;
    *out_lease = (tn_lease){&segment->block, range->offset - segment->origin, range->value, id};
    TN_DEBUG_CHECK(tn_pool_check(pool));
    tn_spinlock_unlock(&pool->space.lock);
    return TN_OK;
}

__attribute__((noinline)) static tn_status lease_placed(tn_pool *pool, uint64_t size_bytes,
                                                        uint64_t alignment_bytes, uint64_t queue_id,
                                                        tn_lease *out_lease,
                                                        tn_point *out_inherited) {
    *out_lease = (tn_lease){0};
    TN_TRY(tn_device_check(pool->space.device));
    TN_TRY(tn_request_check(&pool->space, size_bytes, alignment_bytes));
    tn_request request = tn_request_make(&pool->space, size_bytes, alignment_bytes);
    request.queue_id = queue_id;
    uint32_t id = TN_RANGE_NONE;
    TN_TRY(tn_ranged_serve_and_lock(pool, &request, &id));
    *out_inherited = request.inherited;
    return hand_out_and_unlock(pool, id, out_lease);
}

tn_status tn_ranged_lease(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                          uint64_t queue_id, tn_lease *out_lease, tn_point *out_inherited) {
    tn_space *space = &pool->space;
    *out_inherited = (tn_point){0};
    if (size_bytes < space->parked_limit_bytes && !tn_device_is_forked(space->device) &&
        (alignment_bytes == 0 || alignment_bytes == space->granule_bytes)) {
        tn_spinlock_lock(&space->lock);
        uint32_t id =
            tn_waiting_prepare(pool) ? tn_request_take_parked(space, size_bytes) : TN_RANGE_NONE;
        if (id != TN_RANGE_NONE) {
            pool->holders++;
            return hand_out_and_unlock(pool, id, out_lease);
        }
        tn_spinlock_unlock(&space->lock);
    }
    return lease_placed(pool, size_bytes, alignment_bytes, queue_id, out_lease, out_inherited);
}

__attribute__((noinline)) static void release_after(tn_pool *pool, uint32_t id,
                                                    tn_point_set points) {
    tn_point_state state = tn_point_set_prune(&points);
    if (state == TN_POINT_COMPLETE || state == TN_POINT_ABANDONED) {
        tn_release_now(&pool->space, id);
        return;
    }
    if (pool->policy->note_release != NULL) {
        pool->policy->note_release(&pool->space, id);
    }
    tn_release_record(&pool->space, id);
    tn_waiting_add(pool, id, &points);
    /* The next collection has to set it aside, even if no point changes before then. */
    pool->collected_epoch = state == TN_POINT_FAILED ? UINT64_MAX : pool->collected_epoch;
}

void tn_ranged_end_lease(tn_pool *pool, const tn_lease *lease, const tn_point_set *points) {
    if (tn_device_is_forked(pool->space.device)) {
        return;
    }
    tn_spinlock_lock(&pool->space.lock);
    if (points == NULL || points->count == 0) {
        tn_release_now(&pool->space, lease->id);
    } else {
        release_after(pool, lease->id, *points);
    }
    pool->holders--;
    tn_pool_unlock_after_release(pool);
}

tn_status tn_ranged_allocate(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                             void **out_pointer) {
    tn_lease lease;
    tn_point inherited;
    TN_TRY(tn_ranged_lease(pool, size_bytes, alignment_bytes, 0, &lease, &inherited));
    tn_spinlock_lock(&pool->space.lock);
    tn_ranges_index(&pool->space.ranges, lease.id);
    tn_spinlock_unlock(&pool->space.lock);
    *out_pointer = lease.block->host_address + lease.offset_bytes;
    return TN_OK;
}

bool tn_ranged_free(tn_pool *pool, void *pointer) {
    tn_space *space = &pool->space;
    tn_spinlock_lock(&space->lock);
    uint32_t *link = tn_ranges_look_up(&space->ranges, (uintptr_t)pointer);
    if (link == NULL) {
        tn_spinlock_unlock(&space->lock);
        tn_damage_explain_release("tn_pool_free", pointer);
        return false;
    }
    tn_release_now(space, tn_ranges_unindex(&space->ranges, link));
    pool->holders--;
    tn_pool_unlock_after_release(pool);
    return true;
}

tn_status tn_ranged_get_stats(tn_pool *pool, tn_pool_stats *stats) {
    return tn_space_get_stats(&pool->space, stats);
}

tn_status tn_ranged_set_limit(tn_pool *pool, uint64_t limit_bytes) {
    tn_space_set_limit(&pool->space, limit_bytes);
    return TN_OK;
}

tn_status tn_ranged_trim(tn_pool *pool, uint64_t keep_bytes, uint64_t *out_released_bytes) {
    tn_waiting_collect(&pool->space);
    *out_released_bytes = tn_space_shrink(&pool->space, keep_bytes);
    return TN_OK;
}
