/* Spans: memory for small objects, on the same pages as large blocks and under the same limit. They
 * have reservations of their own, so that they pin no page between tensors. */
#include "memory/heap/large/large.h"

#define MOST_HEADROOM_BYTES (16 * TN_MIB)
#define LEAST_STRANDED_BYTES (8 * TN_MIB)

enum {
    HEADROOM_DIVISOR = 32,
    STRANDED_DIVISOR = 32
};

void tn_large_settle_limit(tn_large *large) {
    tn_space *space = &large->space;
    uint64_t stated_bytes = space->stated_limit_bytes;
    tn_show(&large->shown->exempt_bytes, tn_large_get_exempt_bytes(large));
    if (stated_bytes != UINT64_MAX && large->limits_spans && space->span_bytes > 0) {
        space->limit_bytes =
            stated_bytes - tn_min(stated_bytes / HEADROOM_DIVISOR, MOST_HEADROOM_BYTES);
    } else {
        space->limit_bytes = stated_bytes + tn_min(space->span_bytes, UINT64_MAX - stated_bytes);
    }
}

tn_status tn_large_serve_span(tn_large *large, tn_heap_call *call) {
    tn_space *space = &large->space;
    tn_request request = tn_request_make(space, call->size_bytes, 0);
    request.span_bytes = call->size_bytes;
    request.is_span = true;
    if (large->limits_spans) {
        tn_spinlock_lock(&space->lock);
        tn_status status = space->live_bytes + call->size_bytes > space->stated_limit_bytes
                               ? tn_request_refuse(space)
                               : TN_OK;
        tn_spinlock_unlock(&space->lock);
        TN_TRY(tn_request_explain(space, &request, status));
    }
    request.size_bytes = 0; /* It may use the headroom. */
    uint32_t id = TN_RANGE_NONE;
    TN_TRY(tn_way_place_and_lock(space, call, &request, &id));
    tn_range *range = tn_space_range(space, id);
    range->state = TN_RANGE_SPAN;
    tn_space_recount(space, &range->value, call->size_bytes);
    space->allocation_count--;
    space->span_bytes += call->size_bytes;
    tn_large_settle_limit(large);
    tn_spinlock_unlock(&space->lock);
    return TN_OK;
}

void tn_large_punch_spans(tn_large *large) {
    tn_space *space = &large->space;
    tn_mutex_lock(&space->device_lock);
    tn_spinlock_lock(&space->lock);
    uint64_t stranded_bytes =
        tn_excess(space->held_bytes, space->live_bytes + tn_pages_count_cached(space));
    tn_spinlock_unlock(&space->lock);
    if (stranded_bytes > LEAST_STRANDED_BYTES + space->held_bytes / STRANDED_DIVISOR) {
        for (uint32_t i = 0; i < large->pages.reservation_count; i++) {
            const tn_reservation *entry = &large->pages.reservations[i];
            if (entry->end != 0 && entry->lane == TN_SPAN_LANE) {
                tn_pages_punch(space, entry->segment, 0);
            }
        }
    }
    tn_mutex_unlock(&space->device_lock);
}
