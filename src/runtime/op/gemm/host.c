/* The GEMM on the host: packing, and the loops around a path's tiles.
 *
 * A is packed a block of rows at a time, small enough to stay in the level 2 cache while every
 * strip of B, one tile wide, passes it. The native kernel packs each strip as it comes to it. */
#include "runtime/op/gemm/host.h"

#include <stdatomic.h>

enum {
    BLOCK_BYTES = 256 * 1024,
    LINE_BYTES = 64,
    PREFETCH_ROWS = 16
};

const tn_gemm_path *const tn_gemm_paths[] = {
#if defined(__x86_64__)
    &tn_gemm_vnni_path, &tn_gemm_avx2_path,
#elif defined(__aarch64__)
    &tn_gemm_neon_path,
#endif
    &tn_gemm_portable_path, NULL};

static const tn_gemm_path *_Atomic chosen_path;

void tn_gemm_use_path(const tn_gemm_path *path) {
    atomic_store(&chosen_path, path);
}

static const tn_gemm_path *get_path(void) {
    const tn_gemm_path *path = atomic_load(&chosen_path);
    if (path != NULL) {
        return path;
    }
    path = &tn_gemm_portable_path;
    for (size_t index = 0; tn_gemm_paths[index] != NULL; index++) {
        if (tn_gemm_paths[index]->is_usable()) {
            path = tn_gemm_paths[index];
            break;
        }
    }
    tn_gemm_use_path(path);
    return path;
}

const char *tn_gemm_get_host_path(void) {
    return get_path()->name;
}

static tn_status convert(tn_step *step, const tn_gemm_matrix *b, const tn_operand *to) {
    (void)step;
    const uint8_t *restrict from = b->values.data;
    uint8_t *restrict converted = to->data;
    uint64_t size_bytes = to->size_bytes;
    for (uint64_t index = 0; index < size_bytes; index++) {
        converted[index] = from[index] ^ TN_GEMM_SIGN_BIT;
    }
    return TN_OK;
}

static void add_row(uint32_t *restrict sums, const uint8_t *restrict row, size_t count,
                    uint8_t flip) {
    for (size_t column = 0; column < count; column++) {
        sums[column] += (uint8_t)(row[column] ^ flip);
    }
}

static tn_status sum_columns(tn_step *step, const tn_gemm_matrix *b, const tn_operand *to) {
    (void)step;
    memset(to->data, 0, to->size_bytes);
    for (size_t row = 0; row < b->rows; row++) {
        add_row(to->data, (const uint8_t *)b->values.data + row * b->columns, b->columns, b->flip);
    }
    return TN_OK;
}

TN_GEMM_INLINE void pack_quad(uint8_t *restrict to, const uint8_t *restrict from, size_t stride,
                              uint8_t flip, size_t depth, size_t width) {
    if (depth < TN_GEMM_QUAD_DEPTH || width < TN_GEMM_PANEL_COLUMNS) {
        memset(to, 0, TN_GEMM_QUAD_BYTES);
    }
#pragma GCC unroll 1
    for (size_t column = 0; column < width; column++) {
        for (size_t k = 0; k < depth; k++) {
            to[column * TN_GEMM_QUAD_DEPTH + k] = from[k * stride + column] ^ flip;
        }
    }
}

static void pack_strip(const tn_gemm_matrix *b, size_t first_column, uint8_t *panels) {
    size_t stride = b->columns;
    size_t width = tn_min(stride - first_column, TN_GEMM_TILE_COLUMNS);
    size_t panel_bytes = tn_gemm_panel_bytes(b->rows);
    for (size_t k = 0; k < b->rows; k += TN_GEMM_QUAD_DEPTH) {
        const uint8_t *from = (const uint8_t *)b->values.data + k * stride + first_column;
        size_t depth = tn_min(b->rows - k, TN_GEMM_QUAD_DEPTH);
        for (size_t row = 0; row < depth && k + row + PREFETCH_ROWS < b->rows; row++) {
            __builtin_prefetch(from + (row + PREFETCH_ROWS) * stride);
        }
        uint8_t *to = panels + k * TN_GEMM_PANEL_COLUMNS;
        for (size_t done = 0; done < width; done += TN_GEMM_PANEL_COLUMNS) {
            uint8_t *quad = to + done / TN_GEMM_PANEL_COLUMNS * panel_bytes;
            if (depth == TN_GEMM_QUAD_DEPTH && width - done >= TN_GEMM_PANEL_COLUMNS) {
                pack_quad(quad, from + done, stride, b->flip, TN_GEMM_QUAD_DEPTH,
                          TN_GEMM_PANEL_COLUMNS);
            } else {
                pack_quad(quad, from + done, stride, b->flip, depth,
                          tn_min(width - done, TN_GEMM_PANEL_COLUMNS));
            }
        }
    }
}

static size_t find_strip_offset(size_t first_column, size_t depth) {
    return first_column / TN_GEMM_PANEL_COLUMNS * tn_gemm_panel_bytes(depth);
}

static tn_status pack(tn_step *step, const tn_gemm_matrix *b, const tn_operand *to) {
    (void)step;
    for (size_t column = 0; column < b->columns; column += TN_GEMM_TILE_COLUMNS) {
        pack_strip(b, column, (uint8_t *)to->data + find_strip_offset(column, b->rows));
    }
    return TN_OK;
}

/* The scratch holds a block's rows, then their terms, then the native kernel's strip. */
typedef struct scratch_layout {
    size_t row_bytes;
    size_t block_rows;
    size_t terms_offset_bytes;
    size_t strip_offset_bytes;
} scratch_layout;

static scratch_layout lay_out_scratch(size_t rows, size_t depth) {
    /* An odd number of lines, so that a tile's rows do not fight over one set of the cache. */
    size_t row_bytes =
        tn_round_up(get_path()->form == TN_GEMM_WIDE ? 2 * depth : depth, LINE_BYTES) | LINE_BYTES;
    size_t tile_count = tn_max(BLOCK_BYTES / (row_bytes * TN_GEMM_TILE_ROWS), 1);
    size_t block_count = (rows - 1) / (tile_count * TN_GEMM_TILE_ROWS) + 1;
    tile_count = (rows - 1) / (block_count * TN_GEMM_TILE_ROWS) + 1;
    size_t block_rows = tn_min(tile_count * TN_GEMM_TILE_ROWS, rows);
    return (scratch_layout){row_bytes, block_rows, block_rows * row_bytes,
                            tn_round_up(block_rows * (row_bytes + sizeof(uint32_t)), LINE_BYTES)};
}

static uint64_t count_scratch_bytes(uint64_t rows, uint64_t depth, bool is_packed) {
    return lay_out_scratch(rows, depth).strip_offset_bytes +
           (is_packed ? 0 : TN_GEMM_TILE_PANELS * tn_gemm_panel_bytes(depth));
}

static void widen_quad(uint8_t *to, uint32_t quad) {
    uint32_t halves[2] = {quad & 0x00ff00ff, (quad >> 8) & 0x00ff00ff};
    memcpy(to, &halves[0], sizeof quad);
    memcpy(to + sizeof quad, &halves[1], sizeof quad);
}

static void widen_row(uint8_t *restrict to, const uint8_t *restrict from, size_t depth,
                      uint8_t flip) {
    size_t quad_count = depth / TN_GEMM_QUAD_DEPTH;
    for (size_t quad = 0; quad < quad_count; quad++) {
        widen_quad(to + 8 * quad,
                   (uint32_t)tn_gemm_load_word(from + 4 * quad) ^ flip * 0x01010101U);
    }
    uint32_t last = 0;
    for (size_t k = 0; k < depth % TN_GEMM_QUAD_DEPTH; k++) {
        last |= (uint32_t)(from[4 * quad_count + k] ^ flip) << (8 * k);
    }
    if (depth % TN_GEMM_QUAD_DEPTH != 0) {
        widen_quad(to + 8 * quad_count, last);
    }
}

/* Returns the row's term, which covers all that depends on B's zero point. */
static uint32_t pack_row(const tn_gemm_job *job, tn_gemm_form form, size_t row,
                         uint8_t *restrict to) {
    size_t depth = job->a.columns;
    if (depth == 0) {
        return 0;
    }
    const uint8_t *restrict from = (const uint8_t *)job->a.values.data + row * depth;
    uint8_t flip = job->a.flip;
    if (form == TN_GEMM_WIDE) {
        widen_row(to, from, depth, flip);
    } else {
        uint8_t form_flip = form == TN_GEMM_SIGNED ? flip ^ TN_GEMM_SIGN_BIT : flip;
        for (size_t k = 0; k < depth; k++) {
            to[k] = from[k] ^ form_flip;
        }
        memset(to + depth, 0, tn_round_up(depth, TN_GEMM_QUAD_DEPTH) - depth);
    }
    uint32_t sum = 0;
    for (size_t k = 0; k < depth; k++) {
        sum += (uint8_t)(from[k] ^ flip);
    }
    return job->b_zero_point * ((uint32_t)depth * job->a_zero_point - sum);
}

static void start_strip(const tn_gemm_job *job, tn_gemm_form form, size_t first_column,
                        tn_gemm_tile *tile) {
    uint32_t a_zero_point = job->a_zero_point - (form == TN_GEMM_SIGNED ? TN_GEMM_SIGN_BIT : 0);
    const uint32_t *sums = job->column_sums.data;
    const uint32_t *bias = job->bias.data;
    size_t count = tn_min(job->b.columns - first_column, TN_GEMM_TILE_COLUMNS);
    tile->column_count = count;
    for (size_t index = 0; index < count; index++) {
        size_t column = first_column + index;
        tile->column_terms[index] = 0 - a_zero_point * sums[column];
        tile->biases[index] = bias != NULL ? bias[column] : 0;
    }
    for (size_t index = 0; index < count && job->multipliers.size_bytes != 0; index++) {
        size_t column = job->multipliers.size_bytes > sizeof(int32_t) ? first_column + index : 0;
        tile->multipliers[index] = ((const int32_t *)job->multipliers.data)[column];
        tile->shifts[index] = ((const int32_t *)job->shifts.data)[column];
    }
}

static void multiply_block(const tn_gemm_job *job, const scratch_layout *layout, size_t first_row,
                           tn_gemm_tile *tile) {
    const tn_gemm_path *path = get_path();
    uint8_t *scratch = job->scratch.data;
    uint32_t *row_terms = (uint32_t *)(scratch + layout->terms_offset_bytes);
    size_t row_count = tn_min(job->a.rows - first_row, layout->block_rows);
    for (size_t row = 0; row < row_count; row++) {
        row_terms[row] =
            pack_row(job, path->form, first_row + row, scratch + row * layout->row_bytes);
    }
    size_t value_bytes = job->output.dtype.bits / 8;
    for (size_t column = 0; column < job->b.columns; column += TN_GEMM_TILE_COLUMNS) {
        start_strip(job, path->form, column, tile);
        if (job->is_packed && job->b.rows != 0) {
            tile->panels =
                (const uint8_t *)job->b.values.data + find_strip_offset(column, job->b.rows);
        } else {
            pack_strip(&job->b, column, scratch + layout->strip_offset_bytes);
            tile->panels = scratch + layout->strip_offset_bytes;
        }
        for (size_t row = 0; row < row_count; row += TN_GEMM_TILE_ROWS) {
            tile->row_count = tn_min(row_count - row, TN_GEMM_TILE_ROWS);
            tile->row_terms = row_terms + row;
            tile->a = scratch + row * layout->row_bytes;
            tile->output = (uint8_t *)job->output.data +
                           ((first_row + row) * job->b.columns + column) * value_bytes;
            path->compute(job, tile);
        }
    }
}

static tn_status multiply(tn_step *step, const tn_gemm_job *job) {
    (void)step;
    scratch_layout layout = lay_out_scratch(job->a.rows, job->a.columns);
    tn_gemm_tile tile = {.a_stride_bytes = layout.row_bytes,
                         .quad_count = tn_gemm_panel_bytes(job->a.columns) / TN_GEMM_QUAD_BYTES};
    for (size_t row = 0; row < job->a.rows; row += layout.block_rows) {
        multiply_block(job, &layout, row, &tile);
    }
    return TN_OK;
}

const tn_gemm_engine tn_gemm_host_engine = {.convert = convert,
                                            .pack = pack,
                                            .sum_columns = sum_columns,
                                            .count_scratch_bytes = count_scratch_bytes,
                                            .multiply = multiply};
