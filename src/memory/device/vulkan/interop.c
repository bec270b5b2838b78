/* The public calls that pass Vulkan's handles in and out. */
#include "tenure/vulkan.h"

#include "base/sized.h"
#include "memory/device/launch.h"
#include "memory/device/vulkan/queue.h"

static tn_status check_device(const tn_device *device) {
    if (device->backend != &tn_vulkan_backend) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s is not a Vulkan device", device->name);
    }
    return tn_device_check(device);
}

tn_status tn_vulkan_device_adopt(const tn_vulkan_handles *handles, tn_device **out_device) {
    TN_REQUIRE(out_device);
    *out_device = NULL;
    TN_REQUIRE(handles);
    tn_vulkan_handles given;
    TN_TRY(tn_sized_read("tn_vulkan_handles", handles, &given, sizeof given));
    TN_REQUIRE(given.instance);
    TN_REQUIRE(given.physical_device);
    TN_REQUIRE(given.device);
    TN_REQUIRE(given.queue);
    return tn_device_create(&tn_vulkan_backend, 0, &given, out_device);
}

tn_status tn_vulkan_device_get_native(tn_device *device, tn_vulkan_handles *handles) {
    TN_REQUIRE(handles);
    TN_TRY(tn_sized_write("tn_vulkan_handles", handles, NULL, 0));
    TN_REQUIRE(device);
    TN_TRY(check_device(device));
    return tn_sized_write("tn_vulkan_handles", handles, &tn_vulkan_device_of(device)->handles,
                          sizeof *handles);
}

tn_status tn_vulkan_device_lock_queue(tn_device *device) {
    TN_REQUIRE(device);
    TN_TRY(check_device(device));
    tn_mutex_lock(&tn_vulkan_device_of(device)->queue_lock->mutex);
    return TN_OK;
}

void tn_vulkan_device_unlock_queue(tn_device *device) {
    if (device != NULL && device->backend == &tn_vulkan_backend) {
        tn_mutex_unlock(&tn_vulkan_device_of(device)->queue_lock->mutex);
    }
}

tn_status tn_vulkan_queue_submit(tn_queue *queue, VkCommandBuffer commands, tn_point *out_point) {
    TN_REQUIRE(out_point);
    *out_point = (tn_point){0};
    TN_REQUIRE(queue);
    TN_REQUIRE(commands);
    TN_TRY(check_device(queue->device));
    return tn_queue_submit_commands(queue, commands, out_point);
}

tn_status tn_vulkan_check_launch(tn_device *device, uint64_t local_x, uint64_t local_y,
                                 uint64_t local_z) {
    TN_REQUIRE(device);
    TN_TRY(check_device(device));
    return tn_launch_check(device, "the shader", UINT64_MAX,
                           (const uint64_t[]){local_x, local_y, local_z});
}
