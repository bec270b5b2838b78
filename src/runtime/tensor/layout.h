/* Data types, shapes and strides: arithmetic only. Positions are counted in bits, so that packed
 * elements need no second path, and each fits in an int64_t. */
#ifndef TN_RUNTIME_TENSOR_LAYOUT_H
#define TN_RUNTIME_TENSOR_LAYOUT_H

#include <stdbool.h>

#include "base/arithmetic.h"
#include "base/status.h"
#include "tenure/tensor.h"

enum {
    TN_DTYPE_CODES = TN_DTYPE_BCOMPLEX + 1
};

/* For each type code, bit n is set if it takes a width of n + 1 bits. */
extern const uint64_t tn_dtype_widths[TN_DTYPE_CODES];

/* Each sets the message for what the inline checks have refused. */
void tn_dtype_explain(tn_dtype dtype);
void tn_shape_explain(uint32_t rank, const int64_t *shape, uint64_t element_bits);

static inline bool tn_dtype_is_valid(tn_dtype dtype) {
    unsigned index = dtype.bits - 1U;
    if (TN_UNLIKELY(dtype.code >= TN_DTYPE_CODES || dtype.lanes == 0)) {
        return false;
    }
    return TN_LIKELY(index < 64) ? (tn_dtype_widths[dtype.code] >> index) & 1
                                 : dtype.code == TN_DTYPE_COMPLEX && dtype.bits == 128;
}

static inline bool tn_dtype_equal(tn_dtype a, tn_dtype b) {
    return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

/* The width of one real value: half of a complex one. */
static inline unsigned tn_dtype_real_bits(tn_dtype dtype) {
    bool is_complex = dtype.code == TN_DTYPE_COMPLEX || dtype.code == TN_DTYPE_BCOMPLEX;
    return is_complex ? dtype.bits / 2U : dtype.bits;
}

static inline uint64_t tn_bytes_for_bits(uint64_t bits) {
    return (bits + 7) / 8;
}

/* Checks a shape, and stores it in `dimensions`, followed by its row-major strides. That has room
 * for `2 * rank` values. The sizes other than zero must not overflow, even beside a zero. */
static inline bool tn_shape_store(uint32_t rank, const int64_t *shape, uint64_t element_bits,
                                  int64_t *dimensions, uint64_t *out_element_count) {
    int64_t stride = 1;
    bool is_empty = false;
    for (uint32_t axis = rank; axis-- > 0;) {
        int64_t size = shape[axis];
        dimensions[axis] = size;
        dimensions[rank + axis] = stride;
        if (TN_UNLIKELY(size == 0)) {
            is_empty = true;
        } else if (TN_UNLIKELY(size < 0 || __builtin_mul_overflow(stride, size, &stride))) {
            return false;
        }
    }
    *out_element_count = is_empty ? 0 : (uint64_t)stride;
    return !__builtin_mul_overflow(stride, (int64_t)element_bits, &stride);
}

typedef struct tn_layout {
    uint32_t rank;
    uint32_t element_bits;
    uint64_t element_count;
    int64_t *shape; /* Followed by the strides. */
} tn_layout;

static inline int64_t *tn_layout_strides(const tn_layout *layout) {
    return layout->shape + layout->rank;
}

static inline uint64_t tn_layout_size_bytes(const tn_layout *layout) {
    return tn_bytes_for_bits(layout->element_count * layout->element_bits);
}

/* The bytes that the elements lie in, around the byte that holds the first of them. */
typedef struct tn_extent {
    uint64_t before_bytes;
    uint64_t size_bytes; /* In all. */
} tn_extent;

/* False if the strides overflow. */
bool tn_layout_find_extent(const tn_layout *layout, tn_extent *out_extent);

bool tn_layout_is_contiguous(const tn_layout *layout);

/* Text such as "(2, 3)" for messages; a long one is cut short. */
typedef struct tn_shape_text {
    char text[120];
} tn_shape_text;

tn_shape_text tn_shape_format(uint32_t rank, const int64_t *shape);

#endif
