/* Points as events: recording them, following them, polling and waiting. */
#include <stdlib.h>

#include "memory/device/cuda/queue.h"

typedef struct tn_cuda_signal {
    struct tn_cuda_signal *next;
    tn_references references; /* The queue's, and one for each follow in progress. */
    uint64_t count;
    CUevent event;
    tn_cuda_host_copy *host_copies; /* Those just before it on the stream. */
} tn_cuda_signal;

enum {
    POLLS_BEFORE_SLEEPING = 32
};

static void free_host_copies(tn_cuda_host_copy *copy) {
    while (copy != NULL) {
        tn_cuda_host_copy *next = copy->next;
        free(copy);
        copy = next;
    }
}

static void release_signal(tn_cuda_signal *signal) {
    if (tn_references_drop(&signal->references)) {
        (void)tn_cuda.cuEventDestroy(signal->event);
        free_host_copies(signal->host_copies);
        free(signal);
    }
}

static void drop_oldest(tn_cuda_queue *queue) {
    tn_cuda_signal *signal = queue->oldest;
    queue->oldest = signal->next;
    release_signal(signal);
}

void tn_cuda_drop_signals(tn_cuda_queue *queue) {
    while (queue->oldest != NULL) {
        drop_oldest(queue);
    }
    free_host_copies(queue->host_copies);
}

/* Keeps the first failure and its message. The lock is held. */
static void record_failure(tn_cuda_queue *queue, tn_status status) {
    if (queue->failure == TN_OK && status != TN_OK) {
        queue->failure = status;
        tn_status_save_message(&queue->failure_message);
    }
}

/* Drops the signals that have finished, and says how far the queue is. The context is current. */
static tn_status advance(tn_cuda_queue *queue, uint64_t *out_count) {
    tn_mutex_lock(&queue->lock);
    while (queue->failure == TN_OK && queue->oldest != NULL) {
        CUresult result = tn_cuda.cuEventQuery(queue->oldest->event);
        if (result == CUDA_ERROR_NOT_READY) {
            break;
        }
        record_failure(queue, tn_cuda_status(result, "cuEventQuery"));
        if (result == CUDA_SUCCESS) {
            queue->done_count = queue->oldest->count;
            drop_oldest(queue);
        }
    }
    *out_count = queue->done_count;
    tn_status status = queue->failure;
    tn_mutex_unlock(&queue->lock);
    return status == TN_OK ? TN_OK : tn_fail(TN_DEVICE_LOST, "%s", queue->failure_message);
}

void tn_cuda_fail(tn_queue *base) {
    tn_cuda_queue *queue = base->native;
    char reason[TN_MESSAGE_BYTES];
    tn_status_save_message(&reason);
    if (tn_cuda_enter(queue->context) == TN_OK) {
        uint64_t done_count = 0;
        (void)tn_cuda.cuStreamSynchronize(queue->stream);
        tn_cuda_leave(advance(queue, &done_count));
    }
    tn_mutex_lock(&queue->lock);
    record_failure(queue, tn_fail(TN_DEVICE_LOST, "%s", reason));
    tn_mutex_unlock(&queue->lock);
}

tn_status tn_cuda_enqueue_signal(tn_cuda_queue *queue, uint64_t count) {
    uint64_t done_count = 0;
    TN_TRY(advance(queue, &done_count));
    CUevent event = NULL;
    TN_TRY(TN_CUDA(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING));
    tn_cuda_signal *signal = malloc(sizeof *signal);
    tn_status status = signal == NULL ? tn_fail(TN_OUT_OF_MEMORY, "no host memory for a point")
                                      : TN_CUDA(cuEventRecord, event, queue->stream);
    if (status != TN_OK) {
        (void)tn_cuda.cuEventDestroy(event);
        free(signal);
        return status;
    }
    *signal = (tn_cuda_signal){NULL, 1, count, event, queue->host_copies};
    queue->host_copies = NULL;
    tn_mutex_lock(&queue->lock);
    *(queue->oldest == NULL ? &queue->oldest : &queue->newest->next) = signal;
    queue->newest = signal;
    tn_mutex_unlock(&queue->lock);
    return TN_OK;
}

static tn_status wait_for_signal(tn_cuda_queue *queue, tn_cuda_queue *other, uint64_t count) {
    tn_mutex_lock(&other->lock);
    bool is_done = count <= other->done_count;
    tn_cuda_signal *signal = is_done ? NULL : other->oldest;
    while (signal != NULL && signal->count < count) {
        signal = signal->next;
    }
    if (signal != NULL) {
        tn_references_add(&signal->references);
    }
    tn_mutex_unlock(&other->lock);
    if (signal == NULL) {
        return is_done ? TN_OK : tn_fail(TN_UNSUPPORTED, "the point has not reached its stream");
    }
    tn_status status =
        TN_CUDA(cuStreamWaitEvent, queue->stream, signal->event, CU_EVENT_WAIT_DEFAULT);
    release_signal(signal);
    return status;
}

tn_status tn_cuda_follow(tn_queue *base, tn_queue *other, uint64_t count) {
    tn_cuda_queue *queue = base->native;
    tn_mutex_lock(&queue->backlog.lock);
    tn_status status = queue->backlog.first != NULL
                           ? tn_fail(TN_UNSUPPORTED, "the queue is held back")
                           : tn_cuda_begin(queue);
    if (status == TN_OK) {
        status = tn_cuda_leave(wait_for_signal(queue, other->native, count));
    }
    tn_mutex_unlock(&queue->backlog.lock);
    return status;
}

tn_status tn_cuda_poll(tn_queue *base, uint64_t *out_count) {
    tn_cuda_queue *queue = base->native;
    tn_status entered = tn_cuda_enter(queue->context);
    if (entered != TN_OK) {
        tn_mutex_lock(&queue->lock);
        record_failure(queue, entered);
        tn_mutex_unlock(&queue->lock);
        return advance(queue, out_count);
    }
    return tn_cuda_leave(advance(queue, out_count));
}

/* The driver has no wait with a timeout. Once progress stops this naps for an eighth of the time
 * waited so far, up to a millisecond, which bounds both the delay added and the rate of polling. */
tn_status tn_cuda_wait(tn_queue *base, uint64_t count, uint64_t deadline_ns) {
    uint64_t start_ns = tn_os_now_ns();
    uint64_t done_count = 0;
    for (uint64_t idle_polls = 0;; idle_polls++) {
        uint64_t earlier_count = done_count;
        tn_status status = tn_cuda_poll(base, &done_count);
        if (done_count >= count) {
            return TN_OK;
        }
        TN_TRY(status);
        uint64_t now_ns = tn_os_now_ns();
        if (now_ns >= deadline_ns) {
            return tn_fail(TN_TIMED_OUT, "a queue on %s did not finish in time",
                           base->device->name);
        }
        idle_polls = done_count == earlier_count ? idle_polls : 0;
        if (idle_polls >= POLLS_BEFORE_SLEEPING) {
            uint64_t nap_ns = tn_min((now_ns - start_ns) / 8, TN_NS_PER_MS);
            tn_os_sleep_ns(tn_min(nap_ns, deadline_ns - now_ns));
        }
    }
}
