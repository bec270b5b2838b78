/* The GEMM's arithmetic, written plainly, and a random problem to hold a kernel to it. None of this
 * needs cmocka, so it also runs under an emulator. */
#ifndef TN_TESTS_OP_REFERENCE_H
#define TN_TESTS_OP_REFERENCE_H

#include "tenure/tenure.h"

#define UINT8 ((tn_dtype){TN_DTYPE_UINT, 8, 1})
#define INT8 ((tn_dtype){TN_DTYPE_INT, 8, 1})
#define INT32 ((tn_dtype){TN_DTYPE_INT, 32, 1})

typedef struct gemm_problem {
    int64_t rows;
    int64_t depth;
    int64_t columns;
    tn_dtype a_dtype;
    tn_dtype b_dtype;
    const uint8_t *a;
    const uint8_t *b;
    const int32_t *bias; /* May be NULL. */
    tn_gemm_options options;
} gemm_problem;

int64_t reference_scale(int32_t sum, int32_t multiplier, int32_t shift);

/* Writes the output's bytes. */
void reference_multiply(const gemm_problem *problem, void *output);

/* A tensor of those row-major values. */
tn_status create_filled(tn_pool *pool, tn_queue *queue, tn_dtype dtype, uint32_t rank,
                        const int64_t *shape, const void *values, tn_tensor **out_tensor);

/* Bytes from a generator with that state. A quarter of them are the extremes of either sign. */
void draw_bytes(uint64_t *state, void *bytes, size_t count);

#endif
