/* Finding and opening CUDA devices. */
#include "base/arithmetic.h"
#include "memory/device/cuda/queue.h"

static tn_status count_devices(uint32_t *out_count) {
    TN_TRY(tn_cuda_start());
    int count = 0;
    TN_TRY(TN_CUDA(cuDeviceGetCount, &count));
    if (count <= 0) {
        return tn_fail(TN_UNAVAILABLE,
                       "the CUDA driver shows no device (check CUDA_VISIBLE_DEVICES)");
    }
    *out_count = (uint32_t)count;
    return TN_OK;
}

static tn_status query(CUdevice gpu, CUdevice_attribute attribute, uint64_t *out_value) {
    int value = 0;
    TN_TRY(TN_CUDA(cuDeviceGetAttribute, &value, attribute, gpu));
    *out_value = (uint64_t)value;
    return TN_OK;
}

static tn_status describe(tn_device *device, tn_cuda_context *context) {
    CUdevice gpu = context->device;
    static const CUdevice_attribute axes[] = {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
                                              CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
                                              CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z};
    for (size_t axis = 0; axis < TN_COUNT_OF(axes); axis++) {
        TN_TRY(query(gpu, axes[axis], &device->max_work_group_shape[axis]));
    }
    TN_TRY(query(gpu, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &device->max_work_group_size));
    uint64_t is_integrated = 0;
    TN_TRY(query(gpu, CU_DEVICE_ATTRIBUTE_INTEGRATED, &is_integrated));
    device->is_integrated = is_integrated != 0;
    TN_TRY(TN_CUDA(cuDeviceGetName, device->description, (int)sizeof device->description - 1, gpu));
    size_t total_bytes = 0;
    TN_TRY(TN_CUDA(cuDeviceTotalMem, &total_bytes, gpu));
    device->total_bytes = total_bytes;
    device->max_allocation_bytes = total_bytes;
    device->alignment_bytes = TN_CUDA_ALIGNMENT_BYTES;
    device->dlpack_type = TN_DLPACK_CUDA;
    return tn_cuda_choose_pages(device, context);
}

static tn_status open_device(tn_device *device, uint32_t index, void *adopted) {
    (void)adopted;
    TN_TRY(tn_cuda_start());
    CUdevice gpu = 0;
    TN_TRY(TN_CUDA(cuDeviceGet, &gpu, (int)index));
    uint64_t is_unified = 0;
    TN_TRY(query(gpu, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, &is_unified));
    if (!is_unified) {
        return tn_fail(TN_UNSUPPORTED, "cuda:%u has no unified addressing", index);
    }
    tn_cuda_context *context = NULL;
    TN_TRY(tn_cuda_context_create(gpu, &context));
    tn_status status = tn_cuda_enter(context);
    if (status == TN_OK) {
        status = tn_cuda_leave(describe(device, context));
    }
    if (status != TN_OK) {
        tn_cuda_context_release(context);
        return status;
    }
    device->native = context;
    return TN_OK;
}

static void close_device(tn_device *device) {
    tn_cuda_context_release(device->native);
}

static tn_status query_free(tn_device *device, uint64_t *out_free_bytes) {
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    TN_TRY(tn_cuda_enter(device->native));
    TN_TRY(tn_cuda_leave(TN_CUDA(cuMemGetInfo, &free_bytes, &total_bytes)));
    *out_free_bytes = free_bytes;
    return TN_OK;
}

const tn_backend tn_cuda_backend = {
    .name = "cuda",
    .count = count_devices,
    .open = open_device,
    .close = close_device,
    .query_free = query_free,
    .allocate = tn_cuda_block_allocate,
    .free = tn_cuda_block_free,
    .pages = &tn_cuda_page_calls,
    .queues = &tn_cuda_queue_calls,
};
