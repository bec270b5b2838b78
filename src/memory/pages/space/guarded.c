#include "memory/pages/space/guarded.h"

#include "base/units.h"
#include "memory/check/guard.h"
#include "memory/pages/space/request.h"
#include "memory/pages/space/segment.h"

void tn_guarded_initialize(tn_space *space) {
    space->calls = &tn_guarded_calls;
    space->parked_limit_bytes = 0;
    space->small_lane_bytes = 0;
    space->trims_on_free = true;
    space->poisons = false;
}

/* The bytes past the request are not the caller's, whatever malloc_usable_size is asked. */
static uint64_t keep_size(const tn_space *space, uint64_t size_bytes) {
    (void)space;
    return size_bytes;
}

static uint32_t get_block_id(const tn_segment *segment) {
    return (uint32_t)(uintptr_t)segment->block.handle;
}

static bool is_same_size(tn_space *space, const tn_request *request, const tn_place *place) {
    (void)space;
    return place->gap_bytes == request->span_bytes;
}

/* A queue takes back its own block, with no quarantine, only where the limit leaves no other way.
 */
static uint32_t take(tn_space *space, tn_request *request) {
    tn_place place = {0};
    if (request->queue_id == 0 || tn_space_has_allowance(space, request->size_bytes) ||
        !space->reuse(space, request, is_same_size, &place)) {
        return TN_RANGE_NONE;
    }
    tn_guard_note_reuse(get_block_id(tn_space_range(space, place.id)->area));
    return tn_ranges_take(&space->ranges, place.id, place.offset, request->span_bytes);
}

static bool add_area(tn_space *space, tn_segment *segment, uint64_t held_bytes, uint32_t *out_id) {
    tn_spinlock_lock(&space->lock);
    bool has_room = tn_ranges_prepare(&space->ranges, 1);
    if (has_room) {
        uint64_t size_bytes = segment->block.size_bytes;
        uint32_t id = tn_ranges_add_area(&space->ranges, segment, 0, segment->origin, size_bytes);
        *out_id = tn_ranges_take(&space->ranges, id, segment->origin, size_bytes);
        tn_space_add_held(space, held_bytes);
        space->device_allocation_count++;
    }
    tn_spinlock_unlock(&space->lock);
    return has_room;
}

static tn_status grow(tn_space *space, tn_request *request, uint32_t *out_id) {
    TN_TRY(tn_space_admit(space, request, request->span_bytes));
    tn_segment *segment = tn_segment_create(space);
    if (segment == NULL) {
        return TN_FAIL_BOOKKEEPING();
    }
    tn_guard_block block;
    uint32_t block_id =
        tn_guard_allocate(request->span_bytes, request->alignment_bytes, request->zeroed, &block);
    if (block_id == 0) {
        tn_segment_discard(space, segment);
        return tn_fail(TN_OUT_OF_MEMORY, "the system refused %s of memory",
                       TN_SIZE(request->span_bytes));
    }
    segment->origin = (uintptr_t)block.start;
    segment->block = (tn_block){.size_bytes = block.size_bytes,
                                .kind = space->kind,
                                .host_address = block.start,
                                .device_address = segment->origin,
                                .handle = (void *)(uintptr_t)block_id};
    if (!add_area(space, segment, tn_guard_held_bytes(&block), out_id)) {
        tn_guard_release(block_id);
        tn_segment_discard(space, segment);
        return TN_FAIL_BOOKKEEPING();
    }
    return TN_OK;
}

void tn_guarded_note_release(tn_space *space, uint32_t id) {
    tn_guard_note_release(get_block_id(tn_space_range(space, id)->area));
}

static void put(tn_space *space, uint32_t id) {
    tn_segment *segment = tn_space_range(space, id)->area;
    space->held_bytes -= tn_guard_release(get_block_id(segment));
    tn_ranges_remove_area(&space->ranges, tn_ranges_release(&space->ranges, id));
    segment->newer = space->released_segments;
    space->released_segments = segment;
}

static uint64_t count_nothing(tn_space *space) {
    (void)space;
    return 0;
}

static void trim(tn_space *space, uint64_t keep_bytes) {
    (void)keep_bytes;
    tn_spinlock_lock(&space->lock);
    for (; space->released_segments != NULL;
         space->released_segments = space->released_segments->newer) {
        tn_segment_discard(space, space->released_segments);
    }
    tn_spinlock_unlock(&space->lock);
}

static bool age_nothing(tn_space *space) {
    (void)space;
    return false;
}

static void destroy_nothing(tn_space *space) {
    (void)space;
}

const tn_space_calls tn_guarded_calls = {
    .round = keep_size,
    .take = take,
    .put = put,
    .count_cached = count_nothing,
    .grow = grow,
    .trim = trim,
    .age = age_nothing,
    .destroy = destroy_nothing,
};
