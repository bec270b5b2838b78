/* A device: the host, an OpenCL, CUDA, Vulkan or Metal device, or a server's. Drivers are opened at
 * run time. Every call here is thread-safe. A device, and everything made from it, belongs to the
 * process that opened it: in a forked child calls on them give TN_FORKED and releases free nothing.
 */
#ifndef TENURE_DEVICE_H
#define TENURE_DEVICE_H

#include <stdint.h>

#include "tenure/status.h"

TN_BEGIN_DECLS

typedef struct tn_device tn_device;

typedef struct tn_device_info {
    uint64_t struct_size;    /* Set to sizeof(tn_device_info) before the call. */
    const char *backend;     /* Such as "host", "cuda" or "remote". Strings are borrowed. */
    const char *name;        /* As tn_device_open takes it, such as "opencl:0". */
    const char *description; /* The driver's name for it. */
    uint64_t total_bytes;
    uint64_t free_bytes; /* Where the driver does not say: total less what Tenure holds. */
    uint64_t max_allocation_bytes;
    uint64_t alignment_bytes;         /* Of every buffer. */
    uint64_t page_bytes;              /* The unit that pools move; zero where they use slabs. */
    uint64_t max_work_group_size;     /* Zero on the host. */
    uint64_t max_work_group_shape[3]; /* Per axis. */
} tn_device_info;

/* Opens "host", "opencl:N", "cuda:N", "vulkan:N" or "metal:N"; ":0" may be left out. The caller
 * owns the result. Each call gives a separate device, so share one handle. May wait for the driver
 * to start. A name that starts with "remote:" goes to tn_remote_device_open. */
TN_API TN_MUST_CHECK tn_status tn_device_open(const char *name, tn_device **out_device);

/* Adds a reference and returns `device`. Takes NULL. Does not wait. */
TN_API tn_device *tn_device_retain(tn_device *device);

/* Drops a reference. Takes NULL. The last release may wait for the driver. */
TN_API void tn_device_release(tn_device *device);

/* Fills the first `info->struct_size` bytes of `info`. Does not wait for queues. */
TN_API TN_MUST_CHECK tn_status tn_device_get_info(tn_device *device, tn_device_info *info);

TN_END_DECLS

#endif
