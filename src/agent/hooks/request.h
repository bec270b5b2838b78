/* What the ways in share: a request goes to the heap, and its outcome to whoever watches.
 * Everything here keeps errno. */
#ifndef TN_AGENT_HOOKS_REQUEST_H
#define TN_AGENT_HOOKS_REQUEST_H

#include "memory/heap/objects.h"

/* Starts the heap if nothing has yet. Libraries' constructors may allocate before ours runs. */
void tn_hook_start(void);

typedef struct tn_hook_result {
    void *block;
    /* With no block: a limit forbids the request, or no machine could serve it. Otherwise the next
     * allocator should try. */
    bool is_refused;
} tn_hook_result;

/* Zero unless the fast paths are open: the heap serves small objects, and none is sampled. */
extern _Atomic size_t tn_hook_small_below_bytes __attribute__((visibility("hidden")));

static inline bool tn_hook_is_small(size_t size) {
    return size < atomic_load_explicit(&tn_hook_small_below_bytes, memory_order_acquire);
}

/* For any size; only large requests are zeroed. `alignment` is a power of two, or zero. */
tn_hook_result tn_hook_allocate(size_t size, size_t alignment, bool zeroed);
/* From the heap's small objects, even while the fast paths are closed. The alignment is at most
 * TN_UNIT_BYTES. */
tn_hook_result tn_hook_allocate_small(size_t size, size_t alignment);
tn_hook_result tn_hook_resize(void *block, size_t size);

/* The bits that are zero in every block's address: none in checked mode, nor with small objects. */
extern _Atomic uintptr_t tn_hook_alignment_mask __attribute__((visibility("hidden")));

/* Rules out nearly every block of the next allocator's without a look at memory. NULL passes. */
static inline bool tn_hook_may_own(const void *pointer) {
    return ((uintptr_t)pointer &
            atomic_load_explicit(&tn_hook_alignment_mask, memory_order_relaxed)) == 0;
}

static inline bool tn_hook_owns(const void *pointer) {
    return tn_hook_may_own(pointer) && (tn_unit_of(pointer) != 0 || tn_heap_contains(pointer));
}

/* An arena for another allocator's objects. */
tn_hook_result tn_hook_take_span(size_t size);

/* False if the block is not ours. `caller` is the address that free returns to. Like glibc, this
 * aborts on a block that was freed already. */
bool tn_hook_free(void *pointer, const void *caller);

/* For a block in the heap. */
size_t tn_hook_usable_size(const void *block);

#endif
