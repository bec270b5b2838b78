/* Giving back the gaps around small survivors, which would otherwise pin whole pages. It splits a
 * huge page for good, so it is done only where a good part of the page is free. */
#include "memory/pages/pages.h"

enum {
    GAPS_PER_BATCH = 256,
    WORTHWHILE_SHARE = 4
};

typedef struct gap {
    uint64_t offset_bytes;
    uint64_t size_bytes;
} gap;

typedef struct batch {
    tn_segment *segment;
    uint32_t idle_ticks;
    uint64_t first_page; /* Earlier batches dealt with those below. */
    size_t count;
    gap gaps[GAPS_PER_BATCH];
} batch;

/* `lock` held. Adds [start, end), which lies in one page, and keeps requests off that page. */
static void add_gap(tn_space *space, batch *work, uint64_t start, uint64_t end) {
    uint64_t index = start >> space->pages->page_shift;
    start = tn_round_up(start, tn_os_page_bytes());
    end = tn_round_down(end, tn_os_page_bytes());
    if (start >= end || index < work->first_page || work->count == GAPS_PER_BATCH) {
        return;
    }
    tn_page_word *word = tn_page_word_of(work->segment, index);
    const tn_page *page = &work->segment->table->pages[index];
    if ((word->backed & word->used & tn_page_bit(index)) != 0 &&
        (work->idle_ticks == 0 || (!page->is_swept && page->idle_ticks >= work->idle_ticks))) {
        word->ready &= ~tn_page_bit(index);
        work->gaps[work->count++] = (gap){start, end - start};
    }
}

static void gather(tn_space *space, batch *work) {
    uint64_t page_bytes = space->device->page_bytes;
    work->count = 0;
    tn_spinlock_lock(&space->lock);
    for (uint32_t id = work->segment->first_range;
         id != TN_RANGE_NONE && work->count < GAPS_PER_BATCH;
         id = tn_space_range(space, id)->after) {
        const tn_range *range = tn_space_range(space, id);
        if (range->is_free) {
            uint64_t start = range->offset - work->segment->origin;
            uint64_t end = start + range->size;
            uint64_t head_end = tn_min(end, tn_round_up(start, page_bytes));
            add_gap(space, work, start, head_end);
            add_gap(space, work, tn_max(head_end, tn_round_down(end, page_bytes)), end);
        }
    }
    tn_spinlock_unlock(&space->lock);
}

/* `gaps` lie in one page. */
static void punch_page(tn_space *space, tn_segment *segment, const gap *gaps, size_t count) {
    tn_device *device = space->device;
    const tn_page_calls *calls = device->backend->pages;
    uint64_t index = gaps[0].offset_bytes >> space->pages->page_shift;
    tn_page *page = &segment->table->pages[index];
    tn_page_word *word = tn_page_word_of(segment, index);
    uint64_t free_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        free_bytes += gaps[i].size_bytes;
    }
    bool punches = free_bytes >= device->page_bytes / WORTHWHILE_SHARE;
    uint64_t punched_bytes = 0;
    if (punches) {
        calls->advise(device, &segment->block, index * device->page_bytes, device->page_bytes,
                      false);
    }
    for (size_t i = 0; i < count && punches; i++) {
        if (calls->punch(device, &segment->block, gaps[i].offset_bytes, gaps[i].size_bytes)) {
            punched_bytes += gaps[i].size_bytes;
        }
    }
    tn_spinlock_lock(&space->lock);
    if (punches) {
        space->held_bytes -= tn_excess(punched_bytes, page->punched_bytes);
        page->punched_bytes = (uint32_t)tn_max(punched_bytes, page->punched_bytes);
        word->stale |= tn_page_bit(index);
        word->huge &= ~tn_page_bit(index);
    } else if (page->punched_bytes == 0) {
        word->ready |= tn_page_bit(index) & (word->used | ~word->stale);
    }
    tn_spinlock_unlock(&space->lock);
}

void tn_pages_punch(tn_space *space, tn_segment *segment, uint32_t idle_ticks) {
    unsigned shift = space->pages->page_shift;
    batch work = {.segment = segment, .idle_ticks = idle_ticks};
    do {
        gather(space, &work);
        for (size_t first = 0, end = 0; first < work.count; first = end) {
            uint64_t page = work.gaps[first].offset_bytes >> shift;
            while (end < work.count && work.gaps[end].offset_bytes >> shift == page) {
                end++;
            }
            punch_page(space, segment, &work.gaps[first], end - first);
            /* A full batch may have cut its last page short, so the next one starts there. */
            work.first_page = first == 0 ? page + 1 : page;
        }
    } while (work.count == GAPS_PER_BATCH);
    for (uint64_t index = 0; index < segment->table->page_count; index++) {
        tn_page *page = &segment->table->pages[index];
        page->is_swept = page->is_swept || page->idle_ticks >= idle_ticks;
    }
}
