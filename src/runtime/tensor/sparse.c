/* A sparse tensor's life, and the rules for its index arrays. */
#include "runtime/tensor/sparse.h"

#include <inttypes.h>
#include <string.h>

#include "base/sized.h"
#include "runtime/tensor/buffer/access.h"

static const tn_dtype index_dtype = {TN_DTYPE_INT, 64, 1};

tn_status tn_sparse_check_handle(const tn_sparse *sparse) {
    TN_TRY(tn_handle_check(TN_HANDLE_SPARSE, sparse));
    return tn_device_check(tn_pool_get_device(sparse->pool));
}

uint64_t tn_sparse_get_capacity(const tn_sparse *sparse) {
    const tn_layout *dense = &sparse->dense->layout;
    return sparse->format == TN_SPARSE_CSR ? dense->element_count : (uint64_t)dense->shape[0];
}

static tn_status check_count(const tn_sparse *sparse, uint64_t count) {
    TN_TRY(tn_sparse_check_handle(sparse));
    const tn_layout *dense = &sparse->dense->layout;
    if (count > tn_sparse_get_capacity(sparse)) {
        return tn_fail(TN_INVALID_ARGUMENT, "cannot store %" PRIu64 " %s of a tensor of shape %s",
                       count, sparse->format == TN_SPARSE_CSR ? "entries" : "rows",
                       tn_shape_format(dense->rank, dense->shape).text);
    }
    return TN_OK;
}

static void release_arrays(tn_tensor *arrays[TN_SPARSE_ARRAYS]) {
    for (size_t array = 0; array < TN_SPARSE_ARRAYS; array++) {
        tn_tensor_release(arrays[array]);
    }
}

static tn_status describe_array(const tn_sparse *sparse, size_t array, uint64_t count,
                                tn_tensor **out_tensor) {
    const tn_layout *dense = &sparse->dense->layout;
    bool is_csr = sparse->format == TN_SPARSE_CSR;
    int64_t shape[TN_MAX_RANK];
    memcpy(shape, dense->shape, dense->rank * sizeof *shape);
    shape[0] = (int64_t)count;
    if (array == TN_SPARSE_VALUES) {
        return tn_tensor_describe(sparse->dense->dtype, is_csr ? 1 : dense->rank, shape, NULL, 0,
                                  out_tensor);
    }
    if (array == TN_SPARSE_ROW_STARTS) {
        shape[0] = is_csr && count != 0 ? (int64_t)tn_min(dense->shape[0], INT64_MAX - 1) + 1 : 0;
    }
    return tn_tensor_describe(index_dtype, 1, shape, NULL, 0, out_tensor);
}

/* Makes arrays for `count`, over the present buffers if `reuses` and they are large enough. The
 * caller passes them to finish_change, even after a failure. */
static tn_status make_arrays(const tn_sparse *sparse, uint64_t count, bool reuses,
                             tn_tensor *arrays[TN_SPARSE_ARRAYS]) {
    for (size_t array = 0; array < TN_SPARSE_ARRAYS; array++) {
        TN_TRY(describe_array(sparse, array, count, &arrays[array]));
        uint64_t size_bytes = tn_layout_size_bytes(&arrays[array]->layout);
        tn_buffer *buffer = reuses ? sparse->arrays[array]->buffer : NULL;
        if (buffer != NULL && size_bytes <= buffer->lease.size_bytes) {
            tn_buffer_retain(buffer);
        } else {
            TN_TRY(tn_buffer_create(sparse->pool, size_bytes, NULL, &buffer));
        }
        tn_status status = tn_tensor_attach(arrays[array], buffer, 0);
        tn_buffer_release(buffer);
        TN_TRY(status);
    }
    return TN_OK;
}

/* Installs all of the new arrays, or if `status` is a failure, none. */
static tn_status finish_change(tn_status status, tn_sparse *sparse, uint64_t count,
                               tn_tensor *arrays[TN_SPARSE_ARRAYS]) {
    if (status != TN_OK) {
        release_arrays(arrays);
        return status;
    }
    release_arrays(sparse->arrays);
    memcpy(sparse->arrays, arrays, sizeof sparse->arrays);
    sparse->count = count;
    return TN_OK;
}

static tn_status check_format(tn_sparse_format format, uint32_t rank) {
    if (format != TN_SPARSE_ROWS && format != TN_SPARSE_CSR) {
        return tn_fail(TN_INVALID_ARGUMENT, "unknown sparse format %d", (int)format);
    }
    if (format == TN_SPARSE_CSR ? rank != 2 : rank == 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s, not %" PRIu32,
                       format == TN_SPARSE_CSR ? "a CSR tensor has rank 2"
                                               : "a row-sparse tensor has rank 1 or more",
                       rank);
    }
    return TN_OK;
}

tn_status tn_sparse_create(tn_pool *pool, tn_sparse_format format, tn_dtype dtype, uint32_t rank,
                           const int64_t *shape, tn_sparse **out_sparse) {
    TN_REQUIRE(out_sparse);
    *out_sparse = NULL;
    TN_REQUIRE(pool);
    TN_TRY(check_format(format, rank));
    tn_sparse *sparse = tn_handle_create(TN_HANDLE_SPARSE, sizeof *sparse);
    TN_TRY_MEMORY(sparse);
    *sparse = (tn_sparse){.handle.references = 1, .pool = tn_pool_retain(pool), .format = format};
    tn_status status = tn_tensor_describe(dtype, rank, shape, NULL, 0, &sparse->dense);
    if (status == TN_OK) {
        status = make_arrays(sparse, 0, false, sparse->arrays);
    }
    if (status != TN_OK) {
        tn_sparse_release(sparse);
        return status;
    }
    *out_sparse = sparse;
    return TN_OK;
}

tn_sparse *tn_sparse_retain(tn_sparse *sparse) {
    return tn_handle_retain(TN_HANDLE_SPARSE, sparse);
}

void tn_sparse_release(tn_sparse *sparse) {
    if (sparse != NULL && tn_handle_drop(TN_HANDLE_SPARSE, &sparse->handle)) {
        release_arrays(sparse->arrays);
        tn_tensor_release(sparse->dense);
        tn_pool_release(sparse->pool);
        tn_handle_destroy(TN_HANDLE_SPARSE, &sparse->handle, sizeof *sparse);
    }
}

tn_status tn_sparse_get_info(const tn_sparse *sparse, tn_sparse_info *info) {
    TN_REQUIRE(info);
    tn_status status = tn_sparse_check_handle(sparse);
    if (status != TN_OK) {
        tn_ignore(tn_sized_write("tn_sparse_info", info, NULL, sizeof *info));
        return status;
    }
    tn_sparse_info ours = {.format = sparse->format,
                           .rank = sparse->dense->layout.rank,
                           .shape = sparse->dense->layout.shape,
                           .count = sparse->count,
                           .row_starts = sparse->arrays[TN_SPARSE_ROW_STARTS],
                           .indices = sparse->arrays[TN_SPARSE_INDICES],
                           .values = sparse->arrays[TN_SPARSE_VALUES]};
    return tn_sized_write("tn_sparse_info", info, &ours, sizeof ours);
}

tn_status tn_sparse_resize(tn_sparse *sparse, uint64_t count) {
    TN_TRY(check_count(sparse, count));
    tn_tensor *arrays[TN_SPARSE_ARRAYS] = {0};
    return finish_change(make_arrays(sparse, count, true, arrays), sparse, count, arrays);
}

/* Checks `indices[first]` up to `indices[end]`, which number the `noun`s below `limit`. */
static tn_status check_rising(const int64_t *indices, int64_t first, int64_t end, int64_t limit,
                              const char *noun) {
    for (int64_t at = first; at < end; at++) {
        if (indices[at] < 0 || indices[at] >= limit) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "indices[%" PRId64 "] is %" PRId64 ", and the tensor has %" PRId64
                           " %ss",
                           at, indices[at], limit, noun);
        }
        if (at > first && indices[at] <= indices[at - 1]) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "indices[%" PRId64 "] is %" PRId64 " after %" PRId64
                           ": sort the %ss and merge repeats",
                           at, indices[at], indices[at - 1], noun);
        }
    }
    return TN_OK;
}

static tn_status check_row_starts(const int64_t *row_starts, int64_t rows, int64_t count) {
    if (row_starts[0] != 0 || row_starts[rows] != count) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "row_starts runs from %" PRId64 " to %" PRId64
                       ": it must run from 0 to the count, %" PRId64,
                       row_starts[0], row_starts[rows], count);
    }
    for (int64_t row = 1; row <= rows; row++) {
        if (row_starts[row] < row_starts[row - 1]) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "row_starts[%" PRId64 "] is %" PRId64 " after %" PRId64
                           ": it must not fall",
                           row, row_starts[row], row_starts[row - 1]);
        }
    }
    return TN_OK;
}

tn_status tn_sparse_check_indices(const tn_sparse *sparse, uint64_t count,
                                  const int64_t *row_starts, const int64_t *indices) {
    const int64_t *shape = sparse->dense->layout.shape;
    if (count != 0 && indices == NULL) {
        return tn_fail(TN_INVALID_ARGUMENT, "indices is NULL, but the count is %" PRIu64, count);
    }
    if (sparse->format == TN_SPARSE_ROWS) {
        return row_starts == NULL
                   ? check_rising(indices, 0, (int64_t)count, shape[0], "row")
                   : tn_fail(TN_INVALID_ARGUMENT, "a row-sparse tensor takes no row_starts");
    }
    if (row_starts == NULL) {
        return count == 0 ? TN_OK : tn_fail(TN_INVALID_ARGUMENT, "a CSR tensor needs row_starts");
    }
    TN_TRY(check_row_starts(row_starts, shape[0], (int64_t)count));
    for (int64_t row = 0; count != 0 && row < shape[0]; row++) {
        TN_TRY(check_rising(indices, row_starts[row], row_starts[row + 1], shape[1], "column"));
    }
    return TN_OK;
}

tn_status tn_sparse_write(tn_queue *queue, tn_sparse *to, uint64_t count, const int64_t *row_starts,
                          const int64_t *indices, const void *values, tn_point *out_point) {
    const void *sources[TN_SPARSE_ARRAYS] = {row_starts, indices, values};
    tn_tensor *arrays[TN_SPARSE_ARRAYS] = {0};
    tn_point point = {0};
    tn_status status = check_count(to, count);
    if (status == TN_OK) {
        status = tn_sparse_check_indices(to, count, row_starts, indices);
    }
    if (status == TN_OK) {
        status = make_arrays(to, count, false, arrays);
    }
    for (size_t array = 0; status == TN_OK && array < TN_SPARSE_ARRAYS; array++) {
        status = tn_tensor_write(queue, arrays[array], sources[array],
                                 tn_layout_size_bytes(&arrays[array]->layout), &point);
    }
    tn_status ended = tn_access_end(status, queue, point, out_point);
    return finish_change(status != TN_OK ? status : ended, to, count, arrays);
}
