/* The addresses of a space of pages. Reservations are large and grow, so there are few; under a
 * limit on addresses they stay close to what is asked for, leaving the rest to the program. */
#include "base/os/poison.h"
#include "memory/device/host/pages.h"
#include "memory/pages/pages.h"
#include "memory/pages/space/placement.h"
#include "memory/pages/space/segment.h"

#define SMALLEST_RESERVATION_BYTES TN_GIB
#define SMALLEST_SMALL_LANE_RESERVATION_BYTES (64 * TN_MIB)
#define SMALLEST_SCARCE_RESERVATION_BYTES (8 * TN_MIB)

static size_t table_bytes(uint64_t page_count) {
    return sizeof(tn_page_table) + (page_count + 63) / 64 * sizeof(tn_page_word) +
           page_count * sizeof(tn_page);
}

static void unreserve(tn_space *space, tn_segment *segment) {
    const tn_page_calls *calls = space->device->backend->pages;
    tn_page_table *table = segment->table;
    if (table == NULL || !table->has_lost_page) {
        calls->unreserve(space->device, &segment->block);
    }
    if (table != NULL) {
        tn_os_table_free(table, table_bytes(table->page_count));
    }
    tn_segment_discard(space, segment);
}

static tn_reservation *find_entry(tn_pages *pages, const tn_segment *segment) {
    for (size_t i = 0; i < TN_MOST_RESERVATIONS; i++) {
        tn_reservation *entry = &pages->reservations[i];
        if (atomic_load(&entry->end) == 0 ? segment == NULL : entry->segment == segment) {
            return entry;
        }
    }
    return NULL;
}

static bool link_reservation(tn_space *space, tn_segment *segment, unsigned lane,
                             uint64_t limit_bytes) {
    tn_pages *pages = space->pages;
    uint64_t page_count = segment->block.size_bytes >> pages->page_shift;
    tn_reservation *entry = find_entry(pages, NULL);
    tn_page_table *table = entry == NULL ? NULL : tn_os_table_allocate(table_bytes(page_count));
    if (table == NULL) {
        return false;
    }
    table->page_count = page_count;
    table->word_count = (page_count + 63) / 64;
    table->pages = (tn_page *)(table->words + table->word_count);
    segment->table = table;
    tn_spinlock_lock(&space->lock);
    bool linked = tn_segment_link(space, segment, lane);
    pages->reserved_bytes += linked ? segment->block.size_bytes : 0;
    pages->addresses_are_scarce = pages->reserved_bytes > limit_bytes / TN_SCARCE_POOL_SHARE / 2;
    if (pages->addresses_are_scarce && pages->declines_when_scarce) {
        space->parked_limit_bytes = 0; /* A parked range would keep its reservation. */
    }
    tn_spinlock_unlock(&space->lock);
    if (linked) {
        entry->segment = segment;
        entry->lane = lane;
        atomic_store(&entry->start, segment->origin);
        atomic_store(&entry->end, segment->origin + segment->block.size_bytes);
        uint32_t count = (uint32_t)(entry - pages->reservations) + 1;
        atomic_store(&pages->reservation_count,
                     (uint32_t)tn_max(count, atomic_load(&pages->reservation_count)));
    }
    return linked;
}

static uint64_t usual_reservation_bytes(const tn_space *space, unsigned lane,
                                        uint64_t limit_bytes) {
    uint64_t reserved_bytes = space->pages->reserved_bytes;
    if (limit_bytes != UINT64_MAX) {
        return tn_max(SMALLEST_SCARCE_RESERVATION_BYTES, reserved_bytes / 32);
    }
    return tn_max(reserved_bytes,
                  lane == 0 ? SMALLEST_RESERVATION_BYTES : SMALLEST_SMALL_LANE_RESERVATION_BYTES);
}

tn_status tn_pages_reserve(tn_space *space, const tn_request *request) {
    tn_device *device = space->device;
    const tn_page_calls *calls = device->backend->pages;
    unsigned lane = tn_request_lane(space, request);
    uint64_t limit_bytes = device->is_host ? tn_os_address_limit_bytes() : UINT64_MAX;
    uint64_t alignment_bytes = tn_max(request->alignment_bytes, device->page_bytes);
    uint64_t needed_bytes =
        tn_round_up(request->span_bytes + 2 * request->room_bytes, device->page_bytes);
    uint64_t wanted_bytes =
        tn_round_up(tn_max(usual_reservation_bytes(space, lane, limit_bytes), needed_bytes),
                    device->page_bytes);
    if (space->pages->declines_when_scarce &&
        space->pages->reserved_bytes + wanted_bytes > limit_bytes / TN_SCARCE_POOL_SHARE &&
        request->span_bytes >= limit_bytes / TN_SCARCE_BLOCK_SHARE) {
        return tn_fail(TN_UNSUPPORTED, "addresses are scarce");
    }
    tn_segment *segment = tn_segment_create(space);
    if (segment == NULL) {
        return TN_FAIL_BOOKKEEPING();
    }
    tn_status status = calls->reserve(device, wanted_bytes, alignment_bytes, &segment->block);
    if (status == TN_OUT_OF_MEMORY && wanted_bytes > needed_bytes) {
        status = calls->reserve(device, needed_bytes, alignment_bytes, &segment->block);
    }
    if (status != TN_OK) {
        tn_segment_discard(space, segment);
        return status;
    }
    if (!link_reservation(space, segment, lane, limit_bytes)) {
        unreserve(space, segment);
        return TN_FAIL_BOOKKEEPING();
    }
    return TN_OK;
}

static bool has_backed_page(const tn_page_table *table) {
    uint64_t backed = 0;
    for (uint64_t index = 0; index < table->word_count; index++) {
        backed |= table->words[index].backed;
    }
    return backed != 0;
}

void tn_pages_unreserve_empty(tn_space *space) {
    tn_pages *pages = space->pages;
    tn_segment *older = NULL;
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = older) {
        older = segment->older;
        tn_spinlock_lock(&space->lock);
        bool is_empty = tn_ranges_area_is_free(&space->ranges, segment->first_range) &&
                        !has_backed_page(segment->table);
        if (is_empty) {
            tn_segment_unlink(space, segment);
        }
        tn_spinlock_unlock(&space->lock);
        if (is_empty) {
            atomic_store(&find_entry(pages, segment)->end, 0);
            pages->reserved_bytes -= segment->block.size_bytes;
            unreserve(space, segment);
        }
    }
}

/* `lock` held. Takes the free, unbacked pages off the end of a segment and returns their size. */
static uint64_t cut_free_end(tn_space *space, tn_segment *segment) {
    uint32_t id = segment->first_range;
    while (tn_space_range(space, id)->after != TN_RANGE_NONE) {
        id = tn_space_range(space, id)->after;
    }
    const tn_range *last = tn_space_range(space, id);
    unsigned shift = space->pages->page_shift;
    uint64_t page_count = segment->block.size_bytes >> shift;
    /* Some of the range stays, so that the segment does not lose its only one. */
    uint64_t fewest_pages = ((last->offset - segment->origin) >> shift) + 1;
    while (last->is_free && page_count > fewest_pages &&
           (tn_page_word_of(segment, page_count - 1)->opened & tn_page_bit(page_count - 1)) == 0) {
        page_count--;
    }
    uint64_t cut_bytes = segment->block.size_bytes - (page_count << shift);
    if (cut_bytes > 0) {
        tn_ranges_shorten_area(&space->ranges, id, cut_bytes);
        segment->block.size_bytes -= cut_bytes;
    }
    return cut_bytes;
}

void tn_pages_shed_addresses(tn_space *space) {
    tn_pages *pages = space->pages;
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = segment->older) {
        tn_spinlock_lock(&space->lock);
        uint64_t cut_bytes = cut_free_end(space, segment);
        pages->addresses_are_scarce = true;
        tn_spinlock_unlock(&space->lock);
        if (cut_bytes > 0) {
            pages->reserved_bytes -= cut_bytes;
            atomic_store(&find_entry(pages, segment)->end,
                         segment->origin + segment->block.size_bytes);
            tn_host_unreserve_end(&segment->block, cut_bytes);
        }
    }
}

void tn_pages_destroy(tn_space *space) {
    /* A reservation with a lost page cannot be unmapped as a whole, so its pages go first. */
    tn_space_shrink(space, 0);
    while (space->newest_segment != NULL) {
        tn_segment *segment = space->newest_segment;
        space->newest_segment = segment->older;
        if (space->poisons) {
            tn_unpoison(segment->origin, segment->block.size_bytes);
        }
        unreserve(space, segment);
    }
}
