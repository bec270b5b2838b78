/* The points that use a buffer: recording them, and waiting for them. */
#include "memory/device/queue.h"
#include "runtime/tensor/buffer/buffer.h"

/* Fits `point` into what the buffer already has. The caller holds the lock. */
static bool fit_use(tn_buffer *buffer, tn_point point) {
    if (tn_point_set_add(&buffer->deferred.points, point)) {
        return true;
    }
    for (tn_extra_use *use = buffer->extra_uses; use != NULL; use = use->next) {
        if (use->point.queue_id == point.queue_id) {
            use->point.count = tn_max(use->point.count, point.count);
            return true;
        }
        if (tn_point_peek(use->point) == TN_POINT_COMPLETE) {
            use->point = point;
            return true;
        }
    }
    return false;
}

void tn_buffer_note_use(tn_buffer *buffer, tn_point point) {
    if (point.queue_id == 0 || buffer->lease.size_bytes == 0) {
        return;
    }
    tn_spinlock_lock(&buffer->lock);
    bool fitted = fit_use(buffer, point);
    tn_spinlock_unlock(&buffer->lock);
    if (fitted) {
        return;
    }
    tn_extra_use *use = malloc(sizeof *use);
    if (use == NULL) {
        /* A failed queue may touch the memory at any time, so then it is never given back. */
        if (tn_point_await(point, UINT64_MAX) != TN_OK) {
            tn_buffer_retain(buffer);
        }
        return;
    }
    tn_spinlock_lock(&buffer->lock);
    *use = (tn_extra_use){buffer->extra_uses, point};
    buffer->extra_uses = use;
    tn_spinlock_unlock(&buffer->lock);
}

tn_status tn_buffer_record_use(tn_buffer *buffer, tn_point point) {
    TN_TRY(tn_buffer_check(buffer));
    TN_TRY(tn_point_check(point));
    tn_buffer_note_use(buffer, point);
    return TN_OK;
}

/* Who waits for a point: `queue`, or if that is NULL the calling thread. */
typedef struct waiter {
    tn_queue *queue;
    uint64_t timeout_ms;
    uint64_t deadline_ns; /* Zero until the thread first has to wait. */
} waiter;

/* A failed point is reported to the caller, and not passed on to a healthy queue. One that was only
 * inherited says nothing of the buffer's bytes, so it stops counting once its queue is gone. */
static tn_status wait_for(waiter *who, const tn_buffer *buffer, tn_point point) {
    tn_point_state state = point.queue_id == 0 ? TN_POINT_COMPLETE : tn_point_peek(point);
    bool is_inherited =
        point.queue_id == buffer->inherited.queue_id && point.count == buffer->inherited.count;
    if (state == TN_POINT_COMPLETE || (state == TN_POINT_ABANDONED && is_inherited)) {
        return TN_OK;
    }
    if (who->queue != NULL && state == TN_POINT_PENDING) {
        return point.queue_id == who->queue->id ? TN_OK : tn_queue_wait_point(who->queue, point);
    }
    if (who->deadline_ns == 0) {
        who->deadline_ns = tn_os_deadline_ns(who->timeout_ms);
    }
    return tn_point_await(point, who->deadline_ns);
}

static tn_status wait_for_uses(waiter *who, tn_buffer *buffer) {
    tn_spinlock_lock(&buffer->lock);
    tn_point_set uses = buffer->deferred.points;
    const tn_extra_use *extra = buffer->extra_uses;
    tn_spinlock_unlock(&buffer->lock);
    for (uint32_t index = 0; index < uses.count; index++) {
        TN_TRY(wait_for(who, buffer, uses.points[index]));
    }
    for (; extra != NULL; extra = extra->next) {
        tn_spinlock_lock(&buffer->lock);
        tn_point point = extra->point;
        tn_spinlock_unlock(&buffer->lock);
        TN_TRY(wait_for(who, buffer, point));
    }
    return TN_OK;
}

tn_status tn_buffer_follow_uses(tn_buffer *buffer, tn_queue *queue) {
    return wait_for_uses(&(waiter){.queue = queue}, buffer);
}

tn_status tn_buffer_prepare_use(tn_buffer *buffer, tn_queue *queue) {
    TN_TRY(tn_buffer_check(buffer));
    TN_REQUIRE(queue);
    TN_TRY(tn_device_check(queue->device));
    return wait_for(&(waiter){.queue = queue}, buffer, buffer->inherited);
}

tn_status tn_buffer_wait(tn_buffer *buffer, uint64_t timeout_ms) {
    TN_TRY(tn_buffer_check(buffer));
    waiter thread = {.timeout_ms = timeout_ms};
    TN_TRY(wait_for_uses(&thread, buffer));
    if (thread.deadline_ns != 0) {
        tn_collect();
    }
    return TN_OK;
}

tn_status tn_buffer_get_pointer(tn_buffer *buffer, uint64_t timeout_ms, void **out_pointer) {
    TN_REQUIRE(out_pointer);
    *out_pointer = NULL;
    TN_TRY(tn_buffer_check(buffer));
    if (!tn_buffer_is_host(buffer)) {
        return tn_fail(TN_UNSUPPORTED, "memory on %s has no host address: copy it with a queue",
                       tn_buffer_get_device(buffer)->name);
    }
    TN_TRY(tn_buffer_wait(buffer, timeout_ms));
    *out_pointer = tn_buffer_get_host_address(buffer);
    return TN_OK;
}
