/* DLPack 1.x's structs under names of our own, so that building needs no copy of its header. A test
 * compares each field and constant with the real one. */
#ifndef TN_RUNTIME_TENSOR_INTEROP_DLPACK_ABI_H
#define TN_RUNTIME_TENSOR_INTEROP_DLPACK_ABI_H

#include "tenure/dlpack.h"

enum {
    TN_DLPACK_MAJOR = 1,
    TN_DLPACK_MINOR = 4,
    TN_DLPACK_CUDA_MANAGED = 13, /* The other device types are in memory/device/device.h. */
    TN_DLPACK_READ_ONLY = 1,
    TN_DLPACK_PADDED = 4
};

typedef struct tn_dl_tensor {
    void *data;
    struct {
        int32_t device_type;
        int32_t device_id;
    } device;
    int32_t ndim;
    tn_dtype dtype;
    int64_t *shape;
    int64_t *strides;
    uint64_t byte_offset;
} tn_dl_tensor;

typedef struct tn_dl_legacy {
    tn_dl_tensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *self);
} tn_dl_legacy;

typedef struct tn_dl_versioned {
    struct {
        uint32_t major;
        uint32_t minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    tn_dl_tensor dl_tensor;
} tn_dl_versioned;

#endif
