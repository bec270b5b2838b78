/* What holds of a space's pages whenever its `lock` is free. */
#undef NDEBUG /* Tests call these checks in every kind of build. */
#include <assert.h>

#include "memory/pages/pages.h"

/* The `used` bits are those of the pages under taken ranges, and no others. */
static void check_used(const tn_space *space, tn_segment *segment) {
    uint64_t expected_count = 0;
    uint64_t counted_end = 0;
    for (uint32_t id = segment->first_range; id != TN_RANGE_NONE;
         id = tn_space_range(space, id)->after) {
        const tn_range *range = tn_space_range(space, id);
        if (!range->is_free) {
            tn_page_span span = tn_pages_under(space, segment, range->offset, range->size);
            TN_EACH_PAGE_WORD(index, span) {
                assert((tn_page_mask(span, index) & ~segment->table->words[index].used) == 0);
            }
            expected_count += span.end - tn_max(span.first, counted_end);
            counted_end = span.end;
        }
    }
    for (uint64_t index = 0; index < segment->table->word_count; index++) {
        expected_count -= (uint64_t)__builtin_popcountll(segment->table->words[index].used);
    }
    assert(expected_count == 0);
}

/* Returns the bytes that its pages hold. `is_at_rest` says that we hold `device_lock` too. */
static uint64_t check_word(const tn_space *space, const tn_page_table *table, uint64_t index,
                           bool is_at_rest) {
    const tn_page_word *word = &table->words[index];
    assert((word->ready & ~word->backed) == 0 && (word->stale & ~word->backed) == 0);
    assert(((word->backed | word->moved) & ~word->opened) == 0);
    assert((word->ready & word->stale & ~word->used) == 0);
    assert((word->evicting & (word->ready | ~word->used)) == 0);
    if (is_at_rest) {
        assert(word->evicting == 0 && (word->unverified & ~word->backed) == 0);
        assert((word->used & ~word->backed) == 0 || table->has_lost_page);
        /* Only a stale page is out of use. */
        assert((word->backed & ~word->ready & ~word->stale) == 0);
    }
    uint64_t held_bytes = 0;
    for (uint64_t bits = word->backed; bits != 0; bits &= bits - 1) {
        uint32_t punched_bytes = table->pages[index * 64 + __builtin_ctzll(bits)].punched_bytes;
        assert(punched_bytes == 0 || (word->ready & bits & -bits) == 0);
        held_bytes += space->device->page_bytes - punched_bytes;
    }
    return held_bytes;
}

void tn_pages_check(tn_space *space) {
    bool is_at_rest = tn_mutex_try(&space->device_lock);
    uint64_t held_bytes = 0;
    uint64_t moved_count = 0;
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = segment->older) {
        check_used(space, segment);
        for (uint64_t index = 0; index < segment->table->word_count; index++) {
            held_bytes += check_word(space, segment->table, index, is_at_rest);
            moved_count += (uint64_t)__builtin_popcountll(segment->table->words[index].moved);
        }
    }
    assert(held_bytes == space->held_bytes || space->outside_bytes != 0);
    assert(moved_count == space->pages->moved_page_count);
    if (is_at_rest) {
        tn_mutex_unlock(&space->device_lock);
    }
}
