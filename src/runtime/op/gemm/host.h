/* The host GEMM's paths: the parts that are written, or compiled, for one set of instructions.
 *
 * The output is made in tiles of up to 6 rows and 4 panels. A tile's sums stay in registers over
 * all of K, and are finished at once, so there is no matrix of partial sums. */
#ifndef TN_RUNTIME_OP_GEMM_HOST_H
#define TN_RUNTIME_OP_GEMM_HOST_H

#include <string.h>

#include "runtime/op/gemm/gemm.h"

#define TN_GEMM_INLINE static inline __attribute__((always_inline))

enum {
    TN_GEMM_TILE_ROWS = 6,
    TN_GEMM_TILE_PANELS = 4,
    TN_GEMM_TILE_COLUMNS = TN_GEMM_TILE_PANELS * TN_GEMM_PANEL_COLUMNS
};

/* How a path wants A's rows. Each ends in zeros, up to a whole quad. */
typedef enum tn_gemm_form {
    TN_GEMM_UNSIGNED,
    TN_GEMM_SIGNED, /* Less 128. */
    TN_GEMM_WIDE,   /* As uint16, each quad in the order 0, 2, 1, 3. */
} tn_gemm_form;

typedef struct tn_gemm_tile {
    _Alignas(64) uint32_t products[TN_GEMM_TILE_ROWS][TN_GEMM_TILE_COLUMNS];
    uint32_t column_terms[TN_GEMM_TILE_COLUMNS];
    uint32_t biases[TN_GEMM_TILE_COLUMNS];
    int32_t multipliers[TN_GEMM_TILE_COLUMNS];
    int32_t shifts[TN_GEMM_TILE_COLUMNS];
    const uint32_t *row_terms;
    const uint8_t *a;
    size_t a_stride_bytes;
    const uint8_t *panels;
    size_t quad_count;
    size_t row_count;
    size_t column_count;
    uint8_t *output;
} tn_gemm_tile;

typedef struct tn_gemm_path {
    const char *name;
    bool (*is_usable)(void);
    tn_gemm_form form;
    /* Sets the tile's products, for whole panels, and then its part of the output. */
    void (*compute)(const tn_gemm_job *job, tn_gemm_tile *tile);
} tn_gemm_path;

extern const tn_gemm_path tn_gemm_vnni_path;
extern const tn_gemm_path tn_gemm_avx2_path;
extern const tn_gemm_path tn_gemm_neon_path;
extern const tn_gemm_path tn_gemm_portable_path;

/* Those of this architecture, fastest first, and then NULL. */
extern const tn_gemm_path *const tn_gemm_paths[];

/* Takes the place of the fastest usable path. Call it while there is no sequence. */
void tn_gemm_use_path(const tn_gemm_path *path);

/* What follows has no branches in its loops, so that it is vectorised for each path. */

/* Adds two int32, held as their bits. */
TN_GEMM_INLINE uint32_t tn_gemm_add_saturating(uint32_t a, uint32_t b) {
    uint32_t sum = a + b;
    return (int32_t)((a ^ sum) & (b ^ sum)) < 0 ? (a >> 31) + INT32_MAX : sum;
}

TN_GEMM_INLINE int32_t tn_gemm_scale(int32_t sum, int32_t multiplier, int32_t shift) {
    int32_t left = shift < 0 ? -shift : 0;
    int32_t right = shift > 0 ? shift : 0;
    int32_t shifted = (int32_t)((uint32_t)sum << left);
    shifted = shifted >> left == sum ? shifted : (sum >> 31) ^ INT32_MAX;
    int32_t high = (int32_t)((uint64_t)((int64_t)shifted * multiplier + (1 << 30)) >> 31);
    /* Only INT32_MIN times itself gives this, by wrapping. */
    high = high == INT32_MIN ? INT32_MAX : high;
    int32_t mask = (int32_t)((UINT32_C(1) << right) - 1);
    return (high >> right) + ((high & mask) > (mask >> 1) + (high < 0));
}

TN_GEMM_INLINE void tn_gemm_requantize_row(const tn_gemm_job *job, const tn_gemm_tile *tile,
                                           const uint32_t *sums, uint8_t *restrict to) {
    int32_t zero_point = job->output_zero_point;
    int32_t least = job->output_min - zero_point;
    int32_t most = job->output_max - zero_point;
    for (size_t column = 0; column < TN_GEMM_TILE_COLUMNS; column++) {
        int32_t value =
            tn_gemm_scale((int32_t)sums[column], tile->multipliers[column], tile->shifts[column]);
        value = value < least ? least : value;
        to[column] = (uint8_t)((value > most ? most : value) + zero_point);
    }
}

TN_GEMM_INLINE void tn_gemm_store_row(void *to, const void *from, size_t column_count,
                                      size_t value_bytes) {
    if (column_count == TN_GEMM_TILE_COLUMNS) {
        memcpy(to, from, TN_GEMM_TILE_COLUMNS * value_bytes);
    } else {
        memcpy(to, from, column_count * value_bytes);
    }
}

/* Turns a tile's products into its part of the output. */
TN_GEMM_INLINE void tn_gemm_finish(const tn_gemm_job *job, const tn_gemm_tile *tile) {
    for (size_t row = 0; row < tile->row_count; row++) {
        uint32_t sums[TN_GEMM_TILE_COLUMNS];
        uint32_t row_term = tile->row_terms[row];
        for (size_t column = 0; column < TN_GEMM_TILE_COLUMNS; column++) {
            sums[column] = tile->products[row][column] + tile->column_terms[column] + row_term;
        }
        if (job->bias.size_bytes != 0) {
            for (size_t column = 0; column < TN_GEMM_TILE_COLUMNS; column++) {
                sums[column] = tn_gemm_add_saturating(tile->biases[column], sums[column]);
            }
        }
        size_t first = row * job->b.columns;
        if (job->multipliers.size_bytes == 0) {
            tn_gemm_store_row(tile->output + first * sizeof *sums, sums, tile->column_count,
                              sizeof *sums);
        } else {
            uint8_t values[TN_GEMM_TILE_COLUMNS];
            tn_gemm_requantize_row(job, tile, sums, values);
            tn_gemm_store_row(tile->output + first, values, tile->column_count, 1);
        }
    }
}

/* Calls `kernel(..., rows)` with the tile's row count as a constant, so that its loops unroll and
 * its sums stay in registers. */
#define TN_GEMM_FOR_ROW_COUNT(tile, kernel, ...)                                                   \
    do {                                                                                           \
        switch ((tile)->row_count) {                                                               \
        case 1:                                                                                    \
            kernel(__VA_ARGS__, 1);                                                                \
            break;                                                                                 \
        case 2:                                                                                    \
            kernel(__VA_ARGS__, 2);                                                                \
            break;                                                                                 \
        case 3:                                                                                    \
            kernel(__VA_ARGS__, 3);                                                                \
            break;                                                                                 \
        case 4:                                                                                    \
            kernel(__VA_ARGS__, 4);                                                                \
            break;                                                                                 \
        case 5:                                                                                    \
            kernel(__VA_ARGS__, 5);                                                                \
            break;                                                                                 \
        default:                                                                                   \
            kernel(__VA_ARGS__, TN_GEMM_TILE_ROWS);                                                \
        }                                                                                          \
    } while (0)

#if defined(__clang__)
#define TN_GEMM_UNROLL _Pragma("clang loop unroll(full)")
#else
#define TN_GEMM_UNROLL _Pragma("GCC unroll 6")
#endif

TN_GEMM_INLINE int32_t tn_gemm_load_word(const uint8_t *bytes) {
    int32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

TN_GEMM_INLINE const uint8_t *tn_gemm_find_panel(const tn_gemm_tile *tile, size_t panel) {
    return tile->panels + panel * tile->quad_count * TN_GEMM_QUAD_BYTES;
}

#endif
