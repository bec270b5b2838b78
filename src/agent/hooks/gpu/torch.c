/* The allocator reports every block and every refusal to two functions of libc10.so, whether a
 * profiler listens or not. They are redirected, and each call is passed on unchanged. The allocator
 * holds its lock meanwhile, so nothing here may call PyTorch or wait for Python. */
#include "agent/hooks/gpu/torch.h"

#include <dlfcn.h>

#include "agent/events/gpu.h"
#include "agent/process/redirect.h"
#include "base/arithmetic.h"

#define USE_SYMBOL "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REFUSAL_SYMBOL "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

enum {
    CUDA_TYPE = 1
};

/* c10::Device. */
typedef struct torch_device {
    int8_t type;
    int8_t index;
} torch_device;

/* The runtime's functions return zero for success. */
static struct {
    void (*report_use)(void *start, int64_t change, size_t allocated, size_t reserved,
                       torch_device device);
    void (*report_refusal)(int64_t size, size_t allocated, size_t reserved, torch_device device);
    int (*host_alloc)(void **out_start, size_t size, unsigned flags);
    int (*malloc_host)(void **out_start, size_t size);
    int (*free_host)(void *start);
    int (*get_info)(size_t *out_free, size_t *out_capacity);
    int (*malloc_async)(void **out_start, size_t size, void *stream);
} real;

/* PyTorch asks the device for these just before it reports a refusal. */
static _Thread_local size_t free_bytes;
static _Thread_local size_t capacity_bytes;

static bool is_cuda(torch_device device) {
    return device.type == CUDA_TYPE && device.index >= 0;
}

static void report_use(void *start, int64_t change, size_t allocated, size_t reserved,
                       torch_device device) {
    if (is_cuda(device) && change > 0) {
        tn_gpu_block_made((uint8_t)device.index, start, (uint64_t)change, reserved);
    } else if (is_cuda(device) && change < 0) {
        tn_gpu_block_released((uint8_t)device.index, start, reserved);
    }
    real.report_use(start, change, allocated, reserved, device);
}

static void report_refusal(int64_t size, size_t allocated, size_t reserved, torch_device device) {
    if (is_cuda(device)) {
        tn_gpu_note_refusal((tn_gpu_figures){.device = (uint8_t)device.index,
                                             .reserved_bytes = reserved,
                                             .request_bytes = (uint64_t)size,
                                             .free_bytes = free_bytes,
                                             .capacity_bytes = capacity_bytes});
    }
    real.report_refusal(size, allocated, reserved, device);
}

static int note_pinned(int error, void *const *start, size_t size) {
    if (error == 0) {
        tn_gpu_block_made(TN_GPU_PINNED, *start, size, 0);
    }
    return error;
}

static int host_alloc(void **out_start, size_t size, unsigned flags) {
    return note_pinned(real.host_alloc(out_start, size, flags), out_start, size);
}

static int malloc_host(void **out_start, size_t size) {
    return note_pinned(real.malloc_host(out_start, size), out_start, size);
}

static int free_host(void *start) {
    tn_gpu_block_released(TN_GPU_PINNED, start, 0);
    return real.free_host(start);
}

static int get_info(size_t *out_free, size_t *out_capacity) {
    int error = real.get_info(out_free, out_capacity);
    bool is_known = error == 0 && out_free != NULL && out_capacity != NULL;
    free_bytes = is_known ? *out_free : 0;
    capacity_bytes = is_known ? *out_capacity : 0;
    return error;
}

static int malloc_async(void **out_start, size_t size, void *stream) {
    tn_gpu_note_unseen(TN_GPU_ASYNC, "");
    return real.malloc_async(out_start, size, stream);
}

/* Of several copies of a library, this finds the one that PyTorch uses. */
static void redirect_dependency(void *handle, const tn_redirection *list, size_t count) {
    const void *function = dlsym(handle, list[0].name);
    if (function != NULL) {
        tn_redirect(function, list, count);
    } else {
        (void)dlerror();
    }
}

bool tn_torch_watch(const char *library) {
    const tn_redirection of_torch[] = {
        {USE_SYMBOL, (void *)report_use, (void **)&real.report_use},
        {REFUSAL_SYMBOL, (void *)report_refusal, (void **)&real.report_refusal},
    };
    const tn_redirection of_runtime[] = {
        {"cudaHostAlloc", (void *)host_alloc, (void **)&real.host_alloc},
        {"cudaMallocHost", (void *)malloc_host, (void **)&real.malloc_host},
        {"cudaFreeHost", (void *)free_host, (void **)&real.free_host},
        {"cudaMemGetInfo", (void *)get_info, (void **)&real.get_info},
        {"cudaMallocAsync", (void *)malloc_async, (void **)&real.malloc_async},
    };
    /* It stays open, so that the real functions stay loaded. */
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (handle != NULL) {
        redirect_dependency(handle, of_torch, TN_COUNT_OF(of_torch));
        redirect_dependency(handle, of_runtime, TN_COUNT_OF(of_runtime));
    }
    return real.report_use != NULL;
}
