/* Small freed ranges wait unmerged in a list for their exact size, since the same size usually
 * comes next. They are merged before anything else looks at free memory, so they never make the
 * pool grow. Callers hold `lock`. */
#ifndef TN_MEMORY_PAGES_SPACE_PARKED_H
#define TN_MEMORY_PAGES_SPACE_PARKED_H

#include "memory/pages/space/space.h"

#define TN_PARKED_LIMIT_BYTES (16 * TN_MIB)

/* False if the range has to be freed properly. */
static inline bool tn_parked_add(tn_space *space, uint32_t id) {
    tn_range *range = tn_space_range(space, id);
    uint64_t class = range->size >> space->granule_shift;
    if (class >= TN_PARKED_CLASS_COUNT ||
        space->parked_bytes + range->size > space->parked_limit_bytes) {
        return false;
    }
    range->state = TN_RANGE_PARKED;
    range->next = space->parked[class];
    space->parked[class] = id;
    space->parked_classes[class / 64] |= UINT64_C(1) << (class % 64);
    space->parked_bytes += range->size;
    return true;
}

static inline uint32_t tn_parked_take(tn_space *space, uint64_t span_bytes) {
    uint64_t class = span_bytes >> space->granule_shift;
    if (class >= TN_PARKED_CLASS_COUNT || space->parked[class] == TN_RANGE_NONE) {
        return TN_RANGE_NONE;
    }
    uint32_t id = space->parked[class];
    tn_range *range = tn_space_range(space, id);
    range->state = TN_RANGE_LIVE;
    space->parked[class] = range->next;
    space->parked_bytes -= span_bytes;
    return id;
}

static inline void tn_parked_flush(tn_space *space) {
    for (size_t word = 0; word < TN_COUNT_OF(space->parked_classes); word++) {
        for (uint64_t bits = space->parked_classes[word]; bits != 0; bits &= bits - 1) {
            uint64_t span_bytes = (word * 64 + (size_t)__builtin_ctzll(bits))
                                  << space->granule_shift;
            uint32_t id = TN_RANGE_NONE;
            while ((id = tn_parked_take(space, span_bytes)) != TN_RANGE_NONE) {
                space->calls->put(space, id);
            }
        }
        space->parked_classes[word] = 0;
    }
}

#endif
