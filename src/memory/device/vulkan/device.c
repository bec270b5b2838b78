/* Finding, opening and describing Vulkan devices. They are numbered in the loader's order. */
#include "memory/device/vulkan/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "memory/device/vulkan/queue.h"

enum {
    MOST_DEVICES = 256,
    MOST_FAMILIES = 64,
    LEAST_ALIGNMENT_BYTES = 64
};

typedef struct device_list {
    uint32_t count;
    VkPhysicalDevice entries[MOST_DEVICES];
} device_list;

static tn_status list_devices(tn_vulkan_device *self, device_list *out_list) {
    TN_TRY(tn_vulkan_load_instance(&self->handles.instance, &self->vk));
    out_list->count = MOST_DEVICES;
    VkResult result = self->vk.EnumeratePhysicalDevices(self->handles.instance, &out_list->count,
                                                        out_list->entries);
    /* Loaders differ in how they say that no driver has a device. */
    if (result == VK_ERROR_INITIALIZATION_FAILED ||
        (result == VK_SUCCESS && out_list->count == 0)) {
        return tn_fail(TN_UNAVAILABLE, "no installed Vulkan driver has a device here (for the CPU, "
                                       "Debian: mesa-vulkan-drivers)");
    }
    return tn_vulkan_check("vkEnumeratePhysicalDevices", result);
}

static tn_status count_devices(uint32_t *out_count) {
    device_list list;
    TN_TRY(list_devices(&(tn_vulkan_device){0}, &list));
    *out_count = list.count;
    return TN_OK;
}

/* The physical device by its number, or the number of an adopted one. */
static tn_status find_physical_device(tn_device *device) {
    tn_vulkan_device *self = tn_vulkan_device_of(device);
    device_list list;
    TN_TRY(list_devices(self, &list));
    for (uint32_t index = 0; index < list.count; index++) {
        if (self->owns_device ? index == device->index
                              : list.entries[index] == self->handles.physical_device) {
            self->handles.physical_device = list.entries[index];
            device->index = index;
            return TN_OK;
        }
    }
    return self->owns_device
               ? tn_fail(TN_UNAVAILABLE, "there is no device vulkan:%u", device->index)
               : tn_fail(TN_INVALID_ARGUMENT, "the VkPhysicalDevice is not one of the instance's");
}

static void describe_limits(tn_device *device, uint32_t version) {
    tn_vulkan_device *self = tn_vulkan_device_of(device);
    /* A program's instance may be for Vulkan 1.2 only. */
    bool can_ask_latest =
        self->has_buffer_limit || (self->owns_device && version >= VK_API_VERSION_1_3);
    VkPhysicalDeviceMaintenance4Properties latest = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, .maxBufferSize = UINT64_MAX};
    VkPhysicalDeviceMaintenance3Properties more = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
        .pNext = can_ask_latest ? &latest : NULL};
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &more};
    self->vk.GetPhysicalDeviceProperties2(self->handles.physical_device, &all);
    const VkPhysicalDeviceLimits *limits = &all.properties.limits;
    self->most_allocations = limits->maxMemoryAllocationCount;
    self->map_alignment_bytes = limits->minMemoryMapAlignment;
    device->max_allocation_bytes = tn_min(more.maxMemoryAllocationSize, latest.maxBufferSize);
    device->alignment_bytes = tn_max(
        tn_max(limits->minStorageBufferOffsetAlignment, limits->minUniformBufferOffsetAlignment),
        tn_max(limits->minTexelBufferOffsetAlignment, LEAST_ALIGNMENT_BYTES));
    device->max_work_group_size = limits->maxComputeWorkGroupInvocations;
    for (size_t axis = 0; axis < TN_COUNT_OF(device->max_work_group_shape); axis++) {
        device->max_work_group_shape[axis] = limits->maxComputeWorkGroupSize[axis];
    }
}

static tn_status describe(tn_device *device) {
    tn_vulkan_device *self = tn_vulkan_device_of(device);
    VkPhysicalDeviceProperties properties;
    self->vk.GetPhysicalDeviceProperties(self->handles.physical_device, &properties);
    (void)snprintf(device->description, sizeof device->description, "%.*s",
                   (int)sizeof device->description - 1, properties.deviceName);
    if (properties.apiVersion < VK_API_VERSION_1_2) {
        return tn_fail(TN_UNSUPPORTED, "%s offers Vulkan 1.%u, and Tenure needs 1.2 or later",
                       device->description, VK_API_VERSION_MINOR(properties.apiVersion));
    }
    device->dlpack_type = TN_DLPACK_VULKAN;
    device->is_integrated = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ||
                            properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    describe_limits(device, properties.apiVersion);
    return TN_OK;
}

/* What these tell belongs to the physical device, so they need not be enabled. */
static tn_status look_for_extensions(tn_vulkan_device *self) {
    VkPhysicalDevice physical = self->handles.physical_device;
    uint32_t count = 0;
    TN_TRY(TN_VK(self, EnumerateDeviceExtensionProperties, physical, NULL, &count, NULL));
    VkExtensionProperties *offered = calloc(count + 1, sizeof *offered);
    TN_REQUIRE_MEMORY(offered, "no host memory to list a Vulkan device's extensions");
    tn_status status =
        TN_VK(self, EnumerateDeviceExtensionProperties, physical, NULL, &count, offered);
    for (uint32_t i = 0; status == TN_OK && i < count; i++) {
        const char *name = offered[i].extensionName;
        self->has_budget |= strcmp(name, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME) == 0;
        self->has_buffer_limit |= strcmp(name, VK_KHR_MAINTENANCE_4_EXTENSION_NAME) == 0;
    }
    free(offered);
    return status;
}

static tn_status find_queue_family(tn_device *device) {
    tn_vulkan_device *self = tn_vulkan_device_of(device);
    VkQueueFamilyProperties families[MOST_FAMILIES];
    uint32_t count = MOST_FAMILIES;
    self->vk.GetPhysicalDeviceQueueFamilyProperties(self->handles.physical_device, &count,
                                                    families);
    for (uint32_t family = 0; family < count; family++) {
        if ((families[family].queueFlags & VK_QUEUE_COMPUTE_BIT) != 0 &&
            (self->owns_device || family == self->handles.queue_family)) {
            self->handles.queue_family = family;
            return TN_OK;
        }
    }
    return self->owns_device
               ? tn_fail(TN_UNSUPPORTED, "%s has no queue that supports compute",
                         device->description)
               : tn_fail(TN_INVALID_ARGUMENT, "%s has no queue family %u that supports compute",
                         device->description, self->handles.queue_family);
}

static tn_status create_device(tn_vulkan_device *self) {
    const float priority = 1;
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = self->handles.queue_family,
                                     .queueCount = 1, .pQueuePriorities = &priority};
    VkPhysicalDeviceTimelineSemaphoreFeatures timelines = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES,
        .timelineSemaphore = VK_TRUE};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .pNext = &timelines,
                               .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue};
    VkDevice made = NULL;
    TN_TRY(TN_VK(self, CreateDevice, self->handles.physical_device, &info, NULL, &made));
    self->handles.device = made;
    return TN_OK;
}

static tn_status start(tn_device *device) {
    tn_vulkan_device *self = tn_vulkan_device_of(device);
    tn_vulkan_handles *handles = &self->handles;
    TN_TRY(find_physical_device(device));
    if (!self->owns_device) {
        /* First, since it refuses an instance that is too old for the queries below. */
        TN_TRY(tn_vulkan_load_device(handles->device, &self->vk));
    }
    TN_TRY(look_for_extensions(self));
    TN_TRY(describe(device));
    TN_TRY(find_queue_family(device));
    if (self->owns_device) {
        TN_TRY(create_device(self));
        TN_TRY(tn_vulkan_load_device(handles->device, &self->vk));
        self->vk.GetDeviceQueue(handles->device, handles->queue_family, 0, &handles->queue);
    }
    TN_TRY(tn_vulkan_queue_lock_share(handles->queue, &self->queue_lock));
    return tn_vulkan_prepare_memory(device);
}

static void close_device(tn_device *device) {
    tn_vulkan_device *self = tn_vulkan_device_of(device);
    if (self->byte_table.owner != NULL) {
        tn_block_free(device, &self->byte_table);
    }
    tn_vulkan_queue_lock_release(self->queue_lock);
    if (self->owns_device && self->handles.device != NULL) {
        self->vk.DestroyDevice(self->handles.device, NULL);
    }
    free(self);
}

static tn_status open_device(tn_device *device, uint32_t index, void *adopted) {
    tn_vulkan_device *self = calloc(1, sizeof *self);
    TN_REQUIRE_MEMORY(self, "no host memory to open vulkan:%u", index);
    self->owns_device = adopted == NULL;
    if (adopted != NULL) {
        self->handles = *(const tn_vulkan_handles *)adopted;
    }
    device->native = self;
    tn_status status = start(device);
    if (status != TN_OK) {
        close_device(device);
    }
    return status;
}

const tn_backend tn_vulkan_backend = {
    .name = "vulkan",
    .count = count_devices,
    .open = open_device,
    .close = close_device,
    .query_free = tn_vulkan_query_free,
    .allocate = tn_vulkan_allocate,
    .free = tn_vulkan_free,
    .has_block_objects = true,
    .queues = &tn_vulkan_queue_calls,
};
