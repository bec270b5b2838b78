/* What the files of the Vulkan backend share about a device. */
#ifndef TN_MEMORY_DEVICE_VULKAN_DEVICE_H
#define TN_MEMORY_DEVICE_VULKAN_DEVICE_H

#include "memory/device/device.h"
#include "memory/device/vulkan/loader.h"
#include "memory/device/vulkan/queue_lock.h"
#include "tenure/vulkan.h"

/* A device's `native`. What it adopts is a tn_vulkan_handles. */
typedef struct tn_vulkan_device {
    tn_vulkan_functions vk;
    tn_vulkan_handles handles;
    bool owns_device;
    bool has_budget;
    bool has_buffer_limit;    /* Whether maxBufferSize may be asked for. */
    uint32_t memory_types[2]; /* By tn_memory_kind. */
    uint32_t heap;            /* Of device memory. */
    uint64_t pinned_heap_bytes;
    uint64_t map_alignment_bytes;
    uint32_t most_allocations;
    _Atomic uint32_t allocation_count;
    /* Pinned, and byte N holds N. Vulkan fills only aligned words, so single bytes are copied. */
    tn_block byte_table;
    tn_vulkan_queue_lock *queue_lock;
} tn_vulkan_device;

static inline tn_vulkan_device *tn_vulkan_device_of(const tn_device *device) {
    return device->native;
}

/* The rest is in memory.c. */

/* Chooses the memory types, sets the device's total, and makes the byte table. */
tn_status tn_vulkan_prepare_memory(tn_device *device);

/* Entries of the backend. */
tn_status tn_vulkan_query_free(tn_device *device, uint64_t *out_free_bytes);
tn_status tn_vulkan_allocate(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                             uint64_t alignment_bytes, tn_block *out_block);
void tn_vulkan_free(tn_device *device, tn_block *block);

#endif
