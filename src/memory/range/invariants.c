/* What holds of the ranges between any two calls. */
#undef NDEBUG /* Tests call these checks in every kind of build. */
#include <assert.h>

#include "memory/range/allocator.h"

void tn_ranges_check_area(const tn_ranges *ranges, uint32_t first, uint64_t size,
                          tn_ranges_counts *counts) {
    const tn_range *nodes = ranges->nodes;
    uint64_t offset = nodes[first].offset;
    uint32_t before = TN_RANGE_NONE;
    for (uint32_t id = first; id != TN_RANGE_NONE; before = id, id = nodes[id].after) {
        const tn_range *node = &nodes[id];
        assert(id < ranges->first_unused && node->before == before);
        assert(node->area == nodes[first].area && node->lane == nodes[first].lane);
        assert(node->offset == offset && node->size != 0);
        assert(!(node->is_free && nodes[before].is_free));
        offset += node->size;
        counts->node_count++;
        counts->free_count += node->is_free;
    }
    assert(offset - nodes[first].offset == size);
}

/* Returns how many nodes the bin has. */
static uint32_t check_bin(const tn_ranges *ranges, unsigned lane, unsigned bin) {
    uint32_t count = 0;
    uint32_t previous = TN_RANGE_NONE;
    for (uint32_t id = ranges->lanes[lane].first[bin]; id != TN_RANGE_NONE;
         previous = id, id = ranges->nodes[id].next) {
        const tn_range *node = &ranges->nodes[id];
        assert(node->is_free && node->lane == lane && node->previous == previous);
        assert(node->bin == bin && bin == tn_ranges_bin_of(node->size));
        count++;
    }
    assert(count > 0);
    return count;
}

/* A node in a bin that the bitmaps leave out shows as a free node too many. */
void tn_ranges_check_tables(const tn_ranges *ranges, tn_ranges_counts counts) {
    uint32_t binned_count = 0;
    for (unsigned lane = 0; lane < TN_RANGE_LANE_COUNT; lane++) {
        const tn_range_bins *bins = &ranges->lanes[lane];
        for (unsigned word = 0; word < TN_COUNT_OF(bins->used); word++) {
            assert((bins->used_words >> word & 1) == (bins->used[word] != 0));
            for (uint64_t bits = bins->used[word]; bits != 0; bits &= bits - 1) {
                binned_count += check_bin(ranges, lane, word * 64 + __builtin_ctzll(bits));
            }
        }
    }
    assert(binned_count == counts.free_count);
    /* Node zero is neither in an area nor spare. */
    assert(counts.node_count + ranges->spare_count == tn_excess(ranges->capacity, 1));
}

void tn_range_allocator_check(const tn_range_allocator *allocator) {
    const tn_ranges *ranges = &allocator->ranges;
    tn_ranges_counts counts = {0};
    if (allocator->capacity_bytes > 0) {
        tn_ranges_check_area(ranges, allocator->first_range, allocator->capacity_bytes, &counts);
    }
    tn_ranges_check_tables(ranges, counts);
    uint64_t taken_bytes = 0;
    for (uint32_t id = allocator->first_range; id != TN_RANGE_NONE; id = ranges->nodes[id].after) {
        const tn_range *node = &ranges->nodes[id];
        const uint32_t *link = tn_ranges_look_up(ranges, node->offset);
        assert(node->is_free ? link == NULL : link != NULL && *link == id);
        taken_bytes += node->is_free ? 0 : node->size;
    }
    assert(taken_bytes == allocator->taken_bytes);
}
