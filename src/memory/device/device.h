/* The device object, as backends and higher layers see it. */
#ifndef TN_MEMORY_DEVICE_DEVICE_H
#define TN_MEMORY_DEVICE_DEVICE_H

#include "base/os/os.h"
#include "base/references.h"
#include "base/status.h"
#include "memory/device/backend.h"

/* DLPack's device types. */
enum {
    TN_DLPACK_CPU = 1,
    TN_DLPACK_CUDA = 2,
    TN_DLPACK_CUDA_HOST = 3,
    TN_DLPACK_OPENCL = 4,
    TN_DLPACK_VULKAN = 7,
    TN_DLPACK_METAL = 8,
    TN_DLPACK_EXTENSION = 12
};

struct tn_device {
    const tn_backend *backend;
    tn_references references;
    uint32_t fork_generation;
    _Atomic uint64_t block_bytes; /* In whole blocks of device memory. */
    const char *name;             /* `numbered_name`, unless the backend's open sets another. */
    char numbered_name[32];

    /* Filled by the backend's open. It may also correct `index` for an adopted device. */
    void *native;
    uint32_t index;
    int32_t dlpack_type;
    char description[128];
    bool is_host;       /* Its own memory is ordinary host memory. */
    bool is_integrated; /* Not the host, but its memory is taken from the host's. */
    uint64_t total_bytes;
    uint64_t max_allocation_bytes;
    uint64_t alignment_bytes; /* A power of two. */
    uint64_t page_bytes;      /* A power of two, or zero. */
    uint64_t max_work_group_size;
    uint64_t max_work_group_shape[3];
};

/* Opens device `index` of any backend, or wraps the program's own objects in `adopted`. */
TN_MUST_CHECK tn_status tn_device_create(const tn_backend *backend, uint32_t index, void *adopted,
                                         tn_device **out_device);

/* The same in the caller's storage, without malloc. Such a device is never released. */
TN_MUST_CHECK tn_status tn_device_initialize(tn_device *device, const tn_backend *backend,
                                             uint32_t index, void *adopted);

/* Counts the devices of a backend (such as "cuda"). TN_UNAVAILABLE, with the reason
 * in the message, when there are none. May wait for the driver to start. */
TN_MUST_CHECK tn_status tn_device_count(const char *backend, uint32_t *out_count);

/* The name of each backend that has a count, built or not, and then NULL. */
const char *tn_device_get_backend_name(size_t position);

/* The same by DLPack's device type. */
const char *tn_device_find_backend_name(int32_t dlpack_type);

/* Whether a program names its device memory by a driver's object, and not by an address. */
static inline bool tn_device_has_handles(const tn_device *device) {
    return device->backend->window_create != NULL || device->backend->has_block_objects;
}

static inline bool tn_device_is_remote(const tn_device *device) {
    return device->backend == &tn_remote_backend;
}

static inline bool tn_device_is_forked(const tn_device *device) {
    return device->fork_generation != tn_os_fork_generation;
}

/* TN_FORKED in a child of the process that opened the device. */
static inline tn_status tn_device_check(const tn_device *device) {
    if (tn_device_is_forked(device)) {
        return tn_fail(TN_FORKED, "%s was opened before fork(): open it again in this process",
                       device->name);
    }
    return TN_OK;
}

TN_MUST_CHECK tn_status tn_device_query_free(tn_device *device, uint64_t *out_free_bytes);

/* For drivers that promise more than they have: TN_OUT_OF_MEMORY unless a block of that size is
 * within the largest allocation and, if it is device memory, within what is free. */
TN_MUST_CHECK tn_status tn_device_check_room(tn_device *device, tn_memory_kind kind,
                                             uint64_t size_bytes);

/* The backend's allocate and free, with the device's count kept. */
TN_MUST_CHECK tn_status tn_block_allocate(tn_device *device, tn_memory_kind kind,
                                          uint64_t size_bytes, uint64_t alignment_bytes,
                                          tn_block *out_block);
void tn_block_free(tn_device *device, tn_block *block);

#endif
