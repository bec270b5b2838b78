#include "runtime/tensor/layout.h"

#include <inttypes.h>
#include <stdio.h>

#define WIDTH(bits) (UINT64_C(1) << ((bits)-1))
#define WORDS (WIDTH(16) | WIDTH(32) | WIDTH(64))
#define UP_TO_A_BYTE UINT64_C(0xff)

const uint64_t tn_dtype_widths[TN_DTYPE_CODES] = {
    [TN_DTYPE_INT] = UP_TO_A_BYTE | WORDS,
    [TN_DTYPE_UINT] = UP_TO_A_BYTE | WORDS,
    [TN_DTYPE_FLOAT] = WORDS,
    [TN_DTYPE_HANDLE] = WIDTH(8) | WORDS,
    [TN_DTYPE_BFLOAT] = WIDTH(16),
    [TN_DTYPE_COMPLEX] = WIDTH(32) | WIDTH(64),
    [TN_DTYPE_BOOL] = WIDTH(1) | WIDTH(8),
    [TN_DTYPE_FLOAT8_E3M4] = WIDTH(8),
    [TN_DTYPE_FLOAT8_E4M3] = WIDTH(8),
    [TN_DTYPE_FLOAT8_E4M3B11FNUZ] = WIDTH(8),
    [TN_DTYPE_FLOAT8_E4M3FN] = WIDTH(8),
    [TN_DTYPE_FLOAT8_E4M3FNUZ] = WIDTH(8),
    [TN_DTYPE_FLOAT8_E5M2] = WIDTH(8),
    [TN_DTYPE_FLOAT8_E5M2FNUZ] = WIDTH(8),
    [TN_DTYPE_FLOAT8_E8M0FNU] = WIDTH(8),
    [TN_DTYPE_FLOAT6_E2M3FN] = WIDTH(6),
    [TN_DTYPE_FLOAT6_E3M2FN] = WIDTH(6),
    [TN_DTYPE_FLOAT4_E2M1FN] = WIDTH(4),
    [TN_DTYPE_BCOMPLEX] = WIDTH(32),
};

void tn_dtype_explain(tn_dtype dtype) {
    if (dtype.code >= TN_DTYPE_CODES) {
        tn_status_set_message("unknown data type code %u: the highest known is %u", dtype.code,
                              TN_DTYPE_CODES - 1U);
    } else if (dtype.lanes == 0) {
        tn_status_set_message("a data type has 0 lanes: use 1 for a scalar");
    } else {
        tn_status_set_message("data type code %u does not come in %u bits", dtype.code, dtype.bits);
    }
}

void tn_shape_explain(uint32_t rank, const int64_t *shape, uint64_t element_bits) {
    if (rank > TN_MAX_RANK) {
        tn_status_set_message("rank %" PRIu32 " is above the limit of %d", rank, TN_MAX_RANK);
        return;
    }
    if (shape == NULL) {
        tn_status_set_message("shape is NULL, but rank is %" PRIu32, rank);
        return;
    }
    for (uint32_t axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0) {
            tn_status_set_message("axis %" PRIu32 " has the negative size %" PRId64, axis,
                                  shape[axis]);
            return;
        }
    }
    tn_status_set_message("shape %s of %" PRIu64
                          "-bit elements overflows: a tensor is under 2^60 bytes",
                          tn_shape_format(rank, shape).text, element_bits);
}

bool tn_layout_find_extent(const tn_layout *layout, tn_extent *out_extent) {
    *out_extent = (tn_extent){0};
    if (layout->element_count == 0) {
        return true;
    }
    int64_t lowest_bit = 0;
    int64_t end_bit = layout->element_bits;
    for (uint32_t axis = 0; axis < layout->rank; axis++) {
        int64_t last_bit = (layout->shape[axis] - 1) * layout->element_bits;
        int64_t reach = 0;
        if (__builtin_mul_overflow(last_bit, tn_layout_strides(layout)[axis], &reach)) {
            return false;
        }
        int64_t *side = reach < 0 ? &lowest_bit : &end_bit;
        if (__builtin_add_overflow(*side, reach, side)) {
            return false;
        }
    }
    out_extent->before_bytes = tn_bytes_for_bits(0 - (uint64_t)lowest_bit);
    out_extent->size_bytes = out_extent->before_bytes + tn_bytes_for_bits((uint64_t)end_bit);
    return out_extent->size_bytes <= INT64_MAX / 8;
}

bool tn_layout_is_contiguous(const tn_layout *layout) {
    int64_t expected = 1;
    for (uint32_t axis = layout->rank; layout->element_count != 0 && axis-- > 0;) {
        if (layout->shape[axis] != 1 && tn_layout_strides(layout)[axis] != expected) {
            return false;
        }
        expected *= layout->shape[axis];
    }
    return true;
}

tn_shape_text tn_shape_format(uint32_t rank, const int64_t *shape) {
    static const size_t longest_item = sizeof ", -9223372036854775808, ...)";
    tn_shape_text result = {"("};
    size_t length = 1;
    uint32_t axis = 0;
    for (; axis < rank && length + longest_item <= sizeof result.text; axis++) {
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   axis == 0 ? "" : ", ", shape[axis]);
    }
    (void)snprintf(result.text + length, sizeof result.text - length, "%s)",
                   axis < rank ? ", ..." : "");
    return result;
}
