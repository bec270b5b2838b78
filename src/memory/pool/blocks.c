#include "memory/pool/blocks.h"

#include "base/os/poison.h"
#include "memory/pages/space/request.h"
#include "memory/pages/space/segment.h"

static void free_block(tn_space *space, tn_segment *segment) {
    if (space->poisons) {
        tn_unpoison(segment->origin, segment->block.size_bytes);
    }
    tn_block_free(space->device, &segment->block);
    tn_segment_discard(space, segment);
}

static void make_room_under_limit(tn_space *space, uint64_t size_bytes) {
    tn_spinlock_lock(&space->lock);
    uint64_t excess_bytes = tn_excess(space->held_bytes + size_bytes, space->limit_bytes);
    uint64_t cached_bytes = excess_bytes == 0 ? 0 : tn_blocks_count_cached(space);
    tn_spinlock_unlock(&space->lock);
    if (cached_bytes > 0) {
        tn_blocks_trim(space, tn_excess(cached_bytes, excess_bytes));
    }
}

tn_status tn_blocks_grow(tn_space *space, tn_request *request, uint64_t size_bytes,
                         uint32_t *out_id) {
    make_room_under_limit(space, size_bytes);
    TN_TRY(tn_space_admit(space, request, size_bytes));
    tn_segment *segment = tn_segment_create(space);
    if (segment == NULL) {
        return TN_FAIL_BOOKKEEPING();
    }
    tn_status status = tn_block_allocate(space->device, space->kind, size_bytes,
                                         request->alignment_bytes, &segment->block);
    if (status != TN_OK) {
        tn_segment_discard(space, segment);
        return status;
    }
    if (space->poisons) {
        tn_poison((uintptr_t)segment->block.host_address, size_bytes);
    }
    tn_spinlock_lock(&space->lock);
    bool linked = tn_segment_link(space, segment, tn_request_lane(space, request));
    if (linked) {
        *out_id = tn_ranges_take(&space->ranges, segment->first_range, segment->origin,
                                 request->span_bytes);
        tn_space_add_held(space, segment->block.size_bytes);
        space->device_allocation_count++;
    }
    tn_spinlock_unlock(&space->lock);
    if (!linked) {
        segment->origin = (uintptr_t)segment->block.host_address;
        free_block(space, segment);
        return TN_FAIL_BOOKKEEPING();
    }
    return TN_OK;
}

void tn_blocks_put(tn_space *space, uint32_t id) {
    tn_segment *segment = tn_space_range(space, id)->area;
    segment->idle_ticks = 0;
    tn_ranges_release(&space->ranges, id);
}

static bool is_cached(const tn_space *space, const tn_segment *segment) {
    return tn_ranges_area_is_free(&space->ranges, segment->first_range);
}

uint64_t tn_blocks_count_cached(tn_space *space) {
    uint64_t cached_bytes = 0;
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = segment->older) {
        cached_bytes += is_cached(space, segment) ? segment->block.size_bytes : 0;
    }
    return cached_bytes;
}

void tn_blocks_evict(tn_space *space, tn_eviction_test should_evict, void *context) {
    tn_segment *evicted = NULL;
    tn_spinlock_lock(&space->lock);
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = segment->older) {
        if (is_cached(space, segment) && should_evict(space, segment, context)) {
            tn_segment_unlink(space, segment);
            space->held_bytes -= segment->block.size_bytes;
            segment->newer = evicted;
            evicted = segment;
        }
    }
    TN_DEBUG_CHECK(tn_space_check(space));
    tn_spinlock_unlock(&space->lock);
    while (evicted != NULL) {
        tn_segment *next = evicted->newer;
        free_block(space, evicted);
        evicted = next;
    }
}

static bool exceeds_keep(tn_space *space, tn_segment *segment, void *context) {
    (void)space;
    uint64_t *keep_bytes = context;
    bool exceeds = segment->block.size_bytes > *keep_bytes;
    *keep_bytes -= exceeds ? 0 : segment->block.size_bytes;
    return exceeds;
}

void tn_blocks_trim(tn_space *space, uint64_t keep_bytes) {
    tn_blocks_evict(space, exceeds_keep, &keep_bytes);
}

static bool has_expired(tn_space *space, tn_segment *segment, void *context) {
    (void)space;
    bool *any_left = context;
    bool expired = segment->idle_ticks++ >= TN_IDLE_TICKS;
    *any_left |= !expired;
    return expired;
}

bool tn_blocks_age(tn_space *space) {
    bool any_left = false;
    tn_blocks_evict(space, has_expired, &any_left);
    return any_left;
}

void tn_blocks_destroy(tn_space *space) {
    while (space->newest_segment != NULL) {
        tn_segment *segment = space->newest_segment;
        space->newest_segment = segment->older;
        free_block(space, segment);
    }
}
