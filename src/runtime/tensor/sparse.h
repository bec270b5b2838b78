/* The sparse tensor object. */
#ifndef TN_RUNTIME_TENSOR_SPARSE_H
#define TN_RUNTIME_TENSOR_SPARSE_H

#include "runtime/tensor/tensor.h"
#include "tenure/sparse.h"

enum {
    TN_SPARSE_ROW_STARTS,
    TN_SPARSE_INDICES,
    TN_SPARSE_VALUES,
    TN_SPARSE_ARRAYS
};

struct tn_sparse {
    tn_handle handle;
    tn_pool *pool;
    tn_sparse_format format;
    tn_tensor *dense; /* Only described: the data type and the shape. */
    uint64_t count;
    tn_tensor *arrays[TN_SPARSE_ARRAYS];
};

/* TN_INVALID_ARGUMENT for NULL or a handle that is seen to be released; TN_FORKED in a child. */
TN_MUST_CHECK tn_status tn_sparse_check_handle(const tn_sparse *sparse);

/* The most rows or entries that it can store. */
uint64_t tn_sparse_get_capacity(const tn_sparse *sparse);

/* Checks index arrays in host memory. `row_starts` may be NULL if it is not needed. */
TN_MUST_CHECK tn_status tn_sparse_check_indices(const tn_sparse *sparse, uint64_t count,
                                                const int64_t *row_starts, const int64_t *indices);

#endif
