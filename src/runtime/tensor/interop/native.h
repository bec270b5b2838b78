/* What the calls that give a buffer's native handle share. */
#ifndef TN_RUNTIME_TENSOR_INTEROP_NATIVE_H
#define TN_RUNTIME_TENSOR_INTEROP_NATIVE_H

#include "runtime/tensor/buffer/buffer.h"

/* Locates the first byte, if it is device memory of that type. `kind` is such as "a CUDA". */
static inline tn_status tn_native_locate(tn_buffer *buffer, int32_t dlpack_type, const char *kind,
                                         tn_location *out_location) {
    TN_TRY(tn_buffer_check(buffer));
    const tn_device *device = tn_buffer_get_device(buffer);
    if (device->dlpack_type != dlpack_type) {
        return tn_fail(TN_INVALID_ARGUMENT, "the buffer is on %s, which is not %s device",
                       device->name, kind);
    }
    TN_TRY(tn_buffer_locate(buffer, 0, out_location));
    if (out_location->host_address != NULL) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the buffer is pinned host memory: use tn_buffer_get_pointer");
    }
    return TN_OK;
}

/* The same for a backend with `has_block_objects`. Gives NULL and zero for size zero. */
static inline tn_status tn_native_find_object(tn_buffer *buffer, int32_t dlpack_type,
                                              const char *kind, void **out_object,
                                              uint64_t *out_offset_bytes) {
    *out_offset_bytes = 0;
    tn_location location;
    TN_TRY(tn_native_locate(buffer, dlpack_type, kind, &location));
    *out_object = location.block != NULL ? location.block->object : NULL;
    *out_offset_bytes = location.block != NULL ? location.block_offset_bytes : 0;
    return TN_OK;
}

#endif
