/* What a pool does for a request under pressure: collect, trim, call the program, wait. */
#include "memory/pool/ranged.h"
#include "memory/pool/registry.h"
#include "memory/pool/waiting.h"

enum {
    UNASKED_WAIT_MS = 100,
    UNASKED_SLACK_DIVISOR = 16
};

/* A short wait, since another queue may finish first. */
static void wait_a_little(tn_pool *pool, tn_point point, uint64_t deadline_ns) {
    const uint64_t slice_ns = 5 * TN_NS_PER_MS;
    tn_ignore(tn_point_await(point, tn_min(deadline_ns, tn_os_now_ns() + slice_ns)));
    tn_waiting_collect(&pool->space);
}

/* Mapping device pages costs more than waiting for a queue to let go of some. So the pool waits
 * before it passes its peak or, unless it was told to wait, before it also passes the most that has
 * been live by more than a share. `lock` held. */
static uint64_t count_allowance(const tn_pool *pool, const tn_request *request) {
    const tn_space *space = &pool->space;
    uint64_t ceiling_bytes = space->peak_held_bytes;
    if (pool->options.wait_ms == 0) {
        if (space->waiting_bytes < space->device->page_bytes) {
            return UINT64_MAX;
        }
        uint64_t live_bytes =
            tn_max(space->peak_live_bytes, space->live_bytes + request->size_bytes);
        ceiling_bytes = tn_max(ceiling_bytes, live_bytes + live_bytes / UNASKED_SLACK_DIVISOR);
    }
    return ceiling_bytes - space->held_bytes;
}

/* A point may need something that the caller has yet to do. So one that has outlasted a wait which
 * nobody asked for is not waited for again. `lock` held. */
static bool is_worth_waiting_for(tn_pool *pool, tn_point point, uint64_t deadline_ns) {
    bool is_late = tn_os_now_ns() >= deadline_ns;
    if (pool->options.wait_ms != 0) {
        return !is_late;
    }
    if (is_late) {
        pool->stalled = point;
    }
    return tn_point_peek(pool->stalled) != TN_POINT_PENDING;
}

static tn_status attempt_before_growing(tn_pool *pool, tn_request *request, uint32_t *out_id) {
    uint64_t wait_ms = pool->options.wait_ms;
    uint64_t deadline_ns = tn_os_deadline_ns(wait_ms != 0 ? wait_ms : UNASKED_WAIT_MS);
    tn_point point;
    while (tn_waiting_find_earliest(pool, &point)) {
        tn_spinlock_lock(&pool->space.lock);
        if (is_worth_waiting_for(pool, point, deadline_ns)) {
            request->growth_allowance_bytes = count_allowance(pool, request);
        }
        tn_spinlock_unlock(&pool->space.lock);
        tn_status status = tn_request_attempt(&pool->space, request, out_id);
        request->growth_allowance_bytes = UINT64_MAX;
        request->is_retry = true;
        if (request->needed_bytes == 0) {
            return status;
        }
        wait_a_little(pool, point, deadline_ns);
    }
    return tn_request_attempt(&pool->space, request, out_id);
}

static bool can_ever_fit(tn_pool *pool, const tn_request *request) {
    tn_spinlock_lock(&pool->space.lock);
    bool fits = request->size_bytes <= pool->space.limit_bytes;
    tn_spinlock_unlock(&pool->space.lock);
    return fits;
}

static tn_status attempt_after_trim(tn_pool *pool, tn_request *request, tn_status cause,
                                    uint32_t *out_id) {
    tn_collect();
    tn_waiting_collect(&pool->space);
    tn_space_shrink(&pool->space, 0);
    if (cause == TN_OUT_OF_MEMORY) {
        tn_registry_trim(pool->space.device);
    }
    return tn_request_attempt(&pool->space, request, out_id);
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
        tn_waiting_collect(&pool->space);
        tn_status status = tn_request_attempt(&pool->space, request, out_id);
        if (status == TN_OUT_OF_MEMORY) {
            status = attempt_after_trim(pool, request, status, out_id);
        }
        if (!can_wait || !tn_request_met_pressure(request, status)) {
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
    tn_status status = pool->space.pages != NULL && !pool->space.device->is_host
                           ? attempt_before_growing(pool, request, out_id)
                           : tn_request_attempt(&pool->space, request, out_id);
    if (tn_request_met_pressure(request, status)) {
        status = attempt_after_trim(pool, request, status, out_id);
    }
    if (tn_request_met_pressure(request, status) && options->on_pressure != NULL) {
        options->on_pressure(options->pressure_context, pool, request->size_bytes);
        status = attempt_after_trim(pool, request, status, out_id);
    }
    if (tn_request_met_pressure(request, status) && deadline_ns != 0 &&
        can_ever_fit(pool, request)) {
        status = attempt_while_waiting(pool, request, deadline_ns, out_id);
    }
    return status;
}

tn_status tn_ranged_serve_and_lock(tn_pool *pool, tn_request *request, uint32_t *out_id) {
    tn_space *space = &pool->space;
    tn_spinlock_lock(&space->lock);
    if (pool->waiting_count > 0) {
        tn_spinlock_unlock(&space->lock);
        tn_space_settle(space);
        tn_spinlock_lock(&space->lock);
    }
    if (!tn_waiting_prepare(pool)) {
        tn_spinlock_unlock(&space->lock);
        return tn_request_explain(space, request, TN_FAIL_BOOKKEEPING());
    }
    pool->holders++;
    *out_id = tn_request_take_ready(space, request);
    if (*out_id != TN_RANGE_NONE) {
        return TN_OK;
    }
    tn_spinlock_unlock(&space->lock);
    tn_status status = serve_cold(pool, request, out_id);
    tn_spinlock_lock(&space->lock);
    if (status != TN_OK) {
        pool->holders--;
        tn_spinlock_unlock(&space->lock);
    }
    return tn_request_explain(space, request, status);
}
