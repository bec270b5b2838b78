/* The Vulkan loader, opened at run time, and its errors as statuses. */
#ifndef TN_MEMORY_DEVICE_VULKAN_LOADER_H
#define TN_MEMORY_DEVICE_VULKAN_LOADER_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "base/status.h"

#define TN_VULKAN_INSTANCE_FUNCTIONS(X)                                                            \
    X(EnumeratePhysicalDevices)                                                                    \
    X(EnumerateDeviceExtensionProperties)                                                          \
    X(GetPhysicalDeviceProperties)                                                                 \
    X(GetPhysicalDeviceProperties2)                                                                \
    X(GetPhysicalDeviceMemoryProperties2)                                                          \
    X(GetPhysicalDeviceQueueFamilyProperties)                                                      \
    X(CreateDevice)                                                                                \
    X(DestroyDevice)                                                                               \
    X(GetDeviceProcAddr)

#define TN_VULKAN_DEVICE_FUNCTIONS(X)                                                              \
    X(GetDeviceQueue)                                                                              \
    X(QueueSubmit)                                                                                 \
    X(CreateBuffer)                                                                                \
    X(DestroyBuffer)                                                                               \
    X(GetBufferMemoryRequirements)                                                                 \
    X(AllocateMemory)                                                                              \
    X(FreeMemory)                                                                                  \
    X(BindBufferMemory)                                                                            \
    X(MapMemory)                                                                                   \
    X(CreateSemaphore)                                                                             \
    X(DestroySemaphore)                                                                            \
    X(GetSemaphoreCounterValue)                                                                    \
    X(WaitSemaphores)                                                                              \
    X(CreateCommandPool)                                                                           \
    X(DestroyCommandPool)                                                                          \
    X(AllocateCommandBuffers)                                                                      \
    X(FreeCommandBuffers)                                                                          \
    X(BeginCommandBuffer)                                                                          \
    X(EndCommandBuffer)                                                                            \
    X(CmdPipelineBarrier)                                                                          \
    X(CmdCopyBuffer)                                                                               \
    X(CmdFillBuffer)

/* Each instance and device has its own. */
typedef struct tn_vulkan_functions {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name. */
#define TN_VULKAN_MEMBER(name) PFN_vk##name name;
    TN_VULKAN_INSTANCE_FUNCTIONS(TN_VULKAN_MEMBER)
    TN_VULKAN_DEVICE_FUNCTIONS(TN_VULKAN_MEMBER)
#undef TN_VULKAN_MEMBER
} tn_vulkan_functions;

/* Finds the functions of `*instance`. If that is NULL it becomes Tenure's own, which is made on
 * first use and kept, as the loader is. TN_UNAVAILABLE, with the reason, if the loader or every
 * driver is missing, or was started before fork(). Thread-safe. */
TN_MUST_CHECK tn_status tn_vulkan_load_instance(VkInstance *instance, tn_vulkan_functions *vk);

/* Adds those of a device of that instance. */
TN_MUST_CHECK tn_status tn_vulkan_load_device(VkDevice device, tn_vulkan_functions *vk);

/* TN_OK unless `result` is an error. Then sets a message that names `function` and the error. */
TN_MUST_CHECK tn_status tn_vulkan_check(const char *function, VkResult result);

/* Calls a function of `owner->vk` that returns a VkResult, and gives a status. */
#define TN_VK(owner, name, ...) tn_vulkan_check("vk" #name, (owner)->vk.name(__VA_ARGS__))

#endif
