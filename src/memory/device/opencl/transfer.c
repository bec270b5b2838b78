/* Copies and fills. None blocks, and some take several commands. */
#include <string.h>

#include "memory/device/opencl/queue.h"

/* Makes way for one more command, after which the one before is no longer the last. */
static tn_status advance(tn_opencl_queue *queue) {
    if (queue->unsignalled != NULL) {
        tn_timeline_append(&queue->timeline, 0, queue->unsignalled);
        queue->unsignalled = NULL;
    }
    return tn_timeline_reserve(&queue->timeline);
}

/* Returns from the calling function if the command cannot be queued. */
#define TRY_ENQUEUE(queue, name, ...)                                                              \
    do {                                                                                           \
        cl_event event_ = NULL;                                                                    \
        TN_TRY(advance(queue));                                                                    \
        TN_TRY(TN_CL(Enqueue##name, (queue)->commands, __VA_ARGS__, 0, NULL, &event_));            \
        (queue)->unsignalled = event_;                                                             \
    } while (0)

tn_status tn_opencl_copy(tn_queue *queue, const tn_location *to, const tn_location *from,
                         uint64_t size_bytes) {
    tn_opencl_queue *self = tn_opencl_queue_of(queue);
    if (from->host_address != NULL) {
        TRY_ENQUEUE(self, WriteBuffer, to->window, CL_FALSE, to->window_offset_bytes, size_bytes,
                    from->host_address);
    } else if (to->host_address != NULL) {
        TRY_ENQUEUE(self, ReadBuffer, from->window, CL_FALSE, from->window_offset_bytes, size_bytes,
                    to->host_address);
    } else {
        TRY_ENQUEUE(self, CopyBuffer, from->window, to->window, from->window_offset_bytes,
                    to->window_offset_bytes, size_bytes);
    }
    return TN_OK;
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

static tn_status fill_piece(tn_opencl_queue *queue, cl_mem window, uint64_t offset_bytes,
                            uint64_t size_bytes, const uint8_t *pattern, size_t pattern_bytes) {
    /* Drivers read the pattern as one value of its size. */
    _Alignas(TN_LONGEST_PATTERN_BYTES) uint8_t value[TN_LONGEST_PATTERN_BYTES];
    memcpy(value, pattern, pattern_bytes);
    TRY_ENQUEUE(queue, FillBuffer, window, value, pattern_bytes, offset_bytes, size_bytes);
    return TN_OK;
}

/* OpenCL fills only from a multiple of the pattern's size. From any other offset, the aligned
 * middle gets the pattern rotated, and each end gets at most four narrower pieces of it. */
tn_status tn_opencl_fill(tn_queue *queue, const tn_location *to, uint64_t size_bytes,
                         const void *pattern, size_t pattern_bytes) {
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
        tn_status status =
            fill_piece(tn_opencl_queue_of(queue), to->window, offset_bytes, piece_bytes,
                       twice + (done_bytes & (pattern_bytes - 1)), width_bytes);
        /* Commands cannot be taken back, so a fill that stops halfway fails the queue. That sets
         * aside the memory that they name. */
        TN_TRY(status != TN_OK && done_bytes != 0 ? TN_DEVICE_LOST : status);
        done_bytes += piece_bytes;
    }
    return TN_OK;
}
