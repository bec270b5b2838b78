/* Moving bytes in and out of buffers, for callers that have checked their arguments. Sizes are
 * not zero, and `out_point` is not NULL. A NULL queue means the calling thread. */
#ifndef TN_RUNTIME_TENSOR_BUFFER_TRANSFER_H
#define TN_RUNTIME_TENSOR_BUFFER_TRANSFER_H

#include "runtime/tensor/buffer/buffer.h"

/* A byte of a buffer. */
typedef struct tn_place {
    tn_buffer *buffer;
    uint64_t offset_bytes;
} tn_place;

/* Writes bytes [first_byte, first_byte + size_bytes) of some stream to `to`. `first_byte` is a
 * multiple of 1 MiB. */
typedef void (*tn_producer)(const void *context, uint8_t *to, uint64_t first_byte,
                            uint64_t size_bytes);

TN_MUST_CHECK tn_status tn_transfer_copy(tn_queue *queue, tn_place to, tn_place from,
                                         uint64_t size_bytes, tn_point *out_point);

TN_MUST_CHECK tn_status tn_transfer_fill(tn_queue *queue, tn_place to, uint64_t size_bytes,
                                         const void *pattern, size_t pattern_bytes,
                                         tn_point *out_point);

TN_MUST_CHECK tn_status tn_transfer_write(tn_queue *queue, tn_place to, const void *from,
                                          uint64_t size_bytes, tn_point *out_point);

TN_MUST_CHECK tn_status tn_transfer_read(tn_queue *queue, void *to, tn_place from,
                                         uint64_t size_bytes);

TN_MUST_CHECK tn_status tn_transfer_upload(tn_queue *queue, tn_place to, uint64_t size_bytes,
                                           tn_producer produce, const void *context,
                                           tn_point *out_point);

/* Waits until the calling thread may touch a host buffer as if it were `queue`'s next work. */
TN_MUST_CHECK tn_status tn_transfer_join(tn_queue *queue, tn_buffer *buffer);

#endif
