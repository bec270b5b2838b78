/* The policy of every host pool in checked mode: each request is a checked block, and nothing is
 * cached. A block is an area of its own, with a segment that is in no list. Unlike the other
 * policies this one calls the system under `lock`, so that a release takes effect at once. */
#include "base/units.h"
#include "memory/check/guard.h"
#include "memory/pages/pages.h"
#include "memory/pages/placement.h"
#include "memory/pages/segment.h"

/* The bytes past the request are not the caller's, whatever malloc_usable_size is asked. */
static uint64_t keep_size(const tn_pool *pool, uint64_t size_bytes) {
    (void)pool;
    return size_bytes;
}

static uint32_t get_block_id(const tn_segment *segment) {
    return (uint32_t)(uintptr_t)segment->block.handle;
}

static bool is_same_size(tn_pool *pool, const tn_request *request, const tn_place *place) {
    (void)pool;
    return place->gap_bytes == request->span_bytes;
}

/* A queue takes back its own block, with no quarantine, only where the limit leaves no other way.
 */
static uint32_t take(tn_pool *pool, tn_request *request) {
    tn_place place = {0};
    if (request->queue_id == 0 || tn_pool_has_allowance(pool, request->size_bytes) ||
        !tn_waiting_reuse(pool, request, is_same_size, &place)) {
        return TN_RANGE_NONE;
    }
    tn_guard_note_reuse(get_block_id(tn_pool_range(pool, place.id)->area));
    return tn_ranges_take(&pool->ranges, place.id, place.offset, request->span_bytes);
}

static bool add_area(tn_pool *pool, tn_segment *segment, uint64_t held_bytes, uint32_t *out_id) {
    tn_spinlock_lock(&pool->lock);
    bool has_room = tn_ranges_prepare(&pool->ranges, 1);
    if (has_room) {
        uint64_t size_bytes = segment->block.size_bytes;
        unsigned lane = size_bytes < pool->small_lane_bytes;
        uint32_t id = tn_ranges_add_area(&pool->ranges, segment, lane, segment->origin, size_bytes);
        *out_id = tn_ranges_take(&pool->ranges, id, segment->origin, size_bytes);
        tn_pool_add_held(pool, held_bytes);
        pool->device_allocation_count++;
    }
    tn_spinlock_unlock(&pool->lock);
    return has_room;
}

static tn_status grow(tn_pool *pool, tn_request *request, uint32_t *out_id) {
    TN_TRY(tn_pool_admit(pool, request, request->span_bytes));
    tn_segment *segment = tn_segment_create(pool);
    if (segment == NULL) {
        return TN_FAIL_BOOKKEEPING();
    }
    tn_guard_block block;
    uint32_t block_id =
        tn_guard_allocate(request->span_bytes, request->alignment_bytes, request->zeroed, &block);
    if (block_id == 0) {
        tn_segment_discard(pool, segment);
        return tn_fail(TN_OUT_OF_MEMORY, "the system refused %s of memory",
                       TN_SIZE(request->span_bytes));
    }
    segment->origin = (uintptr_t)block.start;
    segment->block = (tn_block){.size_bytes = block.size_bytes,
                                .kind = pool->kind,
                                .host_address = block.start,
                                .device_address = segment->origin,
                                .handle = (void *)(uintptr_t)block_id};
    if (!add_area(pool, segment, tn_guard_held_bytes(&block), out_id)) {
        tn_guard_release(block_id);
        tn_segment_discard(pool, segment);
        return TN_FAIL_BOOKKEEPING();
    }
    return TN_OK;
}

void tn_guarded_note_release(tn_pool *pool, uint32_t id) {
    tn_guard_note_release(get_block_id(tn_pool_range(pool, id)->area));
}

static void put(tn_pool *pool, uint32_t id) {
    tn_segment *segment = tn_pool_range(pool, id)->area;
    pool->held_bytes -= tn_guard_release(get_block_id(segment));
    tn_ranges_remove_area(&pool->ranges, tn_ranges_release(&pool->ranges, id));
    segment->newer = pool->released_segments;
    pool->released_segments = segment;
}

static uint64_t count_nothing(tn_pool *pool) {
    (void)pool;
    return 0;
}

static void trim(tn_pool *pool, uint64_t keep_bytes) {
    (void)keep_bytes;
    tn_spinlock_lock(&pool->lock);
    for (; pool->released_segments != NULL;
         pool->released_segments = pool->released_segments->newer) {
        tn_segment_discard(pool, pool->released_segments);
    }
    tn_spinlock_unlock(&pool->lock);
}

static bool age_nothing(tn_pool *pool) {
    (void)pool;
    return false;
}

const tn_policy tn_guarded_policy = {
    .round = keep_size,
    .take = take,
    .put = put,
    .count_cached = count_nothing,
    .grow = grow,
    .trim = trim,
    .age = age_nothing,
    .destroy = tn_paged_destroy,
};
