#include "memory/heap/guarded.h"

#include <string.h>

#include "memory/check/damage.h"
#include "memory/pages/space/guarded.h"

static bool release(tn_space *space, void *block, bool may_start_thread) {
    (void)may_start_thread;
    tn_spinlock_lock(&space->lock);
    uint32_t *link = tn_ranges_look_up(&space->ranges, (uintptr_t)block);
    if (link != NULL) {
        tn_release_now(space, tn_ranges_unindex(&space->ranges, link));
    }
    tn_way_unlock_after_release(space);
    tn_damage_report();
    return link != NULL;
}

/* A resized block always moves: the guard has to follow the new end, and a pointer to the old block
 * has to go bad. */
static tn_status serve(tn_space *space, tn_heap_call *call) {
    tn_range old = {0};
    uint32_t old_id = TN_RANGE_NONE;
    if (call->resized != NULL &&
        (old_id = tn_way_look_up(space, call->resized, &old)) == TN_RANGE_NONE) {
        return TN_FAIL_NOT_LIVE(call->resized);
    }
    tn_request request = tn_request_make(space, call->size_bytes, call->alignment_bytes);
    request.size_bytes = tn_excess(request.size_bytes, old.value);
    request.zeroed = call->zeroed;
    uint32_t id = TN_RANGE_NONE;
    TN_TRY(tn_way_place_and_lock(space, call, &request, &id));
    if (call->resized != NULL) {
        tn_way_take_over(space, old_id, id, call->size_bytes);
    }
    tn_spinlock_unlock(&space->lock);
    if (call->resized != NULL) {
        memcpy(call->result, call->resized, tn_min(old.size, call->size_bytes));
        release(space, call->resized, true);
    }
    return TN_OK;
}

const tn_heap_way *tn_guarded_way_start(tn_space *space) {
    static const tn_heap_way way = {serve, tn_way_usable_bytes, release};
    tn_guarded_initialize(space);
    /* A block has to end near its guard page, so it is aligned only as malloc must. */
    space->granule_bytes = _Alignof(max_align_t);
    tn_idle_configure(space, 0, 0, false);
    return &way;
}
