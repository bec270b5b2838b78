/* The memory of a discrete GPU, over lavapipe's one type. */
#include <pthread.h>

#include "real.h"

enum {
    DEVICE_TYPE, /* Each has the heap of the same number. */
    HOST_TYPE,
    TYPE_COUNT
};

typedef struct allocation {
    VkDeviceMemory memory; /* NULL while the entry is free. */
    uint64_t size_bytes;
    uint32_t type;
} allocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static allocation allocations[TN_SPY_MOST_ALLOCATIONS];
static _Atomic uint64_t allocation_count, used_bytes[TYPE_COUNT], budget;

uint64_t tn_spy_live_allocations(void) {
    return allocation_count;
}

void tn_spy_set_budget(uint64_t budget_bytes) {
    budget = budget_bytes;
}

/* Replaces the entry of `memory`, unless `next` is NULL, and gives it as it was. */
static allocation exchange(VkDeviceMemory memory, const allocation *next) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < TN_SPY_MOST_ALLOCATIONS; i++) {
        allocation found = allocations[i];
        if (found.memory == memory) {
            allocations[i] = next != NULL ? *next : found;
            pthread_mutex_unlock(&lock);
            return found;
        }
    }
    spy_refuse(memory == NULL ? "maxMemoryAllocationCount was passed" : "unknown VkDeviceMemory");
}

static VkResult allocate_memory(VkDevice device, const VkMemoryAllocateInfo *given,
                                const VkAllocationCallbacks *allocator,
                                VkDeviceMemory *out_memory) {
    MAY_FAIL();
    if (given->memoryTypeIndex >= TYPE_COUNT) {
        spy_refuse("there is no such memory type");
    }
    if (given->memoryTypeIndex == HOST_TYPE && given->allocationSize > TN_SPY_HOST_HEAP_BYTES) {
        spy_refuse("an allocation is larger than its heap");
    }
    VkMemoryAllocateInfo info = *given;
    info.memoryTypeIndex = 0;
    VkResult result = REAL(AllocateMemory)(device, &info, allocator, out_memory);
    if (result == VK_SUCCESS) {
        exchange(NULL, &(allocation){*out_memory, info.allocationSize, given->memoryTypeIndex});
        used_bytes[given->memoryTypeIndex] += info.allocationSize;
        allocation_count++;
    }
    return spy_count(result, 1);
}

static void free_memory(VkDevice device, VkDeviceMemory memory,
                        const VkAllocationCallbacks *allocator) {
    allocation freed = exchange(memory, &(allocation){0});
    used_bytes[freed.type] -= freed.size_bytes;
    allocation_count--;
    REAL(FreeMemory)(device, memory, allocator);
    spy_count(VK_SUCCESS, -1);
}

static VkResult map_memory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset,
                           VkDeviceSize size, VkMemoryMapFlags flags, void **out_address) {
    MAY_FAIL();
    if (exchange(memory, NULL).type != HOST_TYPE) {
        spy_refuse("memory that is not host-visible was mapped");
    }
    return REAL(MapMemory)(device, memory, offset, size, flags, out_address);
}

static VkResult create_buffer(VkDevice device, const VkBufferCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkBuffer *out_buffer) {
    MAY_FAIL();
    if (info->size > TN_SPY_LARGEST_BUFFER_BYTES) {
        spy_refuse("maxBufferSize was passed");
    }
    return spy_count(REAL(CreateBuffer)(device, info, allocator, out_buffer), 1);
}

static void destroy_buffer(VkDevice device, VkBuffer buffer,
                           const VkAllocationCallbacks *allocator) {
    REAL(DestroyBuffer)(device, buffer, allocator);
    spy_count(VK_SUCCESS, -(buffer != NULL));
}

static VkResult bind_memory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
                            VkDeviceSize offset) {
    MAY_FAIL();
    return REAL(BindBufferMemory)(device, buffer, memory, offset);
}

static void get_requirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *out_needs) {
    REAL(GetBufferMemoryRequirements)(device, buffer, out_needs);
    out_needs->memoryTypeBits = (1U << TYPE_COUNT) - 1;
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *out_all) {
    REAL(GetPhysicalDeviceProperties2)(physical, out_all);
    out_all->properties.limits.maxMemoryAllocationCount = TN_SPY_MOST_ALLOCATIONS;
    for (VkBaseOutStructure *part = out_all->pNext; part != NULL; part = part->pNext) {
        if (part->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES) {
            ((VkPhysicalDeviceMaintenance4Properties *)part)->maxBufferSize =
                TN_SPY_LARGEST_BUFFER_BYTES;
        }
    }
}

static void get_memory(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties2 *out_all) {
    VkPhysicalDeviceMemoryProperties *memory = &out_all->memoryProperties;
    REAL(GetPhysicalDeviceMemoryProperties)(physical, memory);
    memory->memoryTypeCount = memory->memoryHeapCount = TYPE_COUNT;
    memory->memoryHeaps[HOST_TYPE] = (VkMemoryHeap){TN_SPY_HOST_HEAP_BYTES, 0};
    memory->memoryTypes[DEVICE_TYPE] =
        (VkMemoryType){VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, DEVICE_TYPE};
    memory->memoryTypes[HOST_TYPE] = (VkMemoryType){
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, HOST_TYPE};
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *asked = out_all->pNext;
    for (int heap = 0; asked != NULL && heap < TYPE_COUNT; heap++) {
        asked->heapBudget[heap] = budget;
        asked->heapUsage[heap] = used_bytes[heap];
    }
}

/* Only those that Tenure looks for. */
static VkResult enumerate_extensions(VkPhysicalDevice physical, const char *layer, uint32_t *count,
                                     VkExtensionProperties *extensions) {
    (void)physical, (void)layer;
    MAY_FAIL();
    const VkExtensionProperties offered[] = {{VK_KHR_MAINTENANCE_4_EXTENSION_NAME, 1},
                                             {VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, 1}};
    uint32_t offered_count = budget != 0 ? 2 : 1;
    for (uint32_t i = 0; extensions != NULL && i < *count && i < offered_count; i++) {
        extensions[i] = offered[i];
    }
    *count = offered_count;
    return VK_SUCCESS;
}

const spy_entry spy_memory_entries[] = {
    ENTRY(AllocateMemory, allocate_memory),
    ENTRY(FreeMemory, free_memory),
    ENTRY(MapMemory, map_memory),
    ENTRY(CreateBuffer, create_buffer),
    ENTRY(DestroyBuffer, destroy_buffer),
    ENTRY(BindBufferMemory, bind_memory),
    ENTRY(GetBufferMemoryRequirements, get_requirements),
    ENTRY(GetPhysicalDeviceProperties2, get_properties),
    ENTRY(GetPhysicalDeviceMemoryProperties2, get_memory),
    ENTRY(EnumerateDeviceExtensionProperties, enumerate_extensions),
    {NULL, NULL},
};
