/* The parts of ONNX Runtime's C API that the allocator needs. Its tables only ever grow at the end,
 * so a position that is right for one release is right for all later ones. */
#ifndef TN_RUNTIME_TENSOR_INTEROP_ORT_ABI_H
#define TN_RUNTIME_TENSOR_INTEROP_ORT_ABI_H

#include <stddef.h>
#include <stdint.h>

#include "tenure/ort.h"

struct OrtMemoryInfo;
struct OrtStatus;

enum {
    /* From 18 on, ONNX Runtime would look for members after `info`. */
    TN_ORT_ALLOCATOR_VERSION = 9,
    TN_ORT_DEVICE_ALLOCATOR = 0,
    TN_ORT_MEMORY_DEFAULT = 0,
};

struct OrtAllocator {
    uint32_t version;
    void *(*allocate)(struct OrtAllocator *self, size_t size_bytes);
    void (*free)(struct OrtAllocator *self, void *pointer);
    const struct OrtMemoryInfo *(*info)(const struct OrtAllocator *self);
};

/* The start of OrtApi. A status of NULL is success. */
struct OrtApi {
    void *entries_0_to_1[2];
    const char *(*get_error_message)(const struct OrtStatus *status);
    void *entries_3_to_68[66];
    struct OrtStatus *(*create_cpu_memory_info)(int allocator_type, int memory_type,
                                                struct OrtMemoryInfo **out_info);
    void *entries_70_to_77[8];
    struct OrtStatus *(*get_default_allocator)(struct OrtAllocator **out_allocator);
    void *entries_79_to_92[14];
    void (*release_status)(struct OrtStatus *status);
    void (*release_memory_info)(struct OrtMemoryInfo *info);
    void *entries_95_to_129[35];
    struct OrtStatus *(*add_session_config_entry)(struct OrtSessionOptions *options,
                                                  const char *key, const char *value);
    void *entries_131_to_175[45];
    struct OrtStatus *(*register_allocator)(struct OrtEnv *env, struct OrtAllocator *allocator);
};

#endif
