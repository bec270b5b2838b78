#include "memory/heap/large/large.h"

static void show_ranges(tn_large *large) {
    uint64_t count = tn_min(large->pages.reservation_count, TN_MOST_SHOWN_RANGES);
    for (uint64_t i = 0; large->shown_ranges != NULL && i < count; i++) {
        tn_show(&large->shown_ranges[i].start, large->pages.reservations[i].start);
        tn_show(&large->shown_ranges[i].end, large->pages.reservations[i].end);
    }
}

void tn_large_show(tn_large *large, bool must_count) {
    tn_space *space = &large->space;
    tn_shown_pool *shown = large->shown;
    if (must_count || shown->held_bytes != space->held_bytes) {
        uint64_t cached_bytes = space->calls->count_cached(space) + space->parked_bytes;
        tn_show(&shown->stranded_bytes,
                tn_excess(space->held_bytes, space->live_bytes + cached_bytes));
        tn_show(&shown->held_bytes, space->held_bytes);
        tn_show(&shown->peak_held_bytes, space->peak_held_bytes);
        tn_show(&shown->limit_bytes, space->stated_limit_bytes);
        show_ranges(large);
    }
    tn_show(&shown->live_bytes, space->live_bytes);
    tn_show(&shown->peak_live_bytes, space->peak_live_bytes);
    tn_show(&shown->allocation_count, space->allocation_count);
}

void tn_large_show_at(tn_large *large, tn_shown_pool *pool, tn_shown_range *ranges) {
    large->shown = pool == NULL ? &large->unseen : pool;
    large->shown_ranges = ranges;
    tn_show(&large->shown->exempt_bytes, tn_large_get_exempt_bytes(large));
    tn_show(&large->shown->shared_bytes, large->shared_bytes);
    tn_large_show(large, true);
}
