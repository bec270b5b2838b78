/* Quantized matrix multiplication, as an operator for the host, OpenCL and remote devices.
 *
 * Its inputs are A (..., K) and B (K, N), each uint8 or int8, and optionally an int32 bias (N). Any
 * of them may be constant. Its one output is (..., N):
 *
 *     sum[i][j] = bias[j] + the sum over k of (A[i][k] - a_zero_point) (B[k][j] - b_zero_point)
 *
 * A K for which the products could overflow int32 is refused; adding the bias saturates. Every
 * device and kernel gives the same bits. Every call here is thread-safe, and none waits.
 *
 * The registry has it as
 *
 *     tenure.gemm(a, b, [bias,] output, a_zero_point, b_zero_point
 *                 [, output_zero_point, output_min, output_max, multipliers, shifts])
 *
 * where an 8-bit output takes the last five. Multipliers and shifts are each an integer, or bytes
 * that hold little-endian int32. It uses the native kernel, and keeps nothing between calls. */
#ifndef TENURE_GEMM_H
#define TENURE_GEMM_H

#include <stdint.h>

#include "tenure/operator.h"

TN_BEGIN_DECLS

/* Where A and B differ in sign, B is first converted to A's type. Of a constant B, only the form
 * that the kernel reads outlives prepare. A changing B is converted and packed on every run, in the
 * sequence's arena. */
typedef enum tn_gemm_kernel {
    TN_GEMM_DEFAULT = 0,  /* Reshaped if B is constant, and else native. */
    TN_GEMM_NATIVE = 1,   /* Reads B's rows on every run. */
    TN_GEMM_RESHAPED = 2, /* Reads a packed copy of B, which is made once if B is constant. */
} tn_gemm_kernel;

/* Zero means the default in every field. */
typedef struct tn_gemm_options {
    uint64_t struct_size; /* sizeof(tn_gemm_options) */
    const char *name;     /* For messages. Default: "gemm". */
    uint32_t kernel;      /* A tn_gemm_kernel. */
    int32_t a_zero_point; /* Each is a value of its matrix's type. */
    int32_t b_zero_point;
    tn_dtype output_dtype; /* int32, the default, for the sums; uint8 or int8 to requantize them. */

    /* The rest is only for requantizing. A sum is shifted left by -shift if that is positive,
     * saturating; multiplied by multiplier / 2^31, to nearest with ties up; shifted right by shift
     * if that is positive, to nearest with ties away from zero; added to the zero point; and
     * clamped. */
    const int32_t *multipliers;
    const int32_t *shifts; /* From -31 to 31. */
    uint64_t scale_count;  /* Of each: 1, or N for one per column. */
    int32_t output_zero_point;
    int32_t output_min; /* If both are zero, the whole of the output's type. */
    int32_t output_max;
    uint32_t flags; /* Must be zero. */
} tn_gemm_options;

/* Creates the operator, with a copy of the options and their arrays. `options` may be NULL. The
 * caller owns the result. */
TN_API TN_MUST_CHECK tn_status tn_gemm_create(const tn_gemm_options *options,
                                              tn_operator **out_operator);

/* Turns a real scale, which is A's times B's over the output's, into a multiplier and a shift. It
 * is at least zero and below 2^31. One too small to matter gives a multiplier of zero. */
TN_API TN_MUST_CHECK tn_status tn_gemm_quantize_scale(double scale, int32_t *out_multiplier,
                                                      int32_t *out_shift);

/* Names the instructions that the host kernel uses on this processor: "avx512-vnni", "avx2", "neon"
 * or "portable". Later releases may add more. Static storage. */
TN_API const char *tn_gemm_get_host_path(void);

TN_END_DECLS

#endif
