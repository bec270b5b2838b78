/* A reference to a GPU's primary context, which the CUDA runtime and its libraries also use,
 * and the memory in it. */
#ifndef TN_MEMORY_DEVICE_CUDA_CONTEXT_H
#define TN_MEMORY_DEVICE_CUDA_CONTEXT_H

#include "memory/device/cuda/driver.h"
#include "memory/device/device.h"

/* What cuMemAlloc guarantees. */
enum {
    TN_CUDA_ALIGNMENT_BYTES = 256
};

/* The `native` of a CUDA device. */
typedef struct tn_cuda_context {
    CUdevice device;
    CUcontext handle;
    CUmemAllocationProp page_properties;
} tn_cuda_context;

TN_MUST_CHECK tn_status tn_cuda_context_create(CUdevice device, tn_cuda_context **out_context);
void tn_cuda_context_release(tn_cuda_context *context);

/* Makes the context current until tn_cuda_leave puts the caller's own back. Does not nest. */
TN_MUST_CHECK tn_status tn_cuda_enter(const tn_cuda_context *context);

/* Follows a successful tn_cuda_enter. Returns `status`, the outcome of the work between them. */
tn_status tn_cuda_leave(tn_status status);

/* The backend's allocate and free: whole blocks of device and pinned host memory. */
tn_status tn_cuda_block_allocate(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                                 uint64_t alignment_bytes, tn_block *out_block);
void tn_cuda_block_free(tn_device *device, tn_block *block);

/* Address space and pages, through the driver's virtual-memory calls. */
extern const tn_page_calls tn_cuda_page_calls;

/* Sets `page_bytes` and `page_properties`, unless the device has no virtual-memory calls. */
TN_MUST_CHECK tn_status tn_cuda_choose_pages(tn_device *device, tn_cuda_context *context);

#endif
