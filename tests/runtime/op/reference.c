#include "reference.h"

#include <stdlib.h>

#include "base/status.h"

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
    return value < least ? least : value > most ? most : value;
}

static int64_t divide_down(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

int64_t reference_scale(int32_t sum, int32_t multiplier, int32_t shift) {
    int64_t value = shift < 0 ? clamp(sum * (INT64_C(1) << -shift), INT32_MIN, INT32_MAX) : sum;
    value = divide_down(value * multiplier + (INT64_C(1) << 30), INT64_C(1) << 31);
    value = clamp(value, INT32_MIN, INT32_MAX);
    if (shift <= 0) {
        return value;
    }
    int64_t magnitude = (llabs(value) + (INT64_C(1) << (shift - 1))) >> shift;
    return value < 0 ? -magnitude : magnitude;
}

static int64_t read_value(const uint8_t *values, int64_t index, tn_dtype dtype) {
    return dtype.code == TN_DTYPE_INT && values[index] > 127 ? values[index] - 256 : values[index];
}

static uint8_t requantize(const tn_gemm_options *options, int32_t sum, int64_t column) {
    int64_t channel = options->scale_count > 1 ? column : 0;
    int64_t value = reference_scale(sum, options->multipliers[channel], options->shifts[channel]) +
                    options->output_zero_point;
    if (options->output_min != 0 || options->output_max != 0) {
        value = clamp(value, options->output_min, options->output_max);
    }
    int64_t least = options->output_dtype.code == TN_DTYPE_INT ? -128 : 0;
    return (uint8_t)clamp(value, least, least + 255);
}

void reference_multiply(const gemm_problem *problem, void *output) {
    const tn_gemm_options *options = &problem->options;
    for (int64_t index = 0; index < problem->rows * problem->columns; index++) {
        int64_t row = index / problem->columns;
        int64_t column = index % problem->columns;
        int64_t sum = problem->bias != NULL ? problem->bias[column] : 0;
        for (int64_t k = 0; k < problem->depth; k++) {
            int64_t a = read_value(problem->a, row * problem->depth + k, problem->a_dtype);
            int64_t b = read_value(problem->b, k * problem->columns + column, problem->b_dtype);
            sum += (a - options->a_zero_point) * (b - options->b_zero_point);
        }
        sum = clamp(sum, INT32_MIN, INT32_MAX);
        if (options->scale_count == 0) {
            ((int32_t *)output)[index] = (int32_t)sum;
        } else {
            ((uint8_t *)output)[index] = requantize(options, (int32_t)sum, column);
        }
    }
}

tn_status create_filled(tn_pool *pool, tn_queue *queue, tn_dtype dtype, uint32_t rank,
                        const int64_t *shape, const void *values, tn_tensor **out_tensor) {
    TN_TRY(tn_tensor_create(pool, dtype, rank, shape, NULL, out_tensor));
    tn_status status = tn_tensor_write(queue, *out_tensor, values,
                                       tn_buffer_get_size(tn_tensor_get_buffer(*out_tensor)), NULL);
    if (status != TN_OK) {
        tn_tensor_release(*out_tensor);
        *out_tensor = NULL;
    }
    return status;
}

void draw_bytes(uint64_t *state, void *bytes, size_t count) {
    static const uint8_t extremes[] = {0, 127, 128, 255};
    for (size_t index = 0; index < count; index++) {
        *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        uint8_t value = (uint8_t)(*state >> 56);
        ((uint8_t *)bytes)[index] = (*state >> 54) % 4 == 0 ? extremes[value % 4] : value;
    }
}
