/* Waiting for the work behind a failed point to stop. */
#include "memory/device/point_slot.h"

/* Passes `done`, then finds the oldest dependency before `count` that may still be running. */
static bool find_running(tn_queue *queue, uint64_t count, tn_point done, tn_point *out_point) {
    tn_dependencies *list = &queue->dependencies;
    bool found = false;
    tn_mutex_lock(&queue->state_lock);
    for (list->stopped = tn_max(list->stopped, list->start); list->stopped < list->end;
         list->stopped++) {
        tn_dependency next = list->entries[list->stopped];
        if (next.point.queue_id != done.queue_id || next.point.count > done.count) {
            found = next.first_count <= count;
            *out_point = next.point;
            break;
        }
    }
    tn_mutex_unlock(&queue->state_lock);
    return found;
}

/* Oldest first, so the recursion passes through each queue at most once. */
void tn_queue_await_stop(tn_queue *queue, uint64_t count) {
    tn_point point = {0};
    while (find_running(queue, count, point, &point)) {
        tn_point_await_stop(point);
    }
    tn_point own = {queue->id, tn_min(count, atomic_load(&queue->signalled))};
    if (tn_point_peek(own) != TN_POINT_COMPLETE) {
        tn_ignore(queue->device->backend->queues->wait(queue, own.count, UINT64_MAX));
    }
}

void tn_point_await_stop(tn_point point) {
    if (tn_point_await(point, UINT64_MAX) == TN_OK) {
        return;
    }
    /* A queue that cannot be pinned has stopped: its last release waits for that first. */
    tn_slot *slot = tn_slot_of(point.queue_id);
    tn_queue *queue = tn_slot_pin(slot);
    if (queue != NULL) {
        if (queue->id == point.queue_id) {
            tn_queue_await_stop(queue, point.count);
        }
        tn_slot_unpin(slot);
    }
}
