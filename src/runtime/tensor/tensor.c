/* A tensor's life: creating, viewing, resizing and releasing. */
#include "runtime/tensor/tensor.h"

#include <inttypes.h>
#include <string.h>

#include "base/sized.h"

static void free_dimensions(tn_tensor *tensor) {
    if (tensor->layout.shape != tensor->dimensions) {
        free(tensor->layout.shape);
    }
}

/* Fills in a layout whose `element_bits` is set and whose `shape` has room for the inline rank.
 * Even after a failure, `shape` may have become a block to free. */
static tn_status set_shape(tn_layout *layout, uint32_t rank, const int64_t *shape) {
    if (rank > TN_MAX_RANK || (rank != 0 && shape == NULL)) {
        tn_shape_explain(rank, shape, layout->element_bits);
        return TN_INVALID_ARGUMENT;
    }
    if (rank > TN_TENSOR_INLINE_RANK) {
        layout->shape = malloc(2 * sizeof *shape * rank);
        TN_REQUIRE_MEMORY(layout->shape, "no host memory for a shape of rank %" PRIu32, rank);
    }
    layout->rank = rank;
    if (!tn_shape_store(rank, shape, layout->element_bits, layout->shape, &layout->element_count)) {
        tn_shape_explain(rank, shape, layout->element_bits);
        return TN_INVALID_ARGUMENT;
    }
    return TN_OK;
}

static tn_status start(tn_dtype dtype, uint32_t rank, const int64_t *shape, uint64_t flags,
                       tn_tensor **out_tensor) {
    if (!tn_dtype_is_valid(dtype)) {
        tn_dtype_explain(dtype);
        return dtype.code >= TN_DTYPE_CODES ? TN_UNSUPPORTED : TN_INVALID_ARGUMENT;
    }
    tn_tensor *tensor = tn_handle_create(TN_HANDLE_TENSOR, sizeof *tensor);
    TN_TRY_MEMORY(tensor);
    uint32_t element_bits = (uint32_t)dtype.bits * dtype.lanes;
    tensor->flags = flags & TN_TENSOR_READ_ONLY;
    if ((flags & TN_TENSOR_PADDED) != 0 && element_bits % 8 != 0) {
        element_bits = (uint32_t)tn_round_up(element_bits, 8);
        tensor->flags |= TN_TENSOR_PADDED;
    }
    atomic_init(&tensor->buffer, NULL);
    tensor->layout.element_bits = element_bits;
    tensor->layout.shape = tensor->dimensions;
    tensor->dtype = dtype;
    tensor->is_view = false;
    tensor->is_plain = false;
    tensor->offset_bytes = 0;
    tensor->pool = NULL;
    tn_status status = set_shape(&tensor->layout, rank, shape);
    if (status != TN_OK) {
        tn_tensor_drop(tensor);
        return status;
    }
    *out_tensor = tensor;
    return TN_OK;
}

static tn_status check_flags(const char *type, uint64_t flags, uint64_t allowed) {
    if ((flags & ~allowed) != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s.flags does not take 0x%" PRIx64, type,
                       flags & ~allowed);
    }
    return TN_OK;
}

static tn_status read_options(tn_pool *pool, const tn_tensor_options *options,
                              tn_tensor_options *chosen, uint64_t *out_queue_id) {
    TN_TRY(tn_sized_read("tn_tensor_options", options, chosen, sizeof *chosen));
    TN_TRY(check_flags("tn_tensor_options", chosen->flags, TN_TENSOR_DELAYED | TN_TENSOR_PADDED));
    TN_TRY(tn_buffer_check_request(chosen->queue, chosen->alignment_bytes, out_queue_id));
    return tn_device_check(tn_pool_get_device(pool));
}

tn_status tn_tensor_construct(tn_pool *pool, tn_dtype dtype, uint32_t rank, const int64_t *shape,
                              const tn_tensor_options *options, tn_tensor **out_tensor) {
    if (out_tensor != NULL) {
        *out_tensor = NULL;
    }
    if (pool == NULL || out_tensor == NULL) {
        return tn_fail(TN_INVALID_ARGUMENT, "tn_tensor_create: %s is NULL",
                       pool == NULL ? "pool" : "out_tensor");
    }
    tn_tensor_options chosen = {0};
    uint64_t queue_id = 0;
    if (options != NULL) {
        TN_TRY(read_options(pool, options, &chosen, &queue_id));
    }
    tn_tensor *tensor = NULL;
    TN_TRY(start(dtype, rank, shape, chosen.flags, &tensor));
    uint64_t size_bytes = tn_layout_size_bytes(&tensor->layout);
    tensor->alignment_bytes = chosen.alignment_bytes;
    tensor->queue_id = queue_id;
    if ((chosen.flags & TN_TENSOR_DELAYED) != 0) {
        tensor->pool = tn_pool_retain(pool);
    } else {
        tn_buffer *buffer = NULL;
        tn_status status =
            tn_buffer_lease(pool, size_bytes, chosen.alignment_bytes, queue_id, &buffer);
        if (status != TN_OK) {
            tn_tensor_drop(tensor);
            return status;
        }
        atomic_init(&tensor->buffer, buffer);
    }
    tensor->is_plain = options == NULL && size_bytes != 0 && rank <= TN_TENSOR_INLINE_RANK;
    *out_tensor = tensor;
    return TN_OK;
}

tn_status tn_tensor_describe(tn_dtype dtype, uint32_t rank, const int64_t *shape,
                             const int64_t *strides, uint64_t flags, tn_tensor **out_tensor) {
    tn_tensor *tensor = NULL;
    TN_TRY(start(dtype, rank, shape, flags, &tensor));
    tensor->is_view = true;
    if (strides != NULL) {
        memcpy(tn_layout_strides(&tensor->layout), strides, rank * sizeof *strides);
        tn_extent extent;
        if (!tn_layout_find_extent(&tensor->layout, &extent)) {
            tn_tensor_drop(tensor);
            return tn_fail(TN_INVALID_ARGUMENT,
                           "strides %s of shape %s overflow: a tensor spans under 2^60 bytes",
                           tn_shape_format(rank, strides).text, tn_shape_format(rank, shape).text);
        }
    }
    *out_tensor = tensor;
    return TN_OK;
}

tn_status tn_tensor_attach(tn_tensor *tensor, tn_buffer *buffer, uint64_t offset_bytes) {
    uint64_t value_bytes = tn_bytes_for_bits(tn_dtype_real_bits(tensor->dtype));
    if (offset_bytes % value_bytes != 0) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "a view's offset of %" PRIu64 " bytes is not a multiple of its %" PRIu64
                       "-byte values",
                       offset_bytes, value_bytes);
    }
    tn_extent extent = tn_tensor_get_extent(tensor);
    uint64_t after_bytes = extent.size_bytes - extent.before_bytes;
    uint64_t capacity_bytes = buffer->lease.size_bytes;
    if (offset_bytes < extent.before_bytes) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "a view at offset %" PRIu64 " reaches back %" PRIu64
                       " bytes, past the start of its buffer",
                       offset_bytes, extent.before_bytes);
    }
    if (offset_bytes > capacity_bytes || after_bytes > capacity_bytes - offset_bytes) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "a view of %" PRIu64 " bytes at offset %" PRIu64
                       " passes the end of its buffer, which has %" PRIu64,
                       after_bytes, offset_bytes, capacity_bytes);
    }
    if ((buffer->flags & TN_BORROW_READ_ONLY) != 0) {
        tensor->flags |= TN_TENSOR_READ_ONLY;
    }
    tensor->offset_bytes = offset_bytes;
    atomic_init(&tensor->buffer, tn_buffer_retain(buffer));
    return TN_OK;
}

tn_status tn_tensor_view(tn_buffer *buffer, tn_dtype dtype, uint32_t rank, const int64_t *shape,
                         const tn_view_options *options, tn_tensor **out_tensor) {
    TN_REQUIRE(out_tensor);
    *out_tensor = NULL;
    TN_TRY(tn_buffer_check(buffer));
    tn_view_options chosen;
    TN_TRY(tn_sized_read("tn_view_options", options, &chosen, sizeof chosen));
    TN_TRY(check_flags("tn_view_options", chosen.flags, TN_TENSOR_READ_ONLY | TN_TENSOR_PADDED));
    tn_tensor *tensor = NULL;
    TN_TRY(tn_tensor_describe(dtype, rank, shape, chosen.strides, chosen.flags, &tensor));
    tn_status status = tn_tensor_attach(tensor, buffer, chosen.offset_bytes);
    if (status != TN_OK) {
        tn_tensor_drop(tensor);
        return status;
    }
    *out_tensor = tensor;
    return TN_OK;
}

tn_tensor *tn_tensor_retain(tn_tensor *tensor) {
    return tn_handle_retain(TN_HANDLE_TENSOR, tensor);
}

void tn_tensor_drop(tn_tensor *tensor) {
    if (tn_handle_drop(TN_HANDLE_TENSOR, &tensor->handle)) {
        free_dimensions(tensor);
        tn_buffer_release(tensor->buffer);
        tn_pool_release(tensor->pool);
        tn_handle_destroy(TN_HANDLE_TENSOR, &tensor->handle, sizeof *tensor);
    }
}

static tn_status check(const tn_tensor *tensor) {
    TN_TRY(tn_handle_check(TN_HANDLE_TENSOR, tensor));
    const tn_buffer *buffer = tensor->buffer;
    return buffer != NULL ? tn_buffer_check(buffer)
                          : tn_device_check(tn_pool_get_device(tensor->pool));
}

tn_status tn_tensor_get_info(const tn_tensor *tensor, tn_tensor_info *info) {
    TN_REQUIRE(info);
    tn_status status = check(tensor);
    if (status != TN_OK) {
        tn_ignore(tn_sized_write("tn_tensor_info", info, NULL, sizeof *info));
        return status;
    }
    const tn_layout *layout = &tensor->layout;
    tn_tensor_info ours = {.dtype = tensor->dtype,
                           .rank = layout->rank,
                           .shape = layout->shape,
                           .strides = tn_layout_strides(layout),
                           .element_count = layout->element_count,
                           .size_bytes = tn_layout_size_bytes(layout),
                           .buffer = tensor->buffer,
                           .offset_bytes = tensor->offset_bytes,
                           .flags = tensor->flags};
    ours.flags |= ours.buffer == NULL ? TN_TENSOR_DELAYED : 0;
    ours.flags |= tn_layout_is_contiguous(layout) ? TN_TENSOR_CONTIGUOUS : 0;
    return tn_sized_write("tn_tensor_info", info, &ours, sizeof ours);
}

tn_buffer *tn_tensor_get_buffer(const tn_tensor *tensor) {
    return tn_handle_check(TN_HANDLE_TENSOR, tensor) == TN_OK ? tensor->buffer : NULL;
}

tn_status tn_tensor_allocate(tn_tensor *tensor) {
    TN_TRY(check(tensor));
    tn_buffer *installed = tensor->buffer;
    if (installed == NULL) {
        tn_buffer *buffer = NULL;
        TN_TRY(tn_buffer_lease(tensor->pool, tn_layout_size_bytes(&tensor->layout),
                               tensor->alignment_bytes, tensor->queue_id, &buffer));
        if (!atomic_compare_exchange_strong(&tensor->buffer, &installed, buffer)) {
            tn_buffer_release(buffer);
        }
    }
    return TN_OK;
}

/* The new buffer comes before the old one goes, so that a failure loses nothing. */
static tn_status grow(tn_tensor *tensor, uint64_t size_bytes) {
    tn_buffer *old = tensor->buffer;
    if (old != NULL && size_bytes > old->lease.size_bytes) {
        tn_buffer *buffer = NULL;
        TN_TRY(tn_buffer_lease(old->pool, size_bytes, tensor->alignment_bytes, tensor->queue_id,
                               &buffer));
        tensor->buffer = buffer;
        tn_buffer_release(old);
    }
    return TN_OK;
}

tn_status tn_tensor_resize(tn_tensor *tensor, uint32_t rank, const int64_t *shape) {
    TN_TRY(check(tensor));
    if (tensor->is_view) {
        return tn_fail(TN_INVALID_ARGUMENT, "a view cannot be resized: make another view");
    }
    int64_t dimensions[2 * TN_TENSOR_INLINE_RANK] = {0};
    tn_layout layout = {.element_bits = tensor->layout.element_bits, .shape = dimensions};
    tn_status status = set_shape(&layout, rank, shape);
    if (status == TN_OK) {
        status = grow(tensor, tn_layout_size_bytes(&layout));
    }
    if (status == TN_OK) {
        free_dimensions(tensor);
        tensor->is_plain = false;
        tensor->layout = layout;
        if (layout.shape == dimensions) {
            tensor->layout.shape = memcpy(tensor->dimensions, dimensions, sizeof dimensions);
        }
    } else if (layout.shape != dimensions) {
        free(layout.shape);
    }
    return status;
}
