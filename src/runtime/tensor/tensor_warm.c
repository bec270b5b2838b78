/* The entries for creating and releasing a tensor, with their warm path.
 *
 * A plain tensor whose buffer no queue has used is kept, on release, together with the buffer's
 * handle. Such a pair differs from a new one only in its type, shape and lease, so those are all
 * that the next creation sets. Anything else, errors too, is left to tensor.c. */
#include "runtime/tensor/tensor.h"

_Static_assert(offsetof(tn_tensor, buffer) == offsetof(tn_handle_pair, partner),
               "a tensor starts as a pair does");

static inline tn_buffer *get_buffer(const tn_tensor *tensor) {
    return atomic_load_explicit(&tensor->buffer, memory_order_relaxed);
}

/* Describes the shelf's latest tensor, if the request is for a plain one. */
static inline bool describe(tn_tensor *tensor, tn_dtype dtype, uint32_t rank,
                            const int64_t *shape) {
    if (TN_UNLIKELY(rank > TN_TENSOR_INLINE_RANK || shape == NULL || !tn_dtype_is_valid(dtype))) {
        return false;
    }
    ASAN_UNPOISON_MEMORY_REGION(tensor, sizeof *tensor);
    tn_layout *layout = &tensor->layout;
    tensor->dtype = dtype;
    layout->rank = rank;
    layout->element_bits = (uint32_t)dtype.bits * dtype.lanes;
    return tn_shape_store(rank, shape, layout->element_bits, tensor->dimensions,
                          &layout->element_count) &&
           layout->element_count != 0;
}

__attribute__((cold, noinline)) static tn_status abandon(tn_status status, tn_tensor **out_tensor) {
    tn_tensor *tensor = *out_tensor;
    *out_tensor = NULL;
    tn_handle_destroy(TN_HANDLE_BUFFER, &get_buffer(tensor)->handle, sizeof(tn_buffer));
    tn_handle_destroy(TN_HANDLE_TENSOR, &tensor->handle, sizeof *tensor);
    return status;
}

tn_status tn_tensor_create(tn_pool *pool, tn_dtype dtype, uint32_t rank, const int64_t *shape,
                           const tn_tensor_options *options, tn_tensor **out_tensor) {
    tn_handle_shelf *shelf = &tn_handle_shelves[TN_HANDLE_PAIR];
    if (TN_UNLIKELY(options != NULL || pool == NULL || out_tensor == NULL || shelf->first == NULL ||
                    !describe((tn_tensor *)shelf->first, dtype, rank, shape))) {
        return tn_tensor_construct(pool, dtype, rank, shape, options, out_tensor);
    }
    tn_tensor *tensor = tn_shelf_take(shelf, sizeof *tensor);
    uint64_t size_bytes = tn_layout_size_bytes(&tensor->layout);
    tn_buffer *buffer = get_buffer(tensor);
    atomic_store_explicit(&buffer->handle.references, 1, memory_order_relaxed);
    buffer->pool = pool;
    *out_tensor = tensor;
    tn_status status = tn_lease_acquire(pool, size_bytes, 0, 0, &buffer->lease, &buffer->inherited);
    return TN_LIKELY(status == TN_OK) ? TN_OK : abandon(status, out_tensor);
}

static inline void release_pair(tn_handle_shelf *shelf, tn_tensor *tensor) {
    tn_buffer *buffer = get_buffer(tensor);
    atomic_store_explicit(&buffer->handle.references, 0, memory_order_relaxed);
    tn_shelf_put(shelf, &tensor->handle, sizeof *tensor);
    tn_lease_release(buffer->pool, &buffer->lease, NULL); /* Runs no callback that could take it. */
}

__attribute__((noinline)) static void release_without_room(tn_tensor *tensor) {
    if (tn_handles_make_room(TN_HANDLE_PAIR)) {
        release_pair(&tn_handle_shelves[TN_HANDLE_PAIR], tensor);
    } else {
        tn_tensor_drop(tensor);
    }
}

void tn_tensor_release(tn_tensor *tensor) {
    if (tensor == NULL) {
        return;
    }
    tn_handle_shelf *shelf = &tn_handle_shelves[TN_HANDLE_PAIR];
    if (TN_UNLIKELY(!tn_handle_has_one_owner(&tensor->handle) || !tensor->is_plain ||
                    !tn_handle_has_one_owner(&get_buffer(tensor)->handle) ||
                    !tn_buffer_is_untouched(get_buffer(tensor)))) {
        tn_tensor_drop(tensor);
    } else if (TN_LIKELY(shelf->room != 0)) {
        release_pair(shelf, tensor);
    } else {
        release_without_room(tensor);
    }
}
