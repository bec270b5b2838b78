#include "runtime/op/difference.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "runtime/tensor/layout.h"

typedef enum number_kind {
    SIGNED,
    UNSIGNED,
    FLOAT,
    BRAIN_FLOAT,
    BITS
} number_kind;

typedef struct format {
    number_kind kind;
    unsigned bits;
} format;

static format find_format(tn_dtype dtype) {
    unsigned bits = tn_dtype_real_bits(dtype);
    switch (dtype.code) {
    case TN_DTYPE_INT:
        return (format){bits >= 8 ? SIGNED : BITS, bits};
    case TN_DTYPE_UINT:
        return (format){bits >= 8 ? UNSIGNED : BITS, bits};
    case TN_DTYPE_FLOAT:
    case TN_DTYPE_COMPLEX:
        return (format){FLOAT, bits};
    case TN_DTYPE_BFLOAT:
    case TN_DTYPE_BCOMPLEX:
        return (format){BRAIN_FLOAT, bits};
    default:
        return (format){BITS, bits};
    }
}

/* A signed value comes sign-extended. */
static uint64_t load(format type, const uint8_t *values, uint64_t index) {
    uint64_t first_bit = index * type.bits;
    uint64_t raw = 0;
    memcpy(&raw, values + first_bit / 8, tn_bytes_for_bits(first_bit % 8 + type.bits));
    unsigned spare_bits = 64 - type.bits;
    raw = raw >> (first_bit % 8) << spare_bits;
    return type.kind == SIGNED ? (uint64_t)((int64_t)raw >> spare_bits) : raw >> spare_bits;
}

static double widen_half(uint64_t raw) {
    uint64_t exponent = (raw >> 10) & 0x1f;
    uint64_t fraction = raw & 0x3ff;
    double magnitude = (double)(exponent == 0 ? fraction : (fraction | 0x400) << (exponent - 1));
    if (exponent == 0x1f) {
        magnitude = fraction == 0 ? INFINITY : NAN;
    }
    return ((raw & 0x8000) != 0 ? -magnitude : magnitude) * 0x1p-24;
}

static double to_double(format type, uint64_t raw) {
    if (type.kind != FLOAT && type.kind != BRAIN_FLOAT) {
        return type.kind == SIGNED ? (double)(int64_t)raw : (double)raw;
    }
    if (type.bits == 64) {
        double wide;
        memcpy(&wide, &raw, sizeof wide);
        return wide;
    }
    if (type.kind == FLOAT && type.bits == 16) {
        return widen_half(raw);
    }
    uint32_t word = (uint32_t)(raw << (32 - type.bits));
    float single;
    memcpy(&single, &word, sizeof single);
    return single;
}

static bool agree(format type, uint64_t first_raw, uint64_t second_raw,
                  const tn_comparator_options *tolerance) {
    if (first_raw == second_raw || type.kind == BITS) {
        return first_raw == second_raw;
    }
    double first = to_double(type, first_raw);
    double second = to_double(type, second_raw);
    if (!isfinite(first) || !isfinite(second)) {
        return isnan(first) && isnan(second);
    }
    double distance = fabs(second - first);
    if (type.kind == SIGNED || type.kind == UNSIGNED) {
        /* Large integers that differ may be one double. */
        bool rises =
            type.kind == SIGNED ? (int64_t)first_raw < (int64_t)second_raw : first_raw < second_raw;
        distance = (double)(rises ? second_raw - first_raw : first_raw - second_raw);
    }
    return distance <= tolerance->absolute_tolerance + tolerance->relative_tolerance * fabs(first);
}

static tn_number show(format type, uint64_t raw) {
    tn_number number = {.value = to_double(type, raw)};
    if (type.kind == SIGNED) {
        (void)snprintf(number.text, sizeof number.text, "%" PRId64, (int64_t)raw);
    } else if (type.kind == UNSIGNED) {
        (void)snprintf(number.text, sizeof number.text, "%" PRIu64, raw);
    } else if (type.kind == BITS) {
        (void)snprintf(number.text, sizeof number.text, "0x%" PRIx64, raw);
    } else {
        (void)snprintf(number.text, sizeof number.text, "%.*g", type.bits == 64 ? 17 : 9,
                       number.value);
    }
    return number;
}

bool tn_difference_find(tn_dtype dtype, uint64_t element_count, const uint8_t *first,
                        const uint8_t *second, const tn_comparator_options *tolerance,
                        tn_difference *out_difference) {
    format type = find_format(dtype);
    uint64_t values_per_element = (uint64_t)dtype.lanes * dtype.bits / type.bits;
    uint64_t value_count = element_count * values_per_element;
    if (memcmp(first, second, tn_bytes_for_bits(value_count * type.bits)) == 0) {
        return false;
    }
    for (uint64_t index = 0; index < value_count; index++) {
        uint64_t first_raw = load(type, first, index);
        uint64_t second_raw = load(type, second, index);
        if (!agree(type, first_raw, second_raw, tolerance)) {
            *out_difference = (tn_difference){index / values_per_element, show(type, first_raw),
                                              show(type, second_raw)};
            return true;
        }
    }
    return false;
}
