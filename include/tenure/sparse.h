/* Sparse tensors: values, and the int64 index arrays that place them. An entry that is not stored
 * is all zero bits.
 *
 * Retain and release are thread-safe. A call that changes a sparse tensor must not run beside
 * another call on it. `queue` and `out_point` are as for tn_buffer_copy. */
#ifndef TENURE_SPARSE_H
#define TENURE_SPARSE_H

#include <stdint.h>

#include "tenure/tensor.h"

TN_BEGIN_DECLS

typedef struct tn_sparse tn_sparse;

typedef enum tn_sparse_format {
    /* Whole rows of a tensor of rank 1 or more. `indices` are their numbers, rising. */
    TN_SPARSE_ROWS = 1,
    /* Single entries of a matrix. Row r has those from `row_starts[r]` up to `row_starts[r + 1]`,
     * and `indices` are their columns, rising within each row. */
    TN_SPARSE_CSR = 2,
} tn_sparse_format;

/* The pointers are borrowed until the sparse tensor is changed or released. */
typedef struct tn_sparse_info {
    uint64_t struct_size; /* Set to sizeof(tn_sparse_info) before the call. */
    uint32_t format;      /* A tn_sparse_format. */
    uint32_t rank;
    const int64_t *shape;  /* Of the dense tensor. */
    uint64_t count;        /* Stored rows or entries. */
    tn_tensor *row_starts; /* Shape (rows + 1) for CSR; empty for rows, or if `count` is zero. */
    tn_tensor *indices;    /* Shape (count). */
    tn_tensor *values;     /* Shape (count) for CSR; (count, the other dimensions) for rows. */
} tn_sparse_info;

/* Creates a sparse tensor that stores nothing and so takes no memory yet. It retains `pool`, from
 * which all its arrays come. The caller owns the result. Does not wait. */
TN_API TN_MUST_CHECK tn_status tn_sparse_create(tn_pool *pool, tn_sparse_format format,
                                                tn_dtype dtype, uint32_t rank, const int64_t *shape,
                                                tn_sparse **out_sparse);

/* Adds a reference and returns `sparse`. Takes NULL. Does not wait. */
TN_API tn_sparse *tn_sparse_retain(tn_sparse *sparse);

/* Drops a reference. Takes NULL. Does not wait. */
TN_API void tn_sparse_release(tn_sparse *sparse);

/* Fills the first `info->struct_size` bytes of `info`. Does not wait. */
TN_API TN_MUST_CHECK tn_status tn_sparse_get_info(const tn_sparse *sparse, tn_sparse_info *info);

/* Sizes the arrays for `count` rows or entries, which the caller then fills. Each grows as
 * tn_tensor_resize does, and may wait as that does. */
TN_API TN_MUST_CHECK tn_status tn_sparse_resize(tn_sparse *sparse, uint64_t count);

/* Checks arrays in host memory, then stores copies of them in new buffers; waits as
 * tn_buffer_write does. `row_starts` is NULL for TN_SPARSE_ROWS, and all three may be if `count` is
 * zero. After a failure `to` is as it was. */
TN_API TN_MUST_CHECK tn_status tn_sparse_write(tn_queue *queue, tn_sparse *to, uint64_t count,
                                               const int64_t *row_starts, const int64_t *indices,
                                               const void *values, tn_point *out_point);

/* Waits for the index arrays and checks them. TN_INVALID_ARGUMENT names the first bad entry. */
TN_API TN_MUST_CHECK tn_status tn_sparse_check(tn_queue *queue, tn_sparse *sparse);

/* The conversions need the same shape and data type on both sides, which may be on any devices.
 * They wait for the source and convert on the calling thread, which may take host memory as large
 * as the dense tensor. */

/* Stores every row or entry of `from` that has a bit set, as tn_sparse_write does. */
TN_API TN_MUST_CHECK tn_status tn_sparse_from_dense(tn_queue *queue, tn_sparse *to, tn_tensor *from,
                                                    tn_point *out_point);

/* Checks the index arrays, then writes every element of `to`. */
TN_API TN_MUST_CHECK tn_status tn_sparse_to_dense(tn_queue *queue, tn_tensor *to, tn_sparse *from,
                                                  tn_point *out_point);

TN_END_DECLS

#endif
