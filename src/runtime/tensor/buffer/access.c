/* The public copies and fills of buffers: their checks, in front of transfer.c. */
#include "runtime/tensor/buffer/access.h"

#include <inttypes.h>

#include "memory/device/queue.h"

tn_status tn_access_check(const tn_queue *queue, const tn_buffer *buffer, bool writes) {
    TN_TRY(tn_buffer_check(buffer));
    if (writes && (buffer->flags & TN_BORROW_READ_ONLY) != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "cannot write to read-only memory");
    }
    if (queue == NULL && !tn_buffer_is_host(buffer)) {
        return tn_fail(TN_INVALID_ARGUMENT, "memory on %s needs a queue, and queue is NULL",
                       tn_buffer_get_device(buffer)->name);
    }
    return queue != NULL ? tn_device_check(queue->device) : TN_OK;
}

static tn_status check_range(const tn_queue *queue, tn_place place, uint64_t size_bytes,
                             bool writes) {
    TN_TRY(tn_access_check(queue, place.buffer, writes));
    uint64_t capacity_bytes = place.buffer->lease.size_bytes;
    if (place.offset_bytes > capacity_bytes || size_bytes > capacity_bytes - place.offset_bytes) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "cannot %s %" PRIu64 " bytes at offset %" PRIu64 ": the buffer has %" PRIu64,
                       writes ? "write" : "read", size_bytes, place.offset_bytes, capacity_bytes);
    }
    return TN_OK;
}

/* Gives a number for the byte, and returns what it can be compared within. */
static const void *find_position(tn_place place, uint64_t *out_position) {
    const tn_lease *lease = &place.buffer->lease;
    uint64_t base = (uintptr_t)lease->block->host_address;
    *out_position = lease->offset_bytes + place.offset_bytes;
    if (base != 0) {
        *out_position += base;
        return NULL;
    }
    if (lease->block->device_address != 0) {
        *out_position += lease->block->device_address;
        return tn_buffer_get_device(place.buffer);
    }
    if (lease->block->object != NULL) {
        return lease->block->object;
    }
    *out_position = place.offset_bytes;
    void *window = place.buffer->window;
    return window != NULL ? window : place.buffer;
}

bool tn_access_overlaps(tn_place to, uint64_t to_bytes, tn_place from, uint64_t from_bytes) {
    uint64_t to_position = 0;
    uint64_t from_position = 0;
    bool comparable = find_position(to, &to_position) == find_position(from, &from_position) ||
                      to.buffer == from.buffer;
    return comparable && to_position < from_position + from_bytes &&
           from_position < to_position + to_bytes;
}

tn_status tn_access_end(tn_status status, tn_queue *queue, tn_point point, tn_point *out_point) {
    if (out_point == NULL) {
        return status;
    }
    if (status == TN_OK && queue != NULL && point.queue_id == 0) {
        status = tn_queue_mark(queue, &point);
    }
    *out_point = status == TN_OK ? point : (tn_point){0};
    return status;
}

static tn_status copy(tn_queue *queue, tn_place to, tn_place from, uint64_t size_bytes,
                      tn_point *out_point) {
    TN_TRY(check_range(queue, to, size_bytes, true));
    TN_TRY(check_range(queue, from, size_bytes, false));
    if (size_bytes == 0) {
        return TN_OK;
    }
    if (tn_access_overlaps(to, size_bytes, from, size_bytes)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the source and the target overlap: copy through other memory");
    }
    return tn_transfer_copy(queue, to, from, size_bytes, out_point);
}

tn_status tn_buffer_copy(tn_queue *queue, tn_buffer *to, uint64_t to_offset_bytes, tn_buffer *from,
                         uint64_t from_offset_bytes, uint64_t size_bytes, tn_point *out_point) {
    tn_point point = {0};
    tn_status status = copy(queue, (tn_place){to, to_offset_bytes},
                            (tn_place){from, from_offset_bytes}, size_bytes, &point);
    return tn_access_end(status, queue, point, out_point);
}

static tn_status check_pattern(const void *pattern, uint64_t pattern_bytes, uint64_t size_bytes) {
    if (pattern == NULL) {
        return tn_fail(TN_INVALID_ARGUMENT, "the fill pattern is NULL");
    }
    if (!tn_is_power_of_two(pattern_bytes) || pattern_bytes > TN_LONGEST_PATTERN_BYTES ||
        size_bytes % pattern_bytes != 0) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "cannot fill %" PRIu64 " bytes with a pattern of %" PRIu64
                       ": it must have 1, 2, 4, 8 or 16 bytes and divide the size",
                       size_bytes, pattern_bytes);
    }
    return TN_OK;
}

tn_status tn_buffer_fill(tn_queue *queue, tn_buffer *to, uint64_t offset_bytes, uint64_t size_bytes,
                         const void *pattern, uint64_t pattern_bytes, tn_point *out_point) {
    tn_place place = {to, offset_bytes};
    tn_point point = {0};
    tn_status status = check_range(queue, place, size_bytes, true);
    if (status == TN_OK) {
        status = check_pattern(pattern, pattern_bytes, size_bytes);
    }
    if (status == TN_OK && size_bytes != 0) {
        status = tn_transfer_fill(queue, place, size_bytes, pattern, pattern_bytes, &point);
    }
    return tn_access_end(status, queue, point, out_point);
}

tn_status tn_buffer_write(tn_queue *queue, tn_buffer *to, uint64_t offset_bytes, const void *from,
                          uint64_t size_bytes, tn_point *out_point) {
    tn_place place = {to, offset_bytes};
    tn_point point = {0};
    tn_status status = check_range(queue, place, size_bytes, true);
    if (status == TN_OK && size_bytes != 0) {
        status = from != NULL ? tn_transfer_write(queue, place, from, size_bytes, &point)
                              : tn_fail(TN_INVALID_ARGUMENT, "tn_buffer_write: from is NULL");
    }
    return tn_access_end(status, queue, point, out_point);
}

tn_status tn_buffer_read(tn_queue *queue, void *to, tn_buffer *from, uint64_t offset_bytes,
                         uint64_t size_bytes) {
    tn_place place = {from, offset_bytes};
    TN_TRY(check_range(queue, place, size_bytes, false));
    if (size_bytes == 0) {
        return TN_OK;
    }
    TN_REQUIRE(to);
    return tn_transfer_read(queue, to, place, size_bytes);
}
