/* The tensor object. */
#ifndef TN_RUNTIME_TENSOR_TENSOR_H
#define TN_RUNTIME_TENSOR_TENSOR_H

#include "runtime/tensor/buffer/transfer.h"
#include "runtime/tensor/layout.h"

enum {
    TN_TENSOR_INLINE_RANK = 6
};

struct tn_tensor {
    tn_handle handle;
    tn_buffer *_Atomic buffer; /* NULL while delayed. */
    tn_layout layout;          /* Its shape is `dimensions`, or on the heap if that is too small. */
    tn_dtype dtype;
    uint16_t flags; /* TN_TENSOR_READ_ONLY, TN_TENSOR_PADDED */
    bool is_view;
    bool is_plain; /* Made with no options, with elements and an inline shape; never resized. */
    uint64_t offset_bytes;
    /* For later allocations. The pool is retained, and NULL unless the tensor began delayed. */
    tn_pool *pool;
    uint64_t alignment_bytes;
    uint64_t queue_id;
    int64_t dimensions[2 * TN_TENSOR_INLINE_RANK];
};

/* tn_tensor_create and tn_tensor_release without their warm path. `tensor` is not NULL. */
TN_MUST_CHECK tn_status tn_tensor_construct(tn_pool *pool, tn_dtype dtype, uint32_t rank,
                                            const int64_t *shape, const tn_tensor_options *options,
                                            tn_tensor **out_tensor);
void tn_tensor_drop(tn_tensor *tensor);

/* Makes a tensor with a checked layout and no buffer; `strides` may be NULL. The caller gives it
 * one with tn_tensor_attach, or releases it. */
TN_MUST_CHECK tn_status tn_tensor_describe(tn_dtype dtype, uint32_t rank, const int64_t *shape,
                                           const int64_t *strides, uint64_t flags,
                                           tn_tensor **out_tensor);

/* Makes a described tensor a view that retains `buffer`, if it fits there. */
TN_MUST_CHECK tn_status tn_tensor_attach(tn_tensor *tensor, tn_buffer *buffer,
                                         uint64_t offset_bytes);

/* The bytes that a tensor's elements lie in. */
static inline tn_extent tn_tensor_get_extent(const tn_tensor *tensor) {
    tn_extent extent;
    tn_layout_find_extent(&tensor->layout, &extent);
    return extent;
}

/* A view of packed elements may end in a byte whose other bits belong to something else. */
static inline bool tn_tensor_shares_last_byte(const tn_tensor *tensor) {
    return tensor->is_view && tensor->layout.element_count * tensor->layout.element_bits % 8 != 0;
}

/* Where its first element is. */
static inline tn_place tn_tensor_get_place(const tn_tensor *tensor) {
    return (tn_place){tensor->buffer, tensor->offset_bytes};
}

/* Checks that `queue` can read, or also write, the tensor, and allocates it if it is delayed. */
TN_MUST_CHECK tn_status tn_tensor_prepare(const tn_queue *queue, tn_tensor *tensor, bool writes);

bool tn_shapes_equal(const tn_tensor *first, const tn_tensor *second);

/* Refuses two tensors that differ in shape, data type or padding. */
TN_MUST_CHECK tn_status tn_tensor_check_alike(const tn_tensor *to, const tn_tensor *from);

/* Zeroed memory for at least one byte, to free(). */
TN_MUST_CHECK tn_status tn_scratch_allocate(uint64_t size_bytes, uint8_t **out_scratch);

#endif
