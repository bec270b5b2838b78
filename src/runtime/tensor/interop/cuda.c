/* A buffer's CUDA pointer, and what the other CUDA calls do in a build without the backend. */
#include "tenure/cuda.h"

#include "runtime/tensor/interop/native.h"

tn_status tn_cuda_buffer_get_native(tn_buffer *buffer, unsigned long long *out_pointer) {
    TN_REQUIRE(out_pointer);
    *out_pointer = 0;
    tn_location location;
    TN_TRY(tn_native_locate(buffer, TN_DLPACK_CUDA, "a CUDA", &location));
    if (location.block != NULL) {
        *out_pointer = location.block->device_address + location.block_offset_bytes;
    }
    return TN_OK;
}

#ifndef TN_HAVE_CUDA

static tn_status no_backend(void) {
    uint32_t count = 0;
    return tn_device_count("cuda", &count);
}

tn_status tn_cuda_queue_adopt(tn_device *device, struct CUstream_st *stream, tn_queue **out_queue) {
    (void)device, (void)stream;
    TN_REQUIRE(out_queue);
    *out_queue = NULL;
    return no_backend();
}

tn_status tn_cuda_device_get_native(tn_device *device, struct CUctx_st **out_context) {
    (void)device;
    TN_REQUIRE(out_context);
    *out_context = NULL;
    return no_backend();
}

tn_status tn_cuda_queue_get_native(tn_queue *queue, struct CUstream_st **out_stream) {
    (void)queue;
    TN_REQUIRE(out_stream);
    *out_stream = NULL;
    return no_backend();
}

tn_status tn_cuda_check_launch(tn_device *device, struct CUfunc_st *function, uint64_t block_x,
                               uint64_t block_y, uint64_t block_z) {
    (void)device, (void)function, (void)block_x, (void)block_y, (void)block_z;
    return no_backend();
}

#endif
