/* A buffer's MTLBuffer. */
#include "tenure/metal.h"

#include "runtime/tensor/interop/native.h"

tn_status tn_metal_buffer_get_native(tn_buffer *buffer, void **out_mtl_buffer,
                                     uint64_t *out_offset_bytes) {
    TN_REQUIRE(out_mtl_buffer);
    *out_mtl_buffer = NULL;
    TN_REQUIRE(out_offset_bytes);
    return tn_native_find_object(buffer, TN_DLPACK_METAL, "a Metal", out_mtl_buffer,
                                 out_offset_bytes);
}
