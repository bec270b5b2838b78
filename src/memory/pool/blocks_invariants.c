/* What holds of a pool of slabs or buckets whenever its `lock` is free. */
#undef NDEBUG /* Tests call these checks in every kind of build. */
#include <assert.h>

#include "memory/pool/blocks.h"

typedef struct totals {
    tn_ranges_counts nodes;
    uint64_t held_bytes;
    uint64_t live_bytes;
    uint64_t live_count;
    uint64_t parked_bytes;
    uint64_t waiting_bytes;
    uint64_t waiting_count;
} totals;

static void check_taken_range(const tn_pool *pool, uint32_t id, totals *sums) {
    const tn_range *range = tn_pool_range(pool, id);
    assert(range->size % pool->granule_bytes == 0);
    if (range->state == TN_RANGE_PARKED) {
        sums->parked_bytes += range->size;
    } else if (range->state == TN_RANGE_WAITING) {
        assert(range->previous < pool->waiting_count && pool->waiting[range->previous].id == id);
        assert(range->value <= (pool->waiting[range->previous].set_aside ? 0 : range->size));
        sums->waiting_bytes += range->value;
        sums->waiting_count++;
    } else {
        assert(range->state == TN_RANGE_LIVE);
        assert(range->lane == (range->size < pool->small_lane_bytes));
        sums->live_bytes += range->value;
        sums->live_count++;
    }
}

static void check_block(const tn_pool *pool, const tn_segment *segment, totals *sums) {
    const tn_range *first = tn_pool_range(pool, segment->first_range);
    assert(first->area == segment && first->offset == segment->origin);
    assert(segment->older == NULL || segment->older->newer == segment);
    tn_ranges_check_area(&pool->ranges, segment->first_range, segment->block.size_bytes,
                         &sums->nodes);
    for (uint32_t id = segment->first_range; id != TN_RANGE_NONE;
         id = tn_pool_range(pool, id)->after) {
        if (!tn_pool_range(pool, id)->is_free) {
            /* Only slabs are divided. */
            assert(pool->policy == &tn_slab_policy || id == segment->first_range);
            check_taken_range(pool, id, sums);
        }
    }
    sums->held_bytes += segment->block.size_bytes;
}

void tn_blocks_check(const tn_pool *pool) {
    totals sums = {0};
    for (const tn_segment *segment = pool->newest_segment; segment != NULL;
         segment = segment->older) {
        check_block(pool, segment, &sums);
    }
    tn_ranges_check_tables(&pool->ranges, sums.nodes);
    assert(sums.held_bytes == pool->held_bytes && pool->held_bytes <= pool->peak_held_bytes);
    assert(sums.parked_bytes == pool->parked_bytes);
    assert(sums.waiting_bytes == pool->waiting_bytes && sums.waiting_count == pool->waiting_count);
    assert(sums.live_count <= pool->holders);
    /* So a release cannot fail. */
    assert(sums.live_count + sums.waiting_count <= pool->waiting_capacity);
    /* While the pool grows, the request's range may be taken and not yet counted. */
    assert(sums.live_bytes == pool->live_bytes || pool->promised_bytes != 0);
}
