/* The planner's arithmetic. It is all in integers, so that every machine finds the same plan. */
#ifndef TN_MEMORY_PLAN_MODEL_NUMBERS_H
#define TN_MEMORY_PLAN_MODEL_NUMBERS_H

#include "base/arithmetic.h"

/* Any `unit` but zero. */
static inline uint64_t tn_align_up(uint64_t value, uint64_t unit) {
    return unit == 1 ? value : (value + unit - 1) / unit * unit;
}

static inline uint64_t tn_common_divisor(uint64_t a, uint64_t b) {
    while (b != 0) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

enum {
    TN_OCTAVE = 1 << 16
};

/* About log2(value) * TN_OCTAVE; never falls as `value` rises. Zero counts as one. */
static inline uint64_t tn_scaled_log(uint64_t value) {
    unsigned whole = tn_floor_log2(value | 1);
    return (uint64_t)whole * TN_OCTAVE + ((value << (63 - whole) << 1) >> 48);
}

/* SplitMix64. */
static inline uint64_t tn_random_next(uint64_t *state) {
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

/* Zero if `limit` is. */
static inline uint64_t tn_random_below(uint64_t *state, uint64_t limit) {
    return limit == 0 ? 0 : tn_random_next(state) % limit;
}

/* 1, 1, 2, 1, 1, 2, 4, ...: within a logarithm of the best restart schedule for any search. */
static inline uint64_t tn_luby(uint64_t position) {
    while (!tn_is_power_of_two(position + 1)) {
        position -= (UINT64_C(1) << tn_floor_log2(position)) - 1;
    }
    return (position + 1) / 2;
}

typedef struct tn_keyed {
    uint64_t key;
    uint32_t index;
} tn_keyed;

/* A stable sort by rising key, in linear time. `spare` has room for `count` entries too. */
void tn_sort_keyed(tn_keyed *entries, tn_keyed *spare, size_t count);

#endif
