/* The heap's allocate and free. */
#include "memory/heap/large/large.h"

#include "memory/check/mode.h"
#include "memory/pool/request.h"

/* Less than this is not worth a thread. */
#define IDLE_THRESHOLD_BYTES (4 * TN_MIB)
/* Above this, fresh pages cost less than clearing old ones. */
#define FRESH_ZEROS_FROM_BYTES (32 * TN_MIB)
/* A raw system call can change a block's protection unseen, and resetting that on every free would
 * triple its cost. So it is reset where a program can count on it under glibc, which unmaps a block
 * that is larger than this or than any freed before, and where a program asks for whole pages. */
#define MOST_RECYCLED_BYTES (32 * TN_MIB)

tn_status tn_heap_initialize(tn_heap *heap, const tn_heap_options *options) {
    tn_pool *pool = &heap->pool;
    tn_pool_options pool_options = {
        .limit_bytes = options->limit_bytes,
        .flags = options->no_huge_pages ? TN_POOL_NO_HUGE_PAGES : 0,
    };
    TN_TRY(tn_device_initialize(&heap->device, &tn_host_backend, 0, NULL));
    /* A checked block has to end near its guard page, so it is aligned only as malloc must. */
    uint64_t granule_bytes = tn_check_is_on() ? _Alignof(max_align_t) : tn_os_page_bytes();
    TN_TRY(tn_pool_initialize(pool, &heap->device, &pool_options, granule_bytes));
    pool->poisons = false;
    pool->paged->rations_moves = true;
    pool->paged->declines_when_scarce = true;
    pool->trims_on_free = options->keep_ms == 0 || pool->is_guarded;
    pool->idle.on_tick = options->on_tick;
    tn_idle_configure(pool, options->keep_ms == TN_HEAP_KEEP_FOREVER ? 0 : options->keep_ms,
                      IDLE_THRESHOLD_BYTES, options->keep_adapts);
    return TN_OK;
}

__attribute__((flatten)) void *tn_heap_allocate_warm(tn_heap *heap, uint64_t size_bytes) {
    tn_pool *pool = &heap->pool;
    if (atomic_load_explicit(&heap->reuse.watch_count, memory_order_relaxed) > 0) {
        return NULL;
    }
    tn_spinlock_lock(&pool->lock);
    if (size_bytes > heap->recycled_bytes) {
        tn_spinlock_unlock(&pool->lock);
        return NULL;
    }
    uint32_t id = tn_request_take_parked(pool, size_bytes);
    if (id == TN_RANGE_NONE) {
        tn_request request = tn_request_make(pool, size_bytes, 0);
        id = tn_paged_take(pool, &request);
        if (id == TN_RANGE_NONE) {
            tn_spinlock_unlock(&pool->lock);
            return NULL;
        }
        tn_request_record(pool, id, size_bytes);
    }
    tn_ranges_index(&pool->ranges, id);
    void *block = tn_heap_address_of(tn_pool_range(pool, id));
    tn_spinlock_unlock(&pool->lock);
    return block;
}

tn_status tn_heap_place(tn_heap *heap, tn_heap_call *call, tn_request *request, uint32_t *out_id) {
    tn_pool *pool = &heap->pool;
    request->growth_allowance_bytes = call->growth_allowance_bytes;
    bool is_new = request->extends == TN_RANGE_NONE;
    request->wants_fresh = (request->zeroed && request->span_bytes > FRESH_ZEROS_FROM_BYTES) ||
                           (is_new && tn_reuse_wants_fresh(&heap->reuse, pool, request));
    tn_status status = tn_request_serve_and_lock(pool, request, out_id);
    if (status == TN_UNSUPPORTED) {
        *out_id = TN_RANGE_NONE;
        return tn_heap_map(heap, call, NULL);
    }
    call->needed_bytes = request->needed_bytes;
    if (status != TN_OK) {
        return status;
    }
    tn_range *range = tn_pool_range(pool, *out_id);
    tn_segment *segment = range->area;
    if (is_new) {
        tn_ranges_index(&pool->ranges, *out_id);
    }
    call->result = tn_heap_address_of(range);
    call->held_bytes = pool->held_bytes;
    if (pool->is_guarded) {
        tn_spinlock_unlock(&pool->lock);
        return TN_OK;
    }
    if (range->size > heap->recycled_bytes || call->alignment_bytes >= pool->granule_bytes) {
        range->state = TN_RANGE_RESETS;
    }
    uint64_t middle = tn_pages_under(pool, segment, range->offset + range->size / 2, 1).first;
    bool is_dirty = is_new && (tn_page_word_of(segment, middle)->dirty & tn_page_bit(middle)) != 0;
    uint64_t growth_count = pool->device_allocation_count;
    tn_marked_block block = {call->result, range->size, 0, request->zeroed};
    tn_spinlock_unlock(&pool->lock);
    tn_reuse_note(&heap->reuse, pool, block, is_dirty, growth_count);
    if (request->zeroed) {
        tn_heap_clear(heap, segment, call->result, request->span_bytes);
    }
    return TN_OK;
}

tn_status tn_heap_map(tn_heap *heap, tn_heap_call *call, tn_mapped_block *block) {
    tn_request request = tn_request_make(&heap->pool, call->size_bytes, call->alignment_bytes);
    request.growth_allowance_bytes = call->growth_allowance_bytes;
    tn_status status = tn_mapped_resize(&heap->mapped, &heap->pool, block, call->size_bytes,
                                        &request, &call->result);
    call->needed_bytes = request.needed_bytes;
    call->held_bytes = tn_heap_get_figures(heap).held_bytes;
    return status;
}

tn_status tn_heap_serve(tn_heap *heap, tn_heap_call *call) {
    call->needed_bytes = 0;
    TN_TRY(tn_request_check(&heap->pool, call->size_bytes, call->alignment_bytes));
    if (call->resized != NULL) {
        tn_mapped_block *block = tn_mapped_find(&heap->mapped, call->resized);
        return block != NULL ? tn_heap_map(heap, call, block) : tn_heap_resize(heap, call);
    }
    tn_request request = tn_request_make(&heap->pool, call->size_bytes, call->alignment_bytes);
    request.zeroed = call->zeroed;
    uint32_t id = TN_RANGE_NONE;
    return tn_heap_place(heap, call, &request, &id);
}

uint64_t tn_heap_usable_bytes(tn_heap *heap, const void *pointer) {
    tn_pool *pool = &heap->pool;
    tn_spinlock_lock(&pool->lock);
    const uint32_t *link = tn_ranges_look_up(&pool->ranges, (uintptr_t)pointer);
    uint64_t size_bytes = link == NULL ? 0 : tn_pool_range(pool, *link)->size;
    tn_spinlock_unlock(&pool->lock);
    const tn_mapped_block *block = tn_mapped_find(&heap->mapped, pointer);
    return block != NULL ? tn_mapped_span_bytes(block->size_bytes) : size_bytes;
}

bool tn_heap_free(tn_heap *heap, void *pointer, bool may_start_thread) {
    tn_pool *pool = &heap->pool;
    tn_spinlock_lock(&pool->lock);
    uint32_t *link = tn_ranges_look_up(&pool->ranges, (uintptr_t)pointer);
    if (TN_UNLIKELY(link == NULL)) {
        tn_spinlock_unlock(&pool->lock);
        tn_mapped_block *block = tn_mapped_find(&heap->mapped, pointer);
        if (block != NULL) {
            tn_mapped_free(pool, block);
        }
        return block != NULL;
    }
    uint32_t id = tn_ranges_unindex(&pool->ranges, link);
    bool is_reusable = true;
    if (TN_UNLIKELY(tn_pool_range(pool, id)->state == TN_RANGE_RESETS ||
                    atomic_load_explicit(&heap->has_altered_pages, memory_order_relaxed))) {
        tn_range range = *tn_pool_range(pool, id);
        heap->recycled_bytes =
            tn_max(heap->recycled_bytes, range.size <= MOST_RECYCLED_BYTES ? range.size : 0);
        tn_spinlock_unlock(&pool->lock);
        is_reusable = tn_heap_restore(heap, &range, 0);
        tn_spinlock_lock(&pool->lock);
    }
    if (TN_LIKELY(is_reusable)) {
        tn_release_now(pool, id);
    } else {
        tn_release_record(pool, id);
    }
    if (TN_LIKELY(may_start_thread)) {
        tn_release_unlock(pool);
    } else {
        tn_spinlock_unlock(&pool->lock);
    }
    return true;
}

uint64_t tn_heap_trim(tn_heap *heap) {
    tn_pool *pool = &heap->pool;
    uint64_t released_bytes = tn_pool_shrink(pool, 0);
    tn_mutex_lock(&pool->device_lock);
    released_bytes += pool->held_bytes;
    for (tn_segment *segment = pool->newest_segment; segment != NULL; segment = segment->older) {
        tn_paged_punch(pool, segment, 0);
    }
    released_bytes -= pool->held_bytes;
    tn_mutex_unlock(&pool->device_lock);
    return released_bytes;
}
