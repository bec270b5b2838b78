#include "memory/device/cuda/driver.h"

#include "memory/device/common/driver.h"

tn_cuda_driver tn_cuda;

static void load(void);

static tn_driver driver = {PTHREAD_ONCE_INIT, .load = load, .name = "CUDA driver",
                           .file = "libcuda.so.1",
                           .advice = "install NVIDIA's driver, for CUDA 12 or later"};

static void load(void) {
    tn_driver_open(&driver);
#define QUOTE(name) #name
#define FIND(function)                                                                             \
    tn_cuda.function = (__typeof__(tn_cuda.function))tn_driver_find(&driver, QUOTE(function));
    TN_CUDA_FUNCTIONS(FIND)
}

tn_status tn_cuda_start(void) {
    TN_TRY(tn_driver_start(&driver));
    if (TN_CUDA(cuInit, 0) != TN_OK) {
        return tn_fail(TN_UNAVAILABLE, "the CUDA driver does not start: %s", tn_status_message());
    }
    return TN_OK;
}

/* A driver may be newer than the cuda.h of the build. */
enum {
    ERROR_CONTAINED = 226,
    ERROR_TENSOR_MEMORY_LEAK = 721
};

static tn_status classify(CUresult result) {
    switch ((int)result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return TN_OUT_OF_MEMORY;
    case CUDA_ERROR_NOT_SUPPORTED:
        return TN_UNSUPPORTED;
    /* After any of these the context takes no more work. */
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case ERROR_CONTAINED:
    case ERROR_TENSOR_MEMORY_LEAK:
        return TN_DEVICE_LOST;
    default:
        return TN_DRIVER_ERROR;
    }
}

tn_status tn_cuda_status(CUresult result, const char *call) {
    if (result == CUDA_SUCCESS) {
        return TN_OK;
    }
    const char *name = NULL;
    if (tn_cuda.cuGetErrorName(result, &name) != CUDA_SUCCESS) {
        name = "an unknown error";
    }
    tn_status status = classify(result);
    return tn_fail(status, "%s gave %s (%d)%s", call, name, (int)result,
                   status == TN_DEVICE_LOST ? ": the device is lost to this process" : "");
}
