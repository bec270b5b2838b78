#include "memory/pool/blocks.h"

#include "base/poison.h"
#include "memory/pages/placement.h"
#include "memory/pages/segment.h"

static void free_block(tn_pool *pool, tn_segment *segment) {
    if (pool->poisons) {
        tn_unpoison(segment->origin, segment->block.size_bytes);
    }
    tn_block_free(pool->device, &segment->block);
    tn_segment_discard(pool, segment);
}

static void make_room_under_limit(tn_pool *pool, uint64_t size_bytes) {
    tn_spinlock_lock(&pool->lock);
    uint64_t excess_bytes = tn_excess(pool->held_bytes + size_bytes, pool->limit_bytes);
    uint64_t cached_bytes = excess_bytes == 0 ? 0 : tn_blocks_count_cached(pool);
    tn_spinlock_unlock(&pool->lock);
    if (cached_bytes > 0) {
        tn_blocks_trim(pool, tn_excess(cached_bytes, excess_bytes));
    }
}

tn_status tn_blocks_grow(tn_pool *pool, tn_request *request, uint64_t size_bytes,
                         uint32_t *out_id) {
    make_room_under_limit(pool, size_bytes);
    TN_TRY(tn_pool_admit(pool, request, size_bytes));
    tn_segment *segment = tn_segment_create(pool);
    if (segment == NULL) {
        return TN_FAIL_BOOKKEEPING();
    }
    tn_status status = tn_block_allocate(pool->device, pool->kind, size_bytes,
                                         request->alignment_bytes, &segment->block);
    if (status != TN_OK) {
        tn_segment_discard(pool, segment);
        return status;
    }
    if (pool->poisons) {
        tn_poison((uintptr_t)segment->block.host_address, size_bytes);
    }
    tn_spinlock_lock(&pool->lock);
    bool linked = tn_segment_link(pool, segment, tn_request_lane(pool, request));
    if (linked) {
        *out_id = tn_ranges_take(&pool->ranges, segment->first_range, segment->origin,
                                 request->span_bytes);
        tn_pool_add_held(pool, segment->block.size_bytes);
        pool->device_allocation_count++;
    }
    tn_spinlock_unlock(&pool->lock);
    if (!linked) {
        segment->origin = (uintptr_t)segment->block.host_address;
        free_block(pool, segment);
        return TN_FAIL_BOOKKEEPING();
    }
    return TN_OK;
}

void tn_blocks_put(tn_pool *pool, uint32_t id) {
    tn_segment *segment = tn_pool_range(pool, id)->area;
    segment->idle_ticks = 0;
    tn_ranges_release(&pool->ranges, id);
}

static bool is_cached(const tn_pool *pool, const tn_segment *segment) {
    return tn_ranges_area_is_free(&pool->ranges, segment->first_range);
}

uint64_t tn_blocks_count_cached(tn_pool *pool) {
    uint64_t cached_bytes = 0;
    for (tn_segment *segment = pool->newest_segment; segment != NULL; segment = segment->older) {
        cached_bytes += is_cached(pool, segment) ? segment->block.size_bytes : 0;
    }
    return cached_bytes;
}

void tn_blocks_evict(tn_pool *pool, tn_eviction_test should_evict, void *context) {
    tn_segment *evicted = NULL;
    tn_spinlock_lock(&pool->lock);
    for (tn_segment *segment = pool->newest_segment; segment != NULL; segment = segment->older) {
        if (is_cached(pool, segment) && should_evict(pool, segment, context)) {
            tn_segment_unlink(pool, segment);
            pool->held_bytes -= segment->block.size_bytes;
            segment->newer = evicted;
            evicted = segment;
        }
    }
    tn_pool_debug_check(pool);
    tn_spinlock_unlock(&pool->lock);
    while (evicted != NULL) {
        tn_segment *next = evicted->newer;
        free_block(pool, evicted);
        evicted = next;
    }
}

static bool exceeds_keep(tn_pool *pool, tn_segment *segment, void *context) {
    (void)pool;
    uint64_t *keep_bytes = context;
    bool exceeds = segment->block.size_bytes > *keep_bytes;
    *keep_bytes -= exceeds ? 0 : segment->block.size_bytes;
    return exceeds;
}

void tn_blocks_trim(tn_pool *pool, uint64_t keep_bytes) {
    tn_blocks_evict(pool, exceeds_keep, &keep_bytes);
}

static bool has_expired(tn_pool *pool, tn_segment *segment, void *context) {
    (void)pool;
    bool *any_left = context;
    bool expired = segment->idle_ticks++ >= TN_IDLE_TICKS;
    *any_left |= !expired;
    return expired;
}

bool tn_blocks_age(tn_pool *pool) {
    bool any_left = false;
    tn_blocks_evict(pool, has_expired, &any_left);
    return any_left;
}

void tn_blocks_destroy(tn_pool *pool) {
    while (pool->newest_segment != NULL) {
        tn_segment *segment = pool->newest_segment;
        pool->newest_segment = segment->older;
        free_block(pool, segment);
    }
}
