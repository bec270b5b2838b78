/* Small freed ranges wait unmerged in a list for their exact size, since the same size usually
 * comes next. They are merged before anything else looks at free memory, so they never make the
 * pool grow. Callers hold `lock`. */
#ifndef TN_MEMORY_PAGES_PARKED_H
#define TN_MEMORY_PAGES_PARKED_H

#include "memory/pool/pool.h"

/* False if the range has to be freed properly. */
static inline bool tn_parked_add(tn_pool *pool, uint32_t id) {
    tn_range *range = tn_pool_range(pool, id);
    uint64_t class = range->size >> pool->granule_shift;
    if (class >= TN_PARKED_CLASS_COUNT ||
        pool->parked_bytes + range->size > pool->parked_limit_bytes) {
        return false;
    }
    range->state = TN_RANGE_PARKED;
    range->next = pool->parked[class];
    pool->parked[class] = id;
    pool->parked_classes[class / 64] |= UINT64_C(1) << (class % 64);
    pool->parked_bytes += range->size;
    return true;
}

static inline uint32_t tn_parked_take(tn_pool *pool, uint64_t span_bytes) {
    uint64_t class = span_bytes >> pool->granule_shift;
    if (class >= TN_PARKED_CLASS_COUNT || pool->parked[class] == TN_RANGE_NONE) {
        return TN_RANGE_NONE;
    }
    uint32_t id = pool->parked[class];
    tn_range *range = tn_pool_range(pool, id);
    range->state = TN_RANGE_LIVE;
    pool->parked[class] = range->next;
    pool->parked_bytes -= span_bytes;
    return id;
}

static inline void tn_parked_flush(tn_pool *pool) {
    for (size_t word = 0; word < TN_COUNT_OF(pool->parked_classes); word++) {
        for (uint64_t bits = pool->parked_classes[word]; bits != 0; bits &= bits - 1) {
            uint64_t span_bytes = (word * 64 + (size_t)__builtin_ctzll(bits))
                                  << pool->granule_shift;
            uint32_t id = TN_RANGE_NONE;
            while ((id = tn_parked_take(pool, span_bytes)) != TN_RANGE_NONE) {
                pool->policy->put(pool, id);
            }
        }
        pool->parked_classes[word] = 0;
    }
}

#endif
