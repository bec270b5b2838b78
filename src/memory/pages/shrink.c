/* The paged policy giving whole pages back. */
#include "base/poison.h"
#include "memory/pages/density.h"
#include "memory/pages/pages.h"

/* `lock` held. */
static void record_decommit(tn_pool *pool, tn_segment *segment, uint64_t index, uint64_t mask) {
    tn_page_word *word = &segment->pages->words[index];
    for (uint64_t bits = mask & word->backed; bits != 0; bits &= bits - 1) {
        tn_page *page = &segment->pages->pages[index * 64 + __builtin_ctzll(bits)];
        pool->held_bytes -= pool->device->page_bytes - page->punched_bytes;
        page->punched_bytes = 0;
        page->look_count = 0;
        page->is_bloated = false;
        atomic_store(&page->altered, false);
    }
    pool->paged->moved_page_count -= (uint64_t)__builtin_popcountll(mask & word->moved);
    word->backed &= ~mask;
    word->opened &= ~mask;
    word->moved &= ~mask;
    word->stale &= ~mask;
    word->unverified &= ~mask;
    word->doomed &= ~mask;
}

tn_status tn_paged_decommit(tn_pool *pool, tn_segment *segment, uint64_t index, uint64_t mask) {
    unsigned shift = pool->paged->page_shift;
    tn_status result = TN_OK;
    while (mask != 0) {
        /* Adding its lowest bit clears the lowest run of a mask. */
        uint64_t run = mask & ~(mask + (mask & -mask));
        uint64_t offset_bytes = (index * 64 + (uint64_t)__builtin_ctzll(run)) << shift;
        uint64_t size_bytes = (uint64_t)__builtin_popcountll(run) << shift;
        if (pool->poisons) {
            tn_unpoison(segment->origin + offset_bytes, size_bytes);
        }
        tn_status status = pool->device->backend->pages->decommit(pool->device, &segment->block,
                                                                  offset_bytes, size_bytes);
        tn_spinlock_lock(&pool->lock);
        if (status == TN_OK) {
            record_decommit(pool, segment, index, run);
        } else {
            segment->pages->words[index].stale |= run & segment->pages->words[index].backed;
            result = status;
        }
        tn_spinlock_unlock(&pool->lock);
        mask &= ~run;
    }
    return result;
}

/* Gives back those of `candidates` that are still free. Places that pages were moved from go with
 * them, since on the host that is what merges their mappings again. */
static void give_back(tn_pool *pool, tn_segment *segment, uint64_t index, uint64_t candidates) {
    tn_page_word *word = &segment->pages->words[index];
    tn_spinlock_lock(&pool->lock);
    uint64_t mask = candidates & word->opened & ~word->used;
    word->ready &= ~mask;
    tn_spinlock_unlock(&pool->lock);
    tn_ignore(tn_paged_decommit(pool, segment, index, mask));
}

static uint64_t read_cached(tn_pool *pool, const tn_page_word *word) {
    tn_spinlock_lock(&pool->lock);
    uint64_t cached = word->backed & ~word->used;
    tn_spinlock_unlock(&pool->lock);
    return cached;
}

void tn_paged_drop(tn_pool *pool, uint64_t page_count) {
    for (tn_segment *segment = pool->newest_segment; segment != NULL; segment = segment->older) {
        for (uint64_t index = segment->pages->word_count; page_count > 0 && index-- > 0;) {
            const tn_page_word *word = &segment->pages->words[index];
            if (word->opened == 0) {
                continue;
            }
            uint64_t cached = read_cached(pool, word);
            while ((uint64_t)__builtin_popcountll(cached) > page_count) {
                cached &= cached - 1;
            }
            page_count -= (uint64_t)__builtin_popcountll(cached);
            give_back(pool, segment, index, cached | ~word->backed);
        }
    }
}

void tn_paged_trim(tn_pool *pool, uint64_t keep_bytes) {
    uint64_t page_count = UINT64_MAX;
    if (keep_bytes > 0) {
        tn_spinlock_lock(&pool->lock);
        uint64_t excess_bytes = tn_excess(tn_paged_count_cached(pool), keep_bytes);
        tn_spinlock_unlock(&pool->lock);
        page_count = tn_round_up(excess_bytes, pool->device->page_bytes) >> pool->paged->page_shift;
    }
    tn_paged_drop(pool, page_count);
    tn_paged_unreserve_empty(pool);
}

/* Advances each page's clock, and says how much of the pool was in use since the last tick. */
static uint64_t count_tick(tn_pool *pool, tn_page_table *table) {
    uint64_t active_count = 0;
    for (uint64_t index = 0; index < table->word_count; index++) {
        tn_page_word *word = &table->words[index];
        tn_spinlock_lock(&pool->lock);
        uint64_t recent = word->recent;
        word->recent = 0;
        tn_spinlock_unlock(&pool->lock);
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
    return active_count << pool->paged->page_shift;
}

/* Gives back what has idled for long enough; true if some page has yet to. */
static bool sweep(tn_pool *pool, tn_segment *segment, uint32_t idle_ticks) {
    tn_page_table *table = segment->pages;
    bool more = false;
    bool any_to_punch = false;
    for (uint64_t index = 0; index < table->word_count; index++) {
        const tn_page_word *word = &table->words[index];
        uint64_t cached = read_cached(pool, word);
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
            give_back(pool, segment, index, (idle & cached) | ~word->backed);
        }
    }
    if (any_to_punch && pool->device->backend->pages->punch != NULL) {
        tn_paged_punch(pool, segment, idle_ticks);
    }
    return more;
}

bool tn_paged_age(tn_pool *pool) {
    uint64_t active_bytes = 0;
    for (tn_segment *segment = pool->newest_segment; segment != NULL; segment = segment->older) {
        active_bytes += count_tick(pool, segment->pages);
    }
    tn_spinlock_lock(&pool->lock);
    uint64_t cached_bytes = tn_paged_count_cached(pool);
    tn_spinlock_unlock(&pool->lock);
    uint32_t idle_ticks = tn_idle_choose_ticks(&pool->idle, active_bytes, cached_bytes);

    uint64_t held_bytes = pool->held_bytes;
    bool more = false;
    for (tn_segment *segment = pool->newest_segment; segment != NULL; segment = segment->older) {
        more = sweep(pool, segment, idle_ticks) || more;
        tn_density_correct(pool, segment);
    }
    tn_idle_note_given_back(&pool->idle, held_bytes - pool->held_bytes);
    tn_paged_unreserve_empty(pool);
    return more;
}
