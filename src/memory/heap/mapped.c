#include "memory/heap/mapped.h"

#include <sys/mman.h>

#include "base/os/pages.h"
#include "memory/device/host/pages.h"
#include "memory/pages/pages.h"

typedef struct mapped_block {
    uint8_t *_Atomic start; /* NULL in an unused entry, and while the block moves. */
    uint64_t size_bytes;    /* As requested; zero in an unused entry. */
} mapped_block;

/* Written with `device_lock` held. */
static mapped_block blocks[TN_SCARCE_BLOCK_SHARE];
static _Atomic uint32_t block_count; /* Entries ever used. */

static mapped_block *find(const void *pointer) {
    for (uint32_t i = atomic_load(&block_count); pointer != NULL && i-- > 0;) {
        if (atomic_load(&blocks[i].start) == pointer) {
            return &blocks[i];
        }
    }
    return NULL;
}

bool tn_mapped_contains(const void *pointer) {
    return find(pointer) != NULL;
}

static mapped_block *find_unused(void) {
    for (uint32_t i = 0; i < TN_COUNT_OF(blocks); i++) {
        if (blocks[i].size_bytes == 0) {
            atomic_store(&block_count, (uint32_t)tn_max(atomic_load(&block_count), i + 1));
            return &blocks[i];
        }
    }
    return NULL;
}

static uint64_t span_of(uint64_t size_bytes) {
    return tn_round_up(size_bytes, tn_os_page_bytes());
}

static void recount(tn_space *space, mapped_block *block, uint64_t size_bytes) {
    tn_spinlock_lock(&space->lock);
    space->allocation_count += size_bytes != 0;
    space->outside_bytes += size_bytes - block->size_bytes;
    tn_space_add_held(space, span_of(size_bytes) - span_of(block->size_bytes));
    tn_space_recount(space, &block->size_bytes, size_bytes);
    tn_spinlock_unlock(&space->lock);
}

/* The entry is empty meanwhile, since another allocator may be given the old address at once. */
static bool remap(mapped_block *block, uint64_t size_bytes, uint64_t alignment_bytes) {
    uint8_t *old = atomic_exchange(&block->start, NULL);
    uint64_t span_bytes = span_of(size_bytes);
    uint8_t *start = old == NULL
                         ? tn_host_map(span_bytes, alignment_bytes, PROT_READ | PROT_WRITE)
                         : tn_os_resize_mapping(old, span_of(block->size_bytes), span_bytes);
    bool is_done = start != NULL;
    atomic_store(&block->start, is_done ? start : old);
    return is_done;
}

/* `device_lock` held. */
static tn_status resize(tn_space *space, mapped_block *block, tn_request *request) {
    uint64_t size_bytes = request->size_bytes;
    uint64_t growth_bytes = tn_excess(size_bytes, block->size_bytes);
    tn_spinlock_lock(&space->lock);
    tn_status status = tn_request_check_limit(space, growth_bytes);
    tn_spinlock_unlock(&space->lock);
    TN_TRY(status);
    TN_TRY(tn_space_admit(space, request, growth_bytes));
    if (!remap(block, size_bytes, request->alignment_bytes)) {
        tn_spinlock_lock(&space->lock);
        tn_parked_flush(space);
        tn_spinlock_unlock(&space->lock);
        tn_pages_trim(space, 0);
        tn_pages_shed_addresses(space);
        if (!remap(block, size_bytes, request->alignment_bytes)) {
            return tn_fail(TN_OUT_OF_MEMORY, "the system refused it (see ulimit -v and -d)");
        }
    }
    recount(space, block, size_bytes);
    return TN_OK;
}

static tn_status serve(tn_space *space, tn_heap_call *call) {
    tn_request request = tn_request_make(space, call->size_bytes, call->alignment_bytes);
    request.growth_allowance_bytes = call->growth_allowance_bytes;
    tn_mutex_lock(&space->device_lock);
    mapped_block *block = call->resized != NULL ? find(call->resized) : find_unused();
    tn_status status = block == NULL ? TN_FAIL_BOOKKEEPING() : resize(space, block, &request);
    call->result = status == TN_OK ? atomic_load(&block->start) : NULL;
    call->needed_bytes = request.needed_bytes;
    call->held_bytes = space->held_bytes;
    tn_mutex_unlock(&space->device_lock);
    return tn_request_explain(space, &request, status);
}

static uint64_t usable_bytes(tn_space *space, const void *pointer) {
    (void)space;
    const mapped_block *block = find(pointer);
    return block == NULL ? 0 : span_of(block->size_bytes);
}

static bool release(tn_space *space, void *pointer, bool may_start_thread) {
    (void)may_start_thread;
    tn_mutex_lock(&space->device_lock);
    mapped_block *block = find(pointer);
    if (block != NULL) {
        munmap(atomic_exchange(&block->start, NULL), span_of(block->size_bytes));
        recount(space, block, 0);
    }
    tn_mutex_unlock(&space->device_lock);
    return block != NULL;
}

const tn_heap_way tn_mapped_way = {serve, usable_bytes, release};
