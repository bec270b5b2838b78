/* Good-fit placement of ranges in one or more areas, in bounded time.
 *
 * Every range, free or taken, is a node in a list that is in address order for its area, so a
 * released range merges with its neighbours at once. Free nodes also sit in bins: 32 for each power
 * of two, with a bitmap of those that are not empty. A search looks at a few nodes from the
 * smallest bins that might fit and then takes the first of the smallest bin that must.
 *
 * Nodes are named by index, since their table moves when it grows. Splits and merges keep the
 * lower node's index, so an area's first node never changes. Not thread-safe; never calls malloc.
 */
#ifndef TN_MEMORY_RANGE_RANGES_H
#define TN_MEMORY_RANGE_RANGES_H

#include "base/arithmetic.h"

enum {
    TN_RANGE_NONE = 0,
    TN_RANGE_BIN_BITS = 5,
    TN_RANGE_BIN_COUNT = 64 << TN_RANGE_BIN_BITS,
    /* Areas in different lanes share the node table but never serve each other's searches. */
    TN_RANGE_LANE_COUNT = 3
};

typedef struct tn_range {
    _Alignas(64) uint64_t offset; /* One cache line for a node. */
    uint64_t size;
    void *area;
    uint64_t value; /* The owner's, while the range is taken. */
    uint32_t before;
    uint32_t after;
    uint32_t previous; /* These two link a bin, and are the owner's while the range is taken. */
    uint32_t next;
    uint32_t same_hash;
    uint16_t bin;
    uint8_t lane;
    bool is_free;
    uint8_t state; /* The owner's; zero when the range is taken. */
} tn_range;

typedef struct tn_range_bins {
    uint32_t used_words;
    uint64_t used[TN_RANGE_BIN_COUNT / 64];
    uint32_t first[TN_RANGE_BIN_COUNT];
} tn_range_bins;

/* All zeros is empty. */
typedef struct tn_ranges {
    tn_range *nodes;
    uint32_t *hashes; /* Indexed nodes by offset; lies behind `nodes` in the same table. */
    unsigned hash_shift;
    uint32_t capacity;
    uint32_t spare_count;
    uint32_t first_spare;
    uint32_t first_unused;
    tn_range_bins lanes[TN_RANGE_LANE_COUNT];
} tn_ranges;

static inline unsigned tn_ranges_bin_of(uint64_t size) {
    unsigned shift = tn_floor_log2(size | (1U << TN_RANGE_BIN_BITS)) - TN_RANGE_BIN_BITS;
    return (shift << TN_RANGE_BIN_BITS) + (unsigned)(size >> shift);
}

void tn_ranges_destroy(tn_ranges *ranges);

bool tn_ranges_grow(tn_ranges *ranges);

/* Makes sure that `count` (at most 32) nodes are spare. No other call can fail. */
static inline bool tn_ranges_prepare(tn_ranges *ranges, uint32_t count) {
    return TN_LIKELY(ranges->spare_count >= count) || tn_ranges_grow(ranges);
}

/* Adds a free area that ends at or below 2^63, and returns its first node. Takes one spare. */
uint32_t tn_ranges_add_area(tn_ranges *ranges, void *area, unsigned lane, uint64_t offset,
                            uint64_t size);

/* Removes an area that is one free node. */
void tn_ranges_remove_area(tn_ranges *ranges, uint32_t id);

/* Takes `size` off an area whose last node, `id`, is free and longer than that. */
void tn_ranges_shorten_area(tn_ranges *ranges, uint32_t id, uint64_t size);

static inline bool tn_ranges_area_is_free(const tn_ranges *ranges, uint32_t first) {
    return ranges->nodes[first].is_free && ranges->nodes[first].after == TN_RANGE_NONE;
}

/* The first multiple of `alignment`, which is not zero, from `offset` on. Both are at most 2^63. */
static inline uint64_t tn_ranges_align(uint64_t offset, uint64_t alignment) {
    if (TN_LIKELY((alignment & (alignment - 1)) == 0)) {
        return tn_round_up(offset, alignment);
    }
    return offset + (alignment - offset % alignment) % alignment;
}

/* Returns a free node with room for `size` (1 to 2^63) at `alignment`, or TN_RANGE_NONE. */
uint32_t tn_ranges_find(const tn_ranges *ranges, unsigned lane, uint64_t size, uint64_t alignment);

/* Returns the latest freed node of lane zero that has just this size and is aligned. Unlike the
 * rest, this takes time in proportion to the nodes of about that size. */
uint32_t tn_ranges_find_exact(const tn_ranges *ranges, uint64_t size, uint64_t alignment);

/* Walks a lane's free nodes bin by bin, from the smallest bin that may hold `size`: gives the one
 * after `id`, or the first if that is TN_RANGE_NONE. */
uint32_t tn_ranges_next_free(const tn_ranges *ranges, unsigned lane, uint64_t size, uint32_t id);

/* Takes a part of the free node `id` and returns its node. Takes up to two spares. */
uint32_t tn_ranges_take(tn_ranges *ranges, uint32_t id, uint64_t offset, uint64_t size);

/* Frees a taken node and returns the free node that now covers it. */
uint32_t tn_ranges_release(tn_ranges *ranges, uint32_t id);

/* Cuts a taken node after `size` and returns the rest, also taken. Takes one spare. */
uint32_t tn_ranges_split(tn_ranges *ranges, uint32_t id, uint64_t size);

/* Makes the next node, which is in no bin, a part of `id`. */
void tn_ranges_join(tn_ranges *ranges, uint32_t id);

/* Two checks that abort unless the invariants hold. Check each area, which adds to `counts`, and
 * then the tables against those. They take time in proportion to the nodes. */

typedef struct tn_ranges_counts {
    uint32_t node_count;
    uint32_t free_count;
} tn_ranges_counts;

void tn_ranges_check_area(const tn_ranges *ranges, uint32_t first, uint64_t size,
                          tn_ranges_counts *counts);
void tn_ranges_check_tables(const tn_ranges *ranges, tn_ranges_counts counts);

/* An index of taken nodes by offset, for owners whose callers keep only that. Offsets in it are
 * unique, and a node leaves it before it is released. */

static inline uint32_t *tn_ranges_hash_slot(const tn_ranges *ranges, uint64_t offset) {
    return &ranges->hashes[(offset * UINT64_C(0x9e3779b97f4a7c15)) >> ranges->hash_shift];
}

static inline void tn_ranges_index(tn_ranges *ranges, uint32_t id) {
    uint32_t *slot = tn_ranges_hash_slot(ranges, ranges->nodes[id].offset);
    ranges->nodes[id].same_hash = *slot;
    *slot = id;
}

/* Returns the link that names the node at `offset`, or NULL. */
static inline uint32_t *tn_ranges_look_up(const tn_ranges *ranges, uint64_t offset) {
    if (ranges->hashes == NULL) {
        return NULL;
    }
    uint32_t *link = tn_ranges_hash_slot(ranges, offset);
    while (*link != TN_RANGE_NONE && ranges->nodes[*link].offset != offset) {
        link = &ranges->nodes[*link].same_hash;
    }
    return *link == TN_RANGE_NONE ? NULL : link;
}

/* Removes the node that `link` names from the index and returns it. */
static inline uint32_t tn_ranges_unindex(tn_ranges *ranges, uint32_t *link) {
    uint32_t id = *link;
    *link = ranges->nodes[id].same_hash;
    return id;
}

#endif
