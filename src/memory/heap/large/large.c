#include "memory/heap/large/large.h"

/* Less than this is not worth a thread. */
#define IDLE_THRESHOLD_BYTES (4 * TN_MIB)
/* Above this, fresh pages cost less than clearing old ones. */
#define FRESH_ZEROS_FROM_BYTES (32 * TN_MIB)
/* A raw system call can change a block's protection unseen, and resetting that on every free would
 * triple its cost. So it is reset where a program can count on it under glibc, which unmaps a block
 * that is larger than this or than any freed before, and where a program asks for whole pages. */
#define MOST_RECYCLED_BYTES (32 * TN_MIB)

tn_status tn_large_initialize(tn_large *large, const tn_large_options *options) {
    tn_space *space = &large->space;
    TN_TRY(tn_device_initialize(&large->device, &tn_host_backend, 0, NULL));
    tn_space_initialize(space, &large->device, tn_os_page_bytes(), options->limit_bytes);
    tn_pages_initialize(space, &large->pages, !options->no_huge_pages);
    large->pages.limits_move_time = true;
    large->pages.declines_when_scarce = true;
    large->shown = &large->unseen;
    large->limits_spans = options->limit_bytes != 0;
    space->calls = &tn_pages_calls;
    space->parked_limit_bytes = TN_PARKED_LIMIT_BYTES;
    space->trims_on_free = options->keep_ms == 0;
    tn_idle_configure(space, options->keep_ms == TN_KEEP_FOREVER ? 0 : options->keep_ms,
                      IDLE_THRESHOLD_BYTES, options->keep_adapts);
    return TN_OK;
}

/* `lock` held. */
static inline bool is_watched(const tn_large *large, uint64_t size_bytes) {
    return tn_reuse_is_watching(&large->reuse, size_bytes,
                                large->space.allocation_count + 1 - large->count_at_release);
}

__attribute__((flatten)) void *tn_large_allocate_warm(tn_large *large, uint64_t size_bytes) {
    tn_space *space = &large->space;
    tn_spinlock_lock(&space->lock);
    if (size_bytes > large->recycled_bytes || is_watched(large, size_bytes)) {
        tn_spinlock_unlock(&space->lock);
        return NULL;
    }
    uint32_t id = tn_request_take_parked(space, size_bytes);
    if (id == TN_RANGE_NONE) {
        tn_request request = tn_request_make(space, size_bytes, 0);
        id = tn_pages_take(space, &request);
        if (id == TN_RANGE_NONE) {
            tn_spinlock_unlock(&space->lock);
            return NULL;
        }
        tn_request_record(space, id, size_bytes);
    }
    tn_ranges_index(&space->ranges, id);
    void *block = tn_way_address_of(tn_space_range(space, id));
    tn_shown_pool *shown = large->shown;
    tn_show(&shown->live_bytes, space->live_bytes);
    tn_show(&shown->allocation_count, space->allocation_count);
    TN_DEBUG_CHECK(tn_space_check(space));
    tn_spinlock_unlock(&space->lock);
    return block;
}

tn_status tn_large_place(tn_large *large, tn_heap_call *call, tn_request *request,
                         uint32_t *out_id) {
    tn_space *space = &large->space;
    tn_spinlock_lock(&space->lock);
    bool watches = request->extends == TN_RANGE_NONE && is_watched(large, request->span_bytes);
    tn_spinlock_unlock(&space->lock);
    request->wants_fresh = (request->zeroed && request->span_bytes > FRESH_ZEROS_FROM_BYTES) ||
                           (watches && tn_reuse_wants_fresh(&large->reuse, space, request));
    TN_TRY(tn_way_place_and_lock(space, call, request, out_id));
    tn_range *range = tn_space_range(space, *out_id);
    tn_segment *segment = range->area;
    if (range->size > large->recycled_bytes || call->alignment_bytes >= space->granule_bytes) {
        range->state = TN_RANGE_RESETS;
    }
    uint64_t middle = tn_pages_under(space, segment, range->offset + range->size / 2, 1).first;
    bool may_mark = watches && (tn_page_word_of(segment, middle)->dirty & tn_page_bit(middle)) != 0;
    tn_marked_block block = {
        .start = call->result, .size_bytes = range->size, .zeroed = request->zeroed};
    tn_spinlock_unlock(&space->lock);
    tn_reuse_note(&large->reuse, space, block, may_mark, call->held_bytes);
    if (request->zeroed) {
        tn_large_clear(large, segment, call->result, request->span_bytes);
    }
    return TN_OK;
}

static tn_status serve(tn_space *space, tn_heap_call *call) {
    tn_large *large = (tn_large *)space;
    if (call->resized != NULL) {
        return tn_large_resize(large, call);
    }
    tn_request request = tn_request_make(space, call->size_bytes, call->alignment_bytes);
    request.zeroed = call->zeroed;
    uint32_t id = TN_RANGE_NONE;
    return tn_large_place(large, call, &request, &id);
}

static bool release(tn_space *space, void *pointer, bool may_start_thread) {
    tn_large *large = (tn_large *)space;
    tn_spinlock_lock(&space->lock);
    uint32_t *link = tn_ranges_look_up(&space->ranges, (uintptr_t)pointer);
    if (TN_UNLIKELY(link == NULL)) {
        tn_spinlock_unlock(&space->lock);
        return false;
    }
    uint32_t id = tn_ranges_unindex(&space->ranges, link);
    bool is_span = tn_space_range(space, id)->state == TN_RANGE_SPAN;
    large->count_at_release = is_span ? large->count_at_release : space->allocation_count;
    bool is_reusable = true;
    if (TN_UNLIKELY(tn_large_resets(tn_space_range(space, id)) ||
                    atomic_load_explicit(&large->has_altered_pages, memory_order_relaxed))) {
        tn_range range = *tn_space_range(space, id);
        large->recycled_bytes = tn_max(
            large->recycled_bytes, range.size <= MOST_RECYCLED_BYTES && !is_span ? range.size : 0);
        tn_spinlock_unlock(&space->lock);
        is_reusable = tn_large_restore(large, &range, 0);
        if (range.state == TN_RANGE_SHARED && may_start_thread) {
            large->on_shared_release();
        }
        tn_spinlock_lock(&space->lock);
    }
    if (is_span) {
        space->span_bytes -= tn_space_range(space, id)->size;
        tn_large_settle_limit(large);
    }
    if (TN_LIKELY(is_reusable && !is_span)) {
        tn_release_now(space, id);
    } else if (is_reusable) {
        /* Parked, it could go to a large block. */
        tn_release_record(space, id);
        space->calls->put(space, id);
    } else {
        tn_release_record(space, id);
        tn_space_range(space, id)->state = TN_RANGE_RETIRED;
    }
    tn_show(&large->shown->live_bytes, space->live_bytes);
    TN_DEBUG_CHECK(tn_space_check(space));
    if (TN_UNLIKELY(may_start_thread && tn_release_is_due(space))) {
        tn_idle_wake(space);
        tn_large_show(large, false);
    }
    tn_spinlock_unlock(&space->lock);
    return true;
}

const tn_heap_way tn_large_way = {serve, tn_way_usable_bytes, release};

uint64_t tn_large_trim(tn_large *large) {
    tn_space *space = &large->space;
    uint64_t released_bytes = tn_space_shrink(space, 0);
    tn_mutex_lock(&space->device_lock);
    released_bytes += space->held_bytes;
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = segment->older) {
        tn_pages_punch(space, segment, 0);
    }
    released_bytes -= space->held_bytes;
    tn_mutex_unlock(&space->device_lock);
    return released_bytes;
}

void tn_large_shed_addresses(tn_large *large) {
    tn_space_shrink(&large->space, 0);
    tn_mutex_lock(&large->space.device_lock);
    tn_pages_shed_addresses(&large->space);
    tn_mutex_unlock(&large->space.device_lock);
}
