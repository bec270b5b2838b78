/* What the calls that give a buffer's native handle share. */
#ifndef TN_RUNTIME_TENSOR_INTEROP_NATIVE_H
#define TN_RUNTIME_TENSOR_INTEROP_NATIVE_H

#include "memory/device/common/steps.h"
#include "runtime/tensor/buffer/buffer.h"

/* Fails unless the buffer's device is of that type. `kind` is such as "a CUDA". */
static inline tn_status tn_native_check(tn_buffer *buffer, int32_t dlpack_type, const char *kind) {
    TN_TRY(tn_buffer_check(buffer));
    const tn_device *device = tn_buffer_get_device(buffer);
    if (device->dlpack_type != dlpack_type) {
        return tn_fail(TN_INVALID_ARGUMENT, "the buffer is on %s, which is not %s device",
                       device->name, kind);
    }
    return TN_OK;
}

/* Locates the first byte, if it is device memory of that type. */
static inline tn_status tn_native_locate(tn_buffer *buffer, int32_t dlpack_type, const char *kind,
                                         tn_location *out_location) {
    TN_TRY(tn_native_check(buffer, dlpack_type, kind));
    TN_TRY(tn_buffer_locate(buffer, 0, out_location));
    if (out_location->host_address != NULL) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the buffer is pinned host memory: use tn_buffer_get_pointer");
    }
    return TN_OK;
}

/* For a backend with `has_block_objects`. Gives NULL and zero for size zero. */
static inline tn_object_place tn_native_find_place(const tn_location *location) {
    return location->block != NULL
               ? tn_object_place_find(location->block, location->block_offset_bytes)
               : (tn_object_place){0};
}

#endif
