/* Best-fit placement, for the policies that divide their segments. Callers hold `lock`. */
#ifndef TN_MEMORY_PAGES_PLACEMENT_H
#define TN_MEMORY_PAGES_PLACEMENT_H

#include "memory/pool/waiting.h"

static inline bool tn_pool_has_allowance(const tn_pool *pool, uint64_t size_bytes) {
    return pool->live_bytes + pool->waiting_bytes + pool->promised_bytes + size_bytes <=
           pool->limit_bytes;
}

/* The best free place, whether or not there are pages under it. */
static inline tn_place tn_placement_find(const tn_pool *pool, const tn_request *request) {
    uint32_t id = TN_RANGE_NONE;
    if (TN_LIKELY(request->extends == TN_RANGE_NONE)) {
        id =
            tn_ranges_find(&pool->ranges, tn_request_lane(pool, request),
                           request->span_bytes + 2 * request->room_bytes, request->alignment_bytes);
    } else {
        uint32_t after = tn_pool_range(pool, request->extends)->after;
        const tn_range *next = tn_pool_range(pool, after);
        id = next->is_free && next->size >= request->span_bytes ? after : TN_RANGE_NONE;
    }
    if (id == TN_RANGE_NONE) {
        return (tn_place){0};
    }
    const tn_range *gap = tn_pool_range(pool, id);
    return (tn_place){id, tn_round_up(gap->offset, request->alignment_bytes) + request->room_bytes,
                      gap->size};
}

/* Takes the free `place`, which may be none, or a tighter one that only the request's queue still
 * uses. It has to be ready and within the limit; if neither is, this gives TN_RANGE_NONE. */
static inline uint32_t tn_placement_take_at(tn_pool *pool, tn_request *request, tn_place place,
                                            tn_place_test is_ready) {
    if (!tn_ranges_prepare(&pool->ranges, 2)) {
        return TN_RANGE_NONE;
    }
    if (place.id != TN_RANGE_NONE &&
        !(tn_pool_has_allowance(pool, request->size_bytes) && is_ready(pool, request, &place))) {
        place.id = TN_RANGE_NONE;
    }
    if (request->queue_id != 0 && pool->waiting_count > 0) {
        tn_waiting_reuse(pool, request, is_ready, &place);
    }
    return place.id == TN_RANGE_NONE
               ? TN_RANGE_NONE
               : tn_ranges_take(&pool->ranges, place.id, place.offset, request->span_bytes);
}

static inline uint32_t tn_placement_take(tn_pool *pool, tn_request *request,
                                         tn_place_test is_ready) {
    return tn_placement_take_at(pool, request, tn_placement_find(pool, request), is_ready);
}

#endif
