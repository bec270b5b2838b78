/* A fill's pattern, for drivers that set nothing wider than a word. */
#ifndef TN_MEMORY_DEVICE_COMMON_PATTERN_H
#define TN_MEMORY_DEVICE_COMMON_PATTERN_H

#include <string.h>

#include "memory/device/backend.h"

typedef struct tn_pattern {
    uint8_t bytes[TN_LONGEST_PATTERN_BYTES];
    size_t period_bytes; /* The shortest power of two after which it repeats. */
} tn_pattern;

static inline tn_pattern tn_pattern_make(const void *bytes, size_t size_bytes) {
    tn_pattern made = {.period_bytes = size_bytes};
    memcpy(made.bytes, bytes, size_bytes);
    while (made.period_bytes > 1 &&
           memcmp(made.bytes, made.bytes + made.period_bytes / 2, made.period_bytes / 2) == 0) {
        made.period_bytes /= 2;
    }
    return made;
}

/* What lies `distance_bytes` into the fill. */
static inline uint8_t tn_pattern_get_byte(const tn_pattern *pattern, uint64_t distance_bytes) {
    return pattern->bytes[distance_bytes & (pattern->period_bytes - 1)];
}

static inline uint32_t tn_pattern_get_word(const tn_pattern *pattern, uint64_t distance_bytes) {
    uint32_t word = 0;
    for (unsigned byte = 0; byte < sizeof word; byte++) {
        word |= (uint32_t)tn_pattern_get_byte(pattern, distance_bytes + byte) << (8 * byte);
    }
    return word;
}

#endif
