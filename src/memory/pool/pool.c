/* Creating, inspecting, trimming and ending a pool. */
#include "memory/pool/pool.h"

#include "base/sized.h"
#include "memory/check/damage.h"
#include "memory/check/switch.h"
#include "memory/pages/space/guarded.h"
#include "memory/pages/space/segment.h"
#include "memory/pool/blocks.h"
#include "memory/pool/ranged.h"
#include "memory/pool/registry.h"
#include "memory/pool/waiting.h"

#define SMALL_SLAB_LANE_BYTES TN_MIB

static const tn_policy paged_policy = {TN_RANGED_POLICY(tn_pages_calls)};
static const tn_policy slab_policy = {TN_RANGED_POLICY(tn_slab_calls)};
static const tn_policy naive_policy = {TN_RANGED_POLICY(tn_naive_calls)};
static const tn_policy exact_policy = {TN_RANGED_POLICY(tn_exact_calls)};
static const tn_policy rounded_policy = {TN_RANGED_POLICY(tn_rounded_calls)};
static const tn_policy guarded_policy = {TN_RANGED_POLICY(tn_guarded_calls),
                                         .note_release = tn_guarded_note_release};

static const tn_policy *choose_policy(tn_pool *pool) {
    tn_space *space = &pool->space;
    if (tn_check_is_on() && space->device->backend == &tn_host_backend) {
        tn_guarded_initialize(space);
        return &guarded_policy;
    }
    if (pool->options.policy != TN_POLICY_DEFAULT) {
        space->trims_on_free = pool->options.policy == TN_POLICY_NAIVE;
        return pool->options.policy == TN_POLICY_NAIVE   ? &naive_policy
               : pool->options.policy == TN_POLICY_EXACT ? &exact_policy
                                                         : &rounded_policy;
    }
    space->parked_limit_bytes = TN_PARKED_LIMIT_BYTES;
    if (space->kind == TN_MEMORY_DEVICE && space->device->page_bytes != 0) {
        tn_pages_initialize(space, &pool->pages,
                            (pool->options.flags & TN_POOL_NO_HUGE_PAGES) == 0);
        return &paged_policy;
    }
    space->small_lane_bytes = SMALL_SLAB_LANE_BYTES;
    return &slab_policy;
}

static void initialize(tn_pool *pool, tn_device *device, const tn_pool_options *options) {
    tn_space *space = &pool->space;
    bool is_pinned = (options->flags & TN_POOL_PINNED_HOST) != 0 && !device->is_host;
    pool->options = *options;
    pool->holders = 1;
    pool->has_pointers = is_pinned || device->is_host;
    tn_space_initialize(space, tn_device_retain(device), device->alignment_bytes,
                        options->limit_bytes);
    space->kind = is_pinned ? TN_MEMORY_PINNED_HOST : TN_MEMORY_DEVICE;
    space->reserve_bytes = options->reserve_bytes;
    space->poisons = pool->has_pointers && tn_poison_is_active();
    space->collect = tn_waiting_collect;
    space->reuse = tn_waiting_reuse;
    pool->policy = choose_policy(pool);
    space->calls = pool->policy->space_calls;
    tn_idle_configure(space, options->idle_ms, 1, false);
}

static void destroy(tn_pool *pool) {
    tn_space *space = &pool->space;
    tn_device *device = space->device;
    space->calls->destroy(space);
    tn_segment_free_stores(space);
    tn_ranges_destroy(&space->ranges);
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
    uint32_t unknown_flags = ours.flags & ~(TN_POOL_PINNED_HOST | TN_POOL_NO_HUGE_PAGES);
    if (unknown_flags != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "unknown pool flags 0x%x", unknown_flags);
    }
    if (ours.policy > TN_POLICY_ROUNDED) {
        return tn_fail(TN_INVALID_ARGUMENT, "unknown pool policy %u", ours.policy);
    }
    tn_check_consult_environment();
    tn_pool *pool = tn_os_table_allocate(sizeof *pool);
    if (pool == NULL) {
        return TN_FAIL_BOOKKEEPING();
    }
    initialize(pool, device, &ours);
    tn_status status = tn_registry_add(pool);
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
    tn_waiting_collect(&pool->space);
    if (pool->waiting_count == 0) {
        destroy(pool);
        return;
    }
    tn_space_shrink(&pool->space, 0);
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

void tn_pool_follow_up_and_unlock(tn_pool *pool) {
    if (pool->holders > 0) {
        /* Another thread may drop the last reference once the lock is free. */
        pool->holders++;
        tn_idle_wake(&pool->space);
        pool->holders--;
    }
    bool is_last = pool->holders == 0;
    tn_spinlock_unlock(&pool->space.lock);
    if (tn_check_is_on()) {
        tn_damage_report();
    }
    if (is_last) {
        tn_registry_remove(pool);
        tn_idle_pause(&pool->space);
        pool->teardown.run = tear_down;
        tear_down(&pool->teardown);
    }
}

tn_pool *tn_pool_retain(tn_pool *pool) {
    if (pool != NULL && !tn_device_is_forked(pool->space.device)) {
        tn_spinlock_lock(&pool->space.lock);
        pool->holders++;
        tn_spinlock_unlock(&pool->space.lock);
    }
    return pool;
}

void tn_pool_release(tn_pool *pool) {
    if (pool != NULL && !tn_device_is_forked(pool->space.device)) {
        tn_spinlock_lock(&pool->space.lock);
        pool->holders--;
        tn_pool_unlock_after_release(pool);
    }
}

tn_device *tn_pool_get_device(const tn_pool *pool) {
    return pool == NULL ? NULL : pool->space.device;
}

tn_status tn_pool_get_stats(tn_pool *pool, tn_pool_stats *stats) {
    TN_REQUIRE(stats);
    TN_TRY(tn_sized_write("tn_pool_stats", stats, NULL, 0));
    TN_REQUIRE(pool);
    TN_TRY(tn_device_check(pool->space.device));
    return pool->policy->get_stats(pool, stats);
}

tn_status tn_pool_get_pressure(tn_pool *pool, double *out_pressure) {
    TN_REQUIRE(out_pressure);
    *out_pressure = 0;
    TN_REQUIRE(pool);
    tn_space *space = &pool->space;
    TN_TRY(tn_device_check(space->device));
    if (pool->policy->get_pressure != NULL) {
        return pool->policy->get_pressure(out_pressure);
    }
    tn_space_collect(space);
    tn_spinlock_lock(&space->lock);
    *out_pressure =
        tn_share_of_limit(space->live_bytes + space->waiting_bytes, space->stated_limit_bytes);
    tn_spinlock_unlock(&space->lock);
    return TN_OK;
}

tn_status tn_pool_set_limit(tn_pool *pool, uint64_t limit_bytes) {
    TN_REQUIRE(pool);
    TN_TRY(tn_device_check(pool->space.device));
    return pool->policy->set_limit(pool, limit_bytes);
}

tn_status tn_pool_trim(tn_pool *pool, uint64_t keep_bytes, uint64_t *out_released_bytes) {
    uint64_t unwanted = 0;
    uint64_t *released_bytes = out_released_bytes == NULL ? &unwanted : out_released_bytes;
    *released_bytes = 0;
    TN_REQUIRE(pool);
    TN_TRY(tn_device_check(pool->space.device));
    return pool->policy->trim(pool, keep_bytes, released_bytes);
}

tn_status tn_lease_acquire(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                           uint64_t queue_id, tn_lease *out_lease, tn_point *out_inherited) {
    return pool->policy->lease(pool, size_bytes, alignment_bytes, queue_id, out_lease,
                               out_inherited);
}

void tn_lease_release(tn_pool *pool, const tn_lease *lease, const tn_point_set *points) {
    pool->policy->end_lease(pool, lease, points);
}

tn_memory_kind tn_pool_get_memory_kind(const tn_pool *pool) {
    return pool->space.kind;
}
