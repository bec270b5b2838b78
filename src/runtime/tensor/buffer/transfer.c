/* Copies and fills.
 *
 * A backend reaches host memory and its own device's. So every transfer is made of steps that each
 * touch at most one device, with staging between them where needed. A step on another device than
 * the queue's runs on a deputy queue there, which waits for the queue and is then waited for, so
 * that the step keeps its place in the queue's order. */
#include "runtime/tensor/buffer/transfer.h"

#include <string.h>

#include "memory/device/queue.h"
#include "runtime/tensor/buffer/staging.h"

/* A copy, or a fill if `from.buffer` is NULL. */
typedef struct step {
    tn_place to;
    tn_place from;
    uint64_t size_bytes;
    const void *pattern;
    size_t pattern_bytes;
    bool is_source_final; /* This thread has just written it. */
} step;

static tn_place advance(tn_place place, uint64_t distance_bytes) {
    return (tn_place){place.buffer, place.offset_bytes + distance_bytes};
}

static uint8_t *host_address(tn_place place) {
    return tn_buffer_get_host_address(place.buffer) + place.offset_bytes;
}

/* NULL for host memory, which every queue reaches. */
static tn_device *needed_device(const tn_buffer *buffer) {
    return buffer == NULL || tn_buffer_is_host(buffer) ? NULL : tn_buffer_get_device(buffer);
}

static tn_status prepare(tn_queue *queue, tn_place place, tn_location *out_location) {
    TN_TRY(tn_buffer_locate(place.buffer, place.offset_bytes, out_location));
    return tn_buffer_prepare_use(place.buffer, queue);
}

static tn_status submit(tn_queue *queue, const step *work, tn_point *out_point) {
    tn_location to;
    TN_TRY(prepare(queue, work->to, &to));
    tn_status status = TN_OK;
    if (work->from.buffer == NULL) {
        status = tn_queue_submit_fill(queue, &to, work->size_bytes, work->pattern,
                                      work->pattern_bytes, out_point);
    } else {
        tn_location from;
        TN_TRY(prepare(queue, work->from, &from));
        from.is_final = work->is_source_final;
        status = tn_queue_submit_copy(queue, &to, &from, work->size_bytes, out_point);
        tn_buffer_note_use(work->from.buffer, *out_point);
    }
    tn_buffer_note_use(work->to.buffer, *out_point);
    return status;
}

static tn_status run(tn_queue *queue, const step *work, tn_point *out_point) {
    tn_device *device = needed_device(work->to.buffer);
    if (device == NULL) {
        device = needed_device(work->from.buffer);
    }
    if (device == NULL || device == queue->device) {
        return submit(queue, work, out_point);
    }
    tn_queue *deputy = NULL;
    tn_point point;
    TN_TRY(tn_staging_get_deputy(queue, device, &deputy));
    TN_TRY(tn_queue_mark(queue, &point));
    TN_TRY(tn_queue_wait_point(deputy, point));
    TN_TRY(submit(deputy, work, &point));
    TN_TRY(tn_queue_wait_point(queue, point));
    return tn_queue_mark(queue, out_point);
}

static tn_status run_copy(tn_queue *queue, tn_place to, tn_place from, uint64_t size_bytes,
                          tn_point *out_point) {
    return run(queue, &(step){.to = to, .from = from, .size_bytes = size_bytes}, out_point);
}

/* The steps run in order, so one chunk of staging serves a copy of any size. */
static tn_status relay(tn_queue *queue, tn_place to, tn_place from, uint64_t size_bytes,
                       tn_point *out_point) {
    uint64_t most_bytes = tn_staging_get_chunk_bytes(queue);
    tn_place stage = {0};
    tn_status status = tn_staging_acquire(queue, tn_min(size_bytes, most_bytes), &stage.buffer);
    for (uint64_t done = 0; status == TN_OK && done < size_bytes; done += most_bytes) {
        uint64_t chunk_bytes = tn_min(size_bytes - done, most_bytes);
        status = run_copy(queue, stage, advance(from, done), chunk_bytes, out_point);
        if (status == TN_OK) {
            status = run_copy(queue, advance(to, done), stage, chunk_bytes, out_point);
        }
    }
    tn_buffer_release(stage.buffer);
    return status;
}

tn_status tn_transfer_join(tn_queue *queue, tn_buffer *buffer) {
    if (queue == NULL) {
        return tn_buffer_wait(buffer, TN_WAIT_FOREVER);
    }
    TN_TRY(tn_buffer_prepare_use(buffer, queue));
    return tn_queue_finish(queue, TN_WAIT_FOREVER);
}

tn_status tn_transfer_copy(tn_queue *queue, tn_place to, tn_place from, uint64_t size_bytes,
                           tn_point *out_point) {
    if (queue == NULL) {
        TN_TRY(tn_transfer_join(NULL, to.buffer));
        TN_TRY(tn_transfer_join(NULL, from.buffer));
        memcpy(host_address(to), host_address(from), size_bytes);
        return TN_OK;
    }
    tn_device *to_device = needed_device(to.buffer);
    tn_device *from_device = needed_device(from.buffer);
    if (to_device != NULL && from_device != NULL && to_device != from_device) {
        return relay(queue, to, from, size_bytes, out_point);
    }
    return run_copy(queue, to, from, size_bytes, out_point);
}

tn_status tn_transfer_upload(tn_queue *queue, tn_place to, uint64_t size_bytes, tn_producer produce,
                             const void *context, tn_point *out_point) {
    if (queue == NULL) {
        TN_TRY(tn_transfer_join(NULL, to.buffer));
        produce(context, host_address(to), 0, size_bytes);
        return TN_OK;
    }
    uint64_t most_bytes = tn_staging_get_chunk_bytes(queue);
    for (uint64_t done = 0; done < size_bytes; done += most_bytes) {
        uint64_t chunk_bytes = tn_min(size_bytes - done, most_bytes);
        tn_place stage = {0};
        TN_TRY(tn_staging_acquire(queue, chunk_bytes, &stage.buffer));
        produce(context, host_address(stage), done, chunk_bytes);
        step work = {advance(to, done), stage, chunk_bytes, .is_source_final = true};
        tn_status status = run(queue, &work, out_point);
        tn_buffer_release(stage.buffer);
        TN_TRY(status);
    }
    return TN_OK;
}

/* Staged, so that a queue that fails midway is not left writing to the caller's memory. */
static tn_status download(tn_queue *queue, uint8_t *to, tn_place from, uint64_t size_bytes) {
    uint64_t most_bytes = tn_staging_get_chunk_bytes(queue);
    tn_place stage = {0};
    tn_status status = tn_staging_acquire(queue, tn_min(size_bytes, most_bytes), &stage.buffer);
    for (uint64_t done = 0; status == TN_OK && done < size_bytes; done += most_bytes) {
        uint64_t chunk_bytes = tn_min(size_bytes - done, most_bytes);
        tn_point point;
        status = run_copy(queue, stage, advance(from, done), chunk_bytes, &point);
        if (status == TN_OK) {
            status = tn_point_wait(point, TN_WAIT_FOREVER);
        }
        if (status == TN_OK) {
            memcpy(to + done, host_address(stage), chunk_bytes);
        }
    }
    tn_buffer_release(stage.buffer);
    return status;
}

/* A remote queue's work stops within its timeout, so this can outwait a failure and needs no
 * staging. The queue is finished first, or that could mean waiting for what holds it back. */
static tn_status download_directly(tn_queue *queue, uint8_t *to, tn_place from,
                                   uint64_t size_bytes) {
    tn_location source;
    tn_point point;
    TN_TRY(tn_buffer_locate(from.buffer, from.offset_bytes, &source));
    TN_TRY(tn_transfer_join(queue, from.buffer));
    tn_status status = tn_queue_submit_copy(queue, &(tn_location){.host_address = to}, &source,
                                            size_bytes, &point);
    tn_buffer_note_use(from.buffer, point);
    tn_point_await_stop(point);
    return status == TN_OK ? tn_point_wait(point, TN_WAIT_FOREVER) : status;
}

static void produce_pattern(const void *context, uint8_t *to, uint64_t first_byte,
                            uint64_t size_bytes) {
    const step *work = context;
    (void)first_byte;
    memmove(to, work->pattern, work->pattern_bytes);
    for (uint64_t done = work->pattern_bytes; done < size_bytes; done *= 2) {
        memcpy(to + done, to, tn_min(done, size_bytes - done));
    }
}

static void produce_bytes(const void *context, uint8_t *to, uint64_t first_byte,
                          uint64_t size_bytes) {
    memmove(to, (const uint8_t *)context + first_byte, size_bytes);
}

tn_status tn_transfer_fill(tn_queue *queue, tn_place to, uint64_t size_bytes, const void *pattern,
                           size_t pattern_bytes, tn_point *out_point) {
    step work = {
        .to = to, .size_bytes = size_bytes, .pattern = pattern, .pattern_bytes = pattern_bytes};
    /* Only a host queue can fill host memory itself. */
    if (queue == NULL || (tn_buffer_is_host(to.buffer) && !queue->device->is_host)) {
        return tn_transfer_upload(queue, to, size_bytes, produce_pattern, &work, out_point);
    }
    return run(queue, &work, out_point);
}

tn_status tn_transfer_write(tn_queue *queue, tn_place to, const void *from, uint64_t size_bytes,
                            tn_point *out_point) {
    return tn_transfer_upload(queue, to, size_bytes, produce_bytes, from, out_point);
}

tn_status tn_transfer_read(tn_queue *queue, void *to, tn_place from, uint64_t size_bytes) {
    if (!tn_buffer_is_host(from.buffer)) {
        bool is_direct =
            tn_device_is_remote(queue->device) && needed_device(from.buffer) == queue->device;
        return (is_direct ? download_directly : download)(queue, to, from, size_bytes);
    }
    TN_TRY(tn_transfer_join(queue, from.buffer));
    memmove(to, host_address(from), size_bytes);
    return TN_OK;
}
