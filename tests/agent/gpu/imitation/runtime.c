/* As much of NVIDIA's libraries as PyTorch's allocator needs. There are two devices, of
 * STAND_IN_DEVICE_MIB each. Their memory cannot be read or written, and nothing is computed. A
 * context maps the file STAND_IN_DEVICE_FILE, as a driver maps its own. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEFINE(name, ...)                                                                          \
    __attribute__((visibility("default"))) int name(__VA_ARGS__);                                  \
    int name(__VA_ARGS__)

enum {
    DEVICE_COUNT = 2,
    NO_MEMORY = 2,
    DEVICE_TO_HOST = 2,
    HEAD_BYTES = 4096,
    /* In a cudaDeviceProp of CUDA 12 or 13. Every count and limit between the last two is 1024. */
    CAPACITY_AT = 288,
    WARP_AT = 308,
    LIMITS_AT = 320,
    MAJOR_AT = 360,
    LIMITS_END = 700
};

typedef struct head {
    size_t size;
    int device; /* DEVICE_COUNT for the host. */
} head;

static _Thread_local int current;
static _Atomic size_t used_bytes[DEVICE_COUNT + 1];
static atomic_uintptr_t latest_handle = 4096;

static size_t find_capacity(void) {
    const char *text = getenv("STAND_IN_DEVICE_MIB");
    return (text == NULL ? 8192 : strtoul(text, NULL, 10)) << 20;
}

static void make_context(void) {
    static atomic_bool exists;
    const char *path = getenv("STAND_IN_DEVICE_FILE");
    if (path != NULL && !atomic_exchange(&exists, 1)) {
        int file = open(path, O_RDONLY | O_CREAT, 0600);
        (void)mmap(NULL, HEAD_BYTES, PROT_NONE, MAP_SHARED, file, 0);
        close(file);
    }
}

static int take(void **out_start, size_t size, int device) {
    make_context();
    if (device != DEVICE_COUNT && size > find_capacity() - used_bytes[device]) {
        return NO_MEMORY;
    }
    used_bytes[device] += size;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    char *start = (char *)syscall(SYS_mmap, NULL, HEAD_BYTES + size, (long)PROT_NONE,
                                  (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE), -1L, 0L);
    syscall(SYS_mprotect, start, HEAD_BYTES + (device == DEVICE_COUNT ? size : 0),
            (long)(PROT_READ | PROT_WRITE));
    *(head *)start = (head){size, device};
    *out_start = start + HEAD_BYTES;
    return 0;
}

static int give_back(void *start) {
    if (start != NULL) {
        head *block = (head *)((char *)start - HEAD_BYTES);
        used_bytes[block->device] -= block->size;
        syscall(SYS_munmap, block, HEAD_BYTES + block->size);
    }
    return 0;
}

static int set(int *out_value, int value) {
    *out_value = value;
    return 0;
}

static int make_handle(uintptr_t *out_handle) {
    *out_handle = atomic_fetch_add(&latest_handle, 16);
    return 0;
}

static int describe(char *properties) {
    for (size_t at = LIMITS_AT; at < LIMITS_END; at += sizeof(int)) {
        set((int *)(properties + at), 1024);
    }
    memcpy(properties, "stand-in", sizeof "stand-in");
    *(size_t *)(properties + CAPACITY_AT) = find_capacity();
    set((int *)(properties + WARP_AT), 32);
    set((int *)(properties + MAJOR_AT), 8);
    return set((int *)(properties + MAJOR_AT) + 1, 0);
}

static int succeed(void) {
    return 0;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN: the names and the parameters are NVIDIA's. */
/* clang-format off */
DEFINE(cudaMalloc, void **out, size_t size) { return take(out, size, current); }
DEFINE(cudaMallocAsync, void **out, size_t size, void *stream) { return take(out, size, current); }
DEFINE(cudaHostAlloc, void **out, size_t size, unsigned flags) { return take(out, size, DEVICE_COUNT); }
DEFINE(cudaFree, void *start) { return give_back(start); }
DEFINE(cudaFreeAsync, void *start, void *stream) { return give_back(start); }
DEFINE(cudaFreeHost, void *start) { return give_back(start); }
DEFINE(cudaGetDeviceCount, int *out) { return set(out, DEVICE_COUNT); }
DEFINE(cudaGetDevice, int *out) { return set(out, current); }
DEFINE(cudaSetDevice, int device) { return set(&current, device); }
DEFINE(cudaGetDeviceProperties, char *out, int device) { return describe(out); }
DEFINE(cudaGetDeviceProperties_v2, char *out, int device) { return describe(out); }
DEFINE(cudaDriverGetVersion, int *out) { return set(out, 13020); }
DEFINE(cudaDeviceGetStreamPriorityRange, int *least, int *most) { return set(least, 0) | set(most, -3); }
DEFINE(cudaStreamIsCapturing, void *stream, int *out) { return set(out, 0); }
DEFINE(cudaStreamGetCaptureInfo, void *stream, int *out) { return set(out, 0); }
DEFINE(cudaStreamCreateWithPriority, uintptr_t *out) { return make_handle(out); }
DEFINE(cudaEventCreateWithFlags, uintptr_t *out) { return make_handle(out); }
DEFINE(cudaPointerGetAttributes, int *out_type) { return set(out_type, 0); }
DEFINE(cuCtxGetCurrent, uintptr_t *out) { return make_handle(out); }
DEFINE(cuDevicePrimaryCtxGetState, int device, int *flags, int *active) { return set(flags, 0) | set(active, 1); }
DEFINE(cublasCreate_v2, uintptr_t *out) { return make_handle(out); }
/* clang-format on */

DEFINE(cublasLtMatmulAlgoGetHeuristic, void *handle, void *operation, void *a, void *b, void *c,
       void *d, void *preference, int wanted, void *results, int *out_count) {
    return set(out_count, 1);
}

DEFINE(cudaMemGetInfo, size_t *out_free, size_t *out_capacity) {
    *out_capacity = find_capacity();
    *out_free = *out_capacity - used_bytes[current];
    return 0;
}

DEFINE(cudaMemcpyAsync, void *to, const void *from, size_t size, int kind, void *stream) {
    memset(to, 0, kind == DEVICE_TO_HOST ? size : 0);
    return 0;
}

DEFINE(cudaGetDriverEntryPointByVersion, const char *name, void **out_function, unsigned version,
       uint64_t flags, int *out_status) {
    void *function = dlsym(RTLD_DEFAULT, name);
    *out_function = function != NULL ? function : (void *)succeed;
    return out_status == NULL ? 0 : set(out_status, 0);
}
/* NOLINTEND */
