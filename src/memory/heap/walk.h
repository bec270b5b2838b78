/* Going through the heap's blocks while it stands still. */
#ifndef TN_MEMORY_HEAP_WALK_H
#define TN_MEMORY_HEAP_WALK_H

#include "memory/heap/heap.h"

#pragma GCC visibility push(hidden)

/* Around a fork that runs no handlers. The first fails if the thread is inside the heap. */
bool tn_heap_freeze(void);
void tn_heap_thaw(void);

typedef struct tn_heap_use {
    uint64_t live_bytes; /* With the spans. */
    uint64_t span_bytes;
} tn_heap_use;

/* Takes no lock, so it may be a little out of date. */
tn_heap_use tn_heap_recall_use(void);

typedef struct tn_heap_range {
    uintptr_t start;
    uint64_t size_bytes;
    bool is_span;
} tn_heap_range;

/* Frozen. Visits the live ranges on pages, by address within each reservation. */
void tn_heap_walk(void (*visit)(void *context, tn_heap_range range), void *context);

/* Frozen. Says whether an address is one of the heap's, in use or not. */
bool tn_heap_reserves(uintptr_t address);

/* For a frozen copy of the process that will never allocate: wipes the table of ranges, in which a
 * search for pointers would find every block. */
void tn_heap_wipe_table(void);

#pragma GCC visibility pop

#endif
