/* The public face of the offset allocator. */
#include "memory/range/allocator.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/status.h"
#include "base/units.h"

#define LARGEST_BYTES (UINT64_C(1) << 63)

static void debug_check(const tn_range_allocator *allocator) {
#ifdef NDEBUG
    (void)allocator;
#else
    tn_range_allocator_check(allocator);
#endif
}

tn_status tn_range_allocator_create(uint64_t capacity_bytes, tn_range_allocator **out_allocator) {
    TN_REQUIRE(out_allocator);
    *out_allocator = NULL;
    if (capacity_bytes > LARGEST_BYTES) {
        return tn_fail(TN_INVALID_ARGUMENT, "a capacity of %" PRIu64 " bytes is above 2^63",
                       capacity_bytes);
    }
    tn_range_allocator *allocator = calloc(1, sizeof *allocator);
    if (allocator == NULL || !tn_ranges_prepare(&allocator->ranges, 1)) {
        free(allocator);
        return tn_fail(TN_OUT_OF_MEMORY, "no host memory for an offset allocator");
    }
    allocator->capacity_bytes = capacity_bytes;
    if (capacity_bytes > 0) {
        allocator->first_range = tn_ranges_add_area(&allocator->ranges, NULL, 0, 0, capacity_bytes);
    }
    *out_allocator = allocator;
    return TN_OK;
}

void tn_range_allocator_destroy(tn_range_allocator *allocator) {
    if (allocator != NULL) {
        tn_ranges_destroy(&allocator->ranges);
        free(allocator);
    }
}

tn_status tn_range_allocate(tn_range_allocator *allocator, uint64_t size_bytes,
                            uint64_t alignment_bytes, uint64_t *out_offset_bytes) {
    TN_REQUIRE(out_offset_bytes);
    *out_offset_bytes = 0;
    TN_REQUIRE(allocator);
    if (size_bytes == 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "a range cannot have size zero");
    }
    /* Offset zero is the only multiple of any alignment from 2^63 up. */
    uint64_t alignment = tn_min(tn_max(alignment_bytes, 1), LARGEST_BYTES);
    tn_ranges *ranges = &allocator->ranges;
    uint32_t id = size_bytes > allocator->capacity_bytes
                      ? TN_RANGE_NONE
                      : tn_ranges_find(ranges, 0, size_bytes, alignment);
    if (id == TN_RANGE_NONE) {
        return tn_fail(TN_OUT_OF_MEMORY, "no gap for %s at alignment %" PRIu64 ": %s of %s taken",
                       TN_SIZE(size_bytes), alignment, TN_SIZE(allocator->taken_bytes),
                       TN_SIZE(allocator->capacity_bytes));
    }
    if (!tn_ranges_prepare(ranges, 2)) {
        return tn_fail(TN_OUT_OF_MEMORY, "no host memory for the offset allocator's table");
    }
    *out_offset_bytes = tn_ranges_align(ranges->nodes[id].offset, alignment);
    tn_ranges_index(ranges, tn_ranges_take(ranges, id, *out_offset_bytes, size_bytes));
    allocator->taken_bytes += size_bytes;
    debug_check(allocator);
    return TN_OK;
}

tn_status tn_range_free(tn_range_allocator *allocator, uint64_t offset_bytes) {
    TN_REQUIRE(allocator);
    uint32_t *link = tn_ranges_look_up(&allocator->ranges, offset_bytes);
    if (link == NULL) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "no range starts at offset %" PRIu64 ": was it freed twice?", offset_bytes);
    }
    uint32_t id = tn_ranges_unindex(&allocator->ranges, link);
    allocator->taken_bytes -= allocator->ranges.nodes[id].size;
    tn_ranges_release(&allocator->ranges, id);
    debug_check(allocator);
    return TN_OK;
}
