/* What the files of the OpenCL backend share about a queue. */
#ifndef TN_MEMORY_DEVICE_OPENCL_QUEUE_H
#define TN_MEMORY_DEVICE_OPENCL_QUEUE_H

#include "memory/device/opencl/device.h"
#include "memory/device/opencl/timeline.h"
#include "memory/device/queue.h"

/* A queue's `native`. What it adopts is a cl_command_queue. */
typedef struct tn_opencl_queue {
    cl_command_queue commands;
    /* The last command of the copy or fill that the next signal is for. Its event serves as the
     * signal, which saves a marker. The timeline has room for it. */
    cl_event unsignalled;
    tn_timeline timeline;
} tn_opencl_queue;

static inline tn_opencl_queue *tn_opencl_queue_of(const tn_queue *queue) {
    return queue->native;
}

extern const tn_queue_calls tn_opencl_queue_calls;

tn_status tn_opencl_copy(tn_queue *queue, const tn_location *to, const tn_location *from,
                         uint64_t size_bytes);
tn_status tn_opencl_map(tn_queue *queue, const tn_location *to, uint64_t size_bytes,
                        uint8_t **out_address);
tn_status tn_opencl_unmap(tn_queue *queue, const tn_location *to, uint8_t *address);
tn_status tn_opencl_fill(tn_queue *queue, const tn_location *to, uint64_t size_bytes,
                         const void *pattern, size_t pattern_bytes);

#endif
