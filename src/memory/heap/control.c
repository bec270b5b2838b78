/* What a program asks of the heap as a whole. */
#include "memory/heap/budget.h"
#include "memory/heap/entry.h"
#include "memory/heap/objects.h"

tn_status tn_heap_get_stats(tn_pool_stats *stats) {
    TN_ENTER_OR_FAIL();
    tn_status status = tn_space_get_stats(&tn_heap.space, stats);
    tn_heap_show(true);
    tn_heap_leave();
    return status;
}

tn_status tn_heap_get_pressure(double *out_pressure) {
    TN_ENTER_OR_FAIL();
    tn_space *space = &tn_heap.space;
    tn_spinlock_lock(&space->lock);
    double own = tn_share_of_limit(space->live_bytes - tn_large_get_exempt_bytes(&tn_heap),
                                   space->stated_limit_bytes);
    tn_spinlock_unlock(&space->lock);
    tn_heap_leave();
    double shared = tn_budget_read_pressure();
    *out_pressure = own > shared ? own : shared;
    return TN_OK;
}

tn_status tn_heap_set_limit(uint64_t limit_bytes) {
    TN_ENTER_OR_FAIL();
    tn_spinlock_lock(&tn_heap.space.lock);
    tn_heap.space.stated_limit_bytes = limit_bytes == 0 ? UINT64_MAX : limit_bytes;
    tn_large_settle_limit(&tn_heap);
    tn_spinlock_unlock(&tn_heap.space.lock);
    tn_space_settle(&tn_heap.space);
    tn_heap_show(true);
    tn_heap_leave();
    return TN_OK;
}

tn_status tn_heap_trim(uint64_t keep_bytes, uint64_t *out_released_bytes) {
    TN_ENTER_OR_FAIL();
    tn_objects_collect();
    *out_released_bytes =
        keep_bytes == 0 ? tn_large_trim(&tn_heap) : tn_space_shrink(&tn_heap.space, keep_bytes);
    tn_heap_show(true);
    tn_heap_leave();
    return TN_OK;
}

void tn_heap_mark_altered(const void *start, uint64_t size_bytes) {
    tn_share_mark_altered(&tn_heap, start, size_bytes);
}

bool tn_heap_advise_huge(const void *start, uint64_t size_bytes) {
    if (!tn_heap_contains(start) || (uintptr_t)start % tn_heap_get_alignment() != 0 ||
        !tn_heap_enter()) {
        return false;
    }
    tn_large_advise_huge(&tn_heap, start, size_bytes);
    tn_heap_leave();
    return true;
}

void tn_heap_discard_shared(void *start, uint64_t size_bytes) {
    tn_share_discard(&tn_heap, start, size_bytes);
}

bool tn_heap_may_be_shared(const void *address) {
    return tn_share_may_hold(&tn_heap, address);
}

void tn_heap_start_sharing(const tn_share_options *options, char key[TN_BOARD_KEY_BYTES]) {
    tn_share_start(&tn_heap, options, key);
}

void tn_heap_carry_on_sharing(void) {
    if (tn_share_is_on && !tn_heap_is_forking() && tn_heap_enter()) {
        tn_share_carry_on();
        tn_heap_leave();
    }
}

tn_status tn_heap_share_now(uint64_t *out_shared_bytes) {
    TN_ENTER_OR_FAIL();
    *out_shared_bytes = tn_share_is_on && !tn_heap_is_forking() ? tn_share_now() : 0;
    tn_heap_leave();
    return TN_OK;
}

void tn_heap_stop_moves(void) {
    atomic_store(&tn_heap.pages.moves_are_off, true);
}

void tn_heap_shed_addresses(void) {
    if (tn_heap_enter()) {
        tn_large_shed_addresses(&tn_heap);
        tn_heap_show(true);
        tn_heap_leave();
    }
}

bool tn_heap_pause(void) {
    if (!tn_heap_enter()) {
        return false;
    }
    if (tn_share_is_on && !tn_heap_is_forking()) {
        tn_share_pause();
    }
    tn_idle_pause(&tn_heap.space);
    tn_space_shrink(&tn_heap.space, 0);
    tn_heap_show(false);
    return true;
}

void tn_heap_resume(void) {
    tn_idle_resume(&tn_heap.space);
    if (tn_share_is_on && !tn_heap_is_forking()) {
        tn_share_resume();
    }
    tn_heap_leave();
}
