/* Blocks that are mappings of their own, for a process under ulimit -v or -d. There the gaps
 * between pooled blocks would count against the program, and so would both blocks of a realloc. The
 * pages serve an eighth of the limit, and these blocks the rest. Callers hold no lock. */
#ifndef TN_MEMORY_HEAP_MAPPED_H
#define TN_MEMORY_HEAP_MAPPED_H

#include "memory/pages/pages.h"

typedef struct tn_mapped_block {
    uint8_t *_Atomic start; /* NULL in an unused entry, and while the block moves. */
    uint64_t size_bytes;    /* As requested; zero in an unused entry. */
} tn_mapped_block;

/* Written with `device_lock` held. */
typedef struct tn_mapped {
    _Atomic uint32_t count; /* Entries ever used. */
    tn_mapped_block blocks[TN_SCARCE_BLOCK_SHARE];
} tn_mapped;

/* Needs no lock. NULL unless a live block starts at `pointer`. */
static inline tn_mapped_block *tn_mapped_find(tn_mapped *mapped, const void *pointer) {
    for (uint32_t i = atomic_load(&mapped->count); pointer != NULL && i-- > 0;) {
        if (atomic_load(&mapped->blocks[i].start) == pointer) {
            return &mapped->blocks[i];
        }
    }
    return NULL;
}

static inline uint64_t tn_mapped_span_bytes(uint64_t size_bytes) {
    return tn_round_up(size_bytes, tn_os_page_bytes());
}

/* Gives `block`, or a new one if that is NULL, the size `size_bytes`. Of the request, only the
 * alignment and the allowance for growth count. */
TN_MUST_CHECK tn_status tn_mapped_resize(tn_mapped *mapped, tn_pool *pool, tn_mapped_block *block,
                                         uint64_t size_bytes, tn_request *request,
                                         void **out_start);

void tn_mapped_free(tn_pool *pool, tn_mapped_block *block);

#endif
