/* Metal's devices, numbered in the system's order, and their memory. A block is one MTLBuffer,
 * which is its `object`: private for device memory, and shared for pinned. Metal tracks hazards on
 * both, and that is what keeps a queue's work in order. */
#include "memory/device/metal/device.h"

#include <inttypes.h>
#include <stdio.h>

#include "memory/device/metal/queue.h"

/* The caller owns the result, which is NULL past the last device. */
static tn_id copy_device(uint32_t index) {
    tn_id all = tn_metal.copy_all_devices();
    uint64_t count = TN_SEND(all, count);
    tn_id found = index < count ? TN_SEND(TN_SEND(all, element, index), retain) : NULL;
    TN_SEND(all, release);
    /* The list can be empty on a Mac with no display. */
    return count == 0 && index == 0 ? tn_metal.create_default_device() : found;
}

static tn_status count_devices(uint32_t *out_count) {
    TN_TRY(tn_metal_start());
    TN_METAL_POOL();
    *out_count = 0;
    for (tn_id next = copy_device(0); next != NULL; next = copy_device(++*out_count)) {
        TN_SEND(next, release);
    }
    return *out_count != 0 ? TN_OK : tn_fail(TN_UNAVAILABLE, "Metal has no device here");
}

/* Gives an adopted device its number. */
static tn_status find_index(tn_device *device) {
    bool is_found = false;
    for (uint32_t index = 0; !is_found; index++) {
        tn_id next = copy_device(index);
        if (next == NULL) {
            return tn_fail(TN_INVALID_ARGUMENT, "the MTLDevice is not one of the system's");
        }
        is_found = tn_metal_device_is(device, next);
        TN_SEND(next, release);
        device->index = index;
    }
    return TN_OK;
}

static void describe(tn_device *device) {
    tn_id object = device->native;
    (void)snprintf(device->description, sizeof device->description, "%s",
                   tn_metal_get_text(TN_SEND(object, name)));
    device->dlpack_type = TN_DLPACK_METAL;
    device->is_integrated = TN_SEND(object, is_unified) != 0;
    device->total_bytes = TN_SEND(object, budget);
    device->max_allocation_bytes = tn_min(TN_SEND(object, longest_buffer), device->total_bytes);
    device->alignment_bytes = TN_METAL_BINDING_BYTES;
    tn_mtl_size shape = TN_SEND(object, group_shape);
    device->max_work_group_shape[0] = shape.width;
    device->max_work_group_shape[1] = shape.height;
    device->max_work_group_shape[2] = shape.depth;
    device->max_work_group_size = shape.width;
}

static void close_device(tn_device *device) {
    TN_METAL_POOL();
    TN_SEND(device->native, release);
}

static tn_status open_device(tn_device *device, uint32_t index, void *adopted) {
    TN_TRY(tn_metal_start());
    TN_METAL_POOL();
    if (adopted != NULL) {
        device->native = adopted;
        TN_TRY(find_index(device));
    }
    device->native = adopted != NULL ? TN_SEND(adopted, retain) : copy_device(index);
    if (device->native == NULL) {
        return tn_fail(TN_UNAVAILABLE, "there is no device metal:%u", index);
    }
    describe(device);
    return TN_OK;
}

static tn_status query_free(tn_device *device, uint64_t *out_free_bytes) {
    TN_METAL_POOL();
    *out_free_bytes = tn_excess(device->total_bytes, TN_SEND(device->native, usage));
    return TN_OK;
}

static tn_status allocate(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                          uint64_t alignment_bytes, tn_block *out_block) {
    TN_METAL_POOL();
    bool is_pinned = kind == TN_MEMORY_PINNED_HOST;
    /* Metal promises no alignment for a shared buffer's address. */
    uint64_t padded_bytes = size_bytes;
    if (is_pinned && !tn_checked_add(size_bytes, alignment_bytes - 1, &padded_bytes)) {
        padded_bytes = UINT64_MAX;
    }
    TN_TRY(tn_device_check_room(device, kind, padded_bytes));
    uint64_t options =
        tn_MTLResourceHazardTrackingModeTracked |
        (is_pinned ? tn_MTLResourceStorageModeShared : tn_MTLResourceStorageModePrivate);
    TN_TRY(tn_metal_take(TN_SEND(device->native, new_buffer, padded_bytes, options), "a buffer",
                         &out_block->object));
    if (is_pinned) {
        uint8_t *start = TN_SEND(out_block->object, contents);
        out_block->object_offset_bytes =
            tn_round_up((uintptr_t)start, alignment_bytes) - (uintptr_t)start;
        out_block->host_address = start + out_block->object_offset_bytes;
    }
    return TN_OK;
}

static void free_block(tn_device *device, tn_block *block) {
    (void)device;
    TN_METAL_POOL();
    TN_SEND(block->object, release);
}

static tn_status check_borrowed(tn_device *device, void *buffer, uint64_t size_bytes) {
    TN_METAL_POOL();
    if (!tn_metal_device_is(device, TN_SEND(buffer, buffer_device))) {
        return tn_fail(TN_INVALID_ARGUMENT, "the MTLBuffer is of another device than %s",
                       device->name);
    }
    uint64_t length_bytes = TN_SEND(buffer, length);
    if (length_bytes < size_bytes) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "cannot borrow %" PRIu64 " bytes of an MTLBuffer that has %" PRIu64,
                       size_bytes, length_bytes);
    }
    if (TN_SEND(buffer, tracking) == tn_MTLHazardTrackingModeUntracked) {
        return tn_fail(TN_UNSUPPORTED, "work on an untracked MTLBuffer would run out of order: "
                                       "make it with MTLResourceHazardTrackingModeTracked");
    }
    return TN_OK;
}

const tn_backend tn_metal_backend = {
    .name = "metal",
    .count = count_devices,
    .open = open_device,
    .close = close_device,
    .query_free = query_free,
    .allocate = allocate,
    .free = free_block,
    .window_check = check_borrowed,
    .has_block_objects = true,
    .queues = &tn_metal_queue_calls,
};
