/* The cold path: place a range, then put pages under it. */
#include "base/os/poison.h"
#include "memory/pages/move.h"
#include "memory/pages/space/request.h"

typedef struct growth {
    tn_request *request;
    uint32_t id;
    tn_page_span span;
    bool is_fresh;          /* No cached page is to end up under the range. */
    bool spends_cache;      /* Cached pages elsewhere make up for the missing ones. */
    uint64_t dropped_count; /* From under the range, which makes up for as many. */
} growth;

static uint64_t count_missing(tn_page_span span) {
    uint64_t count = 0;
    TN_EACH_PAGE_WORD(index, span) {
        count += (uint64_t)__builtin_popcountll(tn_page_mask(span, index) &
                                                ~span.segment->table->words[index].backed);
    }
    return count;
}

/* The gaps in these pages will fill again. */
static uint64_t count_punched_bytes(tn_page_span span) {
    uint64_t punched_bytes = 0;
    for (uint64_t page = span.first; page < span.end; page++) {
        punched_bytes += span.segment->table->pages[page].punched_bytes;
    }
    return punched_bytes;
}

/* `lock` held. The free pages under the range that must not be used as they are. */
static uint64_t unwanted_pages(const growth *work, uint64_t index) {
    const tn_page_word *word = &work->span.segment->table->words[index];
    uint64_t cached = tn_page_mask(work->span, index) & word->backed & ~word->used;
    return work->is_fresh ? cached : cached & word->stale;
}

/* Takes the range, and marks for eviction the cached pages under it that are not wanted. */
static tn_status place_range(tn_space *space, growth *work) {
    tn_request *request = work->request;
    tn_spinlock_lock(&space->lock);
    tn_place place = tn_placement_find(space, request);
    if (place.id == TN_RANGE_NONE && request->extends == TN_RANGE_NONE) {
        tn_spinlock_unlock(&space->lock);
        TN_TRY(tn_pages_reserve(space, request));
        tn_spinlock_lock(&space->lock);
        place.id = space->newest_segment->first_range;
        place.offset = space->newest_segment->origin + request->room_bytes;
    }
    if (place.id == TN_RANGE_NONE || !tn_ranges_prepare(&space->ranges, 2)) {
        tn_spinlock_unlock(&space->lock);
        return place.id == TN_RANGE_NONE ? tn_fail(TN_UNAVAILABLE, "the next range is in use")
                                         : TN_FAIL_BOOKKEEPING();
    }
    tn_segment *segment = tn_space_range(space, place.id)->area;
    work->id = tn_ranges_take(&space->ranges, place.id, place.offset, request->span_bytes);
    tn_space_range(space, work->id)->value = 0;
    work->span = tn_pages_under(space, segment, place.offset, request->span_bytes);
    work->is_fresh = tn_pages_wants_fresh(space, request);
    TN_EACH_PAGE_WORD(index, work->span) {
        tn_page_word *word = &segment->table->words[index];
        word->evicting = unwanted_pages(work, index);
        word->ready &= ~word->evicting;
    }
    tn_pages_mark_used(work->span);
    tn_spinlock_unlock(&space->lock);
    work->spends_cache = tn_move_is_worthwhile(space, request, place.offset);
    return TN_OK;
}

/* Pages that only take the place of these are not growth. */
static tn_status drop_unwanted(tn_space *space, growth *work) {
    uint64_t *allowance_bytes = &work->request->growth_allowance_bytes;
    TN_EACH_PAGE_WORD(index, work->span) {
        uint64_t mask = work->span.segment->table->words[index].evicting;
        TN_TRY(tn_pages_decommit(space, work->span.segment, index, mask));
        work->dropped_count += (uint64_t)__builtin_popcountll(mask);
        *allowance_bytes += tn_min((uint64_t)__builtin_popcountll(mask) << space->pages->page_shift,
                                   UINT64_MAX - *allowance_bytes);
    }
    return TN_OK;
}

/* Growth that the cache could have paid for is a luxury, which any kind of limit rules out. */
static tn_status admit(tn_space *space, growth *work) {
    uint64_t missing_bytes = count_missing(work->span) << space->pages->page_shift;
    uint64_t punched_bytes = count_punched_bytes(work->span);
    tn_spinlock_lock(&space->lock);
    uint64_t cached_bytes = tn_pages_count_cached(space);
    bool is_tight = space->held_bytes + missing_bytes > space->limit_bytes;
    tn_spinlock_unlock(&space->lock);
    if (!work->spends_cache && !is_tight &&
        tn_space_admit(space, work->request, missing_bytes + punched_bytes) == TN_OK) {
        return TN_OK;
    }
    if (work->request->needed_bytes > 0 && !space->device->is_host) {
        /* The caller may wait for its queue and then allow the growth, which ends the moves. */
        return TN_LIMIT_EXCEEDED;
    }
    work->request->needed_bytes = 0;
    work->spends_cache = true;
    return tn_space_admit(space, work->request,
                          tn_excess(missing_bytes, cached_bytes) + punched_bytes);
}

/* `lock` held. Makes the span's backed pages usable. Punched ones will fill again if the range is
 * handed out, and otherwise stay as they are. */
static void make_ready(tn_space *space, tn_page_span span, bool is_handed_out) {
    tn_page_table *table = span.segment->table;
    TN_EACH_PAGE_WORD(index, span) {
        tn_page_word *word = &table->words[index];
        uint64_t mask = tn_page_mask(span, index) & word->backed & ~word->evicting;
        for (uint64_t bits = mask & ~word->ready; bits != 0; bits &= bits - 1) {
            tn_page *page = &table->pages[index * 64 + __builtin_ctzll(bits)];
            if (!is_handed_out && page->punched_bytes > 0) {
                mask &= ~(bits & -bits);
                continue;
            }
            tn_space_add_held(space, page->punched_bytes);
            page->punched_bytes = 0;
            page->idle_ticks = 0;
            page->is_swept = false;
        }
        word->ready |= mask;
        word->evicting = 0;
    }
}

/* Undoes place_range. Pages that were gained on the way stay as cache. The addresses of a lost
 * page stay taken for good. */
static void abandon(tn_space *space, const growth *work, const uint64_t *lost_page) {
    tn_segment *segment = work->span.segment;
    tn_spinlock_lock(&space->lock);
    make_ready(space, work->span, false);
    segment->table->has_lost_page |= lost_page != NULL;
    if (lost_page == NULL) {
        tn_pages_release(space, work->id);
    } else if (tn_ranges_prepare(&space->ranges, 2)) {
        uint32_t id = tn_ranges_take(&space->ranges, tn_pages_release(space, work->id),
                                     segment->origin + (*lost_page << space->pages->page_shift),
                                     space->device->page_bytes);
        tn_space_range(space, id)->state = TN_RANGE_RETIRED;
        tn_pages_mark_used((tn_page_span){segment, *lost_page, *lost_page + 1});
    }
    tn_spinlock_unlock(&space->lock);
}

/* The rounding and the free bytes after the range, where an overrun would land. */
static void poison_neighbours(tn_space *space, uint32_t id, uint64_t size_bytes) {
    const tn_range *range = tn_space_range(space, id);
    const tn_range *after = tn_space_range(space, range->after);
    uint64_t page_bytes = space->device->page_bytes;
    tn_poison(range->offset + size_bytes, range->size - size_bytes);
    if (after->is_free) {
        tn_poison(after->offset,
                  tn_min(after->size, tn_round_up(after->offset, page_bytes) - after->offset));
    }
}

tn_status tn_pages_grow(tn_space *space, tn_request *request, uint32_t *out_id) {
    growth work = {.request = request};
    tn_status status = TN_OK;
    for (;;) {
        TN_TRY(place_range(space, &work));
        status = drop_unwanted(space, &work);
        status = status == TN_OK ? admit(space, &work) : status;
        uint64_t lost_page = 0;
        if (status != TN_OK || !work.spends_cache || work.is_fresh || request->zeroed ||
            tn_move_pages(space, work.span, &lost_page)) {
            break;
        }
        abandon(space, &work, &lost_page);
    }
    uint64_t missing_count = count_missing(work.span);
    if (status == TN_OK && missing_count > 0) {
        tn_move_by_dropping(space,
                            work.spends_cache ? tn_excess(missing_count, work.dropped_count) : 0);
        status = tn_pages_commit(space, work.span, missing_count);
    }
    if (status != TN_OK) {
        abandon(space, &work, NULL);
        tn_pages_unreserve_empty(space);
        return status;
    }
    tn_spinlock_lock(&space->lock);
    make_ready(space, work.span, true);
    tn_pages_note_placed(space->pages, request->span_bytes);
    if (space->poisons) {
        poison_neighbours(space, work.id, request->size_bytes);
    }
    tn_spinlock_unlock(&space->lock);
    *out_id = work.id;
    return TN_OK;
}
