/* Putting work, marks and waits on a queue. */
#include <stdlib.h>
#include <string.h>

#include "memory/device/point_slot.h"
#include "memory/device/relay.h"

#define BOUNCE_BYTES (2 * TN_MIB)

enum {
    FIRST_DEPENDENCY_CAPACITY = 8
};

static const tn_queue_calls *calls_of(const tn_queue *queue) {
    return queue->device->backend->queues;
}

static uint64_t next_count(const tn_queue *queue) {
    return tn_queue_get_latest(queue).count + 1;
}

static tn_status lock_if_usable(tn_queue *queue) {
    TN_TRY(tn_device_check(queue->device));
    tn_mutex_lock(&queue->submit_lock);
    tn_status status = tn_queue_check_failure(queue);
    if (status != TN_OK) {
        tn_mutex_unlock(&queue->submit_lock);
    }
    return status;
}

/* Fails the queue for the reason in the thread's message, once what did finish is recorded. */
static tn_status fail_queue(tn_queue *queue) {
    tn_point_update(tn_queue_get_latest(queue));
    tn_queue_fail(queue, tn_status_message());
    return tn_queue_check_failure(queue);
}

/* Gives out a point. Work that is queued but cannot be signalled could finish
 * at any time, so that fails the queue. */
static tn_status give_point(tn_queue *queue, tn_status status, bool has_work, tn_point *out_point) {
    uint64_t count = next_count(queue);
    bool queued = has_work && (status == TN_OK || status == TN_DEVICE_LOST);
    if (status == TN_OK) {
        status = calls_of(queue)->signal(queue, count);
    }
    if (status == TN_OK) {
        atomic_store(&queue->signalled, count);
    } else if (status == TN_DEVICE_LOST || queued) {
        status = fail_queue(queue);
    }
    if (status == TN_OK || queued) {
        atomic_store(&tn_slot_of(queue->id)->submitted, count);
        *out_point = (tn_point){queue->id, count};
    }
    return status;
}

static tn_status give_point_and_unlock(tn_queue *queue, tn_status status, bool has_work,
                                       tn_point *out_point) {
    status = give_point(queue, status, has_work, out_point);
    tn_mutex_unlock(&queue->submit_lock);
    return status;
}

/* True if nothing that the queue runs or waits for can still change host memory. */
static bool is_host_memory_settled(tn_queue *queue) {
    return !atomic_load(&queue->is_lent) &&
           tn_point_update((tn_point){queue->id, queue->host_writes_count}) == TN_POINT_COMPLETE;
}

/* Stops the queue after its earlier work while the relay thread copies. */
static tn_status copy_at_gate(tn_queue *queue, tn_host_copy copy) {
    tn_point earlier = {0};
    TN_TRY(give_point(queue, TN_OK, false, &earlier));
    return tn_relay_hold(queue, earlier, copy);
}

static bool is_in_own_block(const tn_queue *queue, const tn_location *end) {
    return end->host_address == NULL || (end->block != NULL && end->block->owner == queue->device);
}

static tn_location advance(tn_location location, uint64_t distance_bytes) {
    location.block_offset_bytes += distance_bytes;
    location.window_offset_bytes += distance_bytes;
    return location;
}

/* Between device memory and host memory that the driver cannot reach. The queue runs in order, so
 * one block serves every piece of every copy. */
static tn_status bounce(tn_queue *queue, const tn_location *to, const tn_location *from,
                        uint64_t size_bytes) {
    if (queue->bounce.owner == NULL) {
        TN_TRY(tn_block_allocate(queue->device, TN_MEMORY_PINNED_HOST, BOUNCE_BYTES, 1,
                                 &queue->bounce));
    }
    tn_location stage = {.host_address = queue->bounce.host_address, .block = &queue->bounce};
    bool is_upload = from->host_address != NULL;
    for (uint64_t done = 0; done < size_bytes; done += BOUNCE_BYTES) {
        uint64_t piece_bytes = tn_min(size_bytes - done, BOUNCE_BYTES);
        tn_location piece = advance(is_upload ? *to : *from, done);
        tn_host_copy copy = {is_upload ? stage.host_address : to->host_address + done,
                             is_upload ? from->host_address + done : stage.host_address,
                             piece_bytes};
        tn_status status = is_upload ? copy_at_gate(queue, copy)
                                     : calls_of(queue)->copy(queue, &stage, &piece, piece_bytes);
        /* Half a copy cannot be taken back, so from then on a failure is the queue's. */
        TN_TRY(status != TN_OK && done != 0 ? TN_DEVICE_LOST : status);
        status = is_upload ? calls_of(queue)->copy(queue, &piece, &stage, piece_bytes)
                           : copy_at_gate(queue, copy);
        TN_TRY(status != TN_OK ? TN_DEVICE_LOST : TN_OK);
    }
    return TN_OK;
}

static tn_status enqueue_copy(tn_queue *queue, const tn_location *to, const tn_location *from,
                              uint64_t size_bytes) {
    const tn_queue_calls *calls = calls_of(queue);
    tn_host_copy copy = {to->host_address, from->host_address, size_bytes};
    if (calls->copies_only_blocks &&
        !(is_in_own_block(queue, to) && is_in_own_block(queue, from))) {
        return copy.to != NULL && copy.from != NULL ? copy_at_gate(queue, copy)
                                                    : bounce(queue, to, from, size_bytes);
    }
    if (calls->map == NULL || copy.from == NULL ||
        (copy.to == NULL && (from->is_final || is_host_memory_settled(queue)))) {
        return calls->copy(queue, to, from, size_bytes);
    }
    if (copy.to != NULL) {
        return copy_at_gate(queue, copy);
    }
    TN_TRY(calls->map(queue, to, size_bytes, &copy.to));
    tn_status status = copy_at_gate(queue, copy);
    /* The map has spoilt the target, so from here on a failure is the queue's. */
    return calls->unmap(queue, to, copy.to) == TN_OK && status == TN_OK ? TN_OK : TN_DEVICE_LOST;
}

tn_status tn_queue_submit_copy(tn_queue *queue, const tn_location *to, const tn_location *from,
                               uint64_t size_bytes, tn_point *out_point) {
    *out_point = (tn_point){0};
    TN_TRY(lock_if_usable(queue));
    tn_status status = enqueue_copy(queue, to, from, size_bytes);
    if (status == TN_OK && to->host_address != NULL) {
        queue->host_writes_count = next_count(queue);
    }
    return give_point_and_unlock(queue, status, true, out_point);
}

tn_status tn_queue_submit_fill(tn_queue *queue, const tn_location *to, uint64_t size_bytes,
                               const void *pattern, size_t pattern_bytes, tn_point *out_point) {
    *out_point = (tn_point){0};
    TN_TRY(lock_if_usable(queue));
    tn_status status = calls_of(queue)->fill(queue, to, size_bytes, pattern, pattern_bytes);
    return give_point_and_unlock(queue, status, true, out_point);
}

tn_status tn_queue_submit_commands(tn_queue *queue, void *commands, tn_point *out_point) {
    *out_point = (tn_point){0};
    TN_TRY(lock_if_usable(queue));
    return give_point_and_unlock(queue, calls_of(queue)->run(queue, commands), true, out_point);
}

tn_status tn_queue_mark(tn_queue *queue, tn_point *out_point) {
    TN_REQUIRE(out_point);
    *out_point = (tn_point){0};
    TN_REQUIRE(queue);
    TN_TRY(lock_if_usable(queue));
    return give_point_and_unlock(queue, TN_OK, false, out_point);
}

tn_status tn_queue_mark_work(tn_queue *queue, tn_point *out_point) {
    *out_point = (tn_point){0};
    TN_TRY(tn_device_check(queue->device));
    tn_mutex_lock(&queue->submit_lock);
    return give_point_and_unlock(queue, tn_queue_check_failure(queue), true, out_point);
}

tn_status tn_queue_finish(tn_queue *queue, uint64_t timeout_ms) {
    TN_REQUIRE(queue);
    tn_point point;
    TN_TRY(tn_queue_mark(queue, &point));
    return tn_point_wait(point, timeout_ms);
}

static bool make_room(tn_dependencies *list) {
    if (list->end < list->capacity) {
        return true;
    }
    if (list->start > list->capacity / 2) {
        list->end -= list->start;
        memmove(list->entries, list->entries + list->start, list->end * sizeof *list->entries);
        list->stopped = tn_excess(list->stopped, list->start);
        list->start = 0;
        return true;
    }
    size_t capacity = tn_max(2 * list->capacity, FIRST_DEPENDENCY_CAPACITY);
    tn_dependency *entries = realloc(list->entries, capacity * sizeof *entries);
    if (entries == NULL) {
        return false;
    }
    list->entries = entries;
    list->capacity = capacity;
    return true;
}

/* TN_UNSUPPORTED if it takes a gate. */
static tn_status follow_in_driver(tn_queue *queue, tn_point point) {
    tn_slot *slot = tn_slot_of(point.queue_id);
    tn_queue *other = calls_of(queue)->follow == NULL ? NULL : tn_slot_pin(slot);
    if (other == NULL) {
        return TN_UNSUPPORTED;
    }
    tn_status status = TN_UNSUPPORTED;
    if (other->device->backend == queue->device->backend &&
        tn_point_peek(point) == TN_POINT_PENDING) {
        status = calls_of(queue)->follow(queue, other, point.count);
    }
    tn_slot_unpin(slot);
    return status;
}

static tn_status depend(tn_queue *queue, tn_point point) {
    tn_dependencies *list = &queue->dependencies;
    tn_mutex_lock(&queue->state_lock);
    bool has_room = make_room(list);
    tn_mutex_unlock(&queue->state_lock);
    if (!has_room) {
        return tn_fail(TN_OUT_OF_MEMORY, "no host memory to make a queue wait for a point");
    }
    tn_status status = follow_in_driver(queue, point);
    if (status == TN_UNSUPPORTED) {
        status = tn_relay_hold(queue, point, (tn_host_copy){0});
    }
    if (status == TN_OK) {
        queue->host_writes_count = next_count(queue);
        tn_mutex_lock(&queue->state_lock);
        list->entries[list->end++] = (tn_dependency){point, next_count(queue)};
        tn_mutex_unlock(&queue->state_lock);
    }
    return status;
}

/* TN_UNSUPPORTED if the queue cannot be held back. */
static tn_status hold_back(tn_queue *queue, tn_point point) {
    TN_TRY(lock_if_usable(queue));
    bool complete = false;
    tn_status status = tn_point_poll(point, &complete);
    if (status == TN_OK && !complete && point.queue_id != queue->id) {
        status = depend(queue, point);
    }
    if (status == TN_DEVICE_LOST) {
        status = fail_queue(queue);
    }
    tn_mutex_unlock(&queue->submit_lock);
    return status;
}

tn_status tn_queue_wait_point(tn_queue *queue, tn_point point) {
    TN_REQUIRE(queue);
    tn_status status = hold_back(queue, point);
    if (status == TN_UNSUPPORTED) {
        tn_point_await_stop(point);
        status = hold_back(queue, point);
    }
    return status;
}
