/* Page attributes that a program sets on its blocks. */
#include "base/os/pages.h"
#include "memory/heap/large/large.h"

/* The pages under the part of a range that lies in its first byte's segment, if it has one. */
static tn_page_span find_pages(tn_large *large, uint64_t address, uint64_t size_bytes) {
    tn_segment *segment = tn_pages_find_segment(&large->pages, address);
    if (segment == NULL || size_bytes == 0) {
        return (tn_page_span){0};
    }
    return tn_pages_under(
        &large->space, segment, address,
        tn_min(size_bytes, segment->origin + segment->block.size_bytes - address));
}

void tn_large_mark_altered(tn_large *large, const void *start, uint64_t size_bytes) {
    tn_page_span span = find_pages(large, (uintptr_t)start, size_bytes);
    for (uint64_t page = span.first; page < span.end; page++) {
        atomic_fetch_or(&span.segment->table->pages[page].marks, TN_PAGE_ALTERED);
        atomic_store(&large->has_altered_pages, true);
    }
}

bool tn_large_has_mark(tn_large *large, const void *start, uint64_t size_bytes, tn_page_mark mark) {
    tn_page_span span = find_pages(large, (uintptr_t)start, size_bytes);
    unsigned marks = 0;
    for (uint64_t page = span.first; page < span.end; page++) {
        marks |= atomic_load(&span.segment->table->pages[page].marks);
    }
    return (marks & mark) != 0;
}

bool tn_large_mark_shared(tn_large *large, uint64_t block, uint64_t address, uint64_t size_bytes) {
    tn_space *space = &large->space;
    tn_spinlock_lock(&space->lock);
    const uint32_t *link = tn_ranges_look_up(&space->ranges, block);
    tn_range *range = link == NULL ? NULL : tn_space_range(space, *link);
    bool is_live = range != NULL && range->state >= TN_RANGE_WATCHED &&
                   range->state <= TN_RANGE_SHARED &&
                   address + size_bytes <= block + tn_min(range->value, range->size);
    if (is_live) {
        range->state = TN_RANGE_SHARED;
    }
    tn_spinlock_unlock(&space->lock);
    tn_page_span span = find_pages(large, address, is_live ? size_bytes : 0);
    for (uint64_t page = span.first; page < span.end; page++) {
        atomic_fetch_or(&span.segment->table->pages[page].marks, TN_PAGE_SHARED);
    }
    return is_live;
}

bool tn_large_restore(tn_large *large, const tn_range *range, uint64_t kept_bytes) {
    uint64_t address = range->offset + kept_bytes;
    uint64_t size_bytes = range->size - kept_bytes;
    tn_page_span span = find_pages(large, address, size_bytes);
    uint8_t *start = tn_way_address_of(range) + kept_bytes;
    bool is_altered = range->state == TN_RANGE_SHARED ||
                      (tn_large_resets(range) && !tn_os_reset_protection(start, size_bytes)) ||
                      tn_large_has_mark(large, start, size_bytes, TN_PAGE_ALTERED);
    if (!is_altered || span.segment == NULL) {
        return true;
    }
    tn_space *space = &large->space;
    tn_device *device = &large->device;
    const tn_page_calls *calls = device->backend->pages;
    uint64_t offset_bytes = address - span.segment->origin;
    tn_mutex_lock(&space->device_lock);
    bool restored =
        calls->decommit(device, &span.segment->block, offset_bytes, size_bytes) == TN_OK &&
        calls->commit(device, &span.segment->block, offset_bytes, size_bytes, false) == TN_OK;
    /* These pages may now be several mappings each, which not every kernel can move. */
    tn_spinlock_lock(&space->lock);
    TN_EACH_PAGE_WORD(index, span) {
        span.segment->table->words[index].stale |= tn_page_mask(span, index);
    }
    tn_spinlock_unlock(&space->lock);
    tn_mutex_unlock(&space->device_lock);
    return restored;
}

/* NumPy asks for every large array, so pages that are huge already cost no system call. */
void tn_large_advise_huge(tn_large *large, const void *start, uint64_t size_bytes) {
    tn_space *space = &large->space;
    tn_device *device = &large->device;
    /* It leaves out the array's first small page. */
    uint64_t first = tn_round_up((uintptr_t)start - space->granule_bytes, device->page_bytes);
    uint64_t end = tn_round_down((uintptr_t)start + size_bytes, device->page_bytes);
    tn_page_span span = find_pages(large, first, tn_excess(end, first));
    if (span.segment == NULL) {
        return;
    }
    tn_mutex_lock(&space->device_lock);
    uint64_t small = 0;
    TN_EACH_PAGE_WORD(index, span) {
        tn_page_word *word = &span.segment->table->words[index];
        small |= tn_page_mask(span, index) & ~word->huge;
        word->unverified |= tn_page_mask(span, index) & ~word->huge;
        word->huge |= tn_page_mask(span, index);
    }
    if (small != 0) {
        device->backend->pages->advise(device, &span.segment->block, first - span.segment->origin,
                                       (span.end - span.first) * device->page_bytes, true);
    }
    tn_mutex_unlock(&space->device_lock);
}
