#include "memory/pages/space/space.h"

#include "base/sized.h"
#include "memory/pages/space/parked.h"

void tn_space_initialize(tn_space *space, tn_device *device, uint64_t granule_bytes,
                         uint64_t limit_bytes) {
    tn_spinlock_allow_bias(&space->lock);
    space->device = device;
    space->limit_bytes = limit_bytes == 0 ? UINT64_MAX : limit_bytes;
    space->stated_limit_bytes = space->limit_bytes;
    space->wake_bytes = UINT64_MAX;
    space->granule_bytes = granule_bytes;
    space->large_granule_bytes = granule_bytes;
    space->granule_shift = tn_floor_log2(granule_bytes);
}

uint64_t tn_space_shrink(tn_space *space, uint64_t keep_bytes) {
    tn_mutex_lock(&space->device_lock);
    tn_spinlock_lock(&space->lock);
    tn_parked_flush(space);
    uint64_t held_bytes = space->held_bytes;
    tn_spinlock_unlock(&space->lock);
    space->calls->trim(space, keep_bytes);
    tn_spinlock_lock(&space->lock);
    uint64_t released_bytes = held_bytes - space->held_bytes;
    TN_DEBUG_CHECK(tn_space_check(space));
    tn_spinlock_unlock(&space->lock);
    tn_mutex_unlock(&space->device_lock);
    return released_bytes;
}

void tn_space_settle(tn_space *space) {
    tn_space_collect(space);
    uint64_t keep_bytes = space->trims_on_free ? 0 : UINT64_MAX;
    tn_spinlock_lock(&space->lock);
    if (keep_bytes > 0 && space->held_bytes > space->limit_bytes) {
        tn_parked_flush(space);
        uint64_t cached_bytes = space->calls->count_cached(space);
        if (cached_bytes > 0) {
            keep_bytes = tn_excess(cached_bytes, space->held_bytes - space->limit_bytes);
        }
    }
    tn_spinlock_unlock(&space->lock);
    if (keep_bytes != UINT64_MAX) {
        tn_space_shrink(space, keep_bytes);
    }
}

void tn_space_set_limit(tn_space *space, uint64_t limit_bytes) {
    tn_spinlock_lock(&space->lock);
    space->limit_bytes = limit_bytes == 0 ? UINT64_MAX : limit_bytes;
    space->stated_limit_bytes = space->limit_bytes;
    tn_spinlock_unlock(&space->lock);
    tn_space_settle(space);
}

tn_status tn_space_get_stats(tn_space *space, tn_pool_stats *stats) {
    tn_space_settle(space);
    tn_spinlock_lock(&space->lock);
    tn_parked_flush(space);
    tn_pool_stats ours = {
        .held_bytes = space->held_bytes - space->span_bytes,
        .live_bytes = space->live_bytes - space->span_bytes,
        .waiting_bytes = space->waiting_bytes,
        .cached_bytes = space->calls->count_cached(space),
        .peak_held_bytes = space->peak_held_bytes,
        .peak_live_bytes = space->peak_live_bytes,
        .allocation_count = space->allocation_count,
        .device_allocation_count = space->device_allocation_count,
        .moved_bytes = space->moved_bytes,
    };
    tn_spinlock_unlock(&space->lock);
    ours.stranded_bytes =
        ours.held_bytes - ours.live_bytes - ours.waiting_bytes - ours.cached_bytes;
    return tn_sized_write("tn_pool_stats", stats, &ours, sizeof ours);
}
