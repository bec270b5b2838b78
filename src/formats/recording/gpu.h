/* What a recording says of GPUs, beside the objects that live on them. */
#ifndef TN_FORMATS_RECORDING_GPU_H
#define TN_FORMATS_RECORDING_GPU_H

#include <stdbool.h>
#include <stdint.h>

enum {
    /* A device is CUDA's number for it within one process, or this for pinned host memory. */
    TN_GPU_PINNED = 255,
    TN_GPU_DEVICE_SHIFT = 56
};

/* The id of a TN_OBJECT_CUDA or a TN_OBJECT_PINNED. */
static inline uint64_t tn_gpu_make_id(uint32_t device, uint64_t address) {
    return (uint64_t)device << TN_GPU_DEVICE_SHIFT | address;
}

static inline uint32_t tn_gpu_device_of(uint64_t id) {
    return (uint32_t)(id >> TN_GPU_DEVICE_SHIFT);
}

static inline uint64_t tn_gpu_address_of(uint64_t id) {
    return id & ((UINT64_C(1) << TN_GPU_DEVICE_SHIFT) - 1);
}

/* These numbers are stored in files. */
typedef enum tn_gpu_event {
    TN_GPU_RESERVED = 0, /* The figure has changed. Comes before the object that showed it. */
    TN_GPU_REFUSED = 1,
    /* The rest have no figures. Each says that the process uses a GPU in a way that is not
     * recorded, and says it better than those before. The first is void once there is a tensor. */
    TN_GPU_SILENT = 2, /* PyTorch's CUDA library is loaded, and has yet to report. */
    TN_GPU_WITHOUT_TORCH = 3,
    TN_GPU_WITHOUT_SYMBOLS = 4,
    TN_GPU_ASYNC = 5, /* cudaMallocAsync was called. */
    TN_GPU_OTHER_LIBRARY = 6,
    TN_GPU_EVENT_COUNT
} tn_gpu_event;

/* In the file's order. */
typedef struct tn_gpu_figures {
    uint64_t event;
    uint64_t device;
    uint64_t rank_plus_one; /* From RANK, which torchrun sets. Zero without it. */
    uint64_t is_expandable; /* The environment asks for expandable segments. */
    uint64_t reserved_bytes;
    /* Only in a refusal. The last two are the whole device's, and zero if they are not known. */
    uint64_t request_bytes;
    uint64_t free_bytes;
    uint64_t capacity_bytes;
} tn_gpu_figures;

static inline bool tn_gpu_figures_are_valid(const tn_gpu_figures *figures) {
    return figures->event < TN_GPU_EVENT_COUNT && figures->device <= TN_GPU_PINNED;
}

#define TN_GPU_FIELDS(figures)                                                                     \
    {                                                                                              \
        &(figures)->event, &(figures)->device, &(figures)->rank_plus_one,                          \
            &(figures)->is_expandable, &(figures)->reserved_bytes, &(figures)->request_bytes,      \
            &(figures)->free_bytes, &(figures)->capacity_bytes                                     \
    }

#endif
