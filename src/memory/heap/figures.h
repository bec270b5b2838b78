/* The heap's figures, for the process and for others that watch it. */
#ifndef TN_MEMORY_HEAP_FIGURES_H
#define TN_MEMORY_HEAP_FIGURES_H

#include "memory/heap/large/shown.h"
#include "memory/pages/space/space.h"

#pragma GCC visibility push(hidden)

typedef struct tn_heap_figures {
    uint64_t allocation_count;
    uint64_t peak_live_bytes;
    uint64_t peak_held_bytes;
    uint64_t live_bytes;
    uint64_t held_bytes;
} tn_heap_figures;

/* These two give up, with zeros, rather than wait long for a lock: an exiting thread may hold it.
 */
tn_heap_figures tn_heap_get_figures(void);
uint64_t tn_heap_count_resident_bytes(void);

/* `device_lock` held. How much of what the heap holds is in memory. */
uint64_t tn_heap_count_resident_of(uint64_t held_bytes);

/* From now on keeps a copy of the figures, and of TN_MOST_SHOWN_RANGES of its address ranges,
 * there. A forked child does not. */
void tn_heap_show_at(tn_shown_pool *pool, tn_shown_range *ranges);

enum {
    TN_MOST_POOL_SPANS = 256
};

/* The heap's addresses. */
typedef struct tn_pool_spans {
    _Atomic uint32_t count;
    struct {
        _Atomic uint64_t start;
        _Atomic uint64_t end;
        _Atomic uint64_t holds_small; /* And no blocks. */
    } items[TN_MOST_POOL_SPANS];
} tn_pool_spans;

typedef struct tn_heap_counters {
    _Atomic uint32_t edition; /* Odd while the next three change. */
    _Atomic uint64_t held_bytes;
    _Atomic uint64_t live_bytes;
    _Atomic uint64_t cached_bytes;
    tn_pool_spans spans;
} tn_heap_counters;

/* From now on the counters that `*place` names, if any, are brought up to date when idle memory
 * goes back, and by tn_heap_publish. */
void tn_heap_publish_at(tn_heap_counters *_Atomic *place);
void tn_heap_publish(void);

#pragma GCC visibility pop

#endif
