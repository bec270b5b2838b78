/* The warm paths. */
#include "memory/pages/pages.h"

#include "memory/pages/space/placement.h"

/* With few places for large ranges to start at, a program that writes only their first bytes keeps
 * meeting the same small pages rather than faulting in new ones. */
#define LARGE_HOST_GRANULE_BYTES (64 * TN_KIB)

void tn_pages_initialize(tn_space *space, tn_pages *pages, bool allows_huge) {
    pages->may_use_huge = allows_huge && space->device->backend->pages->inspect != NULL;
    pages->page_shift = tn_floor_log2(space->device->page_bytes);
    space->pages = pages;
    /* Small ranges outlive large ones, and would each pin a page between them. */
    space->small_lane_bytes = space->device->page_bytes;
    if (space->device->is_host) {
        space->large_granule_bytes = tn_max(space->granule_bytes, LARGE_HOST_GRANULE_BYTES);
    }
}

static inline bool is_ready(tn_space *space, const tn_request *request, const tn_place *place) {
    tn_segment *segment = tn_space_range(space, place->id)->area;
    tn_page_span span = tn_pages_under(space, segment, place->offset, request->span_bytes);
    uint64_t missing = 0;
    TN_EACH_PAGE_WORD(index, span) {
        missing |= tn_page_mask(span, index) & ~segment->table->words[index].ready;
    }
    return missing == 0;
}

void tn_pages_mark_used(tn_page_span span) {
    TN_EACH_PAGE_WORD(index, span) {
        span.segment->table->words[index].used |= tn_page_mask(span, index);
    }
}

uint32_t tn_pages_take(tn_space *space, tn_request *request) {
    uint32_t id = tn_pages_wants_fresh(space, request)
                      ? TN_RANGE_NONE
                      : tn_placement_take(space, request, is_ready);
    if (id != TN_RANGE_NONE) {
        const tn_range *range = tn_space_range(space, id);
        tn_pages_mark_used(tn_pages_under(space, range->area, range->offset, range->size));
        tn_pages_note_placed(space->pages, range->size);
    }
    return id;
}

uint32_t tn_pages_release(tn_space *space, uint32_t id) {
    const tn_range *range = tn_space_range(space, id);
    tn_segment *segment = range->area;
    tn_page_span span = tn_pages_under(space, segment, range->offset, range->size);
    id = tn_ranges_release(&space->ranges, id);

    /* Only the pages at the two ends can still have another range on them. */
    const tn_range *gap = tn_space_range(space, id);
    unsigned shift = space->pages->page_shift;
    uint64_t gap_start = gap->offset - segment->origin;
    uint64_t first_stays = (uint64_t)(gap_start > span.first << shift) << (span.first % 64);
    uint64_t last_stays = (uint64_t)(gap_start + gap->size < span.end << shift)
                          << ((span.end - 1) % 64);
    TN_EACH_PAGE_WORD(index, span) {
        tn_page_word *word = &segment->table->words[index];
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

static void put(tn_space *space, uint32_t id) {
    space->pages->largest_freed_bytes =
        tn_max(space->pages->largest_freed_bytes, tn_space_range(space, id)->size);
    id = tn_pages_release(space, id);
    if (TN_UNLIKELY(space->pages->addresses_are_scarce)) {
        const tn_segment *segment = tn_space_range(space, id)->area;
        if (tn_ranges_area_is_free(&space->ranges, segment->first_range)) {
            tn_idle_request_trim(space);
        }
    }
}

uint64_t tn_pages_count_cached(tn_space *space) {
    uint64_t cached_bytes = 0;
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = segment->older) {
        const tn_page_table *table = segment->table;
        for (uint64_t index = 0; index < table->word_count; index++) {
            const tn_page_word *word = &table->words[index];
            uint64_t cached = word->backed & ~word->used;
            cached_bytes += (uint64_t)__builtin_popcountll(cached) << space->pages->page_shift;
            for (uint64_t bits = cached & word->stale; bits != 0; bits &= bits - 1) {
                cached_bytes -= table->pages[index * 64 + __builtin_ctzll(bits)].punched_bytes;
            }
        }
    }
    return cached_bytes;
}

const tn_space_calls tn_pages_calls = {
    .take = tn_pages_take,
    .put = put,
    .count_cached = tn_pages_count_cached,
    .grow = tn_pages_grow,
    .trim = tn_pages_trim,
    .age = tn_pages_age,
    .destroy = tn_pages_destroy,
    .check = tn_pages_check,
};
