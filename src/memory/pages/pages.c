/* The paged policy's warm paths. */
#include "memory/pages/pages.h"

#include "memory/pages/placement.h"

/* With few places for large ranges to start at, a program that writes only their first bytes keeps
 * meeting the same small pages rather than faulting in new ones. */
#define LARGE_HOST_GRANULE_BYTES (64 * TN_KIB)

tn_status tn_paged_create(tn_pool *pool) {
    tn_paged *paged = tn_os_table_allocate(sizeof *paged);
    if (paged == NULL) {
        return TN_FAIL_BOOKKEEPING();
    }
    paged->page_shift = tn_floor_log2(pool->device->page_bytes);
    pool->paged = paged;
    /* Small ranges outlive large ones, and would each pin a page between them. */
    pool->small_lane_bytes = pool->device->page_bytes;
    if (pool->device->is_host) {
        pool->large_granule_bytes = tn_max(pool->granule_bytes, LARGE_HOST_GRANULE_BYTES);
    }
    return TN_OK;
}

static inline bool is_ready(tn_pool *pool, const tn_request *request, const tn_place *place) {
    tn_segment *segment = tn_pool_range(pool, place->id)->area;
    tn_page_span span = tn_pages_under(pool, segment, place->offset, request->span_bytes);
    uint64_t missing = 0;
    TN_EACH_PAGE_WORD(index, span) {
        missing |= tn_page_mask(span, index) & ~segment->pages->words[index].ready;
    }
    return missing == 0;
}

void tn_paged_mark_used(tn_page_span span) {
    TN_EACH_PAGE_WORD(index, span) {
        span.segment->pages->words[index].used |= tn_page_mask(span, index);
    }
}

uint32_t tn_paged_take(tn_pool *pool, tn_request *request) {
    uint32_t id = tn_paged_wants_fresh(pool, request) ? TN_RANGE_NONE
                                                      : tn_placement_take(pool, request, is_ready);
    if (id != TN_RANGE_NONE) {
        const tn_range *range = tn_pool_range(pool, id);
        tn_paged_mark_used(tn_pages_under(pool, range->area, range->offset, range->size));
    }
    return id;
}

uint32_t tn_paged_release(tn_pool *pool, uint32_t id) {
    const tn_range *range = tn_pool_range(pool, id);
    tn_segment *segment = range->area;
    tn_page_span span = tn_pages_under(pool, segment, range->offset, range->size);
    id = tn_ranges_release(&pool->ranges, id);

    /* Only the pages at the two ends can still have another range on them. */
    const tn_range *gap = tn_pool_range(pool, id);
    unsigned shift = pool->paged->page_shift;
    uint64_t gap_start = gap->offset - segment->origin;
    uint64_t first_stays = (uint64_t)(gap_start > span.first << shift) << (span.first % 64);
    uint64_t last_stays = (uint64_t)(gap_start + gap->size < span.end << shift)
                          << ((span.end - 1) % 64);
    TN_EACH_PAGE_WORD(index, span) {
        tn_page_word *word = &segment->pages->words[index];
        uint64_t mask = tn_page_mask(span, index);
        uint64_t freed = mask & ~(index == span.first / 64 ? first_stays : 0) &
                         ~(index == (span.end - 1) / 64 ? last_stays : 0);
        word->recent |= mask;
        word->dirty |= mask;
        word->used &= ~freed;
        word->ready &= ~(freed & word->stale);
    }
    return id;
}

static void put(tn_pool *pool, uint32_t id) {
    uint64_t *largest = pool->paged->largest_freed_bytes;
    uint64_t size_bytes = tn_pool_range(pool, id)->size;
    largest[1] = tn_max(largest[1], tn_min(largest[0], size_bytes));
    largest[0] = tn_max(largest[0], size_bytes);
    id = tn_paged_release(pool, id);
    if (TN_UNLIKELY(pool->paged->addresses_are_scarce)) {
        const tn_segment *segment = tn_pool_range(pool, id)->area;
        if (tn_ranges_area_is_free(&pool->ranges, segment->first_range)) {
            tn_idle_request_trim(pool);
        }
    }
}

uint64_t tn_paged_count_cached(tn_pool *pool) {
    uint64_t cached_bytes = 0;
    for (tn_segment *segment = pool->newest_segment; segment != NULL; segment = segment->older) {
        const tn_page_table *table = segment->pages;
        for (uint64_t index = 0; index < table->word_count; index++) {
            const tn_page_word *word = &table->words[index];
            uint64_t cached = word->backed & ~word->used;
            cached_bytes += (uint64_t)__builtin_popcountll(cached) << pool->paged->page_shift;
            for (uint64_t bits = cached & word->stale; bits != 0; bits &= bits - 1) {
                cached_bytes -= table->pages[index * 64 + __builtin_ctzll(bits)].punched_bytes;
            }
        }
    }
    return cached_bytes;
}

const tn_policy tn_paged_policy = {
    .take = tn_paged_take,
    .put = put,
    .count_cached = tn_paged_count_cached,
    .grow = tn_paged_grow,
    .trim = tn_paged_trim,
    .age = tn_paged_age,
    .destroy = tn_paged_destroy,
};
