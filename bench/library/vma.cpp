// The linters run without the package.
#if __has_include(<vk_mem_alloc.h>)

#include "vma.h"

#include <algorithm>
#include <cstdlib>

#define VMA_IMPLEMENTATION
#define VMA_VULKAN_VERSION 1002000
#include <vk_mem_alloc.h>

struct vma_peer {
    VmaAllocator allocator;
    uint32_t type_bits;
    uint64_t held_bytes;
    uint64_t peak_held_bytes;
    uint64_t device_allocation_count;
};

static void must(VkResult result) {
    if (result != VK_SUCCESS) {
        std::abort();
    }
}

static void on_allocate(VmaAllocator, uint32_t, VkDeviceMemory, VkDeviceSize size, void *context) {
    auto *peer = static_cast<vma_peer *>(context);
    peer->held_bytes += size;
    peer->peak_held_bytes = std::max(peer->peak_held_bytes, peer->held_bytes);
    peer->device_allocation_count++;
}

static void on_free(VmaAllocator, uint32_t, VkDeviceMemory, VkDeviceSize size, void *context) {
    static_cast<vma_peer *>(context)->held_bytes -= size;
}

vma_peer *vma_create(const tn_vulkan_handles *handles, uint64_t block_bytes) {
    auto *peer = new vma_peer{};
    VmaDeviceMemoryCallbacks callbacks = {on_allocate, on_free, peer};
    VmaAllocatorCreateInfo info = {};
    info.instance = handles->instance;
    info.physicalDevice = handles->physical_device;
    info.device = handles->device;
    info.vulkanApiVersion = VK_API_VERSION_1_2;
    info.preferredLargeHeapBlockSize = block_bytes;
    info.pDeviceMemoryCallbacks = &callbacks;
    must(vmaCreateAllocator(&info, &peer->allocator));
    VmaAllocationCreateInfo local = {};
    local.requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    uint32_t type = 0;
    must(vmaFindMemoryTypeIndex(peer->allocator, UINT32_MAX, &local, &type));
    peer->type_bits = 1U << type;
    return peer;
}

void vma_destroy(vma_peer *peer) {
    vmaDestroyAllocator(peer->allocator);
    delete peer;
}

void *vma_allocate(vma_peer *peer, uint64_t size_bytes, uint64_t alignment_bytes) {
    VkMemoryRequirements needs = {size_bytes, alignment_bytes, peer->type_bits};
    VmaAllocationCreateInfo info = {};
    VmaAllocation made = nullptr;
    must(vmaAllocateMemory(peer->allocator, &needs, &info, &made, nullptr));
    return made;
}

void vma_free(vma_peer *peer, void *allocation) {
    vmaFreeMemory(peer->allocator, static_cast<VmaAllocation>(allocation));
}

void vma_get_stats(const vma_peer *peer, tn_pool_stats *stats) {
    stats->peak_held_bytes = peer->peak_held_bytes;
    stats->device_allocation_count = peer->device_allocation_count;
}

#endif
