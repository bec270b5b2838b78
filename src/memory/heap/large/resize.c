/* realloc: in place where the next addresses are free, and otherwise by a copy that never has both
 * blocks resident. Only the added bytes count against the limit. */
#include <string.h>

#include "memory/heap/large/large.h"
#include "memory/pool/request.h"

/* Smaller blocks are simply copied. */
#define LARGE_FROM_BYTES (8 * TN_MIB)

/* `lock` held. Changes what the statistics and the limit count for a live range. */
static void recount(tn_pool *pool, uint32_t id, uint64_t size_bytes) {
    tn_range *range = tn_pool_range(pool, id);
    pool->live_bytes += size_bytes - range->value;
    pool->peak_live_bytes = tn_max(pool->peak_live_bytes, pool->live_bytes);
    range->value = size_bytes;
}

/* Frees the part of a live range past `span_bytes`. A failure only leaves it longer. */
static void cut(tn_heap *heap, uint32_t id, const tn_range *old, uint64_t span_bytes) {
    tn_pool *pool = &heap->pool;
    if (!tn_heap_restore(heap, old, span_bytes)) {
        return;
    }
    tn_spinlock_lock(&pool->lock);
    if (tn_ranges_prepare(&pool->ranges, 1)) {
        pool->freed_bytes += old->size - span_bytes;
        pool->policy->put(pool, tn_ranges_split(&pool->ranges, id, span_bytes));
    }
    tn_release_unlock(pool);
}

static tn_status extend(tn_heap *heap, tn_heap_call *call, uint32_t id, const tn_range *old) {
    tn_pool *pool = &heap->pool;
    tn_request request = tn_request_make(pool, call->size_bytes, 0);
    request.size_bytes -= old->value;
    request.span_bytes -= old->size;
    request.extends = id;
    uint32_t piece = TN_RANGE_NONE;
    TN_TRY(tn_heap_place(heap, call, &request, &piece));
    tn_spinlock_lock(&pool->lock);
    tn_ranges_join(&pool->ranges, id);
    tn_pool_range(pool, id)->value = call->size_bytes;
    if (call->size_bytes > heap->recycled_bytes) {
        tn_pool_range(pool, id)->state = TN_RANGE_RESETS;
    }
    pool->holders--;
    tn_spinlock_unlock(&pool->lock);
    call->result = call->resized;
    return TN_OK;
}

static bool is_mostly_unwritten(tn_heap *heap, const tn_range *range) {
    tn_page_span span = tn_pages_under(&heap->pool, range->area, range->offset, range->size);
    uint64_t dense_count = 0;
    for (uint64_t page = span.first; page < span.end; page++) {
        dense_count +=
            heap->device.backend->pages->inspect(&heap->device, &span.segment->block,
                                                 page * heap->device.page_bytes) == TN_PAGE_DENSE;
    }
    return dense_count < (span.end - span.first) / 2;
}

/* Into zeros, so small pages that hold only zeros need not become resident. */
static void copy_written(uint8_t *to, const uint8_t *from, uint64_t size_bytes,
                         uint64_t step_bytes) {
    for (uint64_t at = 0; at < size_bytes; at += step_bytes) {
        if (from[at] != 0 || memcmp(from + at, from + at + 1, step_bytes - 1) != 0) {
            memcpy(to + at, from + at, step_bytes);
        }
    }
}

static void copy_and_give_back(tn_heap *heap, uint8_t *to, const tn_range *old, bool is_sparse) {
    tn_device *device = &heap->device;
    tn_segment *segment = old->area;
    const uint8_t *from = tn_heap_address_of(old);
    for (uint64_t done_bytes = 0; done_bytes < old->size;) {
        uint64_t start = old->offset + done_bytes;
        uint64_t piece_bytes =
            tn_min(old->size - done_bytes, device->page_bytes - start % device->page_bytes);
        if (is_sparse) {
            copy_written(to + done_bytes, from + done_bytes, piece_bytes, heap->pool.granule_bytes);
        } else {
            memcpy(to + done_bytes, from + done_bytes, piece_bytes);
        }
        if (piece_bytes == device->page_bytes) {
            device->backend->pages->punch(device, &segment->block, start - segment->origin,
                                          piece_bytes);
        }
        done_bytes += piece_bytes;
    }
}

/* A block that has grown once will grow again, so it goes where it has room to do so in place. */
static tn_status relocate(tn_heap *heap, tn_heap_call *call, uint32_t id, const tn_range *old) {
    tn_pool *pool = &heap->pool;
    bool is_large = old->size >= LARGE_FROM_BYTES && !pool->is_guarded;
    tn_request request = tn_request_make(pool, call->size_bytes, 0);
    request.size_bytes = tn_excess(request.size_bytes, old->value);
    request.zeroed = is_large && is_mostly_unwritten(heap, old);
    if (is_large && tn_os_address_limit_bytes() == UINT64_MAX) {
        request.room_bytes = tn_round_up(call->size_bytes, heap->device.page_bytes);
    }
    uint32_t new_id = TN_RANGE_NONE;
    TN_TRY(tn_heap_place(heap, call, &request, &new_id));
    tn_spinlock_lock(&pool->lock);
    recount(pool, id, 0);
    if (new_id != TN_RANGE_NONE) {
        recount(pool, new_id, call->size_bytes);
    }
    tn_spinlock_unlock(&pool->lock);
    if (is_large) {
        copy_and_give_back(heap, call->result, old, request.zeroed);
    } else {
        memcpy(call->result, call->resized, tn_min(old->size, request.span_bytes));
    }
    tn_heap_free(heap, call->resized, true);
    return TN_OK;
}

tn_status tn_heap_resize(tn_heap *heap, tn_heap_call *call) {
    tn_pool *pool = &heap->pool;
    uint64_t span_bytes = tn_request_round(pool, call->size_bytes);
    tn_spinlock_lock(&pool->lock);
    const uint32_t *link = tn_ranges_look_up(&pool->ranges, (uintptr_t)call->resized);
    if (link == NULL) {
        tn_spinlock_unlock(&pool->lock);
        return tn_fail(TN_INVALID_ARGUMENT, "%p is not a live block", call->resized);
    }
    uint32_t id = *link;
    tn_range old = *tn_pool_range(pool, id);
    if (pool->is_guarded) {
        /* The guard has to follow the new end, and a pointer to the old block has to go bad. */
        tn_spinlock_unlock(&pool->lock);
        return relocate(heap, call, id, &old);
    }
    if (call->size_bytes > old.size) {
        tn_spinlock_unlock(&pool->lock);
        tn_status status = extend(heap, call, id, &old);
        return status == TN_UNAVAILABLE ? relocate(heap, call, id, &old) : status;
    }
    bool is_allowed =
        call->size_bytes <= old.value || tn_pool_has_allowance(pool, call->size_bytes - old.value);
    tn_status status = is_allowed ? TN_OK : tn_request_refuse(pool);
    recount(pool, id, is_allowed ? call->size_bytes : old.value);
    tn_spinlock_unlock(&pool->lock);
    if (is_allowed && span_bytes < old.size) {
        cut(heap, id, &old, span_bytes);
    }
    call->result = call->resized;
    return status;
}
