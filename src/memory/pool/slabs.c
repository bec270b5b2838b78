/* The default policy where pages cannot move: best fit over slabs.
 *
 * One live range keeps its whole slab, and nothing tells which range will outlive the others. So a
 * range goes only into a slab that is at most MOST_SLAB_RATIO times its size, and small ranges
 * share small slabs of their own. Only a full device overrides that.
 *
 * Empty slabs go back when a new one would take the pool past its peak. The constants were chosen
 * on bench/traces, at several scales, for few held bytes and few calls to the device. */
#include "memory/pages/placement.h"
#include "memory/pool/blocks.h"

#define SMALL_SLAB_BYTES (4 * TN_MIB)
#define SHARED_SLAB_BYTES (24 * TN_MIB)
#define SLAB_STEP_BYTES (2 * TN_MIB)

enum {
    MOST_SLAB_RATIO = 32,
    SIZE_CLASS_BITS = 4,
    GROWTH_DIVISOR = 16,
    SCARCE_DIVISOR = 8
};

static bool is_small(const tn_pool *pool, uint64_t span_bytes) {
    return span_bytes < pool->small_lane_bytes;
}

static uint64_t largest_slab_bytes(uint64_t span_bytes) {
    return tn_min(span_bytes, UINT64_MAX / MOST_SLAB_RATIO) * MOST_SLAB_RATIO;
}

static bool any_slab(tn_pool *pool, const tn_request *request, const tn_place *place) {
    (void)pool;
    (void)request;
    (void)place;
    return true;
}

static bool slab_suits(tn_pool *pool, const tn_request *request, const tn_place *place) {
    const tn_segment *slab = tn_pool_range(pool, place->id)->area;
    return slab->block.size_bytes <= largest_slab_bytes(request->span_bytes);
}

/* The gaps that it passes over are few: a slab has room for few ranges that suit it. */
static tn_place find_in_suitable_slab(tn_pool *pool, const tn_request *request) {
    uint32_t id = TN_RANGE_NONE;
    while ((id = tn_ranges_next_free(&pool->ranges, tn_request_lane(pool, request),
                                     request->span_bytes, id)) != TN_RANGE_NONE) {
        const tn_range *gap = tn_pool_range(pool, id);
        tn_place place = {id, tn_round_up(gap->offset, request->alignment_bytes), gap->size};
        if (place.offset + request->span_bytes <= gap->offset + gap->size &&
            slab_suits(pool, request, &place)) {
            return place;
        }
    }
    return (tn_place){0};
}

static uint32_t take(tn_pool *pool, tn_request *request) {
    if (is_small(pool, request->span_bytes)) {
        return tn_placement_take(pool, request, any_slab);
    }
    return tn_placement_take_at(pool, request, find_in_suitable_slab(pool, request), slab_suits);
}

/* Room for a whole number of such requests, each with a little to spare for the next being larger.
 */
static uint64_t size_large_slab(tn_pool *pool, uint64_t span_bytes) {
    tn_spinlock_lock(&pool->lock);
    uint64_t used_bytes = pool->held_bytes - tn_blocks_count_cached(pool);
    tn_spinlock_unlock(&pool->lock);
    uint64_t class_step_bytes = UINT64_C(1) << (tn_floor_log2(span_bytes) - SIZE_CLASS_BITS);
    uint64_t class_bytes = tn_round_up(span_bytes, class_step_bytes);
    uint64_t least_bytes =
        tn_max(tn_min(used_bytes, SHARED_SLAB_BYTES), used_bytes / GROWTH_DIVISOR);
    uint64_t slab_bytes = tn_ranges_align(tn_max(least_bytes, 1), class_bytes);
    return tn_min(tn_round_up(slab_bytes, SLAB_STEP_BYTES), largest_slab_bytes(span_bytes));
}

typedef struct growth {
    uint64_t span_bytes;
    uint64_t slab_bytes;
    uint64_t largest_evicted_bytes;
} growth;

/* A slab that is too large goes back only if none of its size has before. A loop of a large request
 * and a small one would otherwise swap their slabs at every step. */
static bool makes_way(tn_pool *pool, tn_segment *slab, void *context) {
    const growth *next = context;
    uint64_t size_bytes = slab->block.size_bytes;
    if (pool->held_bytes + next->slab_bytes <= pool->peak_held_bytes) {
        return false;
    }
    if (size_bytes <= largest_slab_bytes(next->span_bytes)) {
        return true;
    }
    pool->largest_evicted_bytes = tn_max(pool->largest_evicted_bytes, size_bytes);
    return size_bytes > next->largest_evicted_bytes;
}

/* Spare bytes in one slab may be just what a later one lacks, so there are few near a limit. */
static uint64_t fit_room(tn_pool *pool, uint64_t span_bytes, uint64_t slab_bytes) {
    tn_spinlock_lock(&pool->lock);
    uint64_t ceiling_bytes = tn_min(pool->limit_bytes, pool->device->total_bytes);
    tn_spinlock_unlock(&pool->lock);
    uint64_t room_bytes = tn_excess(ceiling_bytes, pool->held_bytes + pool->options.reserve_bytes);
    if (slab_bytes > room_bytes / SCARCE_DIVISOR) {
        slab_bytes = is_small(pool, span_bytes)
                         ? tn_round_down(room_bytes / SCARCE_DIVISOR, TN_MIB / 4)
                         : span_bytes;
    }
    slab_bytes = tn_min(slab_bytes, pool->device->max_allocation_bytes);
    return tn_max(tn_round_down(slab_bytes, pool->granule_bytes), span_bytes);
}

static uint32_t take_from_any_slab(tn_pool *pool, tn_request *request) {
    tn_spinlock_lock(&pool->lock);
    pool->promised_bytes -= request->size_bytes; /* Placement counts the request itself. */
    uint32_t id = tn_placement_take(pool, request, any_slab);
    pool->promised_bytes += request->size_bytes;
    tn_spinlock_unlock(&pool->lock);
    return id;
}

static tn_status grow(tn_pool *pool, tn_request *request, uint32_t *out_id) {
    growth next = {request->span_bytes, SMALL_SLAB_BYTES, pool->largest_evicted_bytes};
    if (!is_small(pool, next.span_bytes)) {
        next.slab_bytes = size_large_slab(pool, next.span_bytes);
        tn_blocks_evict(pool, makes_way, &next);
    }
    uint64_t slab_bytes = fit_room(pool, next.span_bytes, next.slab_bytes);
    tn_status status = tn_blocks_grow(pool, request, slab_bytes, out_id);
    if (status == TN_OUT_OF_MEMORY) {
        tn_blocks_trim(pool, 0);
        status = tn_blocks_grow(pool, request, next.span_bytes, out_id);
    }
    if (status == TN_OUT_OF_MEMORY) {
        *out_id = take_from_any_slab(pool, request);
        status = *out_id == TN_RANGE_NONE ? status : TN_OK;
    }
    return status;
}

const tn_policy tn_slab_policy = {
    .take = take,
    .put = tn_blocks_put,
    .count_cached = tn_blocks_count_cached,
    .grow = grow,
    .trim = tn_blocks_trim,
    .age = tn_blocks_age,
    .destroy = tn_blocks_destroy,
    .check = tn_blocks_check,
};
