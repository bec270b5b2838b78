/* What a process has said of its addresses: who mapped each range, and for what. */
#ifndef TN_TOOLS_COLLECT_CENSUS_RANGES_H
#define TN_TOOLS_COLLECT_CENSUS_RANGES_H

#include "base/containers/vector.h"
#include "formats/live/channel.h"

typedef struct tn_mapped_range {
    uint64_t start;
    uint64_t end;
    uint64_t filled_bytes; /* Of shared memory, when it was mapped. */
    uint32_t stack;
    tn_mapping_use use;
} tn_mapped_range;

/* In order, and none overlaps another. */
typedef TN_VECTOR(tn_mapped_range) tn_mapped_ranges;

/* The index of the first that ends after `address`, or the count. */
uint32_t tn_mapped_find(const tn_mapped_ranges *ranges, uint64_t address);

tn_mapping_use tn_mapped_get_use(const tn_mapped_ranges *ranges, uint64_t address);

/* As with munmap and mmap, what was there is cut back or split. */
TN_MUST_CHECK tn_status tn_mapped_remove(tn_mapped_ranges *ranges, uint64_t start, uint64_t end);
TN_MUST_CHECK tn_status tn_mapped_add(tn_mapped_ranges *ranges, tn_mapped_range range);

TN_MUST_CHECK tn_status tn_mapped_copy(tn_mapped_ranges *to, const tn_mapped_ranges *from);

#endif
