/* realloc: in place where the next addresses are free, and otherwise by a copy that never has both
 * blocks resident. Only the added bytes count against the limit. */
#include <string.h>

#include "memory/heap/large/large.h"

/* Smaller blocks are simply copied. */
#define LARGE_FROM_BYTES (8 * TN_MIB)

/* Frees the part of a live range past `span_bytes`. A failure only leaves it longer. */
static void cut(tn_large *large, uint32_t id, const tn_range *old, uint64_t span_bytes) {
    tn_space *space = &large->space;
    if (!tn_large_restore(large, old, span_bytes)) {
        return;
    }
    tn_spinlock_lock(&space->lock);
    if (tn_ranges_prepare(&space->ranges, 1)) {
        space->freed_bytes += old->size - span_bytes;
        space->calls->put(space, tn_ranges_split(&space->ranges, id, span_bytes));
    }
    tn_way_unlock_after_release(space);
}

static tn_status extend(tn_large *large, tn_heap_call *call, uint32_t id, const tn_range *old) {
    tn_space *space = &large->space;
    tn_request request = tn_request_make(space, call->size_bytes, 0);
    request.size_bytes -= old->value;
    request.span_bytes -= old->size;
    request.extends = id;
    uint32_t piece = TN_RANGE_NONE;
    TN_TRY(tn_large_place(large, call, &request, &piece));
    tn_spinlock_lock(&space->lock);
    tn_ranges_join(&space->ranges, id);
    tn_space_range(space, id)->value = call->size_bytes;
    if (call->size_bytes > large->recycled_bytes && !tn_large_resets(tn_space_range(space, id))) {
        tn_space_range(space, id)->state = TN_RANGE_RESETS;
    }
    TN_DEBUG_CHECK(tn_space_check(space));
    tn_spinlock_unlock(&space->lock);
    call->result = call->resized;
    return TN_OK;
}

static bool is_mostly_unwritten(tn_large *large, const tn_range *range) {
    tn_page_span span = tn_pages_under(&large->space, range->area, range->offset, range->size);
    uint64_t dense_count = 0;
    for (uint64_t page = span.first; page < span.end; page++) {
        dense_count +=
            large->device.backend->pages->inspect(&large->device, &span.segment->block,
                                                  page * large->device.page_bytes) == TN_PAGE_DENSE;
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

static void copy_and_give_back(tn_large *large, uint8_t *to, const tn_range *old, bool is_sparse) {
    tn_device *device = &large->device;
    tn_segment *segment = old->area;
    const uint8_t *from = tn_way_address_of(old);
    for (uint64_t done_bytes = 0; done_bytes < old->size;) {
        uint64_t start = old->offset + done_bytes;
        uint64_t piece_bytes =
            tn_min(old->size - done_bytes, device->page_bytes - start % device->page_bytes);
        if (is_sparse) {
            copy_written(to + done_bytes, from + done_bytes, piece_bytes,
                         large->space.granule_bytes);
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
static tn_status relocate(tn_large *large, tn_heap_call *call, uint32_t id, const tn_range *old) {
    tn_space *space = &large->space;
    bool is_large = old->size >= LARGE_FROM_BYTES;
    tn_request request = tn_request_make(space, call->size_bytes, 0);
    request.size_bytes = tn_excess(request.size_bytes, old->value);
    request.zeroed = is_large && is_mostly_unwritten(large, old);
    if (is_large && tn_os_address_limit_bytes() == UINT64_MAX) {
        request.room_bytes = tn_round_up(call->size_bytes, large->device.page_bytes);
    }
    uint32_t new_id = TN_RANGE_NONE;
    TN_TRY(tn_large_place(large, call, &request, &new_id));
    tn_spinlock_lock(&space->lock);
    tn_way_take_over(space, id, new_id, call->size_bytes);
    tn_spinlock_unlock(&space->lock);
    if (is_large) {
        copy_and_give_back(large, call->result, old, request.zeroed);
    } else {
        memcpy(call->result, call->resized, tn_min(old->size, request.span_bytes));
    }
    tn_large_way.release(space, call->resized, true);
    return TN_OK;
}

void tn_large_move_out(tn_large *large, void *block, uint8_t *to) {
    tn_range old;
    if (tn_way_look_up(&large->space, block, &old) != TN_RANGE_NONE) {
        copy_and_give_back(large, to, &old, true);
        tn_large_way.release(&large->space, block, true);
    }
}

tn_status tn_large_resize(tn_large *large, tn_heap_call *call) {
    tn_space *space = &large->space;
    uint64_t span_bytes = tn_request_round(space, call->size_bytes);
    tn_range old;
    uint32_t id = tn_way_look_up(space, call->resized, &old);
    if (id == TN_RANGE_NONE) {
        return TN_FAIL_NOT_LIVE(call->resized);
    }
    if (call->size_bytes > old.size) {
        tn_status status = extend(large, call, id, &old);
        return status == TN_UNAVAILABLE ? relocate(large, call, id, &old) : status;
    }
    tn_spinlock_lock(&space->lock);
    tn_status status = tn_request_check_limit(space, tn_excess(call->size_bytes, old.value));
    if (status == TN_OK) {
        tn_space_recount(space, &tn_space_range(space, id)->value, call->size_bytes);
    }
    /* Its end may have been shared since the look, and from here on cannot be. */
    old.state = tn_space_range(space, id)->state;
    tn_spinlock_unlock(&space->lock);
    if (status == TN_OK && span_bytes < old.size) {
        cut(large, id, &old, span_bytes);
    }
    call->result = call->resized;
    return status;
}
