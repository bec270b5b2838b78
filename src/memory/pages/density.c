#include "memory/pages/density.h"

#include "memory/pages/pages.h"

enum {
    /* A program that holds no more than this would lose more to rounding than it gained. */
    SMALL_PROGRAM_PAGES = 2,
    /* The allowance of unverified pages is this many, and a share of the resident memory. */
    LEAST_ALLOWANCE_PAGES = 8,
    UNVERIFIED_SHARE = 8,
    BLOATED_SHARE = 64,
    /* A block this many times the allowance is probably a reservation, and gets none. */
    OUTSIZE_FACTOR = 8,
    /* A page that is still not dense after this many looks is small from then on. */
    MOST_LOOKS = 40,
    LOOKS_PER_TICK = 512
};

static tn_page_use inspect(tn_space *space, tn_segment *segment, uint64_t page) {
    return space->device->backend->pages->inspect(space->device, &segment->block,
                                                  page << space->pages->page_shift);
}

static void advise(tn_space *space, tn_segment *segment, uint64_t page, bool huge) {
    tn_device *device = space->device;
    tn_page_word *word = tn_page_word_of(segment, page);
    device->backend->pages->advise(device, &segment->block, page * device->page_bytes,
                                   device->page_bytes, huge);
    tn_spinlock_lock(&space->lock);
    word->huge = huge ? word->huge | tn_page_bit(page) : word->huge & ~tn_page_bit(page);
    tn_spinlock_unlock(&space->lock);
}

/* Looks at an unverified page. One that wastes memory stays unverified. */
static tn_page_use verify(tn_space *space, tn_segment *segment, uint64_t page) {
    tn_page_use use = inspect(space, segment, page);
    bool gives_up =
        use == TN_PAGE_SPARSE ||
        (use == TN_PAGE_UNTOUCHED && ++segment->table->pages[page].look_count >= MOST_LOOKS);
    if (gives_up) {
        advise(space, segment, page, false);
    }
    if (gives_up || use == TN_PAGE_DENSE) {
        tn_page_word_of(segment, page)->unverified &= ~tn_page_bit(page);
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

/* It takes two looks, since any huge page is mostly zeros while it is first being written. */
static void correct_unverified(tn_space *space, tn_segment *segment, uint64_t index) {
    tn_page *page = &segment->table->pages[index];
    tn_page_word *word = tn_page_word_of(segment, index);
    bool was_bloated = page->is_bloated;
    page->is_bloated = verify(space, segment, index) == TN_PAGE_BLOATED;
    if (was_bloated && page->is_bloated && (word->huge & tn_page_bit(index)) != 0) {
        advise(space, segment, index, false);
        tn_spinlock_lock(&space->lock);
        word->stale |= tn_page_bit(index);
        word->ready &= word->used | ~tn_page_bit(index);
        tn_spinlock_unlock(&space->lock);
    }
}

void tn_density_correct(tn_space *space, tn_segment *segment) {
    tn_page_table *table = segment->table;
    unsigned look_count = 0;
    for (uint64_t index = 0; index < table->word_count; index++) {
        const tn_page_word *word = &table->words[index];
        uint64_t small = space->pages->may_use_huge ? word->backed & ~word->huge & ~word->stale : 0;
        for (uint64_t bits = word->unverified | small; bits != 0 && look_count < LOOKS_PER_TICK;
             bits &= bits - 1) {
            uint64_t page = index * 64 + (uint64_t)__builtin_ctzll(bits);
            if ((word->unverified & bits & -bits) != 0) {
                correct_unverified(space, segment, page);
                look_count++;
            } else if (table->pages[page].look_count < MOST_LOOKS) {
                table->pages[page].look_count++;
                look_count++;
                if (inspect(space, segment, page) == TN_PAGE_DENSE) {
                    advise(space, segment, page, true);
                }
            }
        }
    }
}
