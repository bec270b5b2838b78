/* Copies, fills, host functions and kernels. */
#include <stdlib.h>
#include <string.h>

#include "state.h"

/* The stand-in compiles nothing. Every module holds one kernel, `(uint32_t *words, uint32_t
 * count)`, in which each thread adds one to its word. Only the PTX's `.maxntid` is read. */
struct CUfunc_st {
    uint64_t max_threads;
};

struct CUmod_st {
    struct CUfunc_st kernel;
};

/* The bytes at `address`. Lowers `*size_bytes` to those that lie together. */
static uint8_t *piece(const work *running, uint64_t address, uint64_t *size_bytes) {
    uint64_t available_bytes = 0;
    uint8_t *bytes = resolve(running->device, address, &available_bytes);
    if (bytes == NULL) {
        abort();
    }
    *size_bytes = available_bytes < *size_bytes ? available_bytes : *size_bytes;
    return bytes;
}

static bool run_copy(const work *copy) {
    for (uint64_t done = 0; done < copy->size_bytes && !settings.discards_contents;) {
        uint64_t size_bytes = copy->size_bytes - done;
        uint8_t *to = piece(copy, copy->to + done, &size_bytes);
        const uint8_t *from = piece(copy, copy->from + done, &size_bytes);
        memcpy(to, from, size_bytes);
        done += size_bytes;
    }
    return true;
}

/* Repeats the four bytes of `value`. */
static bool run_fill(const work *fill) {
    for (uint64_t done = 0; done < fill->size_bytes && !settings.discards_contents;) {
        uint64_t size_bytes = fill->size_bytes - done;
        uint8_t *to = piece(fill, fill->to + done, &size_bytes);
        memcpy(to, &fill->value, size_bytes < sizeof fill->value ? size_bytes : sizeof fill->value);
        for (uint64_t filled = sizeof fill->value; filled < size_bytes; filled *= 2) {
            memcpy(to + filled, to, filled < size_bytes - filled ? filled : size_bytes - filled);
        }
        done += size_bytes;
    }
    return true;
}

static bool run_kernel(const work *launch) {
    for (uint64_t done = 0; done < launch->size_bytes; done += sizeof(uint32_t)) {
        uint64_t size_bytes = sizeof(uint32_t);
        (*(uint32_t *)piece(launch, launch->to + done, &size_bytes))++;
    }
    return true;
}

static bool run_host_function(const work *call) {
    is_in_host_function = true;
    call->function(call->argument);
    is_in_host_function = false;
    return true;
}

static CUresult add_operation(CUstream stream, work added) {
    TRY(stream_add(stream, added));
    counts.operations++;
    return CUDA_SUCCESS;
}

static bool is_pinned(uint64_t address) {
    return object_containing(OBJECT_PINNED, address) != NULL;
}

static CUresult add_copy(uint64_t to, uint64_t from, uint64_t size_bytes, CUstream stream) {
    RULE(to != 0 && from != 0, "an address is not null");
    RULE(to + size_bytes <= from || from + size_bytes <= to, "the ends of a copy do not overlap");
    return add_operation(stream,
                         (work){.run = run_copy, .to = to, .from = from, .size_bytes = size_bytes});
}

/* The driver takes pageable memory too, but may then wait, or read it out of the stream's order. */
static CUresult check_ends(const void *host, CUdeviceptr device) {
    RULE(is_pinned((uintptr_t)host), "the host end of an asynchronous copy is pinned");
    RULE(!is_pinned(device), "the device end of a copy is device memory");
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream) {
    ENTER(CALL_IN_CONTEXT);
    TRY(check_ends(srcHost, dstDevice));
    return add_copy(dstDevice, (uintptr_t)srcHost, ByteCount, hStream);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
    ENTER(CALL_IN_CONTEXT);
    TRY(check_ends(dstHost, srcDevice));
    return add_copy((uintptr_t)dstHost, srcDevice, ByteCount, hStream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
    ENTER(CALL_IN_CONTEXT);
    RULE(!is_pinned(dstDevice) && !is_pinned(srcDevice),
         "the device end of a copy is device memory");
    return add_copy(dstDevice, srcDevice, ByteCount, hStream);
}

static CUresult add_fill(uint64_t to, uint32_t value, uint64_t size_bytes, CUstream stream) {
    RULE(to != 0, "an address is not null");
    return add_operation(
        stream, (work){.run = run_fill, .to = to, .size_bytes = size_bytes, .value = value});
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
    ENTER(CALL_IN_CONTEXT);
    return add_fill(dstDevice, uc * UINT32_C(0x01010101), N, hStream);
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned int ui, size_t N, CUstream hStream) {
    ENTER(CALL_IN_CONTEXT);
    RULE(dstDevice % sizeof ui == 0, "a word is aligned");
    return add_fill(dstDevice, ui, N * sizeof ui, hStream);
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData) {
    ENTER(CALL_IN_CONTEXT);
    return add_operation(hStream,
                         (work){.run = run_host_function, .function = fn, .argument = userData});
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    ENTER(CALL_IN_CONTEXT);
    const char *limit = strstr(image, ".maxntid");
    *module = must_allocate(sizeof **module);
    (*module)->kernel.max_threads =
        limit == NULL ? MAX_BLOCK_THREADS : strtoull(limit + strlen(".maxntid"), NULL, 10);
    object_add(OBJECT_MODULE, (uintptr_t)*module, sizeof **module, NULL);
    return CUDA_SUCCESS;
}

#define ENTER_MODULE(kind, handle)                                                                 \
    ENTER(kind);                                                                                   \
    RULE(object_containing(OBJECT_MODULE, (uintptr_t)(handle)) != NULL, "a module is live")

CUresult cuModuleUnload(CUmodule hmod) {
    ENTER_MODULE(CALL_LETS_GO, hmod);
    object_remove(OBJECT_MODULE, object_containing(OBJECT_MODULE, (uintptr_t)hmod));
    free(hmod);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    ENTER_MODULE(CALL_IN_CONTEXT, hmod);
    (void)name;
    *hfunc = &hmod->kernel;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    ENTER_MODULE(CALL_IN_CONTEXT, hfunc);
    *pi = (int)hfunc->max_threads;
    return attrib == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? CUDA_SUCCESS
                                                             : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                        unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
                        unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra) {
    ENTER_MODULE(CALL_IN_CONTEXT, f);
    if (gridDimY != 1 || gridDimZ != 1 || sharedMemBytes != 0 || extra != NULL) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    uint64_t plane = (uint64_t)blockDimX * blockDimY;
    RULE(plane <= f->max_threads && blockDimZ <= MAX_BLOCK_DEPTH &&
             plane * blockDimZ <= f->max_threads,
         "a block is within the kernel's limit");
    uint64_t threads = plane * blockDimZ * gridDimX;
    uint64_t words = *(const uint32_t *)kernelParams[1];
    return add_operation(
        hStream, (work){.run = run_kernel,
                        .to = *(const CUdeviceptr *)kernelParams[0],
                        .size_bytes = (words < threads ? words : threads) * sizeof(uint32_t)});
}
