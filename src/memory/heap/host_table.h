/* The process's host heap as a table of calls. The interposer exports one, so that every copy of
 * Tenure in a process draws on the same pool and the same budget.
 *
 * The copies may be of different releases. Members are only ever added at the end, and a reader
 * checks `struct_size` before it uses a later one. `version` changes if an old member has to. Every
 * call is thread-safe and works in a forked child. */
#ifndef TN_MEMORY_HEAP_HOST_TABLE_H
#define TN_MEMORY_HEAP_HOST_TABLE_H

#include <stdbool.h>

#include "tenure/pool.h"

#define TN_HOST_TABLE_SYMBOL "tenure_host_table"

enum {
    TN_HOST_TABLE_VERSION = 1,
    /* Outside checked mode, every block is aligned to this. */
    TN_HOST_BLOCK_ALIGNMENT = 4096
};

/* Flags of `allocate`. */
#define TN_HOST_ZEROED 0x1u
#define TN_HOST_HUGE_PAGES 0x2u /* As if the caller had then asked with madvise. */

/* Is told of every block of the heap, on the thread that allocates or frees it. It may make small
 * allocations of its own. */
typedef struct tn_host_watcher {
    void (*on_allocate)(void *block, uint64_t size_bytes);
    void (*on_release)(void *block);
} tn_host_watcher;

typedef struct tn_host_table {
    uint64_t struct_size;
    uint64_t version;
    /* Comes before any other call. False if the heap is off in this process. */
    bool (*start)(void);
    /* Each copy of Tenure keeps its own message; this gives that of the table's copy. */
    const char *(*get_message)(void);
    /* Sizes are not zero. `alignment_bytes` is a power of two of at most 1 GiB, or zero. */
    tn_status (*allocate)(uint64_t size_bytes, uint64_t alignment_bytes, uint32_t flags,
                          void **out_block);
    /* After a failure the block is as it was. */
    tn_status (*resize)(void *block, uint64_t size_bytes, void **out_block);
    /* False if `block` is not live. */
    bool (*release)(void *block);
    /* Says whether any pointer lies in the heap. */
    bool (*contains)(const void *pointer);
    /* These are the public calls of the same names. */
    tn_status (*get_stats)(tn_pool_stats *stats);
    tn_status (*set_limit)(uint64_t limit_bytes);
    tn_status (*trim)(uint64_t keep_bytes, uint64_t *out_released_bytes);
    /* Replaces the watcher, which must stay loaded; NULL removes it. This member is NULL where the
     * heap has no users but those of the table. */
    void (*watch)(const tn_host_watcher *watcher);
    /* What every block is aligned to, which rules most foreign pointers out at a glance. */
    uint64_t (*get_alignment)(void);
    /* An older table ends before this. */
    tn_status (*get_pressure)(double *out_pressure);
    /* tn_heap_share. */
    tn_status (*share)(uint64_t *out_shared_bytes);
} tn_host_table;

#endif
