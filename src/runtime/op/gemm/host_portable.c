/* The host GEMM's tiles in plain C. */
#include "runtime/op/gemm/host.h"

static bool is_usable(void) {
    return true;
}

static void multiply_row(const uint8_t *restrict a, const uint8_t *restrict panel,
                         size_t quad_count, uint32_t *restrict products) {
    uint32_t sums[TN_GEMM_QUAD_BYTES] = {0};
    for (size_t quad = 0; quad < quad_count; quad++) {
        uint8_t repeated[TN_GEMM_QUAD_BYTES];
        for (size_t index = 0; index < TN_GEMM_QUAD_BYTES; index += TN_GEMM_QUAD_DEPTH) {
            memcpy(repeated + index, a + quad * TN_GEMM_QUAD_DEPTH, TN_GEMM_QUAD_DEPTH);
        }
        for (size_t index = 0; index < TN_GEMM_QUAD_BYTES; index++) {
            sums[index] += (uint16_t)(repeated[index] * panel[quad * TN_GEMM_QUAD_BYTES + index]);
        }
    }
    for (size_t column = 0; column < TN_GEMM_PANEL_COLUMNS; column++) {
        const uint32_t *parts = sums + column * TN_GEMM_QUAD_DEPTH;
        products[column] = parts[0] + parts[1] + parts[2] + parts[3];
    }
}

static void compute(const tn_gemm_job *job, tn_gemm_tile *tile) {
    for (size_t panel = 0; panel < tn_gemm_count_panels(tile->column_count); panel++) {
        for (size_t row = 0; row < tile->row_count; row++) {
            multiply_row(tile->a + row * tile->a_stride_bytes, tn_gemm_find_panel(tile, panel),
                         tile->quad_count, &tile->products[row][panel * TN_GEMM_PANEL_COLUMNS]);
        }
    }
    tn_gemm_finish(job, tile);
}

const tn_gemm_path tn_gemm_portable_path = {"portable", is_usable, TN_GEMM_UNSIGNED, compute};
