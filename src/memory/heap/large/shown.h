/* A copy of the heap's figures, which may lie in memory that other processes read.
 *
 * Readers may be of other releases, so no field ever moves: see formats/live/counters.h. Each word
 * is whole, but two may be from different moments. The heap itself never depends on the copy. */
#ifndef TN_MEMORY_HEAP_LARGE_SHOWN_H
#define TN_MEMORY_HEAP_LARGE_SHOWN_H

#include <stdatomic.h>
#include <stdint.h>

enum {
    TN_MOST_SHOWN_RANGES = 96
};

typedef struct tn_shown_pool {
    _Atomic uint64_t live_bytes; /* Small objects count by their spans. */
    _Atomic uint64_t allocation_count;
    _Atomic uint64_t held_bytes;
    /* As it was when `held_bytes` last changed or the idle clock ticked. The rest is cached. */
    _Atomic uint64_t stranded_bytes;
    _Atomic uint64_t peak_live_bytes; /* `live_bytes` may be ahead of it. */
    _Atomic uint64_t peak_held_bytes;
    _Atomic uint64_t limit_bytes;  /* UINT64_MAX for none. */
    _Atomic uint64_t exempt_bytes; /* Live, and not counted against the limit. */
    _Atomic uint64_t refusal_count;
    _Atomic uint64_t inherited_bytes; /* Live when the process was forked. */
    _Atomic uint64_t shared_bytes;    /* Live, and on copies that `tenure run --share` has made. */
    uint64_t spare[3];
} tn_shown_pool;

/* Unused ones are empty. */
typedef struct tn_shown_range {
    _Atomic uint64_t start;
    _Atomic uint64_t end;
} tn_shown_range;

static inline void tn_show(_Atomic uint64_t *field, uint64_t value) {
    atomic_store_explicit(field, value, memory_order_relaxed);
}

#endif
