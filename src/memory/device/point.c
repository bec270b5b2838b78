/* Finding out what has become of a point.
 *
 * A point completes when its backend says so and every point that its queue waited for before it
 * has completed too. The second half is checked here, since a driver lets a queue past a gate or an
 * event whether or not the work behind it succeeded. */
#include "memory/device/point.h"

#include <inttypes.h>
#include <stdio.h>

#include "memory/device/point_slot.h"

/* A backend's wait does not notice when a dependency fails. */
#define DEPENDENCY_RECHECK_NS (10 * TN_NS_PER_MS)

tn_point_state tn_point_peek(tn_point point) {
    if (point.queue_id == 0) {
        return TN_POINT_COMPLETE;
    }
    const tn_slot *slot = tn_slot_of(point.queue_id);
    uint64_t progress = atomic_load(&slot->progress);
    uint64_t generation = tn_generation_of(point.queue_id);
    if (TN_UNLIKELY(generation < atomic_load(&slot->generation))) {
        return point.count <= tn_slot_get_past_count(slot, generation) ? TN_POINT_COMPLETE
                                                                       : TN_POINT_ABANDONED;
    }
    if (point.count <= progress / TN_PROGRESS_STEP) {
        return TN_POINT_COMPLETE;
    }
    if ((progress & TN_PROGRESS_ABANDONED) != 0) {
        return TN_POINT_ABANDONED;
    }
    bool failed = (progress & TN_PROGRESS_FAILED) != 0 || tn_slot_is_forked(slot);
    return failed ? TN_POINT_FAILED : TN_POINT_PENDING;
}

tn_status tn_point_check(tn_point point) {
    const tn_slot *slot = tn_slot_of(point.queue_id);
    bool known = point.queue_id == 0 ? point.count == 0
                                     : slot < tn_slots + atomic_load(&tn_slots_used) &&
                                           point.queue_id <= tn_slot_get_queue_id(slot) &&
                                           point.count <= atomic_load(&slot->submitted);
    if (!known) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "no queue has returned the point (queue_id %" PRIu64 ", count %" PRIu64 ")",
                       point.queue_id, point.count);
    }
    return TN_OK;
}

/* Finds the oldest dependency not known to be complete, if it holds back `count`. */
static bool find_dependency(tn_queue *queue, uint64_t count, tn_dependency *out_dependency) {
    tn_dependencies *list = &queue->dependencies;
    tn_mutex_lock(&queue->state_lock);
    while (list->start < list->end &&
           tn_point_peek(list->entries[list->start].point) == TN_POINT_COMPLETE) {
        list->start++;
    }
    bool found = list->start < list->end && list->entries[list->start].first_count <= count;
    if (found) {
        *out_dependency = list->entries[list->start];
    }
    tn_mutex_unlock(&queue->state_lock);
    return found;
}

/* Brings the queue's points up to date as far as `count`, and further where that needs no other
 * queue. Dependencies are taken oldest first and lead only to earlier submissions, so the recursion
 * passes through each queue at most once. */
static void poll_queue(tn_queue *queue, uint64_t count) {
    uint64_t done = 0;
    tn_status status = queue->device->backend->queues->poll(queue, &done);
    char reason[sizeof queue->failure] = "";
    if (status != TN_OK) {
        (void)snprintf(reason, sizeof reason, "%.*s", (int)sizeof reason - 1, tn_status_message());
    }
    tn_dependency dependency;
    tn_point_state state = TN_POINT_COMPLETE;
    while (state == TN_POINT_COMPLETE && find_dependency(queue, count, &dependency)) {
        state = tn_point_update(dependency.point);
    }
    if (find_dependency(queue, done, &dependency)) {
        done = dependency.first_count - 1;
    }
    tn_slot_advance(tn_slot_of(queue->id), done);
    if (state == TN_POINT_FAILED || state == TN_POINT_ABANDONED) {
        tn_queue_fail(queue, "it waited for a point that failed");
    } else if (status != TN_OK) {
        tn_queue_fail(queue, reason);
    }
}

tn_point_state tn_point_update(tn_point point) {
    if (tn_point_peek(point) == TN_POINT_PENDING) {
        tn_slot *slot = tn_slot_of(point.queue_id);
        tn_queue *queue = tn_slot_pin(slot);
        if (queue != NULL) {
            poll_queue(queue, point.count);
            tn_slot_unpin(slot);
        }
    }
    return tn_point_peek(point);
}

uint64_t tn_points_refresh(void) {
    uint32_t used = atomic_load(&tn_slots_used);
    for (const tn_slot *slot = tn_slots; slot < tn_slots + used; slot++) {
        tn_point_update((tn_point){tn_slot_get_queue_id(slot), atomic_load(&slot->submitted)});
    }
    uint64_t sum = tn_os_fork_generation;
    for (const tn_slot *slot = tn_slots; slot < tn_slots + used; slot++) {
        sum += atomic_load(&slot->progress);
    }
    return sum;
}

static tn_status explain_failure(tn_point point) {
    tn_slot *slot = tn_slot_of(point.queue_id);
    if (tn_slot_is_forked(slot)) {
        return tn_fail(TN_FORKED, "the point's queue was created before fork() and runs only in "
                                  "the parent process");
    }
    tn_status_set_message("the point's queue failed and has been released");
    tn_queue *queue = tn_slot_pin(slot);
    if (queue != NULL) {
        if (queue->id == point.queue_id) {
            tn_ignore(tn_queue_check_failure(queue));
        }
        tn_slot_unpin(slot);
    }
    return TN_DEVICE_LOST;
}

/* May return early. */
static void wait_in_backend(tn_point point, uint64_t deadline_ns) {
    tn_slot *slot = tn_slot_of(point.queue_id);
    tn_queue *queue = tn_slot_pin(slot);
    if (queue == NULL) {
        return;
    }
    tn_dependency dependency;
    if (find_dependency(queue, point.count, &dependency)) {
        deadline_ns = tn_min(deadline_ns, tn_os_now_ns() + DEPENDENCY_RECHECK_NS);
    }
    /* The slot may have passed to another queue, which does not know this count. */
    if (tn_point_peek(point) == TN_POINT_PENDING) {
        tn_status status = queue->device->backend->queues->wait(queue, point.count, deadline_ns);
        if (status != TN_OK && status != TN_TIMED_OUT) {
            poll_queue(queue, point.count);
            tn_queue_fail(queue, tn_status_message());
        }
    }
    tn_slot_unpin(slot);
}

tn_status tn_point_await(tn_point point, uint64_t deadline_ns) {
    TN_TRY(tn_point_check(point));
    tn_point_state state = tn_point_update(point);
    while (state == TN_POINT_PENDING) {
        if (tn_os_now_ns() >= deadline_ns) {
            return tn_fail(TN_TIMED_OUT,
                           "timed out: queue %" PRIu64 " has not yet reached count %" PRIu64,
                           point.queue_id, point.count);
        }
        wait_in_backend(point, deadline_ns);
        state = tn_point_update(point);
    }
    return state == TN_POINT_COMPLETE ? TN_OK : explain_failure(point);
}

tn_status tn_point_poll(tn_point point, bool *out_complete) {
    TN_REQUIRE(out_complete);
    *out_complete = false;
    TN_TRY(tn_point_check(point));
    tn_point_state state = tn_point_update(point);
    *out_complete = state == TN_POINT_COMPLETE;
    return *out_complete || state == TN_POINT_PENDING ? TN_OK : explain_failure(point);
}

tn_status tn_point_wait(tn_point point, uint64_t timeout_ms) {
    tn_status status = tn_point_await(point, tn_os_deadline_ns(timeout_ms));
    tn_collect();
    return status;
}
