/* Page attributes that a program sets on its blocks. */
#include "memory/device/host/pages.h"
#include "memory/heap/large/large.h"

/* The pages under the part of a range that lies in its first byte's segment, if it has one. */
static tn_page_span find_pages(tn_heap *heap, uint64_t address, uint64_t size_bytes) {
    tn_segment *segment = tn_paged_find_segment(heap->pool.paged, address);
    if (segment == NULL || size_bytes == 0) {
        return (tn_page_span){0};
    }
    return tn_pages_under(
        &heap->pool, segment, address,
        tn_min(size_bytes, segment->origin + segment->block.size_bytes - address));
}

void tn_heap_mark_altered(tn_heap *heap, const void *start, uint64_t size_bytes) {
    tn_page_span span = find_pages(heap, (uintptr_t)start, size_bytes);
    for (uint64_t page = span.first; page < span.end; page++) {
        atomic_store(&span.segment->pages->pages[page].altered, true);
        atomic_store(&heap->has_altered_pages, true);
    }
}

bool tn_heap_restore(tn_heap *heap, const tn_range *range, uint64_t kept_bytes) {
    uint64_t address = range->offset + kept_bytes;
    uint64_t size_bytes = range->size - kept_bytes;
    tn_page_span span = find_pages(heap, address, size_bytes);
    bool is_altered = range->state == TN_RANGE_RESETS &&
                      !tn_host_reset_protection(tn_heap_address_of(range) + kept_bytes, size_bytes);
    for (uint64_t page = span.first; page < span.end && !is_altered; page++) {
        is_altered = atomic_load(&span.segment->pages->pages[page].altered);
    }
    if (!is_altered || span.segment == NULL) {
        return true;
    }
    tn_pool *pool = &heap->pool;
    tn_device *device = &heap->device;
    const tn_page_calls *calls = device->backend->pages;
    uint64_t offset_bytes = address - span.segment->origin;
    tn_mutex_lock(&pool->device_lock);
    bool restored =
        calls->decommit(device, &span.segment->block, offset_bytes, size_bytes) == TN_OK &&
        calls->commit(device, &span.segment->block, offset_bytes, size_bytes, false) == TN_OK;
    /* These pages may now be several mappings each, which not every kernel can move. */
    tn_spinlock_lock(&pool->lock);
    TN_EACH_PAGE_WORD(index, span) {
        span.segment->pages->words[index].stale |= tn_page_mask(span, index);
    }
    tn_spinlock_unlock(&pool->lock);
    tn_mutex_unlock(&pool->device_lock);
    return restored;
}

/* NumPy asks for every large array, so pages that are huge already cost no system call. */
void tn_heap_advise_huge(tn_heap *heap, const void *start, uint64_t size_bytes) {
    tn_pool *pool = &heap->pool;
    tn_device *device = &heap->device;
    /* It leaves out the array's first small page. */
    uint64_t first = tn_round_up((uintptr_t)start - pool->granule_bytes, device->page_bytes);
    uint64_t end = tn_round_down((uintptr_t)start + size_bytes, device->page_bytes);
    tn_page_span span = find_pages(heap, first, tn_excess(end, first));
    if (span.segment == NULL) {
        return;
    }
    tn_mutex_lock(&pool->device_lock);
    if (pool->paged->fault_cost.prefers_small) {
        tn_mutex_unlock(&pool->device_lock);
        return;
    }
    tn_spinlock_lock(&pool->lock);
    uint64_t small = 0;
    TN_EACH_PAGE_WORD(index, span) {
        tn_page_word *word = &span.segment->pages->words[index];
        small |= tn_page_mask(span, index) & ~word->huge;
        word->unverified |= tn_page_mask(span, index) & ~word->huge;
        word->huge |= tn_page_mask(span, index);
    }
    tn_spinlock_unlock(&pool->lock);
    if (small != 0) {
        device->backend->pages->advise(device, &span.segment->block, first - span.segment->origin,
                                       (span.end - span.first) * device->page_bytes, true);
    }
    tn_mutex_unlock(&pool->device_lock);
}

void tn_heap_stop_moves(tn_heap *heap) {
    tn_mutex_lock(&heap->pool.device_lock);
    heap->pool.paged->moves_are_off = true;
    tn_mutex_unlock(&heap->pool.device_lock);
}
