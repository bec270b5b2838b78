/* What the public calls that read or write a buffer check first and do last. */
#ifndef TN_RUNTIME_TENSOR_BUFFER_ACCESS_H
#define TN_RUNTIME_TENSOR_BUFFER_ACCESS_H

#include "runtime/tensor/buffer/transfer.h"

/* Checks that `queue` can read, or also write, `buffer`. */
TN_MUST_CHECK tn_status tn_access_check(const tn_queue *queue, const tn_buffer *buffer,
                                        bool writes);

/* True if two ranges share a byte, also where two buffers borrow the same memory. */
bool tn_access_overlaps(tn_place to, uint64_t to_bytes, tn_place from, uint64_t from_bytes);

/* Ends a public call: hands `point` over, or clears `out_point`, which may be NULL. A call
 * that queued nothing gets a point after the queue's earlier work. Returns the call's status. */
TN_MUST_CHECK tn_status tn_access_end(tn_status status, tn_queue *queue, tn_point point,
                                      tn_point *out_point);

#endif
