#include "memory/device/cuda/queue.h"

#include <stdlib.h>

static tn_status attach_stream(tn_cuda_queue *queue, const CUstream *adopted, const char *name) {
    if (adopted == NULL) {
        TN_TRY(TN_CUDA(cuStreamCreate, &queue->stream, CU_STREAM_NON_BLOCKING));
        queue->owns_stream = true;
        return TN_OK;
    }
    if (*adopted == CU_STREAM_PER_THREAD) {
        return tn_fail(TN_INVALID_ARGUMENT, "the per-thread default stream is a different stream "
                                            "on each thread: pass one that you created");
    }
    CUcontext owner = NULL;
    TN_TRY(TN_CUDA(cuStreamGetCtx, *adopted, &owner));
    if (owner != queue->context->handle) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the stream does not belong to the primary context of %s", name);
    }
    queue->stream = *adopted;
    return TN_OK;
}

/* Any other call on such a stream would be captured too, or would ruin the capture. */
static bool is_capturing(CUresult result, CUstreamCaptureStatus capture) {
    return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
           (result == CUDA_SUCCESS && capture != CU_STREAM_CAPTURE_STATUS_NONE);
}

static void destroy(tn_queue *base) {
    tn_cuda_queue *queue = base->native;
    bool is_current = tn_cuda_enter(queue->context) == TN_OK;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = tn_cuda.cuStreamIsCapturing(queue->stream, &capture);
    if (!is_capturing(result, capture)) {
        (void)tn_cuda.cuStreamSynchronize(queue->stream);
    }
    /* In a failed context that returns at once, perhaps beside a host function that has begun. */
    tn_mutex_lock(&queue->host_copy_running);
    tn_cuda_drop_signals(queue);
    if (queue->owns_stream) {
        (void)tn_cuda.cuStreamDestroy(queue->stream);
    }
    if (is_current) {
        tn_cuda_leave(TN_OK);
    }
    tn_block_free(base->device, &queue->bounce);
    free(queue);
}

static tn_status issue(tn_queue *base, const void *kept) {
    tn_cuda_queue *queue = base->native;
    const tn_cuda_step *step = kept;
    TN_TRY(tn_cuda_begin(queue));
    if (step->kind == TN_CUDA_SIGNAL) {
        return tn_cuda_leave(tn_cuda_enqueue_signal(queue, step->count));
    }
    uint64_t earlier_operations = queue->operation_count;
    tn_status status =
        tn_cuda_leave(step->kind == TN_CUDA_COPY ? tn_cuda_enqueue_copy(queue, step)
                                                 : tn_cuda_enqueue_fill(queue, step));
    /* A copy or fill that fails part of the way has left work on the stream. That fails the queue,
     * so that the memory is set aside. */
    bool is_partial = status != TN_OK && queue->operation_count != earlier_operations;
    return is_partial ? TN_DEVICE_LOST : status;
}

static const tn_backlog_calls backlog_calls = {sizeof(tn_cuda_step), issue, tn_cuda_fail, NULL};

static tn_backlog *backlog_of(tn_queue *base) {
    return &((tn_cuda_queue *)base->native)->backlog;
}

static tn_status create(tn_queue *base, void *adopted) {
    tn_device *device = base->device;
    tn_cuda_queue *queue = calloc(1, sizeof *queue);
    TN_REQUIRE_MEMORY(queue, "no host memory for a queue on %s", device->name);
    queue->context = device->native;
    queue->backlog = (tn_backlog){.calls = &backlog_calls, .queue = base};
    tn_status status = tn_block_allocate(device, TN_MEMORY_PINNED_HOST, TN_CUDA_BOUNCE_BYTES,
                                         TN_CUDA_ALIGNMENT_BYTES, &queue->bounce);
    if (status != TN_OK) {
        free(queue);
        return status;
    }
    status = tn_cuda_enter(queue->context);
    if (status == TN_OK) {
        status = tn_cuda_leave(attach_stream(queue, adopted, device->name));
    }
    if (status != TN_OK) {
        tn_block_free(device, &queue->bounce);
        free(queue);
        return status;
    }
    base->native = queue;
    return TN_OK;
}

tn_status tn_cuda_begin(tn_cuda_queue *queue) {
    TN_TRY(tn_cuda_enter(queue->context));
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = tn_cuda.cuStreamIsCapturing(queue->stream, &capture);
    if (is_capturing(result, capture)) {
        return tn_cuda_leave(tn_fail(
            TN_UNSUPPORTED, "%s is capturing a graph: end the capture first",
            result == CUDA_SUCCESS ? "the stream" : "a stream that the default stream waits for"));
    }
    return result == CUDA_SUCCESS ? TN_OK
                                  : tn_cuda_leave(tn_cuda_status(result, "cuStreamIsCapturing"));
}

static tn_cuda_end end_of(const tn_location *location) {
    if (location->host_address != NULL) {
        return (tn_cuda_end){.host = location->host_address};
    }
    return (tn_cuda_end){.device = location->block->device_address + location->block_offset_bytes};
}

static tn_status copy(tn_queue *base, const tn_location *to, const tn_location *from,
                      uint64_t size_bytes) {
    tn_cuda_step step = {
        .kind = TN_CUDA_COPY, .to = end_of(to), .from = end_of(from), .size_bytes = size_bytes};
    return tn_backlog_submit(backlog_of(base), &step);
}

static tn_status fill(tn_queue *base, const tn_location *to, uint64_t size_bytes,
                      const void *pattern, size_t pattern_bytes) {
    tn_cuda_step step = {.kind = TN_CUDA_FILL,
                         .to = end_of(to),
                         .size_bytes = size_bytes,
                         .pattern = tn_pattern_make(pattern, pattern_bytes)};
    return tn_backlog_submit(backlog_of(base), &step);
}

static tn_status signal_count(tn_queue *base, uint64_t count) {
    return tn_backlog_submit(backlog_of(base),
                             &(tn_cuda_step){.kind = TN_CUDA_SIGNAL, .count = count});
}

static tn_status close_gate(tn_queue *base, void **out_gate) {
    return tn_backlog_close_gate(backlog_of(base), out_gate);
}

static void open_gate(tn_queue *base, void *gate) {
    tn_backlog_open_gate(backlog_of(base), gate);
}

static tn_status finish_device(tn_queue *base) {
    TN_TRY(tn_cuda_begin(base->native));
    return tn_cuda_leave(tn_cuda_status(tn_cuda.cuCtxSynchronize(), "cuCtxSynchronize"));
}

const tn_queue_calls tn_cuda_queue_calls = {
    .create = create,
    .destroy = destroy,
    .copy = copy,
    .fill = fill,
    .signal = signal_count,
    .follow = tn_cuda_follow,
    .gate_close = close_gate,
    .gate_open = open_gate,
    .finish_device = finish_device,
    .poll = tn_cuda_poll,
    .wait = tn_cuda_wait,
};
