/* Tenure's own OpenCL kernels. A device compiles each source once, and keeps it until it is closed.
 * Sources and kernel names are static strings. Thread-safe; the first use waits for the compiler.
 */
#ifndef TN_MEMORY_DEVICE_OPENCL_PROGRAM_H
#define TN_MEMORY_DEVICE_OPENCL_PROGRAM_H

#include "memory/device/opencl/device.h"

typedef struct tn_opencl_argument {
    const void *value;
    size_t size_bytes;
} tn_opencl_argument;

/* A failure's message has the start of the compiler's log. */
TN_MUST_CHECK tn_status tn_opencl_compile(tn_device *device, const char *source);

/* Puts a kernel on the queue, over one axis of at least `item_count` items, which is not zero. It
 * gives no point: see tn_queue_mark_work. */
TN_MUST_CHECK tn_status tn_opencl_launch(tn_queue *queue, const char *source, const char *kernel,
                                         uint64_t item_count, const tn_opencl_argument *arguments,
                                         size_t argument_count);

/* Frees all that the device has compiled. */
void tn_opencl_release_programs(tn_opencl_device *handles);

#endif
