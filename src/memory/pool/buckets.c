/* The baseline policies: one block for each request, reused only by a request that rounds to the
 * same size. `exact` rounds as TVM's pooled allocator does and `rounded` as MXNet's. */
#include "memory/pages/space/request.h"
#include "memory/pool/blocks.h"

#define BUCKET_PAGE_BYTES (4 * TN_KIB)
#define LINEAR_FROM_BYTES (16 * TN_MIB)

/* A request that the device can serve is not refused for its rounding. */
static uint64_t fit_device(const tn_space *space, uint64_t size_bytes) {
    return tn_min(tn_round_up(size_bytes, space->granule_bytes),
                  tn_round_down(space->device->max_allocation_bytes, space->granule_bytes));
}

static uint64_t round_exact(const tn_space *space, uint64_t size_bytes) {
    return fit_device(space, tn_round_up(size_bytes, BUCKET_PAGE_BYTES));
}

static uint64_t round_to_power(const tn_space *space, uint64_t size_bytes) {
    if (size_bytes > LINEAR_FROM_BYTES) {
        return fit_device(space, tn_round_up(size_bytes, LINEAR_FROM_BYTES));
    }
    uint64_t last = tn_max(size_bytes, BUCKET_PAGE_BYTES) - 1;
    return fit_device(space, UINT64_C(2) << tn_floor_log2(last));
}

static bool is_same_size(tn_space *space, const tn_request *request, const tn_place *place) {
    (void)space;
    return place->gap_bytes == request->span_bytes;
}

static uint32_t take(tn_space *space, tn_request *request) {
    tn_place place = {0};
    if (tn_space_has_allowance(space, request->size_bytes)) {
        place.id =
            tn_ranges_find_exact(&space->ranges, request->span_bytes, request->alignment_bytes);
    }
    if (place.id == TN_RANGE_NONE && request->queue_id != 0) {
        space->reuse(space, request, is_same_size, &place);
    }
    if (place.id == TN_RANGE_NONE) {
        return TN_RANGE_NONE;
    }
    return tn_ranges_take(&space->ranges, place.id, tn_space_range(space, place.id)->offset,
                          request->span_bytes);
}

static uint32_t take_nothing(tn_space *space, tn_request *request) {
    (void)space;
    (void)request;
    return TN_RANGE_NONE;
}

static tn_status grow(tn_space *space, tn_request *request, uint32_t *out_id) {
    return tn_blocks_grow(space, request, request->span_bytes, out_id);
}

#define BUCKET_CALLS(round_size, take_cached)                                                      \
    {                                                                                              \
        .round = (round_size), .take = (take_cached), .put = tn_blocks_put,                        \
        .count_cached = tn_blocks_count_cached, .grow = grow, .trim = tn_blocks_trim,              \
        .age = tn_blocks_age, .destroy = tn_blocks_destroy, .check = tn_blocks_check,              \
    }

const tn_space_calls tn_naive_calls = BUCKET_CALLS(NULL, take_nothing);
const tn_space_calls tn_exact_calls = BUCKET_CALLS(round_exact, take);
const tn_space_calls tn_rounded_calls = BUCKET_CALLS(round_to_power, take);
