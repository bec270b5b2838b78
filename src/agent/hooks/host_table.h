/* Telling the table's watcher of blocks. Call these from outside tn_state_enter and its leave. */
#ifndef TN_AGENT_HOOKS_HOST_TABLE_H
#define TN_AGENT_HOOKS_HOST_TABLE_H

#include <stdatomic.h>
#include <stddef.h>

#include "base/arithmetic.h"
#include "memory/heap/host_table.h"

extern const tn_host_watcher *_Atomic tn_watcher __attribute__((visibility("hidden")));

static inline void tn_watcher_note_allocation(void *block, uint64_t size_bytes) {
    const tn_host_watcher *watcher = atomic_load_explicit(&tn_watcher, memory_order_relaxed);
    if (TN_UNLIKELY(watcher != NULL)) {
        watcher->on_allocate(block, size_bytes);
    }
}

/* Before the block can be reused. */
static inline void tn_watcher_note_release(void *block) {
    const tn_host_watcher *watcher = atomic_load_explicit(&tn_watcher, memory_order_relaxed);
    if (TN_UNLIKELY(watcher != NULL)) {
        watcher->on_release(block);
    }
}

#endif
