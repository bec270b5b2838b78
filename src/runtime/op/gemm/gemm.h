/* What the GEMM operator asks of a device.
 *
 * Kernels see both matrices as uint8: an int8 value is read with its top bit flipped, which adds
 * 128, as its zero point then has too. With those values and zero points, modulo 2^32,
 *
 *     sum = products - a_zero_point column_sum - b_zero_point row_sum + K a_zero_point b_zero_point
 *
 * Packed B is a row of panels of 16 columns each. A panel is a run of 64-byte quads, each with four
 * values of k for one column after another. The edges are filled with zeros. */
#ifndef TN_RUNTIME_OP_GEMM_GEMM_H
#define TN_RUNTIME_OP_GEMM_GEMM_H

#include "base/arithmetic.h"
#include "base/status.h"
#include "tenure/gemm.h"

#define TN_GEMM_FUNCTION_NAME "tenure.gemm"

enum {
    TN_GEMM_SIGN_BIT = 0x80,
    TN_GEMM_QUAD_DEPTH = 4,
    TN_GEMM_PANEL_COLUMNS = 16,
    TN_GEMM_QUAD_BYTES = TN_GEMM_QUAD_DEPTH * TN_GEMM_PANEL_COLUMNS
};

static inline uint64_t tn_gemm_panel_bytes(uint64_t depth) {
    return tn_round_up(depth, TN_GEMM_QUAD_DEPTH) * TN_GEMM_PANEL_COLUMNS;
}

static inline uint64_t tn_gemm_count_panels(uint64_t columns) {
    return (columns + TN_GEMM_PANEL_COLUMNS - 1) / TN_GEMM_PANEL_COLUMNS;
}

/* A row-major matrix. Each size is below 2^31. */
typedef struct tn_gemm_matrix {
    tn_operand values;
    uint64_t rows;
    uint64_t columns;
    uint8_t flip; /* TN_GEMM_SIGN_BIT for int8, and else zero. */
} tn_gemm_matrix;

/* One multiplication. The output is not empty. Operands that it lacks are all zeros. */
typedef struct tn_gemm_job {
    tn_gemm_matrix a;
    tn_gemm_matrix b;
    bool is_packed;
    uint32_t a_zero_point;
    uint32_t b_zero_point;
    tn_operand column_sums;
    tn_operand bias;
    tn_operand scratch;
    tn_operand output;
    tn_operand multipliers; /* One, or one for each column, if the output has 8 bits. */
    tn_operand shifts;
    int32_t output_zero_point;
    int32_t output_min;
    int32_t output_max;
} tn_gemm_job;

/* Fills `to`, which is not empty, from B. */
typedef tn_status (*tn_gemm_transform)(tn_step *step, const tn_gemm_matrix *b,
                                       const tn_operand *to);

typedef struct tn_gemm_engine {
    tn_gemm_transform convert; /* Flips each value's top bit. */
    tn_gemm_transform pack;
    tn_gemm_transform sum_columns; /* To uint32. */
    uint64_t (*count_scratch_bytes)(uint64_t rows, uint64_t depth, bool is_packed);
    tn_status (*prepare)(tn_step *step); /* May be NULL. */
    tn_status (*multiply)(tn_step *step, const tn_gemm_job *job);
} tn_gemm_engine;

extern const tn_gemm_engine tn_gemm_host_engine;
extern const tn_gemm_engine tn_gemm_opencl_engine;

/* The operator's context: checked options, whose arrays follow it, with no defaults left but the
 * kernel. */
typedef struct tn_gemm {
    tn_gemm_options options;
    int32_t scales[];
} tn_gemm;

/* The operator's callbacks. */
tn_status tn_gemm_declare(void *context, tn_step *step);
tn_status tn_gemm_prepare(void *context, tn_step *step);
tn_status tn_gemm_run(void *context, tn_step *step);

/* The registry's function. */
tn_status tn_gemm_call(void *context, const tn_call *call, tn_value *out_result);

static inline bool tn_gemm_is_byte_type(tn_dtype dtype) {
    return dtype.code <= TN_DTYPE_UINT && dtype.bits == 8 && dtype.lanes == 1;
}

/* Of uint8 or int8. */
static inline int32_t tn_gemm_least_value(tn_dtype dtype) {
    return dtype.code == TN_DTYPE_INT ? INT8_MIN : 0;
}

/* Refuses a value outside a type of 8 bits. */
TN_MUST_CHECK tn_status tn_gemm_check_value(const char *name, int32_t value, tn_dtype dtype);

#endif
