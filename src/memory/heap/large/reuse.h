/* Keeping cached pages from blocks that are only reserved.
 *
 * Cached pages are resident, so a block that gets them and is never written wastes them, and they
 * cannot be taken back: nothing says which bytes the program has written. The harm comes when the
 * heap then has to grow, or when such blocks pile up. So for a while after each growth, and in a
 * run of requests with no free between them, a block that gets cached pages also gets a mark in its
 * middle. If the mark is still there at the next growth, or several are there at once, the next
 * blocks of about that size get fresh pages, which cost nothing until they are written. That ends
 * as soon as the marked block is written or freed, and after a couple of blocks if it is the only
 * one: ONNX Runtime has one such through each run. Each pile has to be twice the last, so a loop
 * that writes its blocks late soon gets the cache again.
 *
 * These are samples: a call does nothing while another thread holds `device_lock`. */
#ifndef TN_MEMORY_HEAP_LARGE_REUSE_H
#define TN_MEMORY_HEAP_LARGE_REUSE_H

#include "memory/pages/space/space.h"

enum {
    TN_MARKED_BLOCK_COUNT = 16
};

typedef struct tn_marked_block {
    uint8_t *start; /* NULL if the entry is unused. */
    uint64_t size_bytes;
    uint32_t fresh_count; /* The blocks that are still to get fresh pages on its account. */
    bool zeroed;
    bool took_effect;
    bool was_alone; /* Then it keeps its entry, so that the next one is not. */
} tn_marked_block;

/* Guarded by `device_lock`. */
typedef struct tn_reuse {
    _Atomic uint32_t watch_count; /* The requests that are still to come here. Needs no lock. */
    uint64_t high_bytes;          /* The most that was held, since that last fell by half. */
    unsigned pile_count;
    tn_marked_block blocks[TN_MARKED_BLOCK_COUNT];
} tn_reuse;

/* Says whether a request has to come here, as the latest of `run_count` with no free between. */
static inline bool tn_reuse_is_watching(const tn_reuse *reuse, uint64_t size_bytes,
                                        uint64_t run_count) {
    return atomic_load_explicit(&reuse->watch_count, memory_order_relaxed) > 0 ||
           (size_bytes >= TN_MIB && run_count > 3);
}

/* No lock held. For a request that is watched, says whether a new block has to get fresh pages. */
bool tn_reuse_wants_fresh(tn_reuse *reuse, tn_space *space, const tn_request *request);

/* No lock held. Call it for each new block that was not served warm, before it is cleared.
 * `may_mark` says that it is watched and that its middle page has had another block on it, and
 * `growth_count` is how often the pool has grown. */
void tn_reuse_note(tn_reuse *reuse, tn_space *space, tn_marked_block block, bool may_mark,
                   uint64_t held_bytes);

#endif
