/* A block is one allocation with one VkBuffer over it, which are its `handle` and `object`. Device
 * memory is never mapped, even where it could be. Pinned memory is coherent and stays mapped. */
#include "base/arithmetic.h"
#include "base/units.h"
#include "memory/device/vulkan/device.h"

enum {
    USAGE = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
            VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
            VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT,
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    MAPPED = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
    BYTE_VALUES = 256
};

static tn_status create_buffer(const tn_vulkan_device *self, uint64_t size_bytes,
                               VkBuffer *out_buffer, VkMemoryRequirements *out_needs) {
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size_bytes,
                               .usage = USAGE | self->handles.buffer_usage};
    TN_TRY(TN_VK(self, CreateBuffer, self->handles.device, &info, NULL, out_buffer));
    self->vk.GetBufferMemoryRequirements(self->handles.device, *out_buffer, out_needs);
    return TN_OK;
}

/* To pass a heap's size or the limit on allocations is undefined, and a driver need not refuse. */
static tn_status allocate_memory(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                                 void **out_memory) {
    tn_vulkan_device *self = tn_vulkan_device_of(device);
    uint64_t heap_bytes = kind == TN_MEMORY_DEVICE ? device->total_bytes : self->pinned_heap_bytes;
    if (size_bytes > heap_bytes) {
        return tn_fail(TN_OUT_OF_MEMORY, "the driver's heap for such memory has %s in all",
                       TN_SIZE(heap_bytes));
    }
    bool has_address =
        (self->handles.buffer_usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 has_address ? &flags : NULL, size_bytes, self->memory_types[kind]};
    VkDeviceMemory memory = NULL;
    tn_status status = atomic_fetch_add(&self->allocation_count, 1) < self->most_allocations
                           ? TN_VK(self, AllocateMemory, self->handles.device, &info, NULL, &memory)
                           : tn_fail(TN_OUT_OF_MEMORY,
                                     "the driver allows %u allocations, and all are in use "
                                     "(the default pool policy needs few)",
                                     self->most_allocations);
    if (status != TN_OK) {
        atomic_fetch_sub(&self->allocation_count, 1);
        return status;
    }
    *out_memory = memory;
    return TN_OK;
}

/* Stores each handle in the block once it exists. */
static tn_status build_block(tn_device *device, uint64_t padded_bytes, uint64_t alignment_bytes,
                             tn_block *block) {
    tn_vulkan_device *self = tn_vulkan_device_of(device);
    VkBuffer buffer = NULL;
    VkMemoryRequirements needs;
    TN_TRY(create_buffer(self, padded_bytes, &buffer, &needs));
    block->object = buffer;
    TN_TRY(allocate_memory(device, block->kind, needs.size, &block->handle));
    TN_TRY(TN_VK(self, BindBufferMemory, self->handles.device, buffer, block->handle, 0));
    if (block->kind == TN_MEMORY_PINNED_HOST) {
        void *start = NULL;
        TN_TRY(TN_VK(self, MapMemory, self->handles.device, block->handle, 0, VK_WHOLE_SIZE, 0,
                     &start));
        block->object_offset_bytes =
            tn_round_up((uintptr_t)start, alignment_bytes) - (uintptr_t)start;
        block->host_address = (uint8_t *)start + block->object_offset_bytes;
    }
    return TN_OK;
}

tn_status tn_vulkan_allocate(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                             uint64_t alignment_bytes, tn_block *out_block) {
    uint64_t padded_bytes = size_bytes;
    if (kind == TN_MEMORY_PINNED_HOST &&
        !tn_checked_add(
            size_bytes,
            tn_excess(alignment_bytes, tn_vulkan_device_of(device)->map_alignment_bytes),
            &padded_bytes)) {
        padded_bytes = UINT64_MAX;
    }
    TN_TRY(tn_device_check_room(device, kind, padded_bytes));
    tn_block block = {.size_bytes = size_bytes, .kind = kind};
    tn_status status = build_block(device, padded_bytes, alignment_bytes, &block);
    if (status != TN_OK) {
        tn_vulkan_free(device, &block);
        return status;
    }
    *out_block = block;
    return TN_OK;
}

void tn_vulkan_free(tn_device *device, tn_block *block) {
    tn_vulkan_device *self = tn_vulkan_device_of(device);
    self->vk.DestroyBuffer(self->handles.device, block->object, NULL);
    if (block->handle != NULL) {
        self->vk.FreeMemory(self->handles.device, block->handle, NULL);
        atomic_fetch_sub(&self->allocation_count, 1);
    }
}

static VkPhysicalDeviceMemoryProperties query_memory(const tn_vulkan_device *self,
                                                     void *extension) {
    VkPhysicalDeviceMemoryProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
                                             .pNext = extension};
    self->vk.GetPhysicalDeviceMemoryProperties2(self->handles.physical_device, &all);
    return all.memoryProperties;
}

tn_status tn_vulkan_query_free(tn_device *device, uint64_t *out_free_bytes) {
    const tn_vulkan_device *self = tn_vulkan_device_of(device);
    *out_free_bytes = tn_excess(device->total_bytes, atomic_load(&device->block_bytes));
    if (self->has_budget) {
        VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
        query_memory(self, &budget);
        *out_free_bytes = tn_min(*out_free_bytes, tn_excess(budget.heapBudget[self->heap],
                                                            budget.heapUsage[self->heap]));
    }
    return TN_OK;
}

/* A driver lists plainer and faster types first, so the first that will do is the best. */
static bool find_type(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed,
                      VkMemoryPropertyFlags wanted, uint32_t *out_type) {
    for (uint32_t type = 0; type < memory->memoryTypeCount; type++) {
        if ((allowed >> type & 1) != 0 &&
            (memory->memoryTypes[type].propertyFlags & wanted) == wanted) {
            *out_type = type;
            return true;
        }
    }
    return false;
}

tn_status tn_vulkan_prepare_memory(tn_device *device) {
    tn_vulkan_device *self = tn_vulkan_device_of(device);
    VkBuffer probe = NULL;
    VkMemoryRequirements needs; /* Its types are the same for every buffer of one usage. */
    TN_TRY(create_buffer(self, 1, &probe, &needs));
    self->vk.DestroyBuffer(self->handles.device, probe, NULL);
    VkPhysicalDeviceMemoryProperties memory = query_memory(self, NULL);
    uint32_t *local = &self->memory_types[TN_MEMORY_DEVICE];
    uint32_t *pinned = &self->memory_types[TN_MEMORY_PINNED_HOST];
    if (!find_type(&memory, needs.memoryTypeBits, LOCAL, local) ||
        !(find_type(&memory, needs.memoryTypeBits, MAPPED | CACHED, pinned) ||
          find_type(&memory, needs.memoryTypeBits, MAPPED, pinned))) {
        return tn_fail(TN_UNSUPPORTED, "%s lacks local or mappable memory for buffers",
                       device->description);
    }
    self->heap = memory.memoryTypes[*local].heapIndex;
    device->total_bytes = memory.memoryHeaps[self->heap].size;
    self->pinned_heap_bytes = memory.memoryHeaps[memory.memoryTypes[*pinned].heapIndex].size;
    device->max_allocation_bytes = tn_min(device->max_allocation_bytes, device->total_bytes);
    TN_TRY(tn_block_allocate(device, TN_MEMORY_PINNED_HOST, BYTE_VALUES, 1, &self->byte_table));
    for (unsigned value = 0; value < BYTE_VALUES; value++) {
        self->byte_table.host_address[value] = (uint8_t)value;
    }
    return TN_OK;
}
