/* Devices, their primary contexts, and the names of errors. */
#include <stdio.h>

#include "state.h"

#define ENTER_DEVICE(kind, device)                                                                 \
    ENTER(kind);                                                                                   \
    if ((device) < 0 || (device) >= DEVICE_COUNT)                                                  \
    return CUDA_ERROR_INVALID_DEVICE

#define NAME(error)                                                                                \
    case error:                                                                                    \
        *pStr = #error;                                                                            \
        return CUDA_SUCCESS

CUresult cuGetErrorName(CUresult error, const char **pStr) {
    switch (error) {
        NAME(CUDA_ERROR_ILLEGAL_ADDRESS);
        NAME(CUDA_ERROR_INVALID_DEVICE);
        NAME(CUDA_ERROR_INVALID_VALUE);
        NAME(CUDA_ERROR_NOT_SUPPORTED);
        NAME(CUDA_ERROR_OUT_OF_MEMORY);
        NAME(CUDA_ERROR_UNKNOWN);
    default:
        *pStr = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDeviceGetCount(int *count) {
    ENTER(CALL_PLAIN);
    *count = DEVICE_COUNT;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER_DEVICE(CALL_PLAIN, ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    ENTER_DEVICE(CALL_PLAIN, dev);
    (void)snprintf(name, (size_t)len, "CUDA stand-in %d (not a GPU)", dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
    ENTER_DEVICE(CALL_PLAIN, dev);
    *bytes = TOTAL_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    ENTER_DEVICE(CALL_PLAIN, dev);
    switch (attrib) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
        *pi = MAX_BLOCK_THREADS;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
        *pi = MAX_BLOCK_DEPTH;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
        *pi = 0;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
        *pi = 1;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
        *pi = !settings.has_slabs_only;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
        *pi = !settings.has_no_sharing;
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    ENTER_DEVICE(CALL_PLAIN, dev);
    *pctx = &contexts[dev];
    contexts[dev].references++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    ENTER_DEVICE(CALL_CANNOT_FAIL, dev);
    RULE(contexts[dev].references > 0, "a released context is retained");
    if (--contexts[dev].references == 0) {
        contexts[dev].loss = CUDA_SUCCESS;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    ENTER(CALL_IN_CONTEXT);
    *free = TOTAL_BYTES - current_context()->used_bytes;
    *total = TOTAL_BYTES;
    return CUDA_SUCCESS;
}
