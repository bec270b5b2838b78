#include "tools/collect/census/ranges.h"

#include "base/arithmetic.h"

uint32_t tn_mapped_find(const tn_mapped_ranges *ranges, uint64_t address) {
    uint32_t low = 0;
    for (uint32_t high = ranges->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (ranges->items[middle].end <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

tn_mapping_use tn_mapped_get_use(const tn_mapped_ranges *ranges, uint64_t address) {
    uint32_t index = tn_mapped_find(ranges, address);
    return index < ranges->count && ranges->items[index].start <= address ? ranges->items[index].use
                                                                          : TN_MAPPING_UNKNOWN;
}

static tn_status replace(tn_mapped_ranges *ranges, tn_mapped_range range, bool keeps_it) {
    if (range.start >= range.end) {
        return TN_OK;
    }
    uint32_t first = tn_mapped_find(ranges, range.start);
    uint32_t after = first;
    while (after < ranges->count && ranges->items[after].start < range.end) {
        after++;
    }
    tn_mapped_range pieces[3];
    uint32_t count = 0;
    if (first < after && ranges->items[first].start < range.start) {
        pieces[count] = ranges->items[first];
        pieces[count++].end = range.start;
    }
    if (keeps_it) {
        pieces[count++] = range;
    }
    if (first < after && ranges->items[after - 1].end > range.end) {
        pieces[count] = ranges->items[after - 1];
        pieces[count++].start = range.end;
    }
    uint32_t later_count = ranges->count - after;
    TN_TRY(tn_vector_reach(ranges, ranges->count + TN_COUNT_OF(pieces)));
    memmove(ranges->items + first + count, ranges->items + after, later_count * sizeof range);
    memcpy(ranges->items + first, pieces, count * sizeof range);
    ranges->count = first + count + later_count;
    return TN_OK;
}

tn_status tn_mapped_remove(tn_mapped_ranges *ranges, uint64_t start, uint64_t end) {
    return replace(ranges, (tn_mapped_range){.start = start, .end = end}, false);
}

tn_status tn_mapped_add(tn_mapped_ranges *ranges, tn_mapped_range range) {
    return replace(ranges, range, true);
}

tn_status tn_mapped_copy(tn_mapped_ranges *to, const tn_mapped_ranges *from) {
    to->count = 0;
    TN_TRY(tn_vector_reach(to, from->count));
    if (from->count != 0) {
        memcpy(to->items, from->items, from->count * sizeof *from->items);
    }
    return TN_OK;
}
