#include "memory/device/cuda/context.h"

#include "base/arithmetic.h"
#include "base/units.h"

/* A block's handle is the address that the driver gave. With unified addressing, pinned memory has
 * one address for the host and the device. */
typedef union base {
    CUdeviceptr device;
    void *host;
} base;

tn_status tn_cuda_block_allocate(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                                 uint64_t alignment_bytes, tn_block *out_block) {
    bool is_aligned = kind == TN_MEMORY_DEVICE && alignment_bytes <= TN_CUDA_ALIGNMENT_BYTES;
    uint64_t padded_bytes = 0;
    if (!tn_checked_add(size_bytes, is_aligned ? 0 : alignment_bytes - 1, &padded_bytes)) {
        return tn_fail(TN_OUT_OF_MEMORY, "%s cannot hold %s", device->name, TN_SIZE(size_bytes));
    }
    base taken = {0};
    TN_TRY(tn_cuda_enter(device->native));
    TN_TRY(tn_cuda_leave(kind == TN_MEMORY_DEVICE
                             ? TN_CUDA(cuMemAlloc, &taken.device, padded_bytes)
                             : TN_CUDA(cuMemHostAlloc, &taken.host, padded_bytes,
                                       CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)));
    *out_block = (tn_block){
        .size_bytes = size_bytes,
        .kind = kind,
        .device_address = tn_round_up(taken.device, alignment_bytes),
        .handle = taken.host,
    };
    if (kind == TN_MEMORY_PINNED_HOST) {
        out_block->host_address =
            (uint8_t *)taken.host + (out_block->device_address - taken.device);
    }
    return TN_OK;
}

/* A free fails only in a lost context, whose memory goes with the last reference to it. */
void tn_cuda_block_free(tn_device *device, tn_block *block) {
    if (tn_cuda_enter(device->native) == TN_OK) {
        (void)(block->kind == TN_MEMORY_DEVICE ? tn_cuda.cuMemFree((uintptr_t)block->handle)
                                               : tn_cuda.cuMemFreeHost(block->handle));
        tn_cuda_leave(TN_OK);
    }
}
