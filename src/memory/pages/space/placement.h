/* Best-fit placement, for the policies that divide their segments. Callers hold `lock`. */
#ifndef TN_MEMORY_PAGES_SPACE_PLACEMENT_H
#define TN_MEMORY_PAGES_SPACE_PLACEMENT_H

#include "memory/pages/space/space.h"

static inline bool tn_space_has_allowance(const tn_space *space, uint64_t size_bytes) {
    return size_bytes == 0 ||
           space->live_bytes + space->waiting_bytes + space->promised_bytes + size_bytes <=
               space->limit_bytes;
}

/* The best free place, whether or not there are pages under it. */
static inline tn_place tn_placement_find(const tn_space *space, const tn_request *request) {
    uint32_t id = TN_RANGE_NONE;
    if (TN_LIKELY(request->extends == TN_RANGE_NONE)) {
        id =
            tn_ranges_find(&space->ranges, tn_request_lane(space, request),
                           request->span_bytes + 2 * request->room_bytes, request->alignment_bytes);
    } else {
        uint32_t after = tn_space_range(space, request->extends)->after;
        const tn_range *next = tn_space_range(space, after);
        id = next->is_free && next->size >= request->span_bytes ? after : TN_RANGE_NONE;
    }
    if (id == TN_RANGE_NONE) {
        return (tn_place){0};
    }
    const tn_range *gap = tn_space_range(space, id);
    return (tn_place){id, tn_round_up(gap->offset, request->alignment_bytes) + request->room_bytes,
                      gap->size};
}

/* Takes the free `place`, which may be none, or a tighter one that only the request's queue still
 * uses. It has to be ready and within the limit; if neither is, this gives TN_RANGE_NONE. */
static inline uint32_t tn_placement_take_at(tn_space *space, tn_request *request, tn_place place,
                                            tn_place_test is_ready) {
    if (!tn_ranges_prepare(&space->ranges, 2)) {
        return TN_RANGE_NONE;
    }
    if (place.id != TN_RANGE_NONE &&
        !(tn_space_has_allowance(space, request->size_bytes) && is_ready(space, request, &place))) {
        place.id = TN_RANGE_NONE;
    }
    if (request->queue_id != 0) {
        space->reuse(space, request, is_ready, &place);
    }
    return place.id == TN_RANGE_NONE
               ? TN_RANGE_NONE
               : tn_ranges_take(&space->ranges, place.id, place.offset, request->span_bytes);
}

static inline uint32_t tn_placement_take(tn_space *space, tn_request *request,
                                         tn_place_test is_ready) {
    return tn_placement_take_at(space, request, tn_placement_find(space, request), is_ready);
}

#endif
