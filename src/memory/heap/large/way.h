/* A way in which the heap serves requests. Every way counts its blocks in the heap's one space, so
 * one limit covers all. Callers hold no lock. */
#ifndef TN_MEMORY_HEAP_LARGE_WAY_H
#define TN_MEMORY_HEAP_LARGE_WAY_H

#include "memory/pages/space/request.h"

typedef struct tn_heap_call {
    void *resized; /* A live block whose contents and place this one takes over, or NULL. */
    uint64_t size_bytes;
    uint64_t alignment_bytes; /* A power of two, or zero. */
    bool zeroed;
    bool is_span;
    /* If the heap would have to grow by more, the call fails with `needed_bytes` set. */
    uint64_t growth_allowance_bytes;
    uint64_t needed_bytes;
    uint64_t held_bytes; /* After a call that may have made the heap grow. */
    void *result;
} tn_heap_call;

typedef struct tn_heap_way {
    /* After a failure the resized block is as it was. */
    tn_status (*serve)(tn_space *space, tn_heap_call *call);
    /* Zero, or false, if `block` is not live. */
    uint64_t (*usable_bytes)(tn_space *space, const void *block);
    bool (*release)(tn_space *space, void *block, bool may_start_thread);
} tn_heap_way;

/* The rest is for ways whose blocks are ranges of the space. */

static inline uint8_t *tn_way_address_of(const tn_range *range) {
    const tn_segment *segment = range->area;
    return segment->block.host_address + (range->offset - segment->origin);
}

/* Finds a live block, and copies its range. TN_RANGE_NONE if there is none. */
static inline uint32_t tn_way_look_up(tn_space *space, const void *block, tn_range *out_range) {
    tn_spinlock_lock(&space->lock);
    const uint32_t *link = tn_ranges_look_up(&space->ranges, (uintptr_t)block);
    uint32_t id = link == NULL ? TN_RANGE_NONE : *link;
    *out_range = link == NULL ? (tn_range){0} : *tn_space_range(space, id);
    tn_spinlock_unlock(&space->lock);
    return id;
}

static inline uint64_t tn_way_usable_bytes(tn_space *space, const void *block) {
    tn_range range;
    tn_way_look_up(space, block, &range);
    return range.size;
}

/* tn_request_serve_and_lock on behalf of `call`, whose results it fills in. */
static inline tn_status tn_way_place_and_lock(tn_space *space, tn_heap_call *call,
                                              tn_request *request, uint32_t *out_id) {
    request->growth_allowance_bytes = call->growth_allowance_bytes;
    tn_status status = tn_request_serve_and_lock(space, request, out_id);
    call->needed_bytes = request->needed_bytes;
    TN_TRY(status);
    if (request->extends == TN_RANGE_NONE) {
        tn_ranges_index(&space->ranges, *out_id);
    }
    call->result = tn_way_address_of(tn_space_range(space, *out_id));
    call->held_bytes = space->held_bytes;
    TN_DEBUG_CHECK(tn_space_check(space));
    return TN_OK;
}

/* `lock` held. A request counts only the bytes that it adds, until it takes the old one's place. */
static inline void tn_way_take_over(tn_space *space, uint32_t old_id, uint32_t id,
                                    uint64_t size_bytes) {
    tn_space_recount(space, &tn_space_range(space, old_id)->value, 0);
    tn_space_recount(space, &tn_space_range(space, id)->value, size_bytes);
}

/* Drops `lock` after a release, and does what that has made due. */
static inline void tn_way_unlock_after_release(tn_space *space) {
    TN_DEBUG_CHECK(tn_space_check(space));
    if (TN_UNLIKELY(tn_release_is_due(space))) {
        tn_idle_wake(space);
    }
    tn_spinlock_unlock(&space->lock);
}

#define TN_FAIL_NOT_LIVE(block) tn_fail(TN_INVALID_ARGUMENT, "%p is not a live block", (block))

#endif
