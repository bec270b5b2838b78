/* Reading, writing and copying a tensor's elements.
 *
 * Backends copy only runs of bytes. Elements that form a few runs, or long ones, go to the queue a
 * run at a time. Others are rearranged on the calling thread, in place if they are in host memory
 * and else in an image of their bytes. An image's gaps are not written back, since they may be
 * another view's. */
#include <inttypes.h>
#include <string.h>

#include "runtime/tensor/buffer/access.h"
#include "runtime/tensor/runs.h"
#include "runtime/tensor/tensor.h"

enum {
    FEW_RUNS = 64,
    LONG_RUN_BYTES = 16 * 1024
};

tn_status tn_scratch_allocate(uint64_t size_bytes, uint8_t **out_scratch) {
    *out_scratch = calloc(tn_max(size_bytes, 1), 1);
    TN_REQUIRE_MEMORY(*out_scratch, "no host memory to rearrange %" PRIu64 " bytes in", size_bytes);
    return TN_OK;
}

static bool repeats_elements(const tn_tensor *tensor) {
    const tn_layout *layout = &tensor->layout;
    for (uint32_t axis = 0; axis < layout->rank; axis++) {
        if (layout->shape[axis] > 1 && tn_layout_strides(layout)[axis] == 0) {
            return layout->element_count != 0;
        }
    }
    return tn_layout_size_bytes(layout) > tn_tensor_get_extent(tensor).size_bytes;
}

tn_status tn_tensor_prepare(const tn_queue *queue, tn_tensor *tensor, bool writes) {
    TN_TRY(tn_tensor_allocate(tensor));
    if (writes && (tensor->flags & TN_TENSOR_READ_ONLY) != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "cannot write to a read-only tensor");
    }
    if (writes && repeats_elements(tensor)) {
        const tn_layout *layout = &tensor->layout;
        return tn_fail(TN_INVALID_ARGUMENT,
                       "cannot write to a tensor whose elements overlap: shape %s, strides %s",
                       tn_shape_format(layout->rank, layout->shape).text,
                       tn_shape_format(layout->rank, tn_layout_strides(layout)).text);
    }
    return tn_access_check(queue, tensor->buffer, writes);
}

bool tn_shapes_equal(const tn_tensor *first, const tn_tensor *second) {
    uint32_t rank = first->layout.rank;
    return rank == second->layout.rank &&
           memcmp(first->layout.shape, second->layout.shape, rank * sizeof(int64_t)) == 0;
}

tn_status tn_tensor_check_alike(const tn_tensor *to, const tn_tensor *from) {
    TN_TRY(tn_handle_check(TN_HANDLE_TENSOR, to));
    TN_TRY(tn_handle_check(TN_HANDLE_TENSOR, from));
    const tn_layout *target = &to->layout;
    const tn_layout *source = &from->layout;
    if (!tn_dtype_equal(to->dtype, from->dtype)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the data types (code, bits, lanes) differ: the target has (%u, %u, %u) "
                       "and the source (%u, %u, %u)",
                       to->dtype.code, to->dtype.bits, to->dtype.lanes, from->dtype.code,
                       from->dtype.bits, from->dtype.lanes);
    }
    if (target->element_bits != source->element_bits) {
        return tn_fail(TN_INVALID_ARGUMENT, "one tensor is padded and the other is packed");
    }
    if (!tn_shapes_equal(to, from)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the shapes differ: the target has %s and the source %s",
                       tn_shape_format(target->rank, target->shape).text,
                       tn_shape_format(source->rank, source->shape).text);
    }
    return TN_OK;
}

static bool suits_a_queue(const tn_runs *runs, const tn_layout *layout) {
    return runs->count == 1 || (layout->element_bits % 8 == 0 &&
                                (runs->count <= FEW_RUNS || runs->run_bits / 8 >= LONG_RUN_BYTES));
}

static bool suits_queued_writes(const tn_runs *runs, const tn_tensor *to) {
    return suits_a_queue(runs, &to->layout) && !tn_tensor_shares_last_byte(to);
}

/* `bit` is on a byte's edge. */
static tn_place place_at(const tn_tensor *tensor, int64_t bit) {
    return (tn_place){tensor->buffer, tensor->offset_bytes + (uint64_t)(bit / 8)};
}

static tn_place extent_start(const tn_tensor *tensor, tn_extent extent) {
    return (tn_place){tensor->buffer, tensor->offset_bytes - extent.before_bytes};
}

static uint8_t *first_element(const tn_tensor *tensor) {
    return tn_buffer_get_host_address(tensor->buffer) + tensor->offset_bytes;
}

/* The caller frees the image, even after a failure. */
static tn_status read_image(tn_queue *queue, const tn_tensor *tensor, tn_extent extent,
                            uint8_t **out_image) {
    TN_TRY(tn_scratch_allocate(extent.size_bytes, out_image));
    return tn_transfer_read(queue, *out_image, extent_start(tensor, extent), extent.size_bytes);
}

static tn_status read_elements(tn_queue *queue, uint8_t *to, const tn_tensor *from) {
    tn_runs runs;
    tn_runs_start(&runs, &from->layout, NULL, tn_layout_strides(&from->layout));
    tn_extent extent = tn_tensor_get_extent(from);
    /* Each read waits, so reading the gaps too is quicker unless they are long. */
    if (suits_a_queue(&runs, &from->layout) &&
        (runs.count == 1 || extent.size_bytes / runs.count >= LONG_RUN_BYTES)) {
        do {
            TN_TRY(tn_transfer_read(queue, to + runs.to_bit / 8, place_at(from, runs.from_bit),
                                    tn_bytes_for_bits(runs.run_bits)));
        } while (tn_runs_advance(&runs));
        return TN_OK;
    }
    to[tn_layout_size_bytes(&from->layout) - 1] = 0;
    if (tn_buffer_is_host(from->buffer)) {
        TN_TRY(tn_transfer_join(queue, from->buffer));
        tn_runs_copy(&runs, to, first_element(from));
        return TN_OK;
    }
    uint8_t *image = NULL;
    tn_status status = read_image(queue, from, extent, &image);
    if (status == TN_OK) {
        tn_runs_copy(&runs, to, image + extent.before_bytes);
    }
    free(image);
    return status;
}

/* Writes back each stretch of bytes that hold some bit of an element. */
static tn_status write_image(tn_queue *queue, const tn_tensor *to, tn_extent extent,
                             const uint8_t *image, tn_point *out_point) {
    tn_place place = extent_start(to, extent);
    if (extent.size_bytes == tn_layout_size_bytes(&to->layout)) {
        return tn_transfer_write(queue, place, image, extent.size_bytes, out_point);
    }
    uint8_t *is_used = NULL;
    TN_TRY(tn_scratch_allocate(extent.size_bytes, &is_used));
    tn_runs runs;
    tn_runs_start(&runs, &to->layout, tn_layout_strides(&to->layout), NULL);
    do {
        uint64_t bit = 8 * extent.before_bytes + (uint64_t)runs.to_bit;
        memset(is_used + bit / 8, 1, tn_bytes_for_bits(bit + runs.run_bits) - bit / 8);
    } while (tn_runs_advance(&runs));
    tn_status status = TN_OK;
    for (uint64_t start = 0, end = 0; status == TN_OK && start < extent.size_bytes; start = end) {
        while (end < extent.size_bytes && is_used[end] == is_used[start]) {
            end++;
        }
        if (is_used[start]) {
            status = tn_transfer_write(queue, (tn_place){to->buffer, place.offset_bytes + start},
                                       image + start, end - start, out_point);
        }
    }
    free(is_used);
    return status;
}

static tn_status write_elements(tn_queue *queue, const tn_tensor *to, const uint8_t *from,
                                tn_point *out_point) {
    const tn_layout *layout = &to->layout;
    tn_runs runs;
    tn_runs_start(&runs, layout, tn_layout_strides(layout), NULL);
    tn_extent extent = tn_tensor_get_extent(to);
    bool is_host = tn_buffer_is_host(to->buffer);
    bool has_gaps = extent.size_bytes > tn_layout_size_bytes(layout);
    if (suits_queued_writes(&runs, to) || (!is_host && has_gaps && layout->element_bits % 8 == 0)) {
        do {
            TN_TRY(tn_transfer_write(queue, place_at(to, runs.to_bit), from + runs.from_bit / 8,
                                     tn_bytes_for_bits(runs.run_bits), out_point));
        } while (tn_runs_advance(&runs));
        return TN_OK;
    }
    if (is_host) {
        TN_TRY(tn_transfer_join(queue, to->buffer));
        tn_runs_copy(&runs, first_element(to), from);
        return TN_OK;
    }
    uint8_t *image = NULL;
    tn_status status = read_image(queue, to, extent, &image);
    if (status == TN_OK) {
        tn_runs_copy(&runs, image + extent.before_bytes, from);
        status = write_image(queue, to, extent, image, out_point);
    }
    free(image);
    return status;
}

static bool overlap(const tn_tensor *to, const tn_tensor *from) {
    tn_extent to_extent = tn_tensor_get_extent(to);
    tn_extent from_extent = tn_tensor_get_extent(from);
    return tn_access_overlaps(extent_start(to, to_extent), to_extent.size_bytes,
                              extent_start(from, from_extent), from_extent.size_bytes);
}

static tn_status copy_elements(tn_queue *queue, const tn_tensor *to, const tn_tensor *from,
                               tn_point *out_point) {
    tn_runs runs;
    tn_runs_start(&runs, &to->layout, tn_layout_strides(&to->layout),
                  tn_layout_strides(&from->layout));
    bool is_apart = !overlap(to, from);
    if (is_apart && suits_queued_writes(&runs, to)) {
        do {
            TN_TRY(tn_transfer_copy(queue, place_at(to, runs.to_bit), place_at(from, runs.from_bit),
                                    tn_bytes_for_bits(runs.run_bits), out_point));
        } while (tn_runs_advance(&runs));
        return TN_OK;
    }
    if (is_apart && tn_buffer_is_host(to->buffer) && tn_buffer_is_host(from->buffer)) {
        TN_TRY(tn_transfer_join(queue, to->buffer));
        TN_TRY(tn_transfer_join(queue, from->buffer));
        tn_runs_copy(&runs, first_element(to), first_element(from));
        return TN_OK;
    }
    uint8_t *elements = NULL;
    TN_TRY(tn_scratch_allocate(tn_layout_size_bytes(&from->layout), &elements));
    tn_status status = read_elements(queue, elements, from);
    if (status == TN_OK) {
        status = write_elements(queue, to, elements, out_point);
    }
    free(elements);
    return status;
}

static tn_status prepare_copy(const tn_queue *queue, tn_tensor *to, tn_tensor *from) {
    TN_TRY(tn_tensor_check_alike(to, from));
    TN_TRY(tn_tensor_prepare(queue, from, false));
    return tn_tensor_prepare(queue, to, true);
}

tn_status tn_tensor_copy(tn_queue *queue, tn_tensor *to, tn_tensor *from, tn_point *out_point) {
    tn_point point = {0};
    tn_status status = prepare_copy(queue, to, from);
    if (status == TN_OK && to->layout.element_count != 0) {
        status = copy_elements(queue, to, from, &point);
    }
    return tn_access_end(status, queue, point, out_point);
}

static tn_status prepare_exchange(const tn_queue *queue, tn_tensor *tensor, const void *memory,
                                  uint64_t size_bytes, bool writes) {
    TN_TRY(tn_handle_check(TN_HANDLE_TENSOR, tensor));
    uint64_t expected_bytes = tn_layout_size_bytes(&tensor->layout);
    if (size_bytes != expected_bytes) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "size_bytes is %" PRIu64 ", and the tensor's elements take %" PRIu64,
                       size_bytes, expected_bytes);
    }
    if (memory == NULL && size_bytes != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "the host memory for a tensor's elements is NULL");
    }
    return tn_tensor_prepare(queue, tensor, writes);
}

tn_status tn_tensor_write(tn_queue *queue, tn_tensor *to, const void *from, uint64_t size_bytes,
                          tn_point *out_point) {
    tn_point point = {0};
    tn_status status = prepare_exchange(queue, to, from, size_bytes, true);
    if (status == TN_OK && size_bytes != 0) {
        status = write_elements(queue, to, from, &point);
    }
    return tn_access_end(status, queue, point, out_point);
}

tn_status tn_tensor_read(tn_queue *queue, void *to, tn_tensor *from, uint64_t size_bytes) {
    TN_TRY(prepare_exchange(queue, from, to, size_bytes, false));
    return size_bytes != 0 ? read_elements(queue, to, from) : TN_OK;
}
