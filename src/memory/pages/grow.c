/* The paged policy's cold path: place a range, then put pages under it. */
#include "base/poison.h"
#include "memory/pages/move.h"
#include "memory/pages/placement.h"

typedef struct growth {
    tn_request *request;
    uint32_t id;
    tn_page_span span;
    bool is_fresh;     /* No cached page is to end up under the range. */
    bool spends_cache; /* Cached pages elsewhere make up for the missing ones. */
} growth;

static uint64_t count_missing(tn_page_span span) {
    uint64_t count = 0;
    TN_EACH_PAGE_WORD(index, span) {
        count += (uint64_t)__builtin_popcountll(tn_page_mask(span, index) &
                                                ~span.segment->pages->words[index].backed);
    }
    return count;
}

/* `lock` held. The free pages under the range that must not be used as they are. */
static uint64_t unwanted_pages(const growth *work, uint64_t index) {
    const tn_page_word *word = &work->span.segment->pages->words[index];
    uint64_t cached = tn_page_mask(work->span, index) & word->backed & ~word->used;
    return work->is_fresh ? cached : cached & word->stale;
}

/* Takes the range, and dooms the cached pages under it that are not wanted. */
static tn_status place_range(tn_pool *pool, growth *work) {
    tn_request *request = work->request;
    tn_spinlock_lock(&pool->lock);
    tn_place place = tn_placement_find(pool, request);
    if (place.id == TN_RANGE_NONE && request->extends == TN_RANGE_NONE) {
        tn_spinlock_unlock(&pool->lock);
        TN_TRY(tn_paged_reserve(pool, request));
        tn_spinlock_lock(&pool->lock);
        place.id = pool->newest_segment->first_range;
        place.offset = pool->newest_segment->origin + request->room_bytes;
    }
    if (place.id == TN_RANGE_NONE || !tn_ranges_prepare(&pool->ranges, 2)) {
        tn_spinlock_unlock(&pool->lock);
        return place.id == TN_RANGE_NONE ? tn_fail(TN_UNAVAILABLE, "the next range is in use")
                                         : TN_FAIL_BOOKKEEPING();
    }
    tn_segment *segment = tn_pool_range(pool, place.id)->area;
    work->id = tn_ranges_take(&pool->ranges, place.id, place.offset, request->span_bytes);
    work->span = tn_pages_under(pool, segment, place.offset, request->span_bytes);
    work->is_fresh = tn_paged_wants_fresh(pool, request);
    TN_EACH_PAGE_WORD(index, work->span) {
        tn_page_word *word = &segment->pages->words[index];
        word->doomed = unwanted_pages(work, index);
        word->ready &= ~word->doomed;
    }
    tn_paged_mark_used(work->span);
    tn_spinlock_unlock(&pool->lock);
    work->spends_cache = tn_move_is_worthwhile(pool, request, place.offset);
    return TN_OK;
}

/* Pages that only take the place of these are not growth. */
static tn_status drop_unwanted(tn_pool *pool, const growth *work) {
    uint64_t *allowance_bytes = &work->request->growth_allowance_bytes;
    TN_EACH_PAGE_WORD(index, work->span) {
        uint64_t mask = work->span.segment->pages->words[index].doomed;
        TN_TRY(tn_paged_decommit(pool, work->span.segment, index, mask));
        *allowance_bytes += tn_min((uint64_t)__builtin_popcountll(mask) << pool->paged->page_shift,
                                   UINT64_MAX - *allowance_bytes);
    }
    return TN_OK;
}

/* Growth that the cache could have paid for is a luxury, which any kind of limit rules out. */
static tn_status admit(tn_pool *pool, growth *work) {
    uint64_t missing_bytes = count_missing(work->span) << pool->paged->page_shift;
    tn_spinlock_lock(&pool->lock);
    uint64_t cached_bytes = tn_paged_count_cached(pool);
    bool is_tight = pool->held_bytes + missing_bytes > pool->limit_bytes;
    tn_spinlock_unlock(&pool->lock);
    if (!work->spends_cache && !is_tight &&
        tn_pool_admit(pool, work->request, missing_bytes) == TN_OK) {
        return TN_OK;
    }
    if (work->request->needed_bytes > 0 && !pool->device->is_host) {
        /* The caller may wait for its queue and then allow the growth, which ends the moves. */
        return TN_LIMIT_EXCEEDED;
    }
    work->request->needed_bytes = 0;
    work->spends_cache = true;
    return tn_pool_admit(pool, work->request, tn_excess(missing_bytes, cached_bytes));
}

/* `lock` held. Makes the span's backed pages usable. Punched ones will fill again. */
static void make_ready(tn_pool *pool, tn_page_span span) {
    tn_page_table *table = span.segment->pages;
    TN_EACH_PAGE_WORD(index, span) {
        tn_page_word *word = &table->words[index];
        uint64_t mask = tn_page_mask(span, index) & word->backed & ~word->doomed;
        for (uint64_t bits = mask & ~word->ready; bits != 0; bits &= bits - 1) {
            tn_page *page = &table->pages[index * 64 + __builtin_ctzll(bits)];
            tn_pool_add_held(pool, page->punched_bytes);
            page->punched_bytes = 0;
            page->idle_ticks = 0;
            page->is_swept = false;
        }
        word->ready |= mask;
        word->doomed = 0;
    }
}

/* Undoes place_range. Pages that were gained on the way stay as cache. The addresses of a lost
 * page stay taken for good. */
static void abandon(tn_pool *pool, const growth *work, const uint64_t *lost_page) {
    tn_segment *segment = work->span.segment;
    tn_spinlock_lock(&pool->lock);
    make_ready(pool, work->span);
    segment->pages->has_lost_page |= lost_page != NULL;
    if (lost_page == NULL) {
        tn_paged_release(pool, work->id);
    } else if (tn_ranges_prepare(&pool->ranges, 2)) {
        tn_ranges_take(&pool->ranges, tn_paged_release(pool, work->id),
                       segment->origin + (*lost_page << pool->paged->page_shift),
                       pool->device->page_bytes);
        tn_paged_mark_used((tn_page_span){segment, *lost_page, *lost_page + 1});
    }
    tn_spinlock_unlock(&pool->lock);
}

/* The rounding and the free bytes after the range, where an overrun would land. */
static void poison_neighbours(tn_pool *pool, uint32_t id, uint64_t size_bytes) {
    const tn_range *range = tn_pool_range(pool, id);
    const tn_range *after = tn_pool_range(pool, range->after);
    uint64_t page_bytes = pool->device->page_bytes;
    tn_poison(range->offset + size_bytes, range->size - size_bytes);
    if (after->is_free) {
        tn_poison(after->offset,
                  tn_min(after->size, tn_round_up(after->offset, page_bytes) - after->offset));
    }
}

tn_status tn_paged_grow(tn_pool *pool, tn_request *request, uint32_t *out_id) {
    growth work = {.request = request};
    tn_status status = TN_OK;
    for (;;) {
        TN_TRY(place_range(pool, &work));
        status = drop_unwanted(pool, &work);
        status = status == TN_OK ? admit(pool, &work) : status;
        uint64_t lost_page = 0;
        if (status != TN_OK || !work.spends_cache || work.is_fresh || request->zeroed ||
            tn_move_pages(pool, work.span, &lost_page)) {
            break;
        }
        abandon(pool, &work, &lost_page);
    }
    uint64_t missing_count = count_missing(work.span);
    if (status == TN_OK && missing_count > 0) {
        tn_move_by_dropping(pool, work.spends_cache ? missing_count : 0);
        status = tn_paged_commit(pool, work.span, missing_count, request->zeroed);
    }
    if (status != TN_OK) {
        abandon(pool, &work, NULL);
        tn_paged_unreserve_empty(pool);
        return status;
    }
    tn_spinlock_lock(&pool->lock);
    make_ready(pool, work.span);
    if (pool->poisons) {
        poison_neighbours(pool, work.id, request->size_bytes);
    }
    tn_spinlock_unlock(&pool->lock);
    *out_id = work.id;
    return TN_OK;
}
