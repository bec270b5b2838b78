/* A buffer's life: where its memory comes from, where it is, and how it goes back. */
#include "runtime/tensor/buffer/buffer.h"

#include <inttypes.h>

#include "base/sized.h"
#include "memory/device/queue.h"

tn_status tn_buffer_check(const tn_buffer *buffer) {
    TN_TRY(tn_handle_check(TN_HANDLE_BUFFER, buffer));
    return tn_device_check(tn_buffer_get_device(buffer));
}

tn_status tn_buffer_check_request(const tn_queue *queue, uint64_t alignment_bytes,
                                  uint64_t *out_queue_id) {
    if (alignment_bytes != 0 && !tn_is_power_of_two(alignment_bytes)) {
        return tn_fail(TN_INVALID_ARGUMENT, "alignment %" PRIu64 " is not a power of two",
                       alignment_bytes);
    }
    *out_queue_id = queue != NULL ? queue->id : 0;
    return queue != NULL ? tn_device_check(queue->device) : TN_OK;
}

static tn_buffer *start(tn_pool *pool) {
    tn_buffer *buffer = tn_handle_create(TN_HANDLE_BUFFER, sizeof *buffer);
    if (buffer != NULL) {
        buffer->pool = pool;
        atomic_init(&buffer->window, NULL);
        buffer->lock = (tn_spinlock){0};
        buffer->flags = 0;
        buffer->extra_uses = NULL;
        buffer->deferred.points.count = 0;
    }
    return buffer;
}

static tn_status make_empty(tn_buffer *buffer) {
    TN_TRY(tn_device_check(tn_pool_get_device(buffer->pool)));
    tn_pool_retain(buffer->pool);
    buffer->lease = (tn_lease){0};
    buffer->inherited = (tn_point){0};
    return TN_OK;
}

tn_status tn_buffer_lease(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                          uint64_t queue_id, tn_buffer **out_buffer) {
    tn_buffer *buffer = start(pool);
    TN_TRY_MEMORY(buffer);
    tn_status status = size_bytes != 0
                           ? tn_lease_acquire(pool, size_bytes, alignment_bytes, queue_id,
                                              &buffer->lease, &buffer->inherited)
                           : make_empty(buffer);
    if (status != TN_OK) {
        tn_handle_destroy(TN_HANDLE_BUFFER, &buffer->handle, sizeof *buffer);
        return status;
    }
    if (buffer->inherited.queue_id != 0) {
        buffer->deferred.points.points[buffer->deferred.points.count++] = buffer->inherited;
    }
    *out_buffer = buffer;
    return TN_OK;
}

tn_status tn_buffer_create(tn_pool *pool, uint64_t size_bytes, const tn_buffer_options *options,
                           tn_buffer **out_buffer) {
    TN_REQUIRE(out_buffer);
    *out_buffer = NULL;
    TN_REQUIRE(pool);
    tn_buffer_options chosen = {0};
    uint64_t queue_id = 0;
    if (options != NULL) {
        TN_TRY(tn_sized_read("tn_buffer_options", options, &chosen, sizeof chosen));
        TN_TRY(tn_buffer_check_request(chosen.queue, chosen.alignment_bytes, &queue_id));
    }
    return tn_buffer_lease(pool, size_bytes, chosen.alignment_bytes, queue_id, out_buffer);
}

static tn_status check_borrow(tn_device *device, void *data, uint64_t size_bytes, uint32_t flags) {
    TN_REQUIRE(device);
    TN_TRY(tn_device_check(device));
    uint32_t unknown = flags & ~(TN_BORROW_READ_ONLY | TN_BORROW_PINNED_HOST);
    if (unknown != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "unknown borrow flags 0x%" PRIx32, unknown);
    }
    if (size_bytes != 0 && (data == NULL || size_bytes > UINTPTR_MAX - (uintptr_t)data)) {
        return tn_fail(TN_INVALID_ARGUMENT, "cannot borrow %" PRIu64 " bytes at %p: %s", size_bytes,
                       data, data == NULL ? "data is NULL" : "they pass the end of the addresses");
    }
    if (!device->is_host && (flags & TN_BORROW_PINNED_HOST) == 0 &&
        !tn_device_has_handles(device) && device->dlpack_type != TN_DLPACK_CUDA) {
        return tn_fail(TN_UNSUPPORTED, "%s has no native handles to borrow", device->name);
    }
    if (size_bytes != 0 && (flags & TN_BORROW_PINNED_HOST) == 0 &&
        device->backend->window_check != NULL) {
        return device->backend->window_check(device, data, size_bytes);
    }
    return TN_OK;
}

static tn_status wrap(tn_device *device, void *data, uint64_t size_bytes, uint32_t flags,
                      tn_buffer **out_buffer) {
    TN_REQUIRE(out_buffer);
    *out_buffer = NULL;
    TN_TRY(check_borrow(device, data, size_bytes, flags));
    tn_buffer *buffer = start(NULL);
    TN_TRY_MEMORY(buffer);
    bool is_pinned = (flags & TN_BORROW_PINNED_HOST) != 0;
    tn_block *block = &buffer->borrowed.block;
    *block = (tn_block){.size_bytes = size_bytes,
                        .kind = is_pinned ? TN_MEMORY_PINNED_HOST : TN_MEMORY_DEVICE};
    if (device->is_host || is_pinned) {
        block->host_address = data;
    } else if (device->backend->window_create != NULL) {
        atomic_init(&buffer->window, data);
    } else if (device->backend->has_block_objects) {
        block->object = data;
    } else {
        block->device_address = (uintptr_t)data;
    }
    buffer->lease = (tn_lease){.block = block, .size_bytes = size_bytes};
    buffer->inherited = (tn_point){0};
    buffer->flags = flags;
    buffer->borrowed.device = tn_device_retain(device);
    *out_buffer = buffer;
    return TN_OK;
}

tn_status tn_buffer_borrow(tn_device *device, void *data, uint64_t size_bytes, uint32_t flags,
                           tn_release_callback release, void *context, tn_buffer **out_buffer) {
    tn_deferred_collect_if_any();
    tn_status status = wrap(device, data, size_bytes, flags, out_buffer);
    if (status == TN_OK) {
        (*out_buffer)->borrowed.release = release;
        (*out_buffer)->borrowed.context = context;
    } else {
        tn_release_after_failure(release, context);
    }
    return status;
}

void tn_release_after_failure(tn_release_callback release, void *context) {
    if (release != NULL) {
        TN_KEEP_MESSAGE();
        release(context);
    }
}

tn_buffer *tn_buffer_retain(tn_buffer *buffer) {
    return tn_handle_retain(TN_HANDLE_BUFFER, buffer);
}

static tn_buffer *buffer_of(tn_deferred *deferred) {
    return (tn_buffer *)((char *)deferred - offsetof(tn_buffer, deferred));
}

static void return_to_lender(tn_deferred *deferred) {
    tn_buffer *buffer = buffer_of(deferred);
    if (buffer->borrowed.release != NULL) {
        buffer->borrowed.release(buffer->borrowed.context);
    }
    tn_device_release(buffer->borrowed.device);
    tn_handle_destroy(TN_HANDLE_BUFFER, &buffer->handle, sizeof *buffer);
}

static void resume_giving_back(tn_deferred *deferred);

/* A release carries one point set, so uses beyond that are first waited out, a set at a time. */
static void give_back(tn_buffer *buffer) {
    while (buffer->extra_uses != NULL) {
        tn_extra_use *use = buffer->extra_uses;
        if (!tn_point_set_add(&buffer->deferred.points, use->point)) {
            buffer->deferred.run = resume_giving_back;
            tn_defer(&buffer->deferred);
            return;
        }
        buffer->extra_uses = use->next;
        free(use);
    }
    if (buffer->pool == NULL) {
        buffer->deferred.run = return_to_lender;
        tn_defer(&buffer->deferred);
        return;
    }
    if (buffer->lease.size_bytes != 0) {
        tn_lease_release(buffer->pool, &buffer->lease, &buffer->deferred.points);
    } else {
        tn_pool_release(buffer->pool);
    }
    tn_handle_destroy(TN_HANDLE_BUFFER, &buffer->handle, sizeof *buffer);
}

static void resume_giving_back(tn_deferred *deferred) {
    deferred->points.count = 0;
    give_back(buffer_of(deferred));
}

void tn_buffer_release(tn_buffer *buffer) {
    if (buffer == NULL || !tn_handle_drop(TN_HANDLE_BUFFER, &buffer->handle)) {
        return;
    }
    tn_device *device = tn_buffer_get_device(buffer);
    if (tn_device_is_forked(device)) {
        return;
    }
    void *window = atomic_load_explicit(&buffer->window, memory_order_relaxed);
    if (window != NULL && buffer->pool != NULL) {
        device->backend->window_release(device, window);
    }
    give_back(buffer);
}

tn_device *tn_buffer_get_device(const tn_buffer *buffer) {
    if (buffer == NULL) {
        return NULL;
    }
    return buffer->pool != NULL ? tn_pool_get_device(buffer->pool) : buffer->borrowed.device;
}

uint64_t tn_buffer_get_size(const tn_buffer *buffer) {
    return buffer != NULL ? buffer->lease.size_bytes : 0;
}

bool tn_buffer_is_host(const tn_buffer *buffer) {
    return tn_buffer_get_device(buffer)->is_host ||
           (buffer->pool != NULL ? tn_pool_get_memory_kind(buffer->pool)
                                 : buffer->borrowed.block.kind) == TN_MEMORY_PINNED_HOST;
}

static tn_status get_window(tn_buffer *buffer, void **out_window) {
    tn_device *device = tn_buffer_get_device(buffer);
    *out_window = atomic_load_explicit(&buffer->window, memory_order_acquire);
    if (*out_window != NULL || device->backend->window_create == NULL) {
        return TN_OK;
    }
    const tn_lease *lease = &buffer->lease;
    void *window = NULL;
    TN_TRY(device->backend->window_create(device, lease->block, lease->offset_bytes,
                                          lease->size_bytes, &window));
    if (atomic_compare_exchange_strong(&buffer->window, out_window, window)) {
        *out_window = window;
    } else {
        device->backend->window_release(device, window);
    }
    return TN_OK;
}

tn_status tn_buffer_locate(tn_buffer *buffer, uint64_t offset_bytes, tn_location *out_location) {
    *out_location = (tn_location){0};
    const tn_lease *lease = &buffer->lease;
    if (lease->size_bytes == 0) {
        return TN_OK;
    }
    tn_location location = {.block = lease->block,
                            .block_offset_bytes = lease->offset_bytes + offset_bytes,
                            .window_offset_bytes = offset_bytes};
    if (lease->block->host_address != NULL) {
        location.host_address = lease->block->host_address + location.block_offset_bytes;
    } else {
        TN_TRY(get_window(buffer, &location.window));
    }
    *out_location = location;
    return TN_OK;
}
