/* The public calls that pass CUDA's handles in and out. */
#include "tenure/cuda.h"

#include "memory/device/cuda/queue.h"
#include "memory/device/launch.h"

/* Gives the context of a usable CUDA device. */
static tn_status context_of(const tn_device *device, const tn_cuda_context **out_context) {
    if (device->backend != &tn_cuda_backend) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s is not a CUDA device", device->name);
    }
    *out_context = device->native;
    return tn_device_check(device);
}

tn_status tn_cuda_queue_adopt(tn_device *device, CUstream stream, tn_queue **out_queue) {
    TN_REQUIRE(out_queue);
    *out_queue = NULL;
    TN_REQUIRE(device);
    const tn_cuda_context *context = NULL;
    TN_TRY(context_of(device, &context));
    return tn_queue_adopt(device, (void *)&stream, out_queue);
}

tn_status tn_cuda_device_get_native(tn_device *device, CUcontext *out_context) {
    TN_REQUIRE(out_context);
    *out_context = NULL;
    TN_REQUIRE(device);
    const tn_cuda_context *context = NULL;
    TN_TRY(context_of(device, &context));
    *out_context = context->handle;
    return TN_OK;
}

tn_status tn_cuda_queue_get_native(tn_queue *queue, CUstream *out_stream) {
    TN_REQUIRE(out_stream);
    *out_stream = NULL;
    TN_REQUIRE(queue);
    const tn_cuda_context *context = NULL;
    TN_TRY(context_of(queue->device, &context));
    *out_stream = tn_cuda_lend(queue);
    return TN_OK;
}

tn_status tn_cuda_check_launch(tn_device *device, CUfunction function, uint64_t block_x,
                               uint64_t block_y, uint64_t block_z) {
    TN_REQUIRE(device);
    TN_REQUIRE(function);
    const tn_cuda_context *context = NULL;
    TN_TRY(context_of(device, &context));
    int limit = 0;
    TN_TRY(tn_cuda_enter(context));
    TN_TRY(tn_cuda_leave(
        TN_CUDA(cuFuncGetAttribute, &limit, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function)));
    const uint64_t shape[TN_LAUNCH_AXES] = {block_x, block_y, block_z};
    return tn_launch_check(device, NULL, (uint64_t)limit, shape);
}
