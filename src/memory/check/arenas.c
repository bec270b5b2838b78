#include "memory/check/arenas.h"

#include <sys/mman.h>

#include "base/os/os.h"

enum {
    MOST_ARENAS = 256
};

typedef struct arena {
    _Atomic uintptr_t start;
    _Atomic uint64_t size_bytes; /* Zero if the entry is spare. */
} arena;

static arena arenas[MOST_ARENAS];
static _Atomic uint32_t arena_count; /* Entries ever used. */
static uint64_t lane_bytes[TN_RANGE_LANE_COUNT];
static tn_ranges ranges;

/* Each arena doubles its lane, so that there are few to search. */
static bool reserve(tn_arena_lane lane, uint64_t needed_bytes) {
    uint32_t index = 0;
    while (index < arena_count && arenas[index].size_bytes != 0) {
        index++;
    }
    if (index == MOST_ARENAS) {
        return false;
    }
    bool is_guarded = lane == TN_LANE_GUARDED;
    uint64_t size_bytes =
        tn_min(tn_max(lane_bytes[lane], 64 * TN_MIB), is_guarded ? 64 * TN_GIB : TN_GIB);
    size_bytes = tn_min(size_bytes, tn_os_address_limit_bytes() / 32);
    size_bytes = tn_round_up(tn_max(size_bytes, needed_bytes), TN_MIB);
    void *start = mmap(NULL, size_bytes, is_guarded ? PROT_NONE : PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return false;
    }
    arena *entry = &arenas[index];
    entry->start = (uintptr_t)start;
    entry->size_bytes = size_bytes;
    arena_count += index == arena_count;
    lane_bytes[lane] += size_bytes;
    tn_ranges_add_area(&ranges, entry, lane, (uintptr_t)start, size_bytes);
    return true;
}

uint32_t tn_arenas_take(tn_arena_lane lane, uint64_t size_bytes, uint64_t alignment_bytes) {
    if (!tn_ranges_prepare(&ranges, 3)) {
        return TN_RANGE_NONE;
    }
    uint32_t id = tn_ranges_find(&ranges, lane, size_bytes, alignment_bytes);
    /* A search is sure to find only a gap that is a size class larger. */
    if (id == TN_RANGE_NONE && reserve(lane, (size_bytes + alignment_bytes) / 16 * 17)) {
        id = tn_ranges_find(&ranges, lane, size_bytes, alignment_bytes);
    }
    if (id == TN_RANGE_NONE) {
        return TN_RANGE_NONE;
    }
    return tn_ranges_take(&ranges, id, tn_round_up(ranges.nodes[id].offset, alignment_bytes),
                          size_bytes);
}

void tn_arenas_release(uint32_t id) {
    id = tn_ranges_release(&ranges, id);
    tn_range freed = ranges.nodes[id];
    arena *entry = freed.area;
    if (freed.size == entry->size_bytes) {
        entry->size_bytes = 0;
        lane_bytes[freed.lane] -= freed.size;
        tn_ranges_remove_area(&ranges, id);
        munmap((void *)freed.offset, freed.size);
    }
}

const tn_range *tn_arenas_get(uint32_t id) {
    return &ranges.nodes[id];
}

bool tn_arenas_contain(const void *pointer) {
    for (uint32_t i = arena_count; i-- > 0;) {
        /* The entry may be reused meanwhile, so its start is read on both sides of its size. */
        uintptr_t start = arenas[i].start;
        if ((uintptr_t)pointer - start < arenas[i].size_bytes && start == arenas[i].start) {
            return true;
        }
    }
    return false;
}
