#include "memory/device/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "base/os/os.h"

tn_cuda_driver tn_cuda;

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static char load_failure[TN_MESSAGE_BYTES];
static uint32_t load_generation;

static void *find(void *library, const char *name) {
    void *function = dlsym(library, name);
    if (function == NULL && load_failure[0] == '\0') {
        (void)snprintf(load_failure, sizeof load_failure,
                       "the CUDA driver lacks %s: install one for CUDA 12 or later", name);
    }
    return function;
}

static void load(void) {
    load_generation = tn_os_fork_generation;
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        (void)snprintf(load_failure, sizeof load_failure,
                       "no CUDA driver: %s (install NVIDIA's driver)", dlerror());
        return;
    }
#define QUOTE(name) #name
#define FIND(function)                                                                             \
    tn_cuda.function = (__typeof__(tn_cuda.function))find(library, QUOTE(function));
    TN_CUDA_FUNCTIONS(FIND)
}

tn_status tn_cuda_start(void) {
    if (!tn_os_watch_forks()) {
        return tn_fail(TN_OUT_OF_MEMORY, "no host memory to start the CUDA driver");
    }
    pthread_once(&load_once, load);
    if (load_failure[0] != '\0') {
        return tn_fail(TN_UNAVAILABLE, "%s", load_failure);
    }
    if (load_generation != tn_os_fork_generation) {
        return tn_fail(TN_UNAVAILABLE, "the CUDA driver was started before fork(), and a child "
                                       "cannot use it: fork first, or exec");
    }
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
