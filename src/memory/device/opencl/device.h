/* What the files of the OpenCL backend share about a device. */
#ifndef TN_MEMORY_DEVICE_OPENCL_DEVICE_H
#define TN_MEMORY_DEVICE_OPENCL_DEVICE_H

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
    struct tn_opencl_program *programs;
} tn_opencl_device;

static inline tn_opencl_device *tn_opencl_device_of(const tn_device *device) {
    return device->native;
}

#endif
