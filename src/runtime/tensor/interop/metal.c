/* A buffer's MTLBuffer. */
#include "tenure/metal.h"

#include "runtime/tensor/interop/native.h"

tn_status tn_metal_buffer_get_native(tn_buffer *buffer, void **out_mtl_buffer,
                                     uint64_t *out_offset_bytes) {
    TN_REQUIRE(out_mtl_buffer);
    *out_mtl_buffer = NULL;
    TN_REQUIRE(out_offset_bytes);
    *out_offset_bytes = 0;
    TN_TRY(tn_native_check(buffer, TN_DLPACK_METAL, "a Metal"));
    if (buffer->pool == NULL && tn_buffer_is_host(buffer)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the buffer is borrowed host memory, which is in no "
                       "MTLBuffer: borrow the MTLBuffer, or use a pinned pool");
    }
    tn_location location;
    TN_TRY(tn_buffer_locate(buffer, 0, &location));
    tn_object_place place = tn_native_find_place(&location);
    *out_mtl_buffer = place.object;
    *out_offset_bytes = place.offset_bytes;
    return TN_OK;
}
