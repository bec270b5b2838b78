#include "memory/heap/figures.h"

#include "memory/device/host/pages.h"
#include "memory/heap/entry.h"

enum {
    MOST_LOCK_TRIES = 100
};

static tn_heap_counters *_Atomic *_Atomic published;

/* A thread that was interrupted inside the heap may be the holder itself. */
static bool may_try_again(int tries, bool has_entered) {
    if (has_entered && tries < MOST_LOCK_TRIES) {
        tn_os_sleep_ns(TN_NS_PER_MS);
    }
    return has_entered && tries < MOST_LOCK_TRIES;
}

tn_heap_figures tn_heap_get_figures(void) {
    tn_space *space = &tn_heap.space;
    tn_heap_figures figures = {0};
    bool has_entered = tn_heap_enter();
    bool is_locked = false;
    for (int i = 0;
         !(is_locked = tn_spinlock_try(&space->lock)) && may_try_again(i, has_entered);) {
        i++;
    }
    if (is_locked) {
        figures = (tn_heap_figures){space->allocation_count, space->peak_live_bytes,
                                    space->peak_held_bytes, space->live_bytes, space->held_bytes};
        tn_spinlock_unlock(&space->lock);
    }
    if (has_entered) {
        tn_heap_leave();
    }
    return figures;
}

/* Blocks that are not on pages count in full. */
uint64_t tn_heap_count_resident_of(uint64_t held_bytes) {
    const tn_space *space = &tn_heap.space;
    uint64_t resident_bytes = held_bytes;
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = segment->older) {
        for (uint64_t page = 0; page < segment->table->page_count; page++) {
            if (tn_page_is_backed(segment, page)) {
                const uint8_t *start = segment->block.host_address + page * TN_HOST_PAGE_BYTES;
                resident_bytes =
                    tn_excess(resident_bytes + segment->table->pages[page].punched_bytes +
                                  tn_os_count_resident(start, TN_HOST_PAGE_BYTES).bytes,
                              TN_HOST_PAGE_BYTES);
            }
        }
    }
    return resident_bytes;
}

uint64_t tn_heap_count_resident_bytes(void) {
    tn_space *space = &tn_heap.space;
    uint64_t held_bytes = tn_heap_get_figures().held_bytes;
    for (int tries = 0; !tn_mutex_try(&space->device_lock); tries++) {
        if (!may_try_again(tries, !tn_heap_is_interrupted())) {
            return 0;
        }
    }
    uint64_t resident_bytes = tn_heap_count_resident_of(held_bytes);
    tn_mutex_unlock(&space->device_lock);
    return resident_bytes;
}

void tn_heap_show_at(tn_shown_pool *pool, tn_shown_range *ranges) {
    if (tn_heap_enter()) {
        tn_spinlock_lock(&tn_heap.space.lock);
        tn_large_show_at(&tn_heap, pool, ranges);
        tn_spinlock_unlock(&tn_heap.space.lock);
        tn_heap_leave();
    }
}

void tn_heap_publish_at(tn_heap_counters *_Atomic *place) {
    published = place;
}

static void store(_Atomic uint64_t *field, uint64_t value) {
    atomic_store_explicit(field, value, memory_order_release);
}

void tn_heap_publish(void) {
    tn_heap_counters *counters = published == NULL ? NULL : *published;
    if (counters == NULL || !tn_heap_enter()) {
        return;
    }
    tn_space *space = &tn_heap.space;
    tn_spinlock_lock(&space->lock);
    uint64_t cached_bytes = space->calls->count_cached(space) + space->parked_bytes;
    atomic_store_explicit(&counters->edition, counters->edition + 1, memory_order_release);
    store(&counters->held_bytes, space->held_bytes - space->span_bytes);
    store(&counters->live_bytes, space->live_bytes - space->span_bytes);
    store(&counters->cached_bytes, cached_bytes);
    atomic_store_explicit(&counters->edition, counters->edition + 1, memory_order_release);
    uint32_t span_count = (uint32_t)tn_min(tn_heap.pages.reservation_count, TN_MOST_POOL_SPANS);
    for (uint32_t i = 0; i < span_count; i++) {
        const tn_reservation *entry = &tn_heap.pages.reservations[i];
        store(&counters->spans.items[i].start, entry->start);
        store(&counters->spans.items[i].end, entry->end);
        store(&counters->spans.items[i].holds_small, entry->lane == TN_SPAN_LANE);
    }
    atomic_store_explicit(&counters->spans.count, span_count, memory_order_release);
    tn_spinlock_unlock(&space->lock);
    tn_heap_leave();
}
