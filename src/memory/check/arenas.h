/* The address space that checked blocks lie in. Callers hold the guard's lock. */
#ifndef TN_MEMORY_CHECK_ARENAS_H
#define TN_MEMORY_CHECK_ARENAS_H

#include "memory/range/ranges.h"

typedef enum tn_arena_lane {
    TN_LANE_GUARDED, /* Inaccessible, but for the pages of live blocks. */
    TN_LANE_OPEN,    /* All accessible, so it costs no mappings. */
} tn_arena_lane;

/* Takes addresses and returns their node, or TN_RANGE_NONE. */
uint32_t tn_arenas_take(tn_arena_lane lane, uint64_t size_bytes, uint64_t alignment_bytes);

/* Also unmaps an arena that this leaves empty. */
void tn_arenas_release(uint32_t id);

const tn_range *tn_arenas_get(uint32_t id);

/* Needs no lock. */
bool tn_arenas_contain(const void *pointer);

#endif
