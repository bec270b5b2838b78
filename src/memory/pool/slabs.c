/* The default policy where pages cannot move: best fit over slabs.
 *
 * One live range keeps its whole slab, and nothing tells which range will outlive the others. So a
 * range goes only into a slab that is at most MOST_SLAB_RATIO times its size, and small ranges
 * share small slabs of their own. Only a full device overrides that.
 *
 * Empty slabs go back when a new one would take the pool past its peak. The constants were chosen
 * on bench/traces, at several scales, for few held bytes and few calls to the device. */
#include "memory/pages/space/request.h"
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

static bool is_small(const tn_space *space, uint64_t span_bytes) {
    return span_bytes < space->small_lane_bytes;
}

static uint64_t largest_slab_bytes(uint64_t span_bytes) {
    return tn_min(span_bytes, UINT64_MAX / MOST_SLAB_RATIO) * MOST_SLAB_RATIO;
}

static bool any_slab(tn_space *space, const tn_request *request, const tn_place *place) {
    (void)space;
    (void)request;
    (void)place;
    return true;
}

static bool slab_suits(tn_space *space, const tn_request *request, const tn_place *place) {
    const tn_segment *slab = tn_space_range(space, place->id)->area;
    return slab->block.size_bytes <= largest_slab_bytes(request->span_bytes);
}

/* The gaps that it passes over are few: a slab has room for few ranges that suit it. */
static tn_place find_in_suitable_slab(tn_space *space, const tn_request *request) {
    uint32_t id = TN_RANGE_NONE;
    while ((id = tn_ranges_next_free(&space->ranges, tn_request_lane(space, request),
                                     request->span_bytes, id)) != TN_RANGE_NONE) {
        const tn_range *gap = tn_space_range(space, id);
        tn_place place = {id, tn_round_up(gap->offset, request->alignment_bytes), gap->size};
        if (place.offset + request->span_bytes <= gap->offset + gap->size &&
            slab_suits(space, request, &place)) {
            return place;
        }
    }
    return (tn_place){0};
}

static uint32_t take(tn_space *space, tn_request *request) {
    if (is_small(space, request->span_bytes)) {
        return tn_placement_take(space, request, any_slab);
    }
    return tn_placement_take_at(space, request, find_in_suitable_slab(space, request), slab_suits);
}

/* Room for a whole number of such requests, each with a little to spare for the next being larger.
 */
static uint64_t size_large_slab(tn_space *space, uint64_t span_bytes) {
    tn_spinlock_lock(&space->lock);
    uint64_t used_bytes = space->held_bytes - tn_blocks_count_cached(space);
    tn_spinlock_unlock(&space->lock);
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
static bool makes_way(tn_space *space, tn_segment *slab, void *context) {
    const growth *next = context;
    uint64_t size_bytes = slab->block.size_bytes;
    if (space->held_bytes + next->slab_bytes <= space->peak_held_bytes) {
        return false;
    }
    if (size_bytes <= largest_slab_bytes(next->span_bytes)) {
        return true;
    }
    tn_pool_of(space)->largest_evicted_bytes =
        tn_max(tn_pool_of(space)->largest_evicted_bytes, size_bytes);
    return size_bytes > next->largest_evicted_bytes;
}

/* Spare bytes in one slab may be just what a later one lacks, so there are few near a limit. */
static uint64_t fit_room(tn_space *space, uint64_t span_bytes, uint64_t slab_bytes) {
    tn_spinlock_lock(&space->lock);
    uint64_t ceiling_bytes = tn_min(space->limit_bytes, space->device->total_bytes);
    tn_spinlock_unlock(&space->lock);
    uint64_t room_bytes = tn_excess(ceiling_bytes, space->held_bytes + space->reserve_bytes);
    if (slab_bytes > room_bytes / SCARCE_DIVISOR) {
        slab_bytes = is_small(space, span_bytes)
                         ? tn_round_down(room_bytes / SCARCE_DIVISOR, TN_MIB / 4)
                         : span_bytes;
    }
    slab_bytes = tn_min(slab_bytes, space->device->max_allocation_bytes);
    return tn_max(tn_round_down(slab_bytes, space->granule_bytes), span_bytes);
}

static uint32_t take_from_any_slab(tn_space *space, tn_request *request) {
    tn_spinlock_lock(&space->lock);
    space->promised_bytes -= request->size_bytes; /* Placement counts the request itself. */
    uint32_t id = tn_placement_take(space, request, any_slab);
    space->promised_bytes += request->size_bytes;
    tn_spinlock_unlock(&space->lock);
    return id;
}

static tn_status grow(tn_space *space, tn_request *request, uint32_t *out_id) {
    growth next = {request->span_bytes, SMALL_SLAB_BYTES, tn_pool_of(space)->largest_evicted_bytes};
    if (!is_small(space, next.span_bytes)) {
        next.slab_bytes = size_large_slab(space, next.span_bytes);
        tn_blocks_evict(space, makes_way, &next);
    }
    uint64_t slab_bytes = fit_room(space, next.span_bytes, next.slab_bytes);
    tn_status status = tn_blocks_grow(space, request, slab_bytes, out_id);
    if (status == TN_OUT_OF_MEMORY) {
        tn_blocks_trim(space, 0);
        status = tn_blocks_grow(space, request, next.span_bytes, out_id);
    }
    if (status == TN_OUT_OF_MEMORY) {
        *out_id = take_from_any_slab(space, request);
        status = *out_id == TN_RANGE_NONE ? status : TN_OK;
    }
    return status;
}

const tn_space_calls tn_slab_calls = {
    .take = take,
    .put = tn_blocks_put,
    .count_cached = tn_blocks_count_cached,
    .grow = grow,
    .trim = tn_blocks_trim,
    .age = tn_blocks_age,
    .destroy = tn_blocks_destroy,
    .check = tn_blocks_check,
};
