/* Giving whole pages back. */
#include "base/os/poison.h"
#include "memory/pages/pages.h"

/* `lock` held. */
static void record_decommit(tn_space *space, tn_segment *segment, uint64_t index, uint64_t mask) {
    tn_page_word *word = &segment->table->words[index];
    for (uint64_t bits = mask & word->backed; bits != 0; bits &= bits - 1) {
        tn_page *page = &segment->table->pages[index * 64 + __builtin_ctzll(bits)];
        space->held_bytes -= space->device->page_bytes - page->punched_bytes;
        page->punched_bytes = 0;
        page->look_count = 0;
        atomic_store(&page->marks, 0);
    }
    space->pages->moved_page_count -= (uint64_t)__builtin_popcountll(mask & word->moved);
    word->backed &= ~mask;
    word->opened &= ~mask;
    word->moved &= ~mask;
    word->stale &= ~mask;
    word->unverified &= ~mask;
    word->evicting &= ~mask;
}

tn_status tn_pages_decommit(tn_space *space, tn_segment *segment, uint64_t index, uint64_t mask) {
    unsigned shift = space->pages->page_shift;
    tn_status result = TN_OK;
    while (mask != 0) {
        /* Adding its lowest bit clears the lowest run of a mask. */
        uint64_t run = mask & ~(mask + (mask & -mask));
        uint64_t offset_bytes = (index * 64 + (uint64_t)__builtin_ctzll(run)) << shift;
        uint64_t size_bytes = (uint64_t)__builtin_popcountll(run) << shift;
        if (space->poisons) {
            tn_unpoison(segment->origin + offset_bytes, size_bytes);
        }
        tn_status status = space->device->backend->pages->decommit(space->device, &segment->block,
                                                                   offset_bytes, size_bytes);
        tn_spinlock_lock(&space->lock);
        if (status == TN_OK) {
            record_decommit(space, segment, index, run);
        } else {
            segment->table->words[index].stale |= run & segment->table->words[index].backed;
            result = status;
        }
        tn_spinlock_unlock(&space->lock);
        mask &= ~run;
    }
    return result;
}

/* Gives back those of `candidates` that are still free. Places that pages were moved from go with
 * them, since on the host that is what merges their mappings again. */
static void give_back(tn_space *space, tn_segment *segment, uint64_t index, uint64_t candidates) {
    tn_page_word *word = &segment->table->words[index];
    tn_spinlock_lock(&space->lock);
    uint64_t mask = candidates & word->opened & ~word->used;
    word->ready &= ~mask;
    tn_spinlock_unlock(&space->lock);
    tn_ignore(tn_pages_decommit(space, segment, index, mask));
}

static uint64_t read_cached(tn_space *space, const tn_page_word *word) {
    tn_spinlock_lock(&space->lock);
    uint64_t cached = word->backed & ~word->used;
    tn_spinlock_unlock(&space->lock);
    return cached;
}

void tn_pages_drop(tn_space *space, uint64_t page_count) {
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = segment->older) {
        for (uint64_t index = segment->table->word_count; page_count > 0 && index-- > 0;) {
            const tn_page_word *word = &segment->table->words[index];
            if (word->opened == 0) {
                continue;
            }
            uint64_t cached = read_cached(space, word);
            while ((uint64_t)__builtin_popcountll(cached) > page_count) {
                cached &= cached - 1;
            }
            page_count -= (uint64_t)__builtin_popcountll(cached);
            give_back(space, segment, index, cached | ~word->backed);
        }
    }
}

void tn_pages_trim(tn_space *space, uint64_t keep_bytes) {
    uint64_t page_count = UINT64_MAX;
    if (keep_bytes > 0) {
        tn_spinlock_lock(&space->lock);
        uint64_t excess_bytes = tn_excess(tn_pages_count_cached(space), keep_bytes);
        tn_spinlock_unlock(&space->lock);
        page_count =
            tn_round_up(excess_bytes, space->device->page_bytes) >> space->pages->page_shift;
    }
    tn_pages_drop(space, page_count);
    tn_pages_unreserve_empty(space);
}

/* Advances each page's clock, and says how much of the pool was in use since the last tick. */
static uint64_t count_tick(tn_space *space, tn_page_table *table) {
    uint64_t active_count = 0;
    for (uint64_t index = 0; index < table->word_count; index++) {
        tn_page_word *word = &table->words[index];
        tn_spinlock_lock(&space->lock);
        uint64_t recent = word->recent;
        word->recent = 0;
        tn_spinlock_unlock(&space->lock);
        active_count += (uint64_t)__builtin_popcountll(recent & word->backed);
        for (uint64_t bits = word->backed; bits != 0; bits &= bits - 1) {
            tn_page *page = &table->pages[index * 64 + __builtin_ctzll(bits)];
            if ((recent & bits & -bits) != 0) {
                page->idle_ticks = 0;
                page->is_swept = false;
            } else if (page->idle_ticks < UINT8_MAX) {
                page->idle_ticks++;
            }
        }
    }
    return active_count << space->pages->page_shift;
}

/* Gives back what has idled for long enough; true if some page has yet to. */
static bool sweep(tn_space *space, tn_segment *segment, uint32_t idle_ticks) {
    tn_page_table *table = segment->table;
    bool more = false;
    bool any_to_punch = false;
    for (uint64_t index = 0; index < table->word_count; index++) {
        const tn_page_word *word = &table->words[index];
        uint64_t cached = read_cached(space, word);
        uint64_t idle = 0;
        for (uint64_t bits = word->backed; bits != 0; bits &= bits - 1) {
            const tn_page *page = &table->pages[index * 64 + __builtin_ctzll(bits)];
            bool is_idle = page->idle_ticks >= idle_ticks;
            bool is_cached = (cached & bits & -bits) != 0;
            idle |= is_idle ? bits & -bits : 0;
            more = more || (!is_idle && (is_cached || !page->is_swept));
            any_to_punch = any_to_punch || (is_idle && !is_cached && !page->is_swept);
        }
        if ((idle & cached) != 0 || (idle_ticks == TN_IDLE_TICKS && word->opened != word->backed)) {
            give_back(space, segment, index, (idle & cached) | ~word->backed);
        }
    }
    if (any_to_punch && space->device->backend->pages->punch != NULL) {
        tn_pages_punch(space, segment, idle_ticks);
    }
    return more;
}

bool tn_pages_age(tn_space *space) {
    uint64_t active_bytes = 0;
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = segment->older) {
        active_bytes += count_tick(space, segment->table);
    }
    tn_spinlock_lock(&space->lock);
    uint64_t cached_bytes = tn_pages_count_cached(space);
    tn_spinlock_unlock(&space->lock);
    uint32_t idle_ticks = tn_idle_choose_ticks(&space->idle, active_bytes, cached_bytes);

    uint64_t held_bytes = space->held_bytes;
    bool more = false;
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = segment->older) {
        more = sweep(space, segment, idle_ticks) || more;
    }
    tn_idle_note_given_back(&space->idle, held_bytes - space->held_bytes);
    tn_pages_unreserve_empty(space);
    return more;
}
