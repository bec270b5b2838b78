/* Tensor-sized requests: what malloc and operator new share. Everything here keeps errno. */
#ifndef TN_AGENT_HOOKS_REQUEST_H
#define TN_AGENT_HOOKS_REQUEST_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* Lower gains nothing on real workloads, and higher leaves glibc to fault on mid-size blocks.
     */
    TN_LARGE_BYTES = 64 * 1024,
    TN_LARGE_ALIGNMENT = 4096
};

typedef struct tn_large_result {
    void *block;
    /* With no block: a limit forbids the request, or no machine could serve it. Otherwise the next
     * allocator should try. */
    bool is_refused;
} tn_large_result;

/* `alignment` is a power of two, or zero. */
tn_large_result tn_large_allocate(size_t size, size_t alignment, bool zeroed);
tn_large_result tn_large_resize(void *block, size_t size);

/* The bits that are zero in every block's address: none in checked mode. */
extern _Atomic uintptr_t tn_large_alignment_mask __attribute__((visibility("hidden")));

/* Rules out nearly every small block without a look at memory. NULL passes. */
static inline bool tn_large_may_own(const void *pointer) {
    return ((uintptr_t)pointer &
            atomic_load_explicit(&tn_large_alignment_mask, memory_order_relaxed)) == 0;
}

bool tn_large_owns(const void *pointer);

/* False if the block is not ours. `caller` is the address that free returns to. Like glibc, this
 * aborts on a block that was freed already. */
bool tn_large_free(void *pointer, const void *caller);

/* For a block that tn_large_owns. */
size_t tn_large_usable_size(const void *block);

#endif
