/* A queue's life, from taking a slot to leaving it. */
#include "memory/device/queue.h"

#include <stdlib.h>

#include "memory/device/point_slot.h"
#include "memory/device/relay.h"

tn_status tn_queue_adopt(tn_device *device, void *adopted, tn_queue **out_queue) {
    *out_queue = NULL;
    TN_TRY(tn_device_check(device));
    uint64_t id = 0;
    TN_TRY(tn_slot_claim(&id));
    tn_queue *queue = malloc(sizeof *queue);
    tn_status status = TN_OK;
    if (queue == NULL) {
        status = tn_fail(TN_OUT_OF_MEMORY, "no host memory for a queue on %s", device->name);
    } else {
        *queue =
            (tn_queue){.device = device, .id = id, .references = 1, .is_lent = adopted != NULL};
        status = device->backend->queues->create(queue, adopted);
    }
    if (status != TN_OK) {
        free(queue);
        atomic_store(&tn_slot_of(id)->taken, false);
        return status;
    }
    tn_device_retain(device);
    atomic_store(&tn_slot_of(id)->queue, queue);
    *out_queue = queue;
    return TN_OK;
}

tn_status tn_queue_create(tn_device *device, tn_queue **out_queue) {
    TN_REQUIRE(out_queue);
    *out_queue = NULL;
    TN_REQUIRE(device);
    return tn_queue_adopt(device, NULL, out_queue);
}

tn_queue *tn_queue_retain(tn_queue *queue) {
    if (queue != NULL) {
        tn_references_add(&queue->references);
    }
    return queue;
}

tn_device *tn_queue_get_device(const tn_queue *queue) {
    return queue == NULL ? NULL : queue->device;
}

tn_point tn_queue_get_latest(const tn_queue *queue) {
    return (tn_point){queue->id, atomic_load(&tn_slot_of(queue->id)->submitted)};
}

static void destroy(tn_queue *queue) {
    TN_KEEP_MESSAGE(); /* Of a failure that led to this release. */
    tn_slot *slot = tn_slot_of(queue->id);
    tn_ignore(tn_point_await(tn_queue_get_latest(queue), UINT64_MAX));
    tn_queue_await_stop(queue, UINT64_MAX);
    tn_relay_finish(queue);
    tn_slot_detach(slot);
    queue->device->backend->queues->destroy(queue);
    if (queue->bounce.owner != NULL) {
        tn_block_free(queue->device, &queue->bounce);
    }
    if ((atomic_load(&slot->progress) & TN_PROGRESS_FAILED) != 0) {
        tn_slot_abandon(slot, &queue->dependencies);
    } else {
        atomic_store(&slot->taken, false);
    }
    tn_queue_attachment *attachment = atomic_load(&queue->attachment);
    if (attachment != NULL) {
        attachment->release(attachment);
    }
    tn_collect();
    tn_device_release(queue->device);
    free(queue->dependencies.entries);
    free(queue);
}

void tn_queue_release(tn_queue *queue) {
    if (queue != NULL && !tn_device_is_forked(queue->device) &&
        tn_references_drop(&queue->references)) {
        destroy(queue);
    }
}
