/* Creating the GEMM operator: the checks that need no tensors, and its call as a function. */
#include <inttypes.h>
#include <string.h>

#include "base/sized.h"
#include "runtime/op/gemm/gemm.h"
#include "runtime/op/operator.h"

enum {
    LONGEST_SHIFT = 31
};

static const tn_dtype sum_dtype = {TN_DTYPE_INT, 32, 1};

tn_status tn_gemm_check_value(const char *name, int32_t value, tn_dtype dtype) {
    int32_t least = tn_gemm_least_value(dtype);
    if (value < least || value > least + UINT8_MAX) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s is %" PRId32 ", which is no value of %s", name,
                       value, tn_dtype_format(dtype).text);
    }
    return TN_OK;
}

static tn_status check_scales(const tn_gemm_options *options) {
    if (options->scale_count == 0 || options->scale_count > INT32_MAX ||
        options->multipliers == NULL || options->shifts == NULL) {
        return tn_fail(TN_INVALID_ARGUMENT, "an output of 8 bits needs multipliers and shifts: "
                                            "one of each, or one for each column");
    }
    for (uint64_t index = 0; index < options->scale_count; index++) {
        int32_t shift = options->shifts[index];
        if (shift < -LONGEST_SHIFT || shift > LONGEST_SHIFT) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "shift %" PRIu64 " is %" PRId32 ", but must be from -31 to 31", index,
                           shift);
        }
    }
    return TN_OK;
}

static tn_status settle_requantizing(tn_gemm_options *options) {
    tn_dtype dtype = options->output_dtype;
    if (options->output_min == 0 && options->output_max == 0) {
        options->output_min = tn_gemm_least_value(dtype);
        options->output_max = options->output_min + UINT8_MAX;
    }
    TN_TRY(tn_gemm_check_value("output_zero_point", options->output_zero_point, dtype));
    TN_TRY(tn_gemm_check_value("output_min", options->output_min, dtype));
    TN_TRY(tn_gemm_check_value("output_max", options->output_max, dtype));
    if (options->output_min > options->output_max) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "output_min is %" PRId32 ", which is above output_max, %" PRId32,
                       options->output_min, options->output_max);
    }
    return check_scales(options);
}

static tn_status settle(tn_gemm_options *options) {
    if (options->kernel > TN_GEMM_RESHAPED || options->flags != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "unknown GEMM kernel %" PRIu32 " or flags 0x%" PRIx32,
                       options->kernel, options->flags);
    }
    if (tn_gemm_is_byte_type(options->output_dtype)) {
        return settle_requantizing(options);
    }
    if (tn_dtype_equal(options->output_dtype, (tn_dtype){0})) {
        options->output_dtype = sum_dtype;
    }
    if (!tn_dtype_equal(options->output_dtype, sum_dtype)) {
        return tn_fail(TN_INVALID_ARGUMENT, "a GEMM's output is int32, uint8 or int8, not %s",
                       tn_dtype_format(options->output_dtype).text);
    }
    if (options->scale_count != 0 || options->output_zero_point != 0 || options->output_min != 0 ||
        options->output_max != 0) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "an int32 output takes no scales, zero point or bounds: "
                       "set output_dtype to uint8 or int8");
    }
    return TN_OK;
}

static tn_value integer_value(int64_t integer) {
    return (tn_value){TN_VALUE_INTEGER, {.integer = integer}};
}

static tn_value array_value(const int32_t *values, uint64_t count) {
    return (tn_value){TN_VALUE_BYTES, {.bytes = {(const char *)values, count * sizeof *values}}};
}

tn_status tn_gemm_create(const tn_gemm_options *options, tn_operator **out_operator) {
    TN_REQUIRE(out_operator);
    *out_operator = NULL;
    tn_gemm_options chosen;
    TN_TRY(tn_sized_read("tn_gemm_options", options, &chosen, sizeof chosen));
    TN_TRY(settle(&chosen));
    uint64_t count = chosen.scale_count;
    tn_gemm *gemm = tn_items_allocate(sizeof *gemm + 2 * count * sizeof(int32_t), 1);
    TN_TRY_MEMORY(gemm);
    gemm->options = chosen;
    gemm->options.name = NULL;
    if (count != 0) {
        gemm->options.multipliers =
            memcpy(gemm->scales, chosen.multipliers, count * sizeof(int32_t));
        gemm->options.shifts = memcpy(gemm->scales + count, chosen.shifts, count * sizeof(int32_t));
    }
    tn_value arguments[] = {
        integer_value(chosen.a_zero_point),      integer_value(chosen.b_zero_point),
        integer_value(chosen.output_zero_point), integer_value(chosen.output_min),
        integer_value(chosen.output_max),        array_value(chosen.multipliers, count),
        array_value(chosen.shifts, count)};
    tn_operator_definition definition = {.struct_size = sizeof definition,
                                         .name = chosen.name != NULL ? chosen.name : "gemm",
                                         .context = gemm,
                                         .release = free,
                                         .declare = tn_gemm_declare,
                                         .prepare = tn_gemm_prepare,
                                         .run = tn_gemm_run,
                                         .function_name = TN_GEMM_FUNCTION_NAME,
                                         .function_arguments = arguments,
                                         .function_argument_count =
                                             count != 0 ? TN_COUNT_OF(arguments) : 2};
    return tn_operator_create(&definition, out_operator);
}

tn_status tn_gemm_quantize_scale(double scale, int32_t *out_multiplier, int32_t *out_shift) {
    TN_REQUIRE(out_multiplier);
    *out_multiplier = 0;
    TN_REQUIRE(out_shift);
    *out_shift = 0;
    if (!(scale >= 0 && scale < 0x1p31)) {
        return tn_fail(TN_INVALID_ARGUMENT, "a scale is at least 0 and below 2^31, not %g", scale);
    }
    /* Such a scale takes every int32 to within a half of zero. */
    if (scale < 0x1p-32) {
        return TN_OK;
    }
    int32_t shift = 0;
    while (scale < 0.5) {
        scale *= 2;
        shift++;
    }
    while (scale >= 1) {
        scale /= 2;
        shift--;
    }
    int64_t multiplier = (int64_t)(scale * 0x1p31 + 0.5);
    if (multiplier > INT32_MAX && shift > -LONGEST_SHIFT) {
        multiplier /= 2;
        shift--;
    }
    *out_multiplier = (int32_t)tn_min((uint64_t)multiplier, INT32_MAX);
    *out_shift = shift;
    return TN_OK;
}
