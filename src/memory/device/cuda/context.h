/* A reference to a GPU's primary context, which the CUDA runtime and its libraries also use. */
#ifndef TN_MEMORY_DEVICE_CUDA_CONTEXT_H
#define TN_MEMORY_DEVICE_CUDA_CONTEXT_H

#include "base/containers/cleanups.h"
#include "memory/device/cuda/driver.h"
#include "memory/device/device.h"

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

/* The same as tn_cuda_enter, undone by draining `cleanups`: after the objects added later. */
TN_MUST_CHECK tn_status tn_cuda_enter_scope(const tn_cuda_context *context, tn_cleanups *cleanups);

#endif
