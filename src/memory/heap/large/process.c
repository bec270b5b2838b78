/* The heap across fork, and as seen from a process that is ending. */
#include "memory/device/host/pages.h"
#include "memory/heap/large/large.h"

enum {
    MOST_LOCK_TRIES = 100,
    LOCK_TRY_NS = 1000000
};

void tn_heap_pause(tn_heap *heap) {
    tn_idle_pause(&heap->pool);
    tn_pool_shrink(&heap->pool, 0);
}

void tn_heap_resume(tn_heap *heap) {
    tn_idle_resume(&heap->pool);
}

void tn_heap_shed_addresses(tn_heap *heap) {
    tn_pool_shrink(&heap->pool, 0);
    tn_mutex_lock(&heap->pool.device_lock);
    tn_paged_shed_addresses(&heap->pool);
    tn_mutex_unlock(&heap->pool.device_lock);
}

void tn_heap_lock(tn_heap *heap) {
    tn_mutex_lock(&heap->pool.idle.thread_lock);
    tn_mutex_lock(&heap->pool.device_lock);
    tn_spinlock_lock(&heap->pool.lock);
}

void tn_heap_unlock(tn_heap *heap) {
    tn_spinlock_unlock(&heap->pool.lock);
    tn_mutex_unlock(&heap->pool.device_lock);
    tn_mutex_unlock(&heap->pool.idle.thread_lock);
}

void tn_heap_after_fork(tn_heap *heap, bool is_child) {
    tn_pool *pool = &heap->pool;
    /* Live pages are shared now, and writing to them splits them. Fresh ones are cheaper. */
    for (tn_segment *segment = pool->newest_segment; segment != NULL; segment = segment->older) {
        for (uint64_t index = 0; index < segment->pages->word_count; index++) {
            tn_page_word *word = &segment->pages->words[index];
            word->stale = word->backed;
            word->ready &= word->used;
        }
    }
    if (is_child) {
        heap->device.fork_generation = tn_os_fork_generation;
        pool->peak_live_bytes = pool->live_bytes;
        pool->peak_held_bytes = pool->held_bytes;
        tn_idle_reset(pool);
    }
    tn_heap_unlock(heap);
    if (!is_child) {
        tn_heap_resume(heap);
    }
}

tn_heap_figures tn_heap_get_figures(tn_heap *heap) {
    tn_pool *pool = &heap->pool;
    for (int tries = 0; !tn_spinlock_try(&pool->lock); tries++) {
        if (tries == MOST_LOCK_TRIES) {
            return (tn_heap_figures){0};
        }
        tn_os_sleep_ns(LOCK_TRY_NS);
    }
    tn_heap_figures figures = {
        .allocation_count = pool->allocation_count,
        .peak_live_bytes = pool->peak_live_bytes,
        .peak_held_bytes = pool->peak_held_bytes,
        .live_bytes = pool->live_bytes,
        .held_bytes = pool->held_bytes,
    };
    tn_spinlock_unlock(&pool->lock);
    return figures;
}

uint64_t tn_heap_count_resident_bytes(tn_heap *heap) {
    tn_pool *pool = &heap->pool;
    for (int tries = 0; !tn_mutex_try(&pool->device_lock); tries++) {
        if (tries == MOST_LOCK_TRIES) {
            return 0;
        }
        tn_os_sleep_ns(LOCK_TRY_NS);
    }
    uint64_t resident_bytes = pool->is_guarded ? pool->held_bytes : 0;
    for (uint32_t i = 0; i < heap->mapped.count; i++) {
        resident_bytes += heap->mapped.blocks[i].size_bytes;
    }
    for (tn_segment *segment = pool->newest_segment; segment != NULL; segment = segment->older) {
        for (uint64_t page = 0; page < segment->pages->page_count; page++) {
            if (tn_page_is_backed(segment, page)) {
                resident_bytes +=
                    tn_os_count_resident(segment->block.host_address + page * TN_HOST_PAGE_BYTES,
                                         TN_HOST_PAGE_BYTES)
                        .bytes;
            }
        }
    }
    tn_mutex_unlock(&pool->device_lock);
    return resident_bytes;
}
