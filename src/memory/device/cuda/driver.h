/* The CUDA driver, opened at run time. */
#ifndef TN_MEMORY_DEVICE_CUDA_DRIVER_H
#define TN_MEMORY_DEVICE_CUDA_DRIVER_H

#include <cuda.h>

#include "base/status.h"

/* cuda.h renames many of these to the versioned symbol that matches its prototype, such as
 * cuMemAlloc_v2. The members and the symbols looked up are renamed with them. */
#define TN_CUDA_FUNCTIONS(X)                                                                       \
    X(cuCtxPopCurrent)                                                                             \
    X(cuCtxPushCurrent)                                                                            \
    X(cuCtxSynchronize)                                                                            \
    X(cuDeviceGet)                                                                                 \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGetName)                                                                             \
    X(cuDevicePrimaryCtxRelease)                                                                   \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuDeviceTotalMem)                                                                            \
    X(cuEventCreate)                                                                               \
    X(cuEventDestroy)                                                                              \
    X(cuEventQuery)                                                                                \
    X(cuEventRecord)                                                                               \
    X(cuFuncGetAttribute)                                                                          \
    X(cuGetErrorName)                                                                              \
    X(cuInit)                                                                                      \
    X(cuLaunchHostFunc)                                                                            \
    X(cuMemAddressFree)                                                                            \
    X(cuMemAddressReserve)                                                                         \
    X(cuMemAlloc)                                                                                  \
    X(cuMemCreate)                                                                                 \
    X(cuMemFree)                                                                                   \
    X(cuMemFreeHost)                                                                               \
    X(cuMemGetAllocationGranularity)                                                               \
    X(cuMemGetInfo)                                                                                \
    X(cuMemHostAlloc)                                                                              \
    X(cuMemMap)                                                                                    \
    X(cuMemRelease)                                                                                \
    X(cuMemSetAccess)                                                                              \
    X(cuMemUnmap)                                                                                  \
    X(cuMemcpyDtoDAsync)                                                                           \
    X(cuMemcpyDtoHAsync)                                                                           \
    X(cuMemcpyHtoDAsync)                                                                           \
    X(cuMemsetD32Async)                                                                            \
    X(cuMemsetD8Async)                                                                             \
    X(cuPointerGetAttributes)                                                                      \
    X(cuStreamCreate)                                                                              \
    X(cuStreamDestroy)                                                                             \
    X(cuStreamGetCtx)                                                                              \
    X(cuStreamIsCapturing)                                                                         \
    X(cuStreamSynchronize)                                                                         \
    X(cuStreamWaitEvent)                                                                           \
    X(cuThreadExchangeStreamCaptureMode)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the second use is a declarator. */
#define TN_CUDA_MEMBER(function) __typeof__(function) *function;

typedef struct tn_cuda_driver {
    TN_CUDA_FUNCTIONS(TN_CUDA_MEMBER)
} tn_cuda_driver;

/* Complete, and constant, once tn_cuda_start has succeeded. */
extern tn_cuda_driver tn_cuda;

/* Loads and initialises the driver, or says why it cannot. The library is never unloaded. */
TN_MUST_CHECK tn_status tn_cuda_start(void);

/* The status for a result of the function named `call`. A failure sets the message. */
TN_MUST_CHECK tn_status tn_cuda_status(CUresult result, const char *call);

#define TN_CUDA(function, ...) tn_cuda_status(tn_cuda.function(__VA_ARGS__), #function)

#endif
