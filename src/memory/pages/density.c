#include "memory/pages/density.h"

#include "memory/pages/pages.h"

enum {
    /* A program that holds no more than this would lose more to rounding than it gained. */
    SMALL_PROGRAM_PAGES = 8,
    /* The allowance of unverified pages is this many, and a share of the resident memory. */
    LEAST_ALLOWANCE_PAGES = 8,
    UNVERIFIED_SHARE = 8,
    BLOATED_SHARE = 64,
    /* A block this many times the allowance is probably a reservation, and gets none. */
    OUTSIZE_FACTOR = 8,
    /* A page that is still not dense after this many looks is small from then on. */
    MOST_LOOKS = 40
};

/* Looks at an unverified page. One that wastes memory stays unverified. */
static tn_page_use verify(tn_space *space, tn_segment *segment, uint64_t page) {
    tn_device *device = space->device;
    const tn_page_calls *calls = device->backend->pages;
    tn_page_word *word = tn_page_word_of(segment, page);
    tn_page_use use = calls->inspect(device, &segment->block, page * device->page_bytes);
    bool gives_up =
        use == TN_PAGE_SPARSE ||
        (use == TN_PAGE_UNTOUCHED && ++segment->table->pages[page].look_count >= MOST_LOOKS);
    if (gives_up) {
        calls->advise(device, &segment->block, page * device->page_bytes, device->page_bytes,
                      false);
        word->huge &= ~tn_page_bit(page);
    }
    if (gives_up || use == TN_PAGE_DENSE) {
        word->unverified &= ~tn_page_bit(page);
    }
    return use;
}

uint64_t tn_density_grant(tn_space *space, uint64_t page_count) {
    unsigned shift = space->pages->page_shift;
    uint64_t resident_pages = tn_os_anonymous_bytes() >> shift;
    uint64_t allowance = LEAST_ALLOWANCE_PAGES + resident_pages / UNVERIFIED_SHARE;
    uint64_t bloated_allowance = LEAST_ALLOWANCE_PAGES + resident_pages / BLOATED_SHARE;
    if ((space->held_bytes >> shift) + page_count <= SMALL_PROGRAM_PAGES ||
        page_count > OUTSIZE_FACTOR * allowance) {
        return 0;
    }
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = segment->older) {
        for (uint64_t index = 0; index < segment->table->word_count; index++) {
            const tn_page_word *word = &segment->table->words[index];
            for (uint64_t bits = word->unverified; bits != 0; bits &= bits - 1) {
                tn_page_use use = verify(space, segment, index * 64 + __builtin_ctzll(bits));
                allowance -= (word->unverified & bits & -bits) != 0;
                bloated_allowance -= use == TN_PAGE_BLOATED;
                if (allowance == 0 || bloated_allowance == 0) {
                    return 0;
                }
            }
        }
    }
    return tn_min(page_count, allowance);
}
