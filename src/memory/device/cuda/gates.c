/* Work behind a closed gate is kept here, and reaches the stream only when the gate opens. A wait
 * inside the stream, on a value or in a host function, would be an order that the driver cannot
 * see, and it may deadlock if what opens the gate needs the driver.
 *
 * Nothing here can hold back the program's own work, so a stream that it has takes no gates. */
#include <stdlib.h>

#include "memory/device/cuda/queue.h"

static tn_status keep(tn_cuda_queue *queue, const tn_cuda_step *step) {
    tn_cuda_step *kept = malloc(sizeof *kept);
    TN_REQUIRE_MEMORY(kept, "no host memory to hold work back");
    *kept = *step;
    *(queue->first_held == NULL ? &queue->first_held : &queue->last_held->next) = kept;
    queue->last_held = kept;
    atomic_store(&queue->is_held, 1);
    return TN_OK;
}

tn_status tn_cuda_submit(tn_cuda_queue *queue, const tn_cuda_step *step) {
    tn_mutex_lock(&queue->stream_lock);
    tn_status status = queue->first_held != NULL ? keep(queue, step) : tn_cuda_issue(queue, step);
    tn_mutex_unlock(&queue->stream_lock);
    return status;
}

tn_status tn_cuda_gate_close(tn_queue *base, void **out_gate) {
    tn_cuda_queue *queue = base->native;
    tn_mutex_lock(&queue->stream_lock);
    tn_status status = atomic_load(&base->is_lent)
                           ? tn_fail(TN_UNSUPPORTED, "the program's stream cannot be held back")
                           : keep(queue, &(tn_cuda_step){.kind = TN_CUDA_CLOSED_GATE});
    *out_gate = queue->last_held;
    tn_mutex_unlock(&queue->stream_lock);
    return status;
}

/* Held work already has its points, so a step that the driver refuses fails the queue. */
void tn_cuda_gate_open(tn_queue *base, void *gate) {
    tn_cuda_queue *queue = base->native;
    tn_mutex_lock(&queue->stream_lock);
    ((tn_cuda_step *)gate)->kind = TN_CUDA_OPEN_GATE;
    while (queue->first_held != NULL && queue->first_held->kind != TN_CUDA_CLOSED_GATE) {
        tn_cuda_step *step = queue->first_held;
        queue->first_held = step->next;
        if (step->kind != TN_CUDA_OPEN_GATE && !queue->drops_held &&
            tn_cuda_issue(queue, step) != TN_OK) {
            queue->drops_held = true;
            tn_cuda_fail(queue);
        }
        free(step);
    }
    atomic_store(&queue->is_held, queue->first_held != NULL);
    tn_mutex_unlock(&queue->stream_lock);
    tn_os_wake(&queue->is_held);
}

CUstream tn_cuda_lend(tn_queue *base) {
    tn_cuda_queue *queue = base->native;
    tn_mutex_lock(&queue->stream_lock);
    atomic_store(&base->is_lent, true);
    tn_mutex_unlock(&queue->stream_lock);
    while (atomic_load(&queue->is_held) != 0) {
        tn_os_wait(&queue->is_held, 1, UINT64_MAX);
    }
    return queue->stream;
}
