/* The sizes of small objects: steps of 16 bytes up to 256, and then eight for each doubling. So a
 * size that is a multiple of a power of two has a class that is a multiple of it too. */
#ifndef TN_MEMORY_HEAP_SMALL_CLASSES_H
#define TN_MEMORY_HEAP_SMALL_CLASSES_H

#include "base/arithmetic.h"

#include "base/os/os.h"

enum {
    TN_CLASS_COUNT = 80,
    TN_MOST_SMALL_BYTES = 64 * 1024,
    /* Spans start on a multiple of this, and are made of such units. */
    TN_UNIT_SHIFT = 15,
    TN_UNIT_BYTES = 1 << TN_UNIT_SHIFT
};

static inline size_t tn_class_compute(size_t size_bytes) {
    size_t steps = (size_bytes - (size_bytes != 0)) >> 4;
    size_t shift = tn_floor_log2(steps | 8) - 3;
    return (shift << 3) + (steps >> shift);
}

static inline uint32_t tn_class_bytes(size_t size_class) {
    return (uint32_t)(size_class < 16 ? size_class + 1
                                      : (size_class % 8 + 9) << (size_class / 8 - 1))
           << 4;
}

/* The fewest units that are whole pages of the system's and leave at most a sixteenth unused. */
static inline uint32_t tn_class_span_bytes(size_t size_class) {
    uint32_t step_bytes = (uint32_t)tn_max(TN_UNIT_BYTES, tn_os_page_bytes());
    uint32_t span_bytes = step_bytes;
    while (span_bytes % tn_class_bytes(size_class) > span_bytes / 16) {
        span_bytes += step_bytes;
    }
    return span_bytes;
}

#endif
