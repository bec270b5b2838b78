/* What holds of a space whenever its `lock` is free. */
#undef NDEBUG /* Tests call these checks in every kind of build. */
#include <assert.h>

#include "memory/pages/space/space.h"

uint64_t tn_space_check(tn_space *space) {
    if (space->calls == NULL || space->calls->check == NULL) {
        return 0;
    }
    tn_ranges_counts nodes = {0};
    uint64_t live_count = 0;
    uint64_t bytes[TN_RANGE_RETIRED + 1] = {0};
    for (const tn_segment *at = space->newest_segment; at != NULL; at = at->older) {
        const tn_range *first = tn_space_range(space, at->first_range);
        assert(first->area == at && first->offset == at->origin);
        assert(at->older == NULL || at->older->newer == at);
        tn_ranges_check_area(&space->ranges, at->first_range, at->block.size_bytes, &nodes);
        for (uint32_t id = at->first_range; id != TN_RANGE_NONE;
             id = tn_space_range(space, id)->after) {
            const tn_range *range = tn_space_range(space, id);
            if (!range->is_free) {
                assert(range->size % space->granule_bytes == 0 && range->state <= TN_RANGE_RETIRED);
                bytes[range->state] += range->state == TN_RANGE_PARKED ? range->size : range->value;
                live_count += range->state <= TN_RANGE_SHARED;
            }
        }
    }
    tn_ranges_check_tables(&space->ranges, nodes);
    assert(space->held_bytes <= space->peak_held_bytes);
    assert(bytes[TN_RANGE_PARKED] == space->parked_bytes);
    assert(bytes[TN_RANGE_SPAN] == space->span_bytes);
    assert(bytes[TN_RANGE_WAITING] == space->waiting_bytes);
    /* While the space grows, the request's range may be taken and not yet counted. */
    assert(bytes[TN_RANGE_LIVE] + bytes[TN_RANGE_RESETS] + bytes[TN_RANGE_WATCHED] +
                   bytes[TN_RANGE_SHARED] + space->span_bytes + space->outside_bytes ==
               space->live_bytes ||
           space->promised_bytes != 0);
    space->calls->check(space);
    return live_count;
}
