#include "memory/pool/request.h"

#include <inttypes.h>

#include "base/units.h"
#include "memory/check/damage.h"
#include "memory/pool/registry.h"

#define LARGEST_ALIGNMENT_BYTES TN_GIB

tn_status tn_request_check(const tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes) {
    const tn_device *device = pool->device;
    TN_TRY(tn_device_check(device));
    if ((alignment_bytes & (alignment_bytes - 1)) != 0 ||
        alignment_bytes > LARGEST_ALIGNMENT_BYTES) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "alignment %" PRIu64 " is not a power of two of at most 1 GiB",
                       alignment_bytes);
    }
    if (size_bytes > tn_round_down(device->max_allocation_bytes, pool->granule_bytes)) {
        return tn_fail(TN_OUT_OF_MEMORY, "cannot allocate %s on %s: its largest allocation is %s",
                       TN_SIZE(size_bytes), device->name, TN_SIZE(device->max_allocation_bytes));
    }
    return TN_OK;
}

tn_status tn_pool_admit(tn_pool *pool, tn_request *request, uint64_t growth_bytes) {
    if (growth_bytes > request->growth_allowance_bytes) {
        request->needed_bytes = growth_bytes;
        return TN_LIMIT_EXCEEDED;
    }
    uint64_t reserve_bytes = pool->options.reserve_bytes;
    if (reserve_bytes == 0 || growth_bytes == 0 || pool->kind != TN_MEMORY_DEVICE) {
        return TN_OK;
    }
    uint64_t free_bytes = 0;
    TN_TRY(tn_device_query_free(pool->device, &free_bytes));
    if (growth_bytes > tn_excess(free_bytes, reserve_bytes)) {
        return tn_fail(TN_OUT_OF_MEMORY, "%s is free and the pool's reserve is %s",
                       TN_SIZE(free_bytes), TN_SIZE(reserve_bytes));
    }
    return TN_OK;
}

static uint32_t take_ready(tn_pool *pool, tn_request *request) {
    uint32_t id = tn_waiting_prepare(pool) ? pool->policy->take(pool, request) : TN_RANGE_NONE;
    if (id != TN_RANGE_NONE) {
        tn_request_record(pool, id, request->size_bytes);
    }
    return id;
}

tn_status tn_request_refuse(const tn_pool *pool) {
    if (pool->waiting_bytes == 0) {
        return tn_fail(TN_LIMIT_EXCEEDED, "limit %s, %s live", TN_SIZE(pool->limit_bytes),
                       TN_SIZE(pool->live_bytes));
    }
    return tn_fail(TN_LIMIT_EXCEEDED, "limit %s, %s live, %s waiting on a queue",
                   TN_SIZE(pool->limit_bytes), TN_SIZE(pool->live_bytes),
                   TN_SIZE(pool->waiting_bytes));
}

/* `lock` held. Counts the request against the limit, and as a holder, while the pool grows. */
static tn_status promise(tn_pool *pool, const tn_request *request) {
    if (!tn_pool_has_allowance(pool, request->size_bytes)) {
        return tn_request_refuse(pool);
    }
    if (!tn_waiting_prepare(pool)) {
        return TN_FAIL_BOOKKEEPING();
    }
    pool->promised_bytes = request->size_bytes;
    pool->holders++;
    return TN_OK;
}

/* One try, with the device if need be. */
static tn_status attempt(tn_pool *pool, tn_request *request, uint32_t *out_id) {
    request->needed_bytes = 0;
    tn_mutex_lock(&pool->device_lock);
    tn_spinlock_lock(&pool->lock);
    tn_parked_flush(pool);
    tn_status status = TN_OK;
    *out_id = take_ready(pool, request);
    if (*out_id == TN_RANGE_NONE && (status = promise(pool, request)) == TN_OK) {
        tn_spinlock_unlock(&pool->lock);
        status = pool->policy->grow(pool, request, out_id);
        tn_spinlock_lock(&pool->lock);
        pool->promised_bytes = 0;
        pool->holders--;
        if (status == TN_OK) {
            tn_request_record(pool, *out_id, request->size_bytes);
        }
    }
    tn_spinlock_unlock(&pool->lock);
    tn_mutex_unlock(&pool->device_lock);
    return status;
}

/* A short wait, since another queue may finish first. */
static void wait_a_little(tn_pool *pool, tn_point point, uint64_t deadline_ns) {
    const uint64_t slice_ns = 5 * TN_NS_PER_MS;
    tn_ignore(tn_point_await(point, tn_min(deadline_ns, tn_os_now_ns() + slice_ns)));
    tn_waiting_collect(pool);
}

/* Mapping device pages costs more than waiting for a queue to let go of some. */
static tn_status attempt_within_peak(tn_pool *pool, tn_request *request, uint64_t deadline_ns,
                                     uint32_t *out_id) {
    tn_point point;
    while (tn_os_now_ns() < deadline_ns && tn_waiting_find_earliest(pool, &point)) {
        tn_spinlock_lock(&pool->lock);
        request->growth_allowance_bytes = pool->peak_held_bytes - pool->held_bytes;
        tn_spinlock_unlock(&pool->lock);
        tn_status status = attempt(pool, request, out_id);
        request->growth_allowance_bytes = UINT64_MAX;
        request->is_retry = true;
        if (request->needed_bytes == 0) {
            return status;
        }
        wait_a_little(pool, point, deadline_ns);
    }
    return attempt(pool, request, out_id);
}

static bool is_pressure(tn_status status, const tn_request *request) {
    return (status == TN_OUT_OF_MEMORY || status == TN_LIMIT_EXCEEDED) &&
           request->needed_bytes == 0;
}

static bool can_ever_fit(tn_pool *pool, const tn_request *request) {
    tn_spinlock_lock(&pool->lock);
    bool fits = request->size_bytes <= pool->limit_bytes;
    tn_spinlock_unlock(&pool->lock);
    return fits;
}

static tn_status attempt_after_trim(tn_pool *pool, tn_request *request, tn_status cause,
                                    uint32_t *out_id) {
    tn_collect();
    tn_waiting_collect(pool);
    tn_pool_shrink(pool, 0);
    if (cause == TN_OUT_OF_MEMORY) {
        tn_registry_trim(pool->device);
    }
    return attempt(pool, request, out_id);
}

/* The point is found before each try. Found after it, it could be gone because another thread had
 * collected it, and the request would fail with its memory free. A deferred release may hold some
 * of this pool's memory too, and is looked for first since it may turn into a waiting range. */
static tn_status attempt_while_waiting(tn_pool *pool, tn_request *request, uint64_t deadline_ns,
                                       uint32_t *out_id) {
    for (;;) {
        tn_point deferred;
        tn_point earliest;
        bool has_deferred = tn_deferred_find_pending(&deferred);
        bool has_waiting = tn_waiting_find_earliest(pool, &earliest);
        bool can_wait = tn_os_now_ns() < deadline_ns && (has_deferred || has_waiting);
        tn_collect();
        tn_waiting_collect(pool);
        tn_status status = attempt(pool, request, out_id);
        if (status == TN_OUT_OF_MEMORY) {
            status = attempt_after_trim(pool, request, status, out_id);
        }
        if (!can_wait || !is_pressure(status, request)) {
            return status;
        }
        if (has_waiting || deferred.queue_id != 0) {
            wait_a_little(pool, has_waiting ? earliest : deferred, deadline_ns);
        } else {
            tn_os_sleep_ns(TN_NS_PER_MS);
        }
    }
}

static tn_status serve_cold(tn_pool *pool, tn_request *request, uint32_t *out_id) {
    tn_deferred_collect_if_any();
    const tn_pool_options *options = &pool->options;
    uint64_t deadline_ns = options->wait_ms == 0 ? 0 : tn_os_deadline_ns(options->wait_ms);
    tn_status status = deadline_ns != 0 && pool->paged != NULL && !pool->device->is_host
                           ? attempt_within_peak(pool, request, deadline_ns, out_id)
                           : attempt(pool, request, out_id);
    if (is_pressure(status, request)) {
        status = attempt_after_trim(pool, request, status, out_id);
    }
    if (is_pressure(status, request) && options->on_pressure != NULL) {
        options->on_pressure(options->pressure_context, pool, request->size_bytes);
        status = attempt_after_trim(pool, request, status, out_id);
    }
    if (is_pressure(status, request) && deadline_ns != 0 && can_ever_fit(pool, request)) {
        status = attempt_while_waiting(pool, request, deadline_ns, out_id);
    }
    if (status != TN_OK && request->needed_bytes == 0) {
        tn_status_set_message("cannot allocate %s on %s: %s", TN_SIZE(request->size_bytes),
                              pool->device->name, tn_status_message());
    }
    return status;
}

tn_status tn_request_serve_and_lock(tn_pool *pool, tn_request *request, uint32_t *out_id) {
    tn_spinlock_lock(&pool->lock);
    if (pool->waiting_count > 0) {
        tn_spinlock_unlock(&pool->lock);
        tn_pool_settle(pool);
        tn_spinlock_lock(&pool->lock);
    }
    *out_id = take_ready(pool, request);
    if (*out_id != TN_RANGE_NONE) {
        return TN_OK;
    }
    tn_spinlock_unlock(&pool->lock);
    TN_TRY(serve_cold(pool, request, out_id));
    tn_spinlock_lock(&pool->lock);
    return TN_OK;
}

void tn_release_follow_up_and_unlock(tn_pool *pool) {
    if (pool->holders > 0) {
        /* Another thread may drop the last reference once the lock is free. */
        pool->holders++;
        tn_idle_wake(pool);
        pool->holders--;
    }
    bool is_last = pool->holders == 0;
    bool is_guarded = pool->is_guarded;
    tn_spinlock_unlock(&pool->lock);
    if (is_guarded) {
        tn_damage_report();
    }
    if (is_last) {
        tn_pool_finish(pool);
    }
}
