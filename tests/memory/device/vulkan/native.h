/* The tests' own Vulkan calls, which go through the spy as Tenure's do. */
#ifndef TN_TESTS_VULKAN_NATIVE_H
#define TN_TESTS_VULKAN_NATIVE_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "memory/conformance/buffers.h"
#include "spy.h"
#include "tenure/vulkan.h"

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name);

#define VK(handles, name) ((PFN_vk##name)vkGetInstanceProcAddr((handles).instance, "vk" #name))

static inline tn_vulkan_handles get_handles(tn_device *device) {
    tn_vulkan_handles handles = {.struct_size = sizeof handles};
    assert_ok(tn_vulkan_device_get_native(device, &handles));
    return handles;
}

#endif
