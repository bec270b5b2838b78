/* Letting go of a tensor that a device may still be working on.
 *
 * Frameworks drop a tensor as soon as their last kernel on it is queued, so a release records a
 * point on the place's queue. Two kinds of tensor are parked instead, until the program next asks
 * something of that device:
 *
 * - One whose queue gives no point now, as during a graph capture.
 * - One that was exported to another stream. That stream may have been destroyed, or be another
 *   thread's default, so only a wait for the whole device is safe. Such a wait ruins a capture, and
 *   the garbage collector may release a tensor in the middle of one. */
#include "tensor.h"

#include "ledger.h"
#include "memory/device/queue.h"

static tn_py_tensor *_Atomic parked;

static void park(tn_py_tensor *held) {
    held->next_parked = atomic_load(&parked);
    while (!atomic_compare_exchange_weak(&parked, &held->next_parked, held)) {
    }
}

/* False if the tensor has to stay. */
static bool record_last_use(const tn_py_tensor *held) {
    tn_point point;
    tn_status status = tn_queue_mark(held->queue, &point);
    if (status == TN_DEVICE_LOST) {
        /* A failed point, which sets the memory aside. */
        tn_ignore(tn_queue_mark_work(held->queue, &point));
    } else if (status != TN_OK) {
        return false;
    }
    tn_ignore(tn_buffer_record_use(tn_tensor_get_buffer(held->tensor), point));
    return true;
}

static void release_or_park(tn_py_tensor *held) {
    bool is_on_device = held->queue != NULL && !tn_device_is_forked(held->queue->device);
    if (is_on_device && (atomic_load(&held->is_on_other_streams) || !record_last_use(held))) {
        park(held);
        return;
    }
    tn_tensor_release(held->tensor);
    tn_queue_release(held->queue);
    free(held);
}

void tn_py_tensor_release(tn_py_tensor *held) {
    if (tn_references_drop(&held->references)) {
        tn_py_ledger_remove(held);
        release_or_park(held);
    }
}

tn_status tn_py_tensor_await_streams(const tn_py_tensor *held) {
    if (!atomic_load(&held->is_on_other_streams)) {
        return TN_OK;
    }
    TN_TRY(tn_device_check(held->queue->device));
    return held->queue->device->backend->queues->finish_device(held->queue);
}

void tn_py_release_parked(const tn_queue *queue) {
    const tn_queue *finished = NULL;
    for (tn_py_tensor *held = atomic_exchange(&parked, NULL), *next; held != NULL; held = next) {
        next = held->next_parked;
        if (queue != NULL && held->queue != queue) {
            park(held);
            continue;
        }
        if (atomic_load(&held->is_on_other_streams)) {
            tn_status status = held->queue == finished ? TN_OK : tn_py_tensor_await_streams(held);
            finished = status == TN_OK ? held->queue : finished;
            atomic_store(&held->is_on_other_streams, status != TN_OK && status != TN_DEVICE_LOST);
        }
        release_or_park(held);
    }
}
