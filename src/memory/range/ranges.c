#include "memory/range/ranges.h"

#include <string.h>

#include "base/os/os.h"

enum {
    FIRST_CAPACITY = 256,
    LARGEST_CAPACITY = 1 << 30,
    HASHES_PER_NODE = 2,
    MOST_TRIES = 8
};

static size_t table_bytes(uint32_t capacity) {
    return capacity * (sizeof(tn_range) + HASHES_PER_NODE * sizeof(uint32_t));
}

void tn_ranges_destroy(tn_ranges *ranges) {
    tn_os_table_free(ranges->nodes, table_bytes(ranges->capacity));
}

bool tn_ranges_grow(tn_ranges *ranges) {
    uint32_t old_capacity = ranges->capacity;
    if (old_capacity >= LARGEST_CAPACITY) {
        return false;
    }
    uint32_t capacity = old_capacity == 0 ? FIRST_CAPACITY : 2 * old_capacity;
    tn_range *nodes = tn_os_table_allocate(table_bytes(capacity));
    if (nodes == NULL) {
        return false;
    }
    tn_range *old_nodes = ranges->nodes;
    const uint32_t *old_hashes = ranges->hashes;
    ranges->nodes = nodes;
    ranges->hashes = (uint32_t *)(nodes + capacity);
    ranges->hash_shift = 64 - tn_floor_log2((uint64_t)capacity * HASHES_PER_NODE);
    ranges->capacity = capacity;
    if (old_capacity == 0) {
        ranges->first_unused = TN_RANGE_NONE + 1;
        ranges->spare_count = capacity - ranges->first_unused;
        return true;
    }
    ranges->spare_count += capacity - old_capacity;
    memcpy(nodes, old_nodes, old_capacity * sizeof *nodes);
    for (size_t slot = 0; slot < (size_t)old_capacity * HASHES_PER_NODE; slot++) {
        for (uint32_t id = old_hashes[slot]; id != TN_RANGE_NONE; id = old_nodes[id].same_hash) {
            tn_ranges_index(ranges, id);
        }
    }
    tn_os_table_free(old_nodes, table_bytes(old_capacity));
    return true;
}

static inline uint32_t take_spare(tn_ranges *ranges) {
    ranges->spare_count--;
    uint32_t id = ranges->first_spare;
    if (id == TN_RANGE_NONE) {
        return ranges->first_unused++;
    }
    ranges->first_spare = ranges->nodes[id].next;
    return id;
}

static inline void return_spare(tn_ranges *ranges, uint32_t id) {
    ranges->nodes[id].next = ranges->first_spare;
    ranges->first_spare = id;
    ranges->spare_count++;
}

/* The first bin from `bin` on that is not empty, or zero: no size belongs to that bin. */
static inline unsigned next_used_bin(const tn_range_bins *bins, unsigned bin) {
    unsigned word = bin / 64;
    uint64_t bits = bins->used[word] & (UINT64_MAX << (bin % 64));
    if (bits == 0) {
        uint32_t words = bins->used_words & (~1U << word);
        if (words == 0) {
            return 0;
        }
        word = (unsigned)__builtin_ctz(words);
        bits = bins->used[word];
    }
    return word * 64 + (unsigned)__builtin_ctzll(bits);
}

/* Node zero takes the writes meant for a missing neighbour, which saves the branches. */
static inline void enter_bin(tn_ranges *ranges, uint32_t id) {
    tn_range *node = &ranges->nodes[id];
    tn_range_bins *bins = &ranges->lanes[node->lane];
    unsigned bin = tn_ranges_bin_of(node->size);
    node->is_free = true;
    node->bin = (uint16_t)bin;
    node->previous = TN_RANGE_NONE;
    node->next = bins->first[bin];
    ranges->nodes[node->next].previous = id;
    bins->first[bin] = id;
    bins->used[bin / 64] |= UINT64_C(1) << (bin % 64);
    bins->used_words |= 1U << (bin / 64);
}

static inline void leave_bin(tn_ranges *ranges, uint32_t id) {
    tn_range *node = &ranges->nodes[id];
    tn_range_bins *bins = &ranges->lanes[node->lane];
    unsigned bin = node->bin;
    node->is_free = false;
    ranges->nodes[node->next].previous = node->previous;
    uint32_t *link =
        node->previous == TN_RANGE_NONE ? &bins->first[bin] : &ranges->nodes[node->previous].next;
    *link = node->next;
    bins->used[bin / 64] &= ~((uint64_t)(bins->first[bin] == TN_RANGE_NONE) << (bin % 64));
    bins->used_words &= ~((uint32_t)(bins->used[bin / 64] == 0) << (bin / 64));
}

uint32_t tn_ranges_add_area(tn_ranges *ranges, void *area, unsigned lane, uint64_t offset,
                            uint64_t size) {
    uint32_t id = take_spare(ranges);
    ranges->nodes[id] =
        (tn_range){.offset = offset, .size = size, .area = area, .lane = (uint8_t)lane};
    enter_bin(ranges, id);
    return id;
}

void tn_ranges_remove_area(tn_ranges *ranges, uint32_t id) {
    leave_bin(ranges, id);
    return_spare(ranges, id);
}

void tn_ranges_shorten_area(tn_ranges *ranges, uint32_t id, uint64_t size) {
    leave_bin(ranges, id);
    ranges->nodes[id].size -= size;
    enter_bin(ranges, id);
}

uint32_t tn_ranges_find(const tn_ranges *ranges, unsigned lane, uint64_t size, uint64_t alignment) {
    const tn_range_bins *bins = &ranges->lanes[lane];
    unsigned tries = 0;
    for (unsigned bin = next_used_bin(bins, tn_ranges_bin_of(size)); bin != 0 && tries < MOST_TRIES;
         bin = next_used_bin(bins, bin + 1)) {
        for (uint32_t id = bins->first[bin]; id != TN_RANGE_NONE && tries < MOST_TRIES; tries++) {
            const tn_range *node = &ranges->nodes[id];
            uint64_t padding = tn_ranges_align(node->offset, alignment) - node->offset;
            if (node->size >= size + padding) {
                return id;
            }
            id = node->next;
        }
    }
    return bins->first[next_used_bin(bins, tn_ranges_bin_of(size + (alignment - 1)) + 1)];
}

uint32_t tn_ranges_find_exact(const tn_ranges *ranges, uint64_t size, uint64_t alignment) {
    uint32_t id = ranges->lanes[0].first[tn_ranges_bin_of(size)];
    while (id != TN_RANGE_NONE &&
           (ranges->nodes[id].size != size || ranges->nodes[id].offset % alignment != 0)) {
        id = ranges->nodes[id].next;
    }
    return id;
}

uint32_t tn_ranges_next_free(const tn_ranges *ranges, unsigned lane, uint64_t size, uint32_t id) {
    if (id != TN_RANGE_NONE && ranges->nodes[id].next != TN_RANGE_NONE) {
        return ranges->nodes[id].next;
    }
    const tn_range_bins *bins = &ranges->lanes[lane];
    unsigned from = id == TN_RANGE_NONE ? tn_ranges_bin_of(size) : ranges->nodes[id].bin + 1U;
    return bins->first[next_used_bin(bins, from)];
}

uint32_t tn_ranges_split(tn_ranges *ranges, uint32_t id, uint64_t size) {
    uint32_t rest_id = take_spare(ranges);
    tn_range *node = &ranges->nodes[id];
    tn_range *rest = &ranges->nodes[rest_id];
    rest->offset = node->offset + size;
    rest->size = node->size - size;
    rest->area = node->area;
    rest->before = id;
    rest->after = node->after;
    rest->lane = node->lane;
    rest->is_free = false;
    rest->state = 0;
    ranges->nodes[node->after].before = rest_id;
    node->after = rest_id;
    node->size = size;
    return rest_id;
}

void tn_ranges_join(tn_ranges *ranges, uint32_t id) {
    tn_range *node = &ranges->nodes[id];
    uint32_t rest_id = node->after;
    node->size += ranges->nodes[rest_id].size;
    node->after = ranges->nodes[rest_id].after;
    ranges->nodes[node->after].before = id;
    return_spare(ranges, rest_id);
}

uint32_t tn_ranges_take(tn_ranges *ranges, uint32_t id, uint64_t offset, uint64_t size) {
    leave_bin(ranges, id);
    if (offset != ranges->nodes[id].offset) {
        uint32_t head = id;
        id = tn_ranges_split(ranges, head, offset - ranges->nodes[head].offset);
        enter_bin(ranges, head);
    }
    if (size != ranges->nodes[id].size) {
        enter_bin(ranges, tn_ranges_split(ranges, id, size));
    }
    ranges->nodes[id].state = 0;
    return id;
}

uint32_t tn_ranges_release(tn_ranges *ranges, uint32_t id) {
    uint32_t after = ranges->nodes[id].after;
    uint32_t before = ranges->nodes[id].before;
    if (ranges->nodes[after].is_free) {
        leave_bin(ranges, after);
        tn_ranges_join(ranges, id);
    }
    if (ranges->nodes[before].is_free) {
        leave_bin(ranges, before);
        tn_ranges_join(ranges, before);
        id = before;
    }
    enter_bin(ranges, id);
    return id;
}
