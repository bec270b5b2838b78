/* Page attributes that a program sets on its blocks. */
#include "memory/device/host/pages.h"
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
        atomic_store(&span.segment->table->pages[page].altered, true);
        atomic_store(&large->has_altered_pages, true);
    }
}

bool tn_large_restore(tn_large *large, const tn_range *range, uint64_t kept_bytes) {
    uint64_t address = range->offset + kept_bytes;
    uint64_t size_bytes = range->size - kept_bytes;
    tn_page_span span = find_pages(large, address, size_bytes);
    bool is_altered = range->state == TN_RANGE_RESETS &&
                      !tn_host_reset_protection(tn_way_address_of(range) + kept_bytes, size_bytes);
    for (uint64_t page = span.first; page < span.end && !is_altered; page++) {
        is_altered = atomic_load(&span.segment->table->pages[page].altered);
    }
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
