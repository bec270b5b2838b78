/* Finding functions, validation, and the Nth call. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "real.h"

static void *real_loader;
static _Atomic int64_t live_objects;
static _Atomic int64_t calls_until_failure; /* Zero for never. */
static _Atomic bool is_persistent, has_fired, is_lost, was_reset;

__attribute__((constructor)) static void open_real_loader(void) {
    real_loader = dlopen(REAL_LOADER, RTLD_NOW | RTLD_LOCAL);
    if (real_loader == NULL) {
        spy_refuse(dlerror());
    }
}

PFN_vkVoidFunction spy_find_real(const char *name) {
    return (PFN_vkVoidFunction)dlsym(real_loader, name);
}

void spy_refuse(const char *reason) {
    (void)fprintf(stderr, "vulkan spy: %s\n", reason);
    abort();
}

uint64_t tn_spy_live_objects(void) {
    return (uint64_t)live_objects;
}

VkResult spy_count(VkResult result, int64_t change) {
    live_objects += result == VK_SUCCESS ? change : 0;
    return result;
}

void tn_spy_fail(uint64_t nth_call, bool persistent) {
    is_persistent = persistent;
    has_fired = is_lost = was_reset = false;
    calls_until_failure = (int64_t)nth_call;
}

void tn_spy_lose_device(void) {
    is_lost = true;
}

void tn_spy_reset_device(void) {
    was_reset = true;
}

bool spy_was_reset(void) {
    return was_reset;
}

bool tn_spy_fired(void) {
    return has_fired;
}

VkResult spy_strike(void) {
    if (is_lost) {
        return VK_ERROR_DEVICE_LOST;
    }
    if ((has_fired && is_persistent) || (calls_until_failure > 0 && --calls_until_failure == 0)) {
        has_fired = true;
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    return VK_SUCCESS;
}

static VkBool32 on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                           VkDebugUtilsMessageTypeFlagsEXT type,
                           const VkDebugUtilsMessengerCallbackDataEXT *data, void *context) {
    (void)severity, (void)type, (void)context;
    spy_refuse(data->pMessage);
}

/* The instance lasts as long as the process, so it is not counted. */
static VkResult create_instance(const VkInstanceCreateInfo *given,
                                const VkAllocationCallbacks *allocator, VkInstance *out_instance) {
    MAY_FAIL();
    /* The checks between submissions have no name in VkValidationFeaturesEXT. */
    setenv("VK_LAYER_ENABLES",
           "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT:"
           "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT",
           1);
    VkInstanceCreateInfo info = *given;
    info.enabledLayerCount = info.enabledExtensionCount = 1;
    info.ppEnabledLayerNames = (const char *[]){"VK_LAYER_KHRONOS_validation"};
    info.ppEnabledExtensionNames = (const char *[]){VK_EXT_DEBUG_UTILS_EXTENSION_NAME};
    if (REAL(CreateInstance)(&info, allocator, out_instance) != VK_SUCCESS) {
        spy_refuse("no instance: install mesa-vulkan-drivers and vulkan-validationlayers (Debian)");
    }
    VkDebugUtilsMessengerCreateInfoEXT listener = {
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = on_message};
    PFN_vkCreateDebugUtilsMessengerEXT listen = (PFN_vkCreateDebugUtilsMessengerEXT)REAL(
        GetInstanceProcAddr)(*out_instance, "vkCreateDebugUtilsMessengerEXT");
    static VkDebugUtilsMessengerEXT messenger;
    return listen(*out_instance, &listener, NULL, &messenger);
}

static VkResult enumerate_devices(VkInstance instance, uint32_t *count, VkPhysicalDevice *devices) {
    MAY_FAIL();
    return REAL(EnumeratePhysicalDevices)(instance, count, devices);
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *out_device) {
    MAY_FAIL();
    return spy_count(REAL(CreateDevice)(physical, info, allocator, out_device), 1);
}

static void destroy_device(VkDevice device, const VkAllocationCallbacks *allocator) {
    REAL(DestroyDevice)(device, allocator);
    spy_count(VK_SUCCESS, -1);
}

static PFN_vkVoidFunction find_in_device(VkDevice device, const char *name);

static const spy_entry own_entries[] = {
    ENTRY(CreateInstance, create_instance),   ENTRY(EnumeratePhysicalDevices, enumerate_devices),
    ENTRY(CreateDevice, create_device),       ENTRY(DestroyDevice, destroy_device),
    ENTRY(GetDeviceProcAddr, find_in_device), {NULL, NULL},
};

static PFN_vkVoidFunction replace(const char *name, PFN_vkVoidFunction real) {
    const spy_entry *tables[] = {own_entries, spy_memory_entries, spy_work_entries};
    for (size_t i = 0; real != NULL && i < sizeof tables / sizeof tables[0]; i++) {
        for (const spy_entry *entry = tables[i]; entry->name != NULL; entry++) {
            if (strcmp(entry->name, name) == 0) {
                return entry->function;
            }
        }
    }
    return real;
}

static PFN_vkVoidFunction find_in_device(VkDevice device, const char *name) {
    return replace(name, REAL(GetDeviceProcAddr)(device, name));
}

TN_API PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name);

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
    return replace(name, REAL(GetInstanceProcAddr)(instance, name));
}
