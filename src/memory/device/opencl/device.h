/* What the files of the OpenCL backend share about a device. */
#ifndef TN_MEMORY_DEVICE_OPENCL_DEVICE_H
#define TN_MEMORY_DEVICE_OPENCL_DEVICE_H

#include "base/containers/map.h"
#include "base/os/lock.h"
#include "memory/device/device.h"
#include "memory/device/opencl/loader.h"

/* A device's `native`, which holds a reference to each handle. As `adopted`, it carries the
 * program's context and device. */
typedef struct tn_opencl_device {
    cl_context context;
    cl_device_id id;
    /* Backs and maps new blocks, so that growing a pool does not line up behind a user's work. */
    cl_command_queue service_queue;
    tn_mutex program_lock;
    tn_map compiled; /* See program.c. */
} tn_opencl_device;

static inline tn_opencl_device *tn_opencl_device_of(const tn_device *device) {
    return device->native;
}

/* Entries of the backend, in memory.c: slabs, their sub-buffers, and pinned host memory. */
tn_status tn_opencl_allocate(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                             uint64_t alignment_bytes, tn_block *out_block);
void tn_opencl_free(tn_device *device, tn_block *block);
tn_status tn_opencl_window_create(tn_device *device, const tn_block *block, uint64_t offset_bytes,
                                  uint64_t size_bytes, void **out_window);
void tn_opencl_window_release(tn_device *device, void *window);
tn_status tn_opencl_window_check(tn_device *device, void *window, uint64_t size_bytes);

#endif
