/* Copies and fills. None blocks, and some take several commands. */
#include <string.h>

#include "memory/device/opencl/queue.h"

/* The commands of one copy or fill. */
typedef struct batch {
    tn_opencl_queue *queue;
    bool has_commands;
} batch;

/* Makes way for one more command, after which the one before is no longer the last. */
static tn_status advance(tn_opencl_queue *queue) {
    if (queue->unsignalled != NULL) {
        tn_timeline_append(&queue->timeline, 0, queue->unsignalled);
        queue->unsignalled = NULL;
    }
    return tn_timeline_reserve(&queue->timeline);
}

/* Returns from the calling function if the command cannot be queued. */
#define TRY_ENQUEUE(work, name, ...)                                                               \
    do {                                                                                           \
        cl_event event_ = NULL;                                                                    \
        TN_TRY(advance((work)->queue));                                                            \
        TN_TRY(TN_CL(Enqueue##name, (work)->queue->commands, __VA_ARGS__, 0, NULL, &event_));      \
        (work)->queue->unsignalled = event_;                                                       \
        (work)->has_commands = true;                                                               \
    } while (0)

/* Commands cannot be taken back, so a batch that stops halfway fails the queue. That sets aside the
 * memory that they name. */
static tn_status end(const batch *work, tn_status status) {
    return status != TN_OK && work->has_commands ? TN_DEVICE_LOST : status;
}

static tn_status enqueue_copy(batch *work, const tn_location *to, const tn_location *from,
                              uint64_t size_bytes) {
    if (from->host_address != NULL) {
        TRY_ENQUEUE(work, WriteBuffer, to->window, CL_FALSE, to->window_offset_bytes, size_bytes,
                    from->host_address);
    } else if (to->host_address != NULL) {
        TRY_ENQUEUE(work, ReadBuffer, from->window, CL_FALSE, from->window_offset_bytes, size_bytes,
                    to->host_address);
    } else {
        TRY_ENQUEUE(work, CopyBuffer, from->window, to->window, from->window_offset_bytes,
                    to->window_offset_bytes, size_bytes);
    }
    return TN_OK;
}

tn_status tn_opencl_copy(tn_queue *queue, const tn_location *to, const tn_location *from,
                         uint64_t size_bytes) {
    batch work = {.queue = tn_opencl_queue_of(queue)};
    return end(&work, enqueue_copy(&work, to, from, size_bytes));
}

tn_status tn_opencl_map(tn_queue *queue, const tn_location *to, uint64_t size_bytes,
                        uint8_t **out_address) {
    tn_opencl_queue *self = tn_opencl_queue_of(queue);
    cl_event event = NULL;
    cl_int error = CL_SUCCESS;
    TN_TRY(advance(self));
    *out_address =
        tn_cl.EnqueueMapBuffer(self->commands, to->window, CL_FALSE, CL_MAP_WRITE_INVALIDATE_REGION,
                               to->window_offset_bytes, size_bytes, 0, NULL, &event, &error);
    TN_TRY(tn_opencl_check("clEnqueueMapBuffer", error));
    self->unsignalled = event;
    return TN_OK;
}

tn_status tn_opencl_unmap(tn_queue *queue, const tn_location *to, uint8_t *address) {
    tn_opencl_queue *self = tn_opencl_queue_of(queue);
    /* With no room for its event the command still goes in, or the driver would keep the map. */
    tn_status status = advance(self);
    TN_TRY(TN_CL(EnqueueUnmapMemObject, self->commands, to->window, address, 0, NULL,
                 status == TN_OK ? &self->unsignalled : NULL));
    return status;
}

/* OpenCL fills only from a multiple of the pattern's size. From any other offset, the aligned
 * middle gets the pattern rotated, and each end gets at most four narrower pieces of it. */
static tn_status enqueue_fill(batch *work, const tn_location *to, uint64_t size_bytes,
                              const uint8_t *pattern, size_t pattern_bytes) {
    uint8_t twice[2 * TN_LONGEST_PATTERN_BYTES];
    memcpy(twice, pattern, pattern_bytes);
    memcpy(twice + pattern_bytes, pattern, pattern_bytes);
    for (uint64_t done_bytes = 0; done_bytes < size_bytes;) {
        uint64_t offset_bytes = to->window_offset_bytes + done_bytes;
        uint64_t left_bytes = size_bytes - done_bytes;
        size_t width_bytes = pattern_bytes;
        while (width_bytes > left_bytes || (offset_bytes & (width_bytes - 1)) != 0) {
            width_bytes /= 2;
        }
        uint64_t piece_bytes =
            width_bytes == pattern_bytes ? tn_round_down(left_bytes, width_bytes) : width_bytes;
        /* Drivers read the pattern as one value of its size. */
        _Alignas(TN_LONGEST_PATTERN_BYTES) uint8_t piece[TN_LONGEST_PATTERN_BYTES];
        memcpy(piece, twice + (done_bytes & (pattern_bytes - 1)), width_bytes);
        TRY_ENQUEUE(work, FillBuffer, to->window, piece, width_bytes, offset_bytes, piece_bytes);
        done_bytes += piece_bytes;
    }
    return TN_OK;
}

tn_status tn_opencl_fill(tn_queue *queue, const tn_location *to, uint64_t size_bytes,
                         const void *pattern, size_t pattern_bytes) {
    batch work = {.queue = tn_opencl_queue_of(queue)};
    return end(&work, enqueue_fill(&work, to, size_bytes, pattern, pattern_bytes));
}
