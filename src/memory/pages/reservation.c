/* The paged policy's address space. Reservations are large and grow, so there are few; under a
 * limit on addresses they stay close to what is asked for, leaving the rest to the program. */
#include "base/poison.h"
#include "memory/device/host/pages.h"
#include "memory/pages/pages.h"
#include "memory/pages/placement.h"
#include "memory/pages/segment.h"

#define SMALLEST_RESERVATION_BYTES TN_GIB
#define SMALLEST_SMALL_LANE_RESERVATION_BYTES (64 * TN_MIB)
#define SMALLEST_SCARCE_RESERVATION_BYTES (8 * TN_MIB)

static size_t table_bytes(uint64_t page_count) {
    return sizeof(tn_page_table) + (page_count + 63) / 64 * sizeof(tn_page_word) +
           page_count * sizeof(tn_page);
}

static void unreserve(tn_pool *pool, tn_segment *segment) {
    const tn_page_calls *calls = pool->device->backend->pages;
    tn_page_table *table = segment->pages;
    if (table == NULL || !table->has_lost_page) {
        calls->unreserve(pool->device, &segment->block);
    }
    if (table != NULL) {
        tn_os_table_free(table, table_bytes(table->page_count));
    }
    tn_segment_discard(pool, segment);
}

static tn_reservation *find_entry(tn_paged *paged, const tn_segment *segment) {
    for (size_t i = 0; i < TN_MOST_RESERVATIONS; i++) {
        tn_reservation *entry = &paged->reservations[i];
        if (atomic_load(&entry->end) == 0 ? segment == NULL : entry->segment == segment) {
            return entry;
        }
    }
    return NULL;
}

static bool link_reservation(tn_pool *pool, tn_segment *segment, unsigned lane,
                             uint64_t limit_bytes) {
    tn_paged *paged = pool->paged;
    uint64_t page_count = segment->block.size_bytes >> paged->page_shift;
    tn_reservation *entry = find_entry(paged, NULL);
    tn_page_table *table = entry == NULL ? NULL : tn_os_table_allocate(table_bytes(page_count));
    if (table == NULL) {
        return false;
    }
    table->page_count = page_count;
    table->word_count = (page_count + 63) / 64;
    table->pages = (tn_page *)(table->words + table->word_count);
    segment->pages = table;
    tn_spinlock_lock(&pool->lock);
    bool linked = tn_segment_link(pool, segment, lane);
    paged->reserved_bytes += linked ? segment->block.size_bytes : 0;
    paged->addresses_are_scarce = paged->reserved_bytes > limit_bytes / TN_SCARCE_POOL_SHARE / 2;
    if (paged->addresses_are_scarce && paged->declines_when_scarce) {
        pool->parked_limit_bytes = 0; /* A parked range would keep its reservation. */
    }
    tn_spinlock_unlock(&pool->lock);
    if (linked) {
        entry->segment = segment;
        atomic_store(&entry->start, segment->origin);
        atomic_store(&entry->end, segment->origin + segment->block.size_bytes);
        uint32_t count = (uint32_t)(entry - paged->reservations) + 1;
        atomic_store(&paged->reservation_count,
                     (uint32_t)tn_max(count, atomic_load(&paged->reservation_count)));
    }
    return linked;
}

static uint64_t usual_reservation_bytes(const tn_pool *pool, unsigned lane, uint64_t limit_bytes) {
    uint64_t reserved_bytes = pool->paged->reserved_bytes;
    if (limit_bytes != UINT64_MAX) {
        return tn_max(SMALLEST_SCARCE_RESERVATION_BYTES, reserved_bytes / 32);
    }
    return tn_max(reserved_bytes,
                  lane == 0 ? SMALLEST_RESERVATION_BYTES : SMALLEST_SMALL_LANE_RESERVATION_BYTES);
}

tn_status tn_paged_reserve(tn_pool *pool, const tn_request *request) {
    tn_device *device = pool->device;
    const tn_page_calls *calls = device->backend->pages;
    unsigned lane = tn_request_lane(pool, request);
    uint64_t limit_bytes = device->is_host ? tn_os_address_limit_bytes() : UINT64_MAX;
    uint64_t alignment_bytes = tn_max(request->alignment_bytes, device->page_bytes);
    uint64_t needed_bytes =
        tn_round_up(request->span_bytes + 2 * request->room_bytes, device->page_bytes);
    uint64_t wanted_bytes = tn_round_up(
        tn_max(usual_reservation_bytes(pool, lane, limit_bytes), needed_bytes), device->page_bytes);
    if (pool->paged->declines_when_scarce &&
        pool->paged->reserved_bytes + wanted_bytes > limit_bytes / TN_SCARCE_POOL_SHARE &&
        request->span_bytes >= limit_bytes / TN_SCARCE_BLOCK_SHARE) {
        return tn_fail(TN_UNSUPPORTED, "addresses are scarce");
    }
    tn_segment *segment = tn_segment_create(pool);
    if (segment == NULL) {
        return TN_FAIL_BOOKKEEPING();
    }
    tn_status status = calls->reserve(device, wanted_bytes, alignment_bytes, &segment->block);
    if (status == TN_OUT_OF_MEMORY && wanted_bytes > needed_bytes) {
        status = calls->reserve(device, needed_bytes, alignment_bytes, &segment->block);
    }
    if (status != TN_OK) {
        tn_segment_discard(pool, segment);
        return status;
    }
    if (!link_reservation(pool, segment, lane, limit_bytes)) {
        unreserve(pool, segment);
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

void tn_paged_unreserve_empty(tn_pool *pool) {
    tn_paged *paged = pool->paged;
    tn_segment *older = NULL;
    for (tn_segment *segment = pool->newest_segment; segment != NULL; segment = older) {
        older = segment->older;
        tn_spinlock_lock(&pool->lock);
        bool is_empty = tn_ranges_area_is_free(&pool->ranges, segment->first_range) &&
                        !has_backed_page(segment->pages);
        if (is_empty) {
            tn_segment_unlink(pool, segment);
        }
        tn_spinlock_unlock(&pool->lock);
        if (is_empty) {
            atomic_store(&find_entry(paged, segment)->end, 0);
            paged->reserved_bytes -= segment->block.size_bytes;
            unreserve(pool, segment);
        }
    }
}

/* `lock` held. Takes the free, unbacked pages off the end of a segment and returns their size. */
static uint64_t cut_free_end(tn_pool *pool, tn_segment *segment) {
    uint32_t id = segment->first_range;
    while (tn_pool_range(pool, id)->after != TN_RANGE_NONE) {
        id = tn_pool_range(pool, id)->after;
    }
    const tn_range *last = tn_pool_range(pool, id);
    unsigned shift = pool->paged->page_shift;
    uint64_t page_count = segment->block.size_bytes >> shift;
    /* Some of the range stays, so that the segment does not lose its only one. */
    uint64_t fewest_pages = ((last->offset - segment->origin) >> shift) + 1;
    while (last->is_free && page_count > fewest_pages &&
           (tn_page_word_of(segment, page_count - 1)->opened & tn_page_bit(page_count - 1)) == 0) {
        page_count--;
    }
    uint64_t cut_bytes = segment->block.size_bytes - (page_count << shift);
    if (cut_bytes > 0) {
        tn_ranges_shorten_area(&pool->ranges, id, cut_bytes);
        segment->block.size_bytes -= cut_bytes;
    }
    return cut_bytes;
}

void tn_paged_shed_addresses(tn_pool *pool) {
    tn_paged *paged = pool->paged;
    for (tn_segment *segment = pool->newest_segment; segment != NULL; segment = segment->older) {
        tn_spinlock_lock(&pool->lock);
        uint64_t cut_bytes = cut_free_end(pool, segment);
        paged->addresses_are_scarce = true;
        tn_spinlock_unlock(&pool->lock);
        if (cut_bytes > 0) {
            paged->reserved_bytes -= cut_bytes;
            atomic_store(&find_entry(paged, segment)->end,
                         segment->origin + segment->block.size_bytes);
            tn_host_unreserve_end(&segment->block, cut_bytes);
        }
    }
}

void tn_paged_destroy(tn_pool *pool) {
    if (pool->paged == NULL) {
        return;
    }
    /* A reservation with a lost page cannot be unmapped as a whole, so its pages go first. */
    tn_pool_shrink(pool, 0);
    while (pool->newest_segment != NULL) {
        tn_segment *segment = pool->newest_segment;
        pool->newest_segment = segment->older;
        if (pool->poisons) {
            tn_unpoison(segment->origin, segment->block.size_bytes);
        }
        unreserve(pool, segment);
    }
    tn_os_table_free(pool->paged, sizeof *pool->paged);
}
