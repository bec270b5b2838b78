/* What holds of a pool, and of slabs and buckets, whenever its `lock` is free. */
#undef NDEBUG /* Tests call these checks in every kind of build. */
#include <assert.h>

#include "memory/pool/blocks.h"

void tn_blocks_check(tn_space *space) {
    uint64_t held_bytes = 0;
    for (const tn_segment *block = space->newest_segment; block != NULL; block = block->older) {
        held_bytes += block->block.size_bytes;
        for (uint32_t id = block->first_range; id != TN_RANGE_NONE;
             id = tn_space_range(space, id)->after) {
            const tn_range *range = tn_space_range(space, id);
            if (!range->is_free) {
                /* Only slabs are divided. */
                assert(space->calls == &tn_slab_calls || id == block->first_range);
                assert(range->state != TN_RANGE_LIVE ||
                       range->lane == (range->size < space->small_lane_bytes));
            }
        }
    }
    assert(held_bytes == space->held_bytes);
}

void tn_pool_check(tn_pool *pool) {
    uint64_t live_count = tn_space_check(&pool->space);
    assert(live_count <= pool->holders);
    /* So a release cannot fail. */
    assert(live_count + pool->waiting_count <= pool->waiting_capacity);
    for (uint32_t i = 0; i < pool->waiting_count; i++) {
        const tn_range *range = tn_space_range(&pool->space, pool->waiting[i].id);
        assert(!range->is_free && range->state == TN_RANGE_WAITING && range->previous == i);
        assert(range->value <= (pool->waiting[i].set_aside ? 0 : range->size));
    }
}
