/* The host GEMM's tiles for aarch64, with the instructions that every such processor has. */
#include "runtime/op/gemm/host.h"

#if defined(__aarch64__)

#include <arm_neon.h>

enum {
    HALF_COLUMNS = TN_GEMM_PANEL_COLUMNS / 2,
    VECTORS = 4 /* For half a panel: each has two partial sums for each of two columns. */
};

static bool has_neon(void) {
    return true;
}

/* A product of two bytes fits 16 bits, and pairs of those are added straight into 32. */
TN_GEMM_INLINE void multiply_half(tn_gemm_tile *tile, size_t half, size_t row_count) {
    uint32x4_t sums[TN_GEMM_TILE_ROWS][VECTORS];
    TN_GEMM_UNROLL
    for (size_t row = 0; row < row_count; row++) {
        sums[row][0] = sums[row][1] = sums[row][2] = sums[row][3] = vdupq_n_u32(0);
    }
    const uint8_t *panel = tn_gemm_find_panel(tile, half / 2);
    for (size_t quad = 0; quad < tile->quad_count; quad++) {
        const uint8_t *b = panel + quad * TN_GEMM_QUAD_BYTES + half % 2 * (TN_GEMM_QUAD_BYTES / 2);
        uint8x16_t left = vld1q_u8(b);
        uint8x16_t right = vld1q_u8(b + sizeof left);
        TN_GEMM_UNROLL
        for (size_t row = 0; row < row_count; row++) {
            const uint8_t *a = tile->a + row * tile->a_stride_bytes + quad * TN_GEMM_QUAD_DEPTH;
            uint8x16_t values = vreinterpretq_u8_s32(vdupq_n_s32(tn_gemm_load_word(a)));
            uint32x4_t *sum = sums[row];
            sum[0] = vpadalq_u16(sum[0], vmull_u8(vget_low_u8(left), vget_low_u8(values)));
            sum[1] = vpadalq_u16(sum[1], vmull_high_u8(left, values));
            sum[2] = vpadalq_u16(sum[2], vmull_u8(vget_low_u8(right), vget_low_u8(values)));
            sum[3] = vpadalq_u16(sum[3], vmull_high_u8(right, values));
        }
    }
    TN_GEMM_UNROLL
    for (size_t row = 0; row < row_count; row++) {
        uint32_t *to = &tile->products[row][half * HALF_COLUMNS];
        vst1q_u32(to, vpaddq_u32(sums[row][0], sums[row][1]));
        vst1q_u32(to + HALF_COLUMNS / 2, vpaddq_u32(sums[row][2], sums[row][3]));
    }
}

static void compute(const tn_gemm_job *job, tn_gemm_tile *tile) {
    for (size_t half = 0; half * HALF_COLUMNS < tile->column_count; half++) {
        TN_GEMM_FOR_ROW_COUNT(tile, multiply_half, tile, half);
    }
    tn_gemm_finish(job, tile);
}

const tn_gemm_path tn_gemm_neon_path = {"neon", has_neon, TN_GEMM_UNSIGNED, compute};

#endif
