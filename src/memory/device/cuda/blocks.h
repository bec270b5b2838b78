/* Whole blocks of device and pinned host memory. */
#ifndef TN_MEMORY_DEVICE_CUDA_BLOCKS_H
#define TN_MEMORY_DEVICE_CUDA_BLOCKS_H

#include "memory/device/cuda/context.h"

/* What cuMemAlloc guarantees. */
enum {
    TN_CUDA_ALIGNMENT_BYTES = 256
};

/* The backend's allocate and free. */
tn_status tn_cuda_block_allocate(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                                 uint64_t alignment_bytes, tn_block *out_block);
void tn_cuda_block_free(tn_device *device, tn_block *block);

#endif
