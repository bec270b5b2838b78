#include "memory/heap/mapped.h"

#include <sys/mman.h>

#include "base/units.h"
#include "memory/device/host/pages.h"
#include "memory/pool/request.h"

/* `lock` held. */
static void recount(tn_pool *pool, tn_mapped_block *block, uint64_t size_bytes) {
    pool->live_bytes += size_bytes - block->size_bytes;
    pool->peak_live_bytes = tn_max(pool->peak_live_bytes, pool->live_bytes);
    tn_pool_add_held(pool,
                     tn_mapped_span_bytes(size_bytes) - tn_mapped_span_bytes(block->size_bytes));
    block->size_bytes = size_bytes;
}

static tn_mapped_block *find_unused(tn_mapped *mapped) {
    for (uint32_t i = 0; i < TN_COUNT_OF(mapped->blocks); i++) {
        if (mapped->blocks[i].size_bytes == 0) {
            atomic_store(&mapped->count, (uint32_t)tn_max(atomic_load(&mapped->count), i + 1));
            return &mapped->blocks[i];
        }
    }
    return NULL;
}

/* The entry is empty meanwhile, since another allocator may be given the old address at once. */
static bool remap(tn_mapped_block *block, uint64_t size_bytes, uint64_t alignment_bytes) {
    uint8_t *old = atomic_exchange(&block->start, NULL);
    uint64_t span_bytes = tn_mapped_span_bytes(size_bytes);
    uint8_t *start = old == NULL ? tn_host_map(span_bytes, alignment_bytes, PROT_READ | PROT_WRITE)
                                 : mremap(old, tn_mapped_span_bytes(block->size_bytes), span_bytes,
                                          MREMAP_MAYMOVE);
    bool is_done = start != NULL && start != MAP_FAILED;
    atomic_store(&block->start, is_done ? start : old);
    return is_done;
}

/* `device_lock` held. */
static tn_status resize(tn_pool *pool, tn_mapped_block *block, uint64_t size_bytes,
                        tn_request *request) {
    uint64_t growth_bytes = tn_excess(size_bytes, block->size_bytes);
    tn_spinlock_lock(&pool->lock);
    tn_status status = growth_bytes == 0 || tn_pool_has_allowance(pool, growth_bytes)
                           ? TN_OK
                           : tn_request_refuse(pool);
    tn_spinlock_unlock(&pool->lock);
    TN_TRY(status);
    TN_TRY(tn_pool_admit(pool, request, growth_bytes));
    if (!remap(block, size_bytes, request->alignment_bytes)) {
        tn_spinlock_lock(&pool->lock);
        tn_parked_flush(pool);
        tn_spinlock_unlock(&pool->lock);
        tn_paged_trim(pool, 0);
        tn_paged_shed_addresses(pool);
        if (!remap(block, size_bytes, request->alignment_bytes)) {
            return tn_fail(TN_OUT_OF_MEMORY, "the system refused it (see ulimit -v and -d)");
        }
    }
    tn_spinlock_lock(&pool->lock);
    pool->allocation_count++;
    recount(pool, block, size_bytes);
    tn_spinlock_unlock(&pool->lock);
    return TN_OK;
}

tn_status tn_mapped_resize(tn_mapped *mapped, tn_pool *pool, tn_mapped_block *block,
                           uint64_t size_bytes, tn_request *request, void **out_start) {
    tn_mutex_lock(&pool->device_lock);
    block = block != NULL ? block : find_unused(mapped);
    tn_status status =
        block == NULL ? TN_FAIL_BOOKKEEPING() : resize(pool, block, size_bytes, request);
    *out_start = status == TN_OK ? atomic_load(&block->start) : NULL;
    tn_mutex_unlock(&pool->device_lock);
    return status == TN_OK || request->needed_bytes > 0
               ? status
               : tn_fail(status, "cannot allocate %s on host: %s", TN_SIZE(size_bytes),
                         tn_status_message());
}

void tn_mapped_free(tn_pool *pool, tn_mapped_block *block) {
    tn_mutex_lock(&pool->device_lock);
    munmap(atomic_exchange(&block->start, NULL), tn_mapped_span_bytes(block->size_bytes));
    tn_spinlock_lock(&pool->lock);
    recount(pool, block, 0);
    tn_spinlock_unlock(&pool->lock);
    tn_mutex_unlock(&pool->device_lock);
}
