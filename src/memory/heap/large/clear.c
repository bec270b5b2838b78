/* calloc's zeros, without touching what is zero already or making a sparse block resident. */
#include <string.h>

#include "memory/heap/large/large.h"

/* Clearing less than this takes no longer than asking the system about the page. */
#define INSPECT_FROM_BYTES (128 * TN_KIB)

void tn_large_clear(tn_large *large, tn_segment *segment, uint8_t *start, uint64_t size_bytes) {
    tn_space *space = &large->space;
    tn_device *device = &large->device;
    const tn_page_calls *calls = device->backend->pages;
    uint64_t offset_bytes = (uint64_t)(start - segment->block.host_address);
    for (uint64_t end = offset_bytes + size_bytes; offset_bytes < end;) {
        uint64_t page = offset_bytes >> space->pages->page_shift;
        uint64_t page_start = page << space->pages->page_shift;
        uint64_t part_bytes = tn_min(end, page_start + device->page_bytes) - offset_bytes;
        tn_spinlock_lock(&space->lock);
        bool is_dirty = (tn_page_word_of(segment, page)->dirty & tn_page_bit(page)) != 0;
        tn_spinlock_unlock(&space->lock);
        uint8_t *part = segment->block.host_address + offset_bytes;
        if (is_dirty && (part_bytes < INSPECT_FROM_BYTES || part[part_bytes / 2] != 0 ||
                         calls->inspect(device, &segment->block, page_start) > TN_PAGE_SPARSE ||
                         !calls->punch(device, &segment->block, offset_bytes, part_bytes) ||
                         tn_large_has_mark(large, part, part_bytes, TN_PAGE_SHARED))) {
            memset(part, 0, part_bytes);
        }
        offset_bytes += part_bytes;
    }
}
