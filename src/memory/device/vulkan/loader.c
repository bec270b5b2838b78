#include "memory/device/vulkan/loader.h"

#include "base/arithmetic.h"
#include "base/os/lock.h"
#include "memory/device/common/driver.h"

static PFN_vkGetInstanceProcAddr find_in_instance;

static void load(void);

static tn_driver driver = {PTHREAD_ONCE_INIT, .load = load, .name = "Vulkan loader",
                           .file = "libvulkan.so.1", .advice = "install one; Debian: libvulkan1"};

static void load(void) {
    tn_driver_open(&driver);
    find_in_instance = (PFN_vkGetInstanceProcAddr)tn_driver_find(&driver, "vkGetInstanceProcAddr");
}

static tn_status check_found(const char *name, bool is_found) {
    return is_found ? TN_OK
                    : tn_fail(TN_UNAVAILABLE,
                              "Vulkan has no %s: Tenure needs a loader, instance and device of "
                              "version 1.2 or later",
                              name);
}

static tn_status create_instance(VkInstance *out_instance) {
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)find_in_instance(NULL, "vkCreateInstance");
    TN_TRY(check_found("vkCreateInstance", create != NULL));
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Tenure",
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    VkInstance made = NULL;
    VkResult result = create(&info, NULL, &made);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
        return tn_fail(TN_UNAVAILABLE, "the Vulkan loader found no driver: install your device's "
                                       "(for the CPU, Debian: mesa-vulkan-drivers)");
    }
    TN_TRY(tn_vulkan_check("vkCreateInstance", result));
    *out_instance = made;
    return TN_OK;
}

static tn_status get_own_instance(VkInstance *out_instance) {
    static tn_mutex lock;
    static VkInstance own;
    tn_mutex_lock(&lock);
    tn_status status = own == NULL ? create_instance(&own) : TN_OK;
    *out_instance = own;
    tn_mutex_unlock(&lock);
    return status;
}

#define FIND(finder, handle, name)                                                                 \
    vk->name = (PFN_vk##name)finder(handle, "vk" #name);                                           \
    missing = vk->name == NULL ? "vk" #name : missing;

tn_status tn_vulkan_load_instance(VkInstance *instance, tn_vulkan_functions *vk) {
    TN_TRY(tn_driver_start(&driver));
    if (*instance == NULL) {
        TN_TRY(get_own_instance(instance));
    }
    const char *missing = NULL;
#define FIND_IN_INSTANCE(name) FIND(find_in_instance, *instance, name)
    TN_VULKAN_INSTANCE_FUNCTIONS(FIND_IN_INSTANCE)
    return check_found(missing, missing == NULL);
}

tn_status tn_vulkan_load_device(VkDevice device, tn_vulkan_functions *vk) {
    const char *missing = NULL;
#define FIND_IN_DEVICE(name) FIND(vk->GetDeviceProcAddr, device, name)
    TN_VULKAN_DEVICE_FUNCTIONS(FIND_IN_DEVICE)
    return check_found(missing, missing == NULL);
}

#define KNOWN(result, status)                                                                      \
    { #result, result, status }

static const struct {
    const char *name;
    VkResult result;
    tn_status status;
} known_errors[] = {
    KNOWN(VK_ERROR_OUT_OF_HOST_MEMORY, TN_OUT_OF_MEMORY),
    KNOWN(VK_ERROR_OUT_OF_DEVICE_MEMORY, TN_OUT_OF_MEMORY),
    KNOWN(VK_ERROR_TOO_MANY_OBJECTS, TN_OUT_OF_MEMORY),
    KNOWN(VK_ERROR_MEMORY_MAP_FAILED, TN_OUT_OF_MEMORY),
    KNOWN(VK_ERROR_DEVICE_LOST, TN_DEVICE_LOST),
    KNOWN(VK_ERROR_INITIALIZATION_FAILED, TN_UNAVAILABLE),
    KNOWN(VK_ERROR_LAYER_NOT_PRESENT, TN_UNAVAILABLE),
    KNOWN(VK_ERROR_FEATURE_NOT_PRESENT, TN_UNSUPPORTED),
};

tn_status tn_vulkan_check(const char *function, VkResult result) {
    if (result >= VK_SUCCESS) {
        return TN_OK;
    }
    for (size_t i = 0; i < TN_COUNT_OF(known_errors); i++) {
        if (known_errors[i].result == result) {
            return tn_fail(known_errors[i].status, "%s failed with %s", function,
                           known_errors[i].name);
        }
    }
    return tn_fail(TN_DRIVER_ERROR, "%s failed with the Vulkan error %d", function, result);
}
