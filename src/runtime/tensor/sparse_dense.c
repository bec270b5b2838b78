/* Converting between sparse and dense tensors, in host memory.
 *
 * Both formats store some of the dense tensor's equal "items", in order: its rows, or its entries.
 */
#include "runtime/tensor/buffer/access.h"
#include "runtime/tensor/runs.h"
#include "runtime/tensor/sparse.h"

/* Host copies of the three arrays and of the dense elements. Each is NULL until it is needed. */
typedef struct scratch {
    uint8_t *arrays[TN_SPARSE_ARRAYS];
    uint8_t *dense;
} scratch;

static void free_scratch(scratch *copies) {
    for (size_t array = 0; array < TN_SPARSE_ARRAYS; array++) {
        free(copies->arrays[array]);
    }
    free(copies->dense);
}

static int64_t *index_array(const scratch *copies, size_t array) {
    return (int64_t *)(void *)copies->arrays[array];
}

static uint64_t get_item_bits(const tn_sparse *sparse) {
    const tn_layout *dense = &sparse->dense->layout;
    return dense->element_count / tn_max(tn_sparse_get_capacity(sparse), 1) * dense->element_bits;
}

/* Leaves `*out_copy` NULL for a tensor with no elements. */
static tn_status read_copy(tn_queue *queue, tn_tensor *tensor, uint8_t **out_copy) {
    uint64_t size_bytes = tn_layout_size_bytes(&tensor->layout);
    if (size_bytes != 0) {
        TN_TRY(tn_scratch_allocate(size_bytes, out_copy));
    }
    return tn_tensor_read(queue, *out_copy, tensor, size_bytes);
}

static tn_status read_indices(tn_queue *queue, const tn_sparse *sparse, scratch *copies) {
    TN_TRY(tn_sparse_check_handle(sparse));
    for (size_t array = 0; array < TN_SPARSE_VALUES; array++) {
        TN_TRY(read_copy(queue, sparse->arrays[array], &copies->arrays[array]));
    }
    return tn_sparse_check_indices(sparse, sparse->count, index_array(copies, TN_SPARSE_ROW_STARTS),
                                   index_array(copies, TN_SPARSE_INDICES));
}

tn_status tn_sparse_check(tn_queue *queue, tn_sparse *sparse) {
    scratch copies = {0};
    tn_status status = read_indices(queue, sparse, &copies);
    free_scratch(&copies);
    return status;
}

static void spread_items(const tn_sparse *sparse, const scratch *copies) {
    const int64_t *row_starts = index_array(copies, TN_SPARSE_ROW_STARTS);
    const int64_t *indices = index_array(copies, TN_SPARSE_INDICES);
    int64_t item_bits = (int64_t)get_item_bits(sparse);
    int64_t row = 0;
    for (int64_t stored = 0; item_bits != 0 && stored < (int64_t)sparse->count; stored++) {
        int64_t item = indices[stored];
        if (sparse->format == TN_SPARSE_CSR) {
            while (stored >= row_starts[row + 1]) {
                row++;
            }
            item += row * sparse->dense->layout.shape[1];
        }
        tn_bits_copy(copies->dense, item * item_bits, copies->arrays[TN_SPARSE_VALUES],
                     stored * item_bits, (uint64_t)item_bits);
    }
}

static tn_status to_dense(tn_queue *queue, tn_tensor *to, const tn_sparse *from, scratch *copies,
                          tn_point *out_point) {
    TN_TRY(tn_sparse_check_handle(from));
    TN_TRY(tn_tensor_check_alike(to, from->dense));
    TN_TRY(read_indices(queue, from, copies));
    TN_TRY(read_copy(queue, from->arrays[TN_SPARSE_VALUES], &copies->arrays[TN_SPARSE_VALUES]));
    uint64_t size_bytes = tn_layout_size_bytes(&to->layout);
    TN_TRY(tn_scratch_allocate(size_bytes, &copies->dense));
    spread_items(from, copies);
    return tn_tensor_write(queue, to, copies->dense, size_bytes, out_point);
}

tn_status tn_sparse_to_dense(tn_queue *queue, tn_tensor *to, tn_sparse *from, tn_point *out_point) {
    scratch copies = {0};
    tn_point point = {0};
    tn_status status = to_dense(queue, to, from, &copies, &point);
    free_scratch(&copies);
    return tn_access_end(status, queue, point, out_point);
}

static uint64_t count_items(const tn_sparse *sparse, const uint8_t *dense) {
    uint64_t item_bits = get_item_bits(sparse);
    uint64_t capacity = item_bits != 0 ? tn_sparse_get_capacity(sparse) : 0;
    uint64_t count = 0;
    for (uint64_t item = 0; item < capacity; item++) {
        count += tn_bits_any(dense, item * item_bits, item_bits);
    }
    return count;
}

static void gather_items(const tn_sparse *sparse, const scratch *copies) {
    const int64_t *shape = sparse->dense->layout.shape;
    bool is_csr = sparse->format == TN_SPARSE_CSR;
    int64_t item_bits = (int64_t)get_item_bits(sparse);
    int64_t row_items = is_csr ? shape[1] : 1;
    int64_t stored = 0;
    for (int64_t row = 0; row < shape[0]; row++) {
        for (int64_t column = 0; column < row_items; column++) {
            int64_t bit = (row * row_items + column) * item_bits;
            if (tn_bits_any(copies->dense, (uint64_t)bit, (uint64_t)item_bits)) {
                tn_bits_copy(copies->arrays[TN_SPARSE_VALUES], stored * item_bits, copies->dense,
                             bit, (uint64_t)item_bits);
                index_array(copies, TN_SPARSE_INDICES)[stored++] = is_csr ? column : row;
            }
        }
        if (is_csr) {
            index_array(copies, TN_SPARSE_ROW_STARTS)[row + 1] = stored;
        }
    }
}

static tn_status from_dense(tn_queue *queue, tn_sparse *to, tn_tensor *from, scratch *copies,
                            tn_point *out_point) {
    TN_TRY(tn_sparse_check_handle(to));
    TN_TRY(tn_tensor_check_alike(to->dense, from));
    TN_TRY(read_copy(queue, from, &copies->dense));
    uint64_t count = count_items(to, copies->dense);
    if (count != 0) {
        uint8_t **arrays = copies->arrays;
        if (to->format == TN_SPARSE_CSR) {
            uint64_t rows = (uint64_t)from->layout.shape[0];
            TN_TRY(
                tn_scratch_allocate((rows + 1) * sizeof(int64_t), &arrays[TN_SPARSE_ROW_STARTS]));
        }
        TN_TRY(tn_scratch_allocate(count * sizeof(int64_t), &arrays[TN_SPARSE_INDICES]));
        TN_TRY(tn_scratch_allocate(tn_bytes_for_bits(count * get_item_bits(to)),
                                   &arrays[TN_SPARSE_VALUES]));
        gather_items(to, copies);
    }
    return tn_sparse_write(queue, to, count, index_array(copies, TN_SPARSE_ROW_STARTS),
                           index_array(copies, TN_SPARSE_INDICES), copies->arrays[TN_SPARSE_VALUES],
                           out_point);
}

tn_status tn_sparse_from_dense(tn_queue *queue, tn_sparse *to, tn_tensor *from,
                               tn_point *out_point) {
    scratch copies = {0};
    tn_point point = {0};
    tn_status status = from_dense(queue, to, from, &copies, &point);
    free_scratch(&copies);
    return tn_access_end(status, queue, point, out_point);
}
