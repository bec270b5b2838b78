/* What checked mode and the rest of this folder need from each other. */
#ifndef TN_RUNTIME_TENSOR_BUFFER_CHECKED_H
#define TN_RUNTIME_TENSOR_BUFFER_CHECKED_H

#include "runtime/tensor/buffer/buffer.h"

/* Storage for a handle that is watched, or NULL. */
tn_handle *tn_check_allocate_handle(tn_handle_kind kind, size_t size_bytes);

/* In dlpack.c. NULL once the export's deleter has run. */
const tn_buffer *tn_dlpack_get_exported_buffer(const void *managed);

#endif
