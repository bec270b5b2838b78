#include "memory/device/cuda/context.h"

#include <stdlib.h>

/* The thread's own mode, while it has entered. In any but the relaxed one, polling an event or
 * allocating while the program captures a graph on some other stream fails, and ruins the capture.
 */
static _Thread_local CUstreamCaptureMode capture_mode;

tn_status tn_cuda_context_create(CUdevice device, tn_cuda_context **out_context) {
    *out_context = NULL;
    tn_cuda_context *context = malloc(sizeof *context);
    TN_REQUIRE_MEMORY(context, "no host memory to open a cuda device");
    *context = (tn_cuda_context){.device = device};
    tn_status status = TN_CUDA(cuDevicePrimaryCtxRetain, &context->handle, device);
    if (status != TN_OK) {
        free(context);
        return status;
    }
    *out_context = context;
    return TN_OK;
}

void tn_cuda_context_release(tn_cuda_context *context) {
    (void)tn_cuda.cuDevicePrimaryCtxRelease(context->device);
    free(context);
}

tn_status tn_cuda_enter(const tn_cuda_context *context) {
    TN_TRY(TN_CUDA(cuCtxPushCurrent, context->handle));
    capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    (void)tn_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
    return TN_OK;
}

tn_status tn_cuda_leave(tn_status status) {
    (void)tn_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
    CUcontext ours = NULL;
    (void)tn_cuda.cuCtxPopCurrent(&ours);
    return status;
}
