/* Creating, inspecting, trimming and ending a pool. */
#include "memory/pool/pool.h"

#include "base/sized.h"
#include "memory/check/switch.h"
#include "memory/pages/pages.h"
#include "memory/pages/segment.h"
#include "memory/pool/default_pool.h"
#include "memory/pool/registry.h"
#include "memory/pool/request.h"

#define PARKED_LIMIT_BYTES (16 * TN_MIB)
#define SMALL_SLAB_LANE_BYTES TN_MIB

static tn_status choose_policy(tn_pool *pool) {
    if (tn_check_is_on() && pool->device->backend == &tn_host_backend &&
        pool->options.policy <= TN_POLICY_ROUNDED) {
        pool->policy = &tn_guarded_policy;
        pool->is_guarded = true;
        pool->trims_on_free = true;
        pool->poisons = false;
        return tn_paged_create(pool); /* It stays empty, for a heap to look at. */
    }
    switch (pool->options.policy) {
    case TN_POLICY_DEFAULT:
        pool->parked_limit_bytes = PARKED_LIMIT_BYTES;
        if (pool->kind == TN_MEMORY_DEVICE && pool->device->page_bytes != 0) {
            pool->policy = &tn_paged_policy;
            return tn_paged_create(pool);
        }
        pool->policy = &tn_slab_policy;
        pool->small_lane_bytes = SMALL_SLAB_LANE_BYTES;
        return TN_OK;
    case TN_POLICY_NAIVE:
        pool->policy = &tn_naive_policy;
        pool->trims_on_free = true;
        return TN_OK;
    case TN_POLICY_EXACT:
        pool->policy = &tn_exact_policy;
        return TN_OK;
    case TN_POLICY_ROUNDED:
        pool->policy = &tn_rounded_policy;
        return TN_OK;
    default:
        return tn_fail(TN_INVALID_ARGUMENT, "unknown pool policy %u", pool->options.policy);
    }
}

tn_status tn_pool_initialize(tn_pool *pool, tn_device *device, const tn_pool_options *options,
                             uint64_t granule_bytes) {
    uint32_t unknown_flags = options->flags & ~(TN_POOL_PINNED_HOST | TN_POOL_NO_HUGE_PAGES);
    if (unknown_flags != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "unknown pool flags 0x%x", unknown_flags);
    }
    bool is_pinned = (options->flags & TN_POOL_PINNED_HOST) != 0 && !device->is_host;
    pool->device = device;
    pool->options = *options;
    tn_spinlock_allow_bias(&pool->lock);
    pool->holders = 1;
    pool->limit_bytes = options->limit_bytes == 0 ? UINT64_MAX : options->limit_bytes;
    pool->kind = is_pinned ? TN_MEMORY_PINNED_HOST : TN_MEMORY_DEVICE;
    pool->granule_bytes = granule_bytes;
    pool->large_granule_bytes = granule_bytes;
    pool->granule_shift = tn_floor_log2(granule_bytes);
    pool->has_pointers = is_pinned || device->is_host;
    pool->poisons = pool->has_pointers && tn_poison_is_active();
    TN_TRY(choose_policy(pool));
    tn_idle_configure(pool, options->idle_ms, 1, false);
    return TN_OK;
}

static void destroy(tn_pool *pool) {
    tn_device *device = pool->device;
    if (pool->policy != NULL) {
        pool->policy->destroy(pool);
    }
    tn_segment_free_stores(pool);
    tn_ranges_destroy(&pool->ranges);
    tn_os_table_free(pool->waiting, pool->waiting_capacity * sizeof *pool->waiting);
    tn_os_table_free(pool, sizeof *pool);
    tn_device_release(device);
}

tn_status tn_pool_create(tn_device *device, const tn_pool_options *options, tn_pool **out_pool) {
    TN_REQUIRE(out_pool);
    *out_pool = NULL;
    TN_REQUIRE(device);
    TN_TRY(tn_device_check(device));
    tn_pool_options ours;
    TN_TRY(tn_sized_read("tn_pool_options", options, &ours, sizeof ours));
    tn_check_consult_environment();
    tn_pool *pool = tn_os_table_allocate(sizeof *pool);
    if (pool == NULL) {
        return TN_FAIL_BOOKKEEPING();
    }
    pool->device = tn_device_retain(device);
    tn_status status = tn_pool_initialize(pool, device, &ours, device->alignment_bytes);
    if (status == TN_OK) {
        status = tn_registry_add(pool);
    }
    if (status != TN_OK) {
        destroy(pool);
        return status;
    }
    *out_pool = pool;
    return TN_OK;
}

/* Runs again each time that some of the pool's points have passed, until none is left. */
static void tear_down(tn_deferred *teardown) {
    tn_pool *pool = (tn_pool *)((char *)teardown - offsetof(tn_pool, teardown));
    tn_waiting_collect(pool);
    if (pool->waiting_count == 0) {
        destroy(pool);
        return;
    }
    tn_pool_shrink(pool, 0);
    teardown->points = pool->waiting[0].points;
    for (uint32_t i = 1; i < pool->waiting_count; i++) {
        const tn_point_set *points = &pool->waiting[i].points;
        for (uint32_t j = 0; j < points->count; j++) {
            (void)tn_point_set_add(&teardown->points, points->points[j]);
        }
    }
    pool->collected_epoch = UINT64_MAX;
    tn_defer(teardown);
}

void tn_pool_finish(tn_pool *pool) {
    tn_registry_remove(pool);
    tn_idle_pause(pool);
    pool->teardown.run = tear_down;
    tear_down(&pool->teardown);
}

tn_pool *tn_pool_retain(tn_pool *pool) {
    if (pool != NULL && !tn_device_is_forked(pool->device)) {
        tn_spinlock_lock(&pool->lock);
        pool->holders++;
        tn_spinlock_unlock(&pool->lock);
    }
    return pool;
}

void tn_pool_release(tn_pool *pool) {
    if (pool != NULL && !tn_device_is_forked(pool->device)) {
        tn_spinlock_lock(&pool->lock);
        pool->holders--;
        tn_release_unlock(pool);
    }
}

tn_device *tn_pool_get_device(const tn_pool *pool) {
    return pool == NULL ? NULL : pool->device;
}

tn_status tn_pool_get_stats(tn_pool *pool, tn_pool_stats *stats) {
    TN_REQUIRE(stats);
    TN_TRY(tn_sized_write("tn_pool_stats", stats, NULL, 0));
    TN_REQUIRE(pool);
    TN_TRY(tn_device_check(pool->device));
    if (pool->table != NULL) {
        return tn_default_pool_get_stats(stats);
    }
    tn_pool_settle(pool);
    tn_spinlock_lock(&pool->lock);
    tn_parked_flush(pool);
    tn_pool_stats ours = {
        .held_bytes = pool->held_bytes,
        .live_bytes = pool->live_bytes,
        .waiting_bytes = pool->waiting_bytes,
        .cached_bytes = pool->policy->count_cached(pool),
        .peak_held_bytes = pool->peak_held_bytes,
        .peak_live_bytes = pool->peak_live_bytes,
        .allocation_count = pool->allocation_count,
        .device_allocation_count = pool->device_allocation_count,
        .moved_bytes = pool->moved_bytes,
    };
    tn_spinlock_unlock(&pool->lock);
    ours.stranded_bytes =
        ours.held_bytes - ours.live_bytes - ours.waiting_bytes - ours.cached_bytes;
    return tn_sized_write("tn_pool_stats", stats, &ours, sizeof ours);
}

uint64_t tn_pool_shrink(tn_pool *pool, uint64_t keep_bytes) {
    tn_mutex_lock(&pool->device_lock);
    tn_spinlock_lock(&pool->lock);
    tn_parked_flush(pool);
    uint64_t held_bytes = pool->held_bytes;
    tn_spinlock_unlock(&pool->lock);
    pool->policy->trim(pool, keep_bytes);
    tn_spinlock_lock(&pool->lock);
    uint64_t released_bytes = held_bytes - pool->held_bytes;
    tn_spinlock_unlock(&pool->lock);
    tn_mutex_unlock(&pool->device_lock);
    return released_bytes;
}

void tn_pool_settle(tn_pool *pool) {
    tn_waiting_collect(pool);
    uint64_t keep_bytes = pool->trims_on_free ? 0 : UINT64_MAX;
    tn_spinlock_lock(&pool->lock);
    if (keep_bytes > 0 && pool->held_bytes > pool->limit_bytes) {
        tn_parked_flush(pool);
        uint64_t cached_bytes = pool->policy->count_cached(pool);
        if (cached_bytes > 0) {
            keep_bytes = tn_excess(cached_bytes, pool->held_bytes - pool->limit_bytes);
        }
    }
    tn_spinlock_unlock(&pool->lock);
    if (keep_bytes != UINT64_MAX) {
        tn_pool_shrink(pool, keep_bytes);
    }
}

tn_status tn_pool_set_limit(tn_pool *pool, uint64_t limit_bytes) {
    TN_REQUIRE(pool);
    TN_TRY(tn_device_check(pool->device));
    if (pool->table != NULL) {
        return tn_default_pool_set_limit(limit_bytes);
    }
    tn_spinlock_lock(&pool->lock);
    pool->limit_bytes = limit_bytes == 0 ? UINT64_MAX : limit_bytes;
    tn_spinlock_unlock(&pool->lock);
    tn_pool_settle(pool);
    return TN_OK;
}

tn_status tn_pool_trim(tn_pool *pool, uint64_t keep_bytes, uint64_t *out_released_bytes) {
    uint64_t unwanted = 0;
    uint64_t *released_bytes = out_released_bytes == NULL ? &unwanted : out_released_bytes;
    *released_bytes = 0;
    TN_REQUIRE(pool);
    TN_TRY(tn_device_check(pool->device));
    if (pool->table != NULL) {
        return tn_default_pool_trim(keep_bytes, released_bytes);
    }
    tn_waiting_collect(pool);
    *released_bytes = tn_pool_shrink(pool, keep_bytes);
    return TN_OK;
}
