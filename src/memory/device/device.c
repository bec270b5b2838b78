#include "memory/device/device.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/sized.h"
#include "base/units.h"

tn_status tn_device_initialize(tn_device *device, const tn_backend *backend, uint32_t index,
                               void *adopted) {
    *device = (tn_device){
        .backend = backend,
        .references = 1,
        .fork_generation = tn_os_fork_generation,
        .name = device->numbered_name,
        .index = index,
    };
    TN_TRY(backend->open(device, index, adopted));
    (void)snprintf(device->numbered_name, sizeof device->numbered_name,
                   backend == &tn_host_backend ? "%s" : "%s:%u", backend->name, device->index);
    return TN_OK;
}

tn_status tn_device_create(const tn_backend *backend, uint32_t index, void *adopted,
                           tn_device **out_device) {
    *out_device = NULL;
    tn_device *device = tn_os_watch_forks() ? malloc(sizeof *device) : NULL;
    TN_REQUIRE_MEMORY(device, "no host memory to open a %s device", backend->name);
    tn_status status = tn_device_initialize(device, backend, index, adopted);
    if (status != TN_OK) {
        free(device);
        return status;
    }
    *out_device = device;
    return TN_OK;
}

tn_device *tn_device_retain(tn_device *device) {
    if (device != NULL) {
        tn_references_add(&device->references);
    }
    return device;
}

void tn_device_release(tn_device *device) {
    if (device == NULL || tn_device_is_forked(device) || !tn_references_drop(&device->references)) {
        return;
    }
    device->backend->close(device);
    free(device);
}

tn_status tn_device_query_free(tn_device *device, uint64_t *out_free_bytes) {
    if (device->backend->query_free != NULL) {
        return device->backend->query_free(device, out_free_bytes);
    }
    *out_free_bytes = tn_excess(device->total_bytes, atomic_load(&device->block_bytes));
    return TN_OK;
}

tn_status tn_device_check_room(tn_device *device, tn_memory_kind kind, uint64_t size_bytes) {
    if (size_bytes > device->max_allocation_bytes) {
        return tn_fail(TN_OUT_OF_MEMORY, "%s is more than the largest allocation on %s, %s",
                       TN_SIZE(size_bytes), device->name, TN_SIZE(device->max_allocation_bytes));
    }
    uint64_t free_bytes = UINT64_MAX;
    if (kind == TN_MEMORY_DEVICE) {
        TN_TRY(tn_device_query_free(device, &free_bytes));
    }
    if (size_bytes > free_bytes) {
        return tn_fail(TN_OUT_OF_MEMORY, "%s has %s left of %s", device->name, TN_SIZE(free_bytes),
                       TN_SIZE(device->total_bytes));
    }
    return TN_OK;
}

tn_status tn_device_get_info(tn_device *device, tn_device_info *info) {
    TN_REQUIRE(info);
    TN_TRY(tn_sized_write("tn_device_info", info, NULL, 0));
    TN_REQUIRE(device);
    TN_TRY(tn_device_check(device));
    tn_device_info ours = {
        .backend = device->backend->name,
        .name = device->name,
        .description = device->description,
        .total_bytes = device->total_bytes,
        .max_allocation_bytes = device->max_allocation_bytes,
        .alignment_bytes = device->alignment_bytes,
        .page_bytes = device->page_bytes,
        .max_work_group_size = device->max_work_group_size,
    };
    for (size_t axis = 0; axis < TN_COUNT_OF(ours.max_work_group_shape); axis++) {
        ours.max_work_group_shape[axis] = device->max_work_group_shape[axis];
    }
    TN_TRY(tn_device_query_free(device, &ours.free_bytes));
    return tn_sized_write("tn_device_info", info, &ours, sizeof ours);
}

tn_status tn_block_allocate(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                            uint64_t alignment_bytes, tn_block *out_block) {
    *out_block = (tn_block){.size_bytes = size_bytes, .kind = kind};
    TN_TRY(device->backend->allocate(device, kind, size_bytes, alignment_bytes, out_block));
    out_block->owner = device;
    if (kind == TN_MEMORY_DEVICE) {
        atomic_fetch_add(&device->block_bytes, out_block->size_bytes);
    }
    return TN_OK;
}

void tn_block_free(tn_device *device, tn_block *block) {
    if (block->kind == TN_MEMORY_DEVICE) {
        atomic_fetch_sub(&device->block_bytes, block->size_bytes);
    }
    device->backend->free(device, block);
}
