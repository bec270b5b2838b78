/* What tests may see of the public offset allocator. */
#ifndef TN_MEMORY_RANGE_ALLOCATOR_H
#define TN_MEMORY_RANGE_ALLOCATOR_H

#include "memory/range/ranges.h"
#include "tenure/range.h"

struct tn_range_allocator {
    tn_ranges ranges;
    uint32_t first_range;
    uint64_t capacity_bytes;
    uint64_t taken_bytes;
};

/* Aborts unless the invariants hold. Debug builds run it after every call. */
void tn_range_allocator_check(const tn_range_allocator *allocator);

#endif
