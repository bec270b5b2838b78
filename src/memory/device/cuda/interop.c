/* The public calls that pass CUDA's handles in and out. */
#include "tenure/cuda.h"

#include "memory/device/cuda/queue.h"
#include "memory/device/launch.h"

static tn_status check_device(const tn_device *device) {
    if (device->backend != &tn_cuda_backend) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s is not a CUDA device", device->name);
    }
    return tn_device_check(device);
}

tn_status tn_cuda_queue_adopt(tn_device *device, CUstream stream, tn_queue **out_queue) {
    TN_REQUIRE(out_queue);
    *out_queue = NULL;
    TN_REQUIRE(device);
    TN_TRY(check_device(device));
    return tn_queue_adopt(device, (void *)&stream, out_queue);
}

tn_status tn_cuda_device_get_native(tn_device *device, CUcontext *out_context) {
    TN_REQUIRE(out_context);
    *out_context = NULL;
    TN_REQUIRE(device);
    TN_TRY(check_device(device));
    *out_context = ((const tn_cuda_context *)device->native)->handle;
    return TN_OK;
}

tn_status tn_cuda_queue_get_native(tn_queue *queue, CUstream *out_stream) {
    TN_REQUIRE(out_stream);
    *out_stream = NULL;
    TN_REQUIRE(queue);
    TN_TRY(check_device(queue->device));
    tn_cuda_queue *own = queue->native;
    tn_backlog_lend(&own->backlog);
    *out_stream = own->stream;
    return TN_OK;
}

tn_status tn_cuda_check_launch(tn_device *device, CUfunction function, uint64_t block_x,
                               uint64_t block_y, uint64_t block_z) {
    TN_REQUIRE(device);
    TN_REQUIRE(function);
    TN_TRY(check_device(device));
    int limit = 0;
    TN_TRY(tn_cuda_enter(device->native));
    TN_TRY(tn_cuda_leave(
        TN_CUDA(cuFuncGetAttribute, &limit, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function)));
    const uint64_t shape[TN_LAUNCH_AXES] = {block_x, block_y, block_z};
    return tn_launch_check(device, NULL, (uint64_t)limit, shape);
}
