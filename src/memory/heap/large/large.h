/* A host pool with the manners of malloc, for the interposer. Blocks own whole small pages, as
 * glibc's large blocks do, so a program may mprotect or mlock one without touching a neighbour.
 * Nothing here calls malloc, and a heap lasts as long as its process. Thread-safe. */
#ifndef TN_MEMORY_HEAP_LARGE_LARGE_H
#define TN_MEMORY_HEAP_LARGE_LARGE_H

#include "memory/check/arenas.h"
#include "memory/heap/large/reuse.h"
#include "memory/heap/mapped.h"

#define TN_HEAP_KEEP_FOREVER UINT64_MAX

typedef struct tn_heap {
    tn_pool pool;
    tn_device device;
    atomic_bool has_altered_pages;
    /* Larger blocks have their protection reset when they are freed. Guarded by the pool's `lock`.
     */
    uint64_t recycled_bytes;
    tn_reuse reuse;
    tn_mapped mapped;
} tn_heap;

typedef struct tn_heap_options {
    uint64_t limit_bytes; /* Zero for none. */
    uint64_t keep_ms;     /* Zero gives back within the free. */
    bool keep_adapts;
    bool no_huge_pages;
    void (*on_tick)(bool is_last);
} tn_heap_options;

typedef struct tn_heap_call {
    void *resized; /* A live block whose contents and place this one takes over, or NULL. */
    uint64_t size_bytes;
    uint64_t alignment_bytes; /* A power of two, or zero. */
    bool zeroed;
    /* If the heap would have to grow by more, the call fails with `needed_bytes` set. */
    uint64_t growth_allowance_bytes;
    uint64_t needed_bytes;
    uint64_t held_bytes; /* After a call that succeeded. */
    void *result;
} tn_heap_call;

/* `heap` is zeroed storage. */
TN_MUST_CHECK tn_status tn_heap_initialize(tn_heap *heap, const tn_heap_options *options);

/* A plain allocation from memory that is ready, or NULL if it takes tn_heap_serve. */
void *tn_heap_allocate_warm(tn_heap *heap, uint64_t size_bytes);

/* After a failure the resized block is as it was. */
TN_MUST_CHECK tn_status tn_heap_serve(tn_heap *heap, tn_heap_call *call);

/* Says whether `pointer` lies in the heap's addresses. Takes no lock. */
static inline bool tn_heap_contains(tn_heap *heap, const void *pointer) {
    return tn_paged_contains(heap->pool.paged, (uintptr_t)pointer) ||
           tn_mapped_find(&heap->mapped, pointer) != NULL ||
           (heap->pool.is_guarded && tn_arenas_contain(pointer));
}

/* False, or zero, if `pointer` is not a live block. */
bool tn_heap_free(tn_heap *heap, void *pointer, bool may_start_thread);
uint64_t tn_heap_usable_bytes(tn_heap *heap, const void *pointer);

/* Gives back the cache and the gaps around survivors. Returns the bytes that went back. */
uint64_t tn_heap_trim(tn_heap *heap);

/* For the heap's own files. */

static inline uint8_t *tn_heap_address_of(const tn_range *range) {
    const tn_segment *segment = range->area;
    return segment->block.host_address + (range->offset - segment->origin);
}

/* Serves a request on behalf of `call`, and fills in the call's results. The id is TN_RANGE_NONE
 * for a block that is a mapping of its own. */
TN_MUST_CHECK tn_status tn_heap_place(tn_heap *heap, tn_heap_call *call, tn_request *request,
                                      uint32_t *out_id);

/* Serves `call` with a mapping of its own: `block`, or a new one if that is NULL. */
TN_MUST_CHECK tn_status tn_heap_map(tn_heap *heap, tn_heap_call *call, tn_mapped_block *block);

/* In heap_resize.c. */
TN_MUST_CHECK tn_status tn_heap_resize(tn_heap *heap, tn_heap_call *call);

/* In heap_clear.c. Makes a block that was just placed read as zeros. */
void tn_heap_clear(tn_heap *heap, tn_segment *segment, uint8_t *start, uint64_t size_bytes);

/* In heap_attributes.c: what a program does to its pages must not outlive its block. */

/* Notes that the program changed page attributes in a range. Safe in a signal handler. */
void tn_heap_mark_altered(tn_heap *heap, const void *start, uint64_t size_bytes);

/* Undoes what was set on a live block past `kept_bytes`. False if that cannot be used again. */
bool tn_heap_restore(tn_heap *heap, const tn_range *range, uint64_t kept_bytes);

/* Grants a program's request for huge pages, in whole ones, unless they are slow to get. */
void tn_heap_advise_huge(tn_heap *heap, const void *start, uint64_t size_bytes);

/* For mlockall, since a moved page loses its lock. */
void tn_heap_stop_moves(tn_heap *heap);

/* In heap_process.c: the heap as a part of its process. */

/* Ends the heap's thread and gives back what that would have, until the matching resume. */
void tn_heap_pause(tn_heap *heap);
void tn_heap_resume(tn_heap *heap);

/* Gives up the cache and the addresses that are not in use, for a process that now has few. */
void tn_heap_shed_addresses(tn_heap *heap);

/* Takes and drops every lock of the heap. */
void tn_heap_lock(tn_heap *heap);
void tn_heap_unlock(tn_heap *heap);

/* Undoes the pause and the lock that go before a fork. The pause has dropped the cache, which a
 * child would pin and the parent would copy, a small page at a time, on its next use. */
void tn_heap_after_fork(tn_heap *heap, bool is_child);

typedef struct tn_heap_figures {
    uint64_t allocation_count;
    uint64_t peak_live_bytes;
    uint64_t peak_held_bytes;
    uint64_t live_bytes;
    uint64_t held_bytes;
} tn_heap_figures;

/* These two give up, with zeros, rather than wait long for a lock: an exiting thread may hold it.
 */
tn_heap_figures tn_heap_get_figures(tn_heap *heap);
uint64_t tn_heap_count_resident_bytes(tn_heap *heap);

#endif
