/* Seeded random fill.
 *
 * Value i is made from output i of a SplitMix64 generator, which can be computed alone, so a tensor
 * is filled a staged chunk at a time. Only integer arithmetic is used, so that the bits are the
 * same on every machine: a float is a fixed-point number cut to the format's precision. */
#include <string.h>

#include "runtime/tensor/buffer/access.h"
#include "runtime/tensor/tensor.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a value is stored as its low bytes");

enum {
    FRACTION_BITS = 60,
    VALUE_LIMIT = 10
};

typedef struct float_format {
    unsigned mantissa_bits;
    unsigned bias;
    unsigned limit; /* Values stay below this. */
} float_format;

typedef struct stream {
    const tn_tensor *tensor;
    uint64_t key;
    unsigned value_bits;
    float_format format;    /* All zeros for integers. */
    uint64_t least_integer; /* Zero where a value is any bits at all. */
    uint64_t integer_count;
} stream;

static float_format find_float_format(tn_dtype dtype) {
    static const float_format by_code[TN_DTYPE_CODES] = {
        [TN_DTYPE_BFLOAT] = {7, 127, VALUE_LIMIT},
        [TN_DTYPE_FLOAT8_E3M4] = {4, 3, VALUE_LIMIT},
        [TN_DTYPE_FLOAT8_E4M3] = {3, 7, VALUE_LIMIT},
        [TN_DTYPE_FLOAT8_E4M3B11FNUZ] = {3, 11, VALUE_LIMIT},
        [TN_DTYPE_FLOAT8_E4M3FN] = {3, 7, VALUE_LIMIT},
        [TN_DTYPE_FLOAT8_E4M3FNUZ] = {3, 8, VALUE_LIMIT},
        [TN_DTYPE_FLOAT8_E5M2] = {2, 15, VALUE_LIMIT},
        [TN_DTYPE_FLOAT8_E5M2FNUZ] = {2, 16, VALUE_LIMIT},
        [TN_DTYPE_FLOAT8_E8M0FNU] = {0, 127, VALUE_LIMIT},
        [TN_DTYPE_FLOAT6_E2M3FN] = {3, 1, 8},
        [TN_DTYPE_FLOAT6_E3M2FN] = {2, 3, VALUE_LIMIT},
        [TN_DTYPE_FLOAT4_E2M1FN] = {1, 1, 8},
        [TN_DTYPE_BCOMPLEX] = {7, 127, VALUE_LIMIT},
    };
    if (dtype.code != TN_DTYPE_FLOAT && dtype.code != TN_DTYPE_COMPLEX) {
        return by_code[dtype.code];
    }
    switch (tn_dtype_real_bits(dtype)) {
    case 16:
        return (float_format){10, 15, VALUE_LIMIT};
    case 32:
        return (float_format){23, 127, VALUE_LIMIT};
    default:
        return (float_format){52, 1023, VALUE_LIMIT};
    }
}

static uint64_t mix(uint64_t state) {
    state = (state ^ (state >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    state = (state ^ (state >> 27)) * UINT64_C(0x94d049bb133111eb);
    return state ^ (state >> 31);
}

static stream open_stream(const tn_tensor *tensor, uint64_t seed) {
    tn_dtype dtype = tensor->dtype;
    stream values = {.tensor = tensor,
                     .key = mix(seed),
                     .value_bits = tn_dtype_real_bits(dtype),
                     .format = find_float_format(dtype)};
    unsigned bits = dtype.code == TN_DTYPE_BOOL ? 1 : (unsigned)tn_min(dtype.bits, 8);
    uint64_t largest = (UINT64_C(1) << bits >> (dtype.code == TN_DTYPE_INT)) - 1;
    values.least_integer = largest >= 2;
    values.integer_count = largest >= 2 ? tn_min(largest, VALUE_LIMIT - 1) : UINT64_C(1) << bits;
    return values;
}

static inline uint64_t make_value(const stream *values, uint64_t index) {
    uint64_t random = mix(values->key + (index + 1) * UINT64_C(0x9e3779b97f4a7c15));
    const float_format *format = &values->format;
    if (format->limit == 0) {
        return values->least_integer + (((random >> 32) * values->integer_count) >> 32);
    }
    uint64_t fraction = random >> (64 - FRACTION_BITS);
    uint64_t fixed = (UINT64_C(1) << FRACTION_BITS) + fraction * (format->limit - 1);
    unsigned top_bit = tn_floor_log2(fixed);
    uint64_t exponent = top_bit - FRACTION_BITS + format->bias;
    uint64_t mantissa = (fixed ^ (UINT64_C(1) << top_bit)) >> (top_bit - format->mantissa_bits);
    return exponent << format->mantissa_bits | mantissa;
}

static inline void store_values(const stream *values, uint8_t *to, uint64_t first_byte,
                                uint64_t size_bytes, size_t value_bytes) {
    stream local = *values; /* So that the stores cannot alias it. */
    for (uint64_t at = 0; at < size_bytes; at += value_bytes) {
        uint64_t value = make_value(&local, (first_byte + at) / value_bytes);
        memcpy(to + at, &value, value_bytes);
    }
}

/* A value may straddle two bytes, and so the edge of the chunk. */
static void pack_values(const stream *values, uint8_t *to, uint64_t first_byte,
                        uint64_t size_bytes) {
    const tn_layout *layout = &values->tensor->layout;
    unsigned lanes = values->tensor->dtype.lanes;
    uint64_t last = ((first_byte + size_bytes) * 8 - 1) / layout->element_bits;
    uint64_t end = tn_min(last + 1, layout->element_count);
    memset(to, 0, size_bytes);
    for (uint64_t element = first_byte * 8 / layout->element_bits; element < end; element++) {
        for (uint64_t lane = 0; lane < lanes; lane++) {
            uint64_t bit = element * layout->element_bits + lane * values->value_bits;
            uint64_t rest = make_value(values, element * lanes + lane) << (bit % 8);
            for (uint64_t at = bit / 8 - first_byte; rest != 0; at++, rest >>= 8) {
                if (at < size_bytes) {
                    to[at] |= (uint8_t)rest;
                }
            }
        }
    }
}

static void produce_values(const void *context, uint8_t *to, uint64_t first_byte,
                           uint64_t size_bytes) {
    const stream *values = context;
    switch (values->value_bits) {
    case 8:
        store_values(values, to, first_byte, size_bytes, 1);
        break;
    case 16:
        store_values(values, to, first_byte, size_bytes, 2);
        break;
    case 32:
        store_values(values, to, first_byte, size_bytes, 4);
        break;
    case 64:
        store_values(values, to, first_byte, size_bytes, 8);
        break;
    default:
        pack_values(values, to, first_byte, size_bytes);
    }
}

/* The last byte is written apart from the others, and keeps its bits past the tensor's end. */
static tn_status fill_to_shared_byte(tn_queue *queue, const stream *values, tn_point *out_point) {
    const tn_layout *layout = &values->tensor->layout;
    uint64_t bit_count = layout->element_count * layout->element_bits;
    uint64_t whole_bytes = bit_count / 8;
    tn_place first = tn_tensor_get_place(values->tensor);
    tn_place last = {first.buffer, first.offset_bytes + whole_bytes};
    uint8_t theirs = 0;
    uint8_t merged = 0;
    TN_TRY(tn_transfer_read(queue, &theirs, last, 1));
    produce_values(values, &merged, whole_bytes, 1);
    merged |= (uint8_t)(theirs & (UINT8_MAX << (bit_count % 8)));
    if (whole_bytes != 0) {
        TN_TRY(tn_transfer_upload(queue, first, whole_bytes, produce_values, values, out_point));
    }
    return tn_transfer_write(queue, last, &merged, 1, out_point);
}

static tn_status fill(tn_queue *queue, tn_tensor *to, uint64_t seed, tn_point *out_point) {
    TN_TRY(tn_tensor_prepare(queue, to, true));
    if (to->dtype.code == TN_DTYPE_HANDLE) {
        return tn_fail(TN_UNSUPPORTED, "a tensor of opaque handles has no random values");
    }
    uint64_t size_bytes = tn_layout_size_bytes(&to->layout);
    if (size_bytes == 0) {
        return TN_OK;
    }
    stream values = open_stream(to, seed);
    if (tn_layout_is_contiguous(&to->layout)) {
        if (tn_tensor_shares_last_byte(to)) {
            return fill_to_shared_byte(queue, &values, out_point);
        }
        return tn_transfer_upload(queue, tn_tensor_get_place(to), size_bytes, produce_values,
                                  &values, out_point);
    }
    uint8_t *elements = NULL;
    TN_TRY(tn_scratch_allocate(size_bytes, &elements));
    produce_values(&values, elements, 0, size_bytes);
    tn_status status = tn_tensor_write(queue, to, elements, size_bytes, out_point);
    free(elements);
    return status;
}

tn_status tn_tensor_fill_random(tn_queue *queue, tn_tensor *to, uint64_t seed,
                                tn_point *out_point) {
    tn_point point = {0};
    tn_status status = fill(queue, to, seed, &point);
    return tn_access_end(status, queue, point, out_point);
}
