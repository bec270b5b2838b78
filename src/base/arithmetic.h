/* Sizes: units, rounding, and sums and products that report overflow. */
#ifndef TN_BASE_ARITHMETIC_H
#define TN_BASE_ARITHMETIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TN_KIB (UINT64_C(1) << 10)
#define TN_MIB (UINT64_C(1) << 20)
#define TN_GIB (UINT64_C(1) << 30)

#define TN_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define TN_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TN_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

static inline uint64_t tn_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t tn_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* Both return false on overflow. */
static inline bool tn_checked_add(uint64_t a, uint64_t b, uint64_t *out_sum) {
    return !__builtin_add_overflow(a, b, out_sum);
}

static inline bool tn_checked_multiply(uint64_t a, uint64_t b, uint64_t *out_product) {
    return !__builtin_mul_overflow(a, b, out_product);
}

/* a - b, or zero if b is larger. */
static inline uint64_t tn_excess(uint64_t a, uint64_t b) {
    return a > b ? a - b : 0;
}

static inline bool tn_is_power_of_two(uint64_t value) {
    return value != 0 && (value & (value - 1)) == 0;
}

/* `unit` is a power of two, and the caller has ruled out overflow. */
static inline uint64_t tn_round_up(uint64_t value, uint64_t unit) {
    return (value + unit - 1) & ~(unit - 1);
}

static inline uint64_t tn_round_down(uint64_t value, uint64_t unit) {
    return value & ~(unit - 1);
}

/* `value` is not zero. */
static inline unsigned tn_floor_log2(uint64_t value) {
    return 63U - (unsigned)__builtin_clzll(value);
}

/* The least that is not below `value`, which is at most 2^63. */
static inline uint64_t tn_power_of_two_from(uint64_t value) {
    return value <= 1 ? 1 : UINT64_C(2) << tn_floor_log2(value - 1);
}

/* Zero under a limit of UINT64_MAX, which is none. */
static inline double tn_share_of_limit(uint64_t used_bytes, uint64_t limit_bytes) {
    return limit_bytes == UINT64_MAX ? 0 : (double)used_bytes / (double)tn_max(limit_bytes, 1);
}

#endif
