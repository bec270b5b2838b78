/* The host GEMM's tiles for x86-64. */
#include "runtime/op/gemm/host.h"

#if defined(__x86_64__)

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define VNNI __attribute__((target("avx2,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")))

enum {
    PREFETCH_BYTES = 1024
};

static bool has_avx2(void) {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2");
}

static bool has_vnni(void) {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vnni");
}

/* Twelve sums, two halves of a panel and two temporaries fill all sixteen registers. Given
 * intrinsics, compilers reorder these and then spill the sums. */
AVX2 TN_GEMM_INLINE void add_pairs(__m256i sums[2], const uint8_t *a, __m256i left, __m256i right) {
    __m256i pair = _mm256_set1_epi32(tn_gemm_load_word(a));
    __m256i products;
    __asm__("vpmaddwd %[left], %[pair], %[products]\n\t"
            "vpaddd %[products], %[first], %[first]\n\t"
            "vpmaddwd %[right], %[pair], %[pair]\n\t"
            "vpaddd %[pair], %[second], %[second]"
            : [first] "+x"(sums[0]), [second] "+x"(sums[1]), [pair] "+&x"(pair),
              [products] "=&x"(products)
            : [left] "x"(left), [right] "x"(right));
}

/* The instruction that multiplies bytes saturates, so both sides are taken as 16 bits: first the
 * even bytes of a quad, and then the odd ones. Each comes from memory, as does the mask, since
 * there is no register to keep either in. */
AVX2 TN_GEMM_INLINE void add_quad(__m256i sums[][2], const uint8_t *a, size_t stride,
                                  const __m256i *b, size_t row_count) {
    static const uint32_t mask = 0x00ff00ff;
    __m256i left;
    __m256i right;
    __builtin_prefetch((const void *)((uintptr_t)b + PREFETCH_BYTES));
    __asm__("vpbroadcastd %[mask], %[right]\n\t"
            "vpand %[first], %[right], %[left]\n\t"
            "vpand %[second], %[right], %[right]"
            : [left] "=&x"(left), [right] "=&x"(right)
            : [mask] "m"(mask), [first] "m"(b[0]), [second] "m"(b[1]));
    TN_GEMM_UNROLL
    for (size_t row = 0; row < row_count; row++) {
        add_pairs(sums[row], a + row * stride, left, right);
    }
    left = _mm256_srli_epi16(b[0], 8);
    right = _mm256_srli_epi16(b[1], 8);
    TN_GEMM_UNROLL
    for (size_t row = 0; row < row_count; row++) {
        add_pairs(sums[row], a + row * stride + 4, left, right);
    }
}

/* `panel_count` times `row_count` is at most 6. */
AVX2 TN_GEMM_INLINE void multiply_panels(tn_gemm_tile *tile, size_t first_panel, size_t panel_count,
                                         size_t row_count) {
    __m256i sums[TN_GEMM_TILE_ROWS][2];
    TN_GEMM_UNROLL
    for (size_t index = 0; index < panel_count * row_count; index++) {
        sums[index][0] = sums[index][1] = _mm256_setzero_si256();
    }
    const __m256i *b = (const __m256i *)tn_gemm_find_panel(tile, first_panel);
    size_t panel_vectors = 2 * tile->quad_count;
    const __m256i *end = b + panel_vectors;
    size_t stride = tile->a_stride_bytes;
    for (const uint8_t *a = tile->a; b < end; a += 8, b += 2) {
        TN_GEMM_UNROLL
        for (size_t panel = 0; panel < panel_count; panel++) {
            add_quad(sums + panel * row_count, a, stride, b + panel * panel_vectors, row_count);
        }
    }
    TN_GEMM_UNROLL
    for (size_t index = 0; index < panel_count * row_count; index++) {
        __m256i *to = (__m256i *)tile->products[index % row_count];
        to[2 * (first_panel + index / row_count)] = sums[index][0];
        to[2 * (first_panel + index / row_count) + 1] = sums[index][1];
    }
}

AVX2 static void compute_avx2(const tn_gemm_job *job, tn_gemm_tile *tile) {
    size_t panel_count = tn_gemm_count_panels(tile->column_count);
    /* One row waits on memory, which serves four streams faster than one. */
    if (tile->row_count == 1 && panel_count == TN_GEMM_TILE_PANELS) {
        multiply_panels(tile, 0, TN_GEMM_TILE_PANELS, 1);
    } else {
        for (size_t panel = 0; panel < panel_count; panel++) {
            TN_GEMM_FOR_ROW_COUNT(tile, multiply_panels, tile, panel, 1);
        }
    }
    tn_gemm_finish(job, tile);
}

/* With the intrinsic, compilers copy each sum before and after. */
VNNI TN_GEMM_INLINE void add_quads(__m512i *sum, __m512i unsigned_b, __m512i signed_a) {
    __asm__("vpdpbusd %[a], %[b], %[sum]"
            : [sum] "+v"(*sum)
            : [a] "v"(signed_a), [b] "v"(unsigned_b));
}

/* A strip of fewer than four panels repeats its last. */
VNNI TN_GEMM_INLINE void multiply_strip(tn_gemm_tile *tile, size_t row_count) {
    __m512i sums[TN_GEMM_TILE_ROWS][TN_GEMM_TILE_PANELS];
    const __m512i *panels[TN_GEMM_TILE_PANELS];
    size_t last_panel = tn_gemm_count_panels(tile->column_count) - 1;
    TN_GEMM_UNROLL
    for (size_t panel = 0; panel < TN_GEMM_TILE_PANELS; panel++) {
        panels[panel] = (const __m512i *)tn_gemm_find_panel(tile, tn_min(panel, last_panel));
        TN_GEMM_UNROLL
        for (size_t row = 0; row < row_count; row++) {
            sums[row][panel] = _mm512_setzero_si512();
        }
    }
    const uint8_t *a = tile->a;
    size_t stride = tile->a_stride_bytes;
    size_t quad_count = tile->quad_count;
    for (size_t quad = 0; quad < quad_count; quad++, a += TN_GEMM_QUAD_DEPTH) {
        __m512i b[TN_GEMM_TILE_PANELS];
        TN_GEMM_UNROLL
        for (size_t panel = 0; panel < TN_GEMM_TILE_PANELS; panel++) {
            b[panel] = panels[panel][quad];
        }
        TN_GEMM_UNROLL
        for (size_t row = 0; row < row_count; row++) {
            __m512i values = _mm512_set1_epi32(tn_gemm_load_word(a + row * stride));
            TN_GEMM_UNROLL
            for (size_t panel = 0; panel < TN_GEMM_TILE_PANELS; panel++) {
                add_quads(&sums[row][panel], b[panel], values);
            }
        }
    }
    TN_GEMM_UNROLL
    for (size_t row = 0; row < row_count; row++) {
        TN_GEMM_UNROLL
        for (size_t panel = 0; panel < TN_GEMM_TILE_PANELS; panel++) {
            ((__m512i *)tile->products[row])[panel] = sums[row][panel];
        }
    }
}

VNNI static void compute_vnni(const tn_gemm_job *job, tn_gemm_tile *tile) {
    TN_GEMM_FOR_ROW_COUNT(tile, multiply_strip, tile);
    tn_gemm_finish(job, tile);
}

const tn_gemm_path tn_gemm_avx2_path = {"avx2", has_avx2, TN_GEMM_WIDE, compute_avx2};
const tn_gemm_path tn_gemm_vnni_path = {"avx512-vnni", has_vnni, TN_GEMM_SIGNED, compute_vnni};

#endif
