/* A buffer's VkBuffer, and what the other Vulkan calls do in a build without the backend. */
#include "tenure/vulkan.h"

#include "runtime/tensor/interop/native.h"

tn_status tn_vulkan_buffer_get_native(tn_buffer *buffer, struct VkBuffer_T **out_buffer,
                                      uint64_t *out_offset_bytes) {
    TN_REQUIRE(out_buffer);
    *out_buffer = NULL;
    TN_REQUIRE(out_offset_bytes);
    *out_offset_bytes = 0;
    tn_location location;
    TN_TRY(tn_native_locate(buffer, TN_DLPACK_VULKAN, "a Vulkan", &location));
    tn_object_place place = tn_native_find_place(&location);
    *out_buffer = place.object;
    *out_offset_bytes = place.offset_bytes;
    return TN_OK;
}

#ifndef TN_HAVE_VULKAN

static tn_status no_backend(void) {
    uint32_t count = 0;
    return tn_device_count("vulkan", &count);
}

tn_status tn_vulkan_device_adopt(const tn_vulkan_handles *handles, tn_device **out_device) {
    (void)handles;
    TN_REQUIRE(out_device);
    *out_device = NULL;
    return no_backend();
}

tn_status tn_vulkan_device_get_native(tn_device *device, tn_vulkan_handles *handles) {
    (void)device, (void)handles;
    return no_backend();
}

tn_status tn_vulkan_device_lock_queue(tn_device *device) {
    (void)device;
    return no_backend();
}

void tn_vulkan_device_unlock_queue(tn_device *device) {
    (void)device;
}

tn_status tn_vulkan_queue_submit(tn_queue *queue, struct VkCommandBuffer_T *commands,
                                 tn_point *out_point) {
    (void)queue, (void)commands;
    TN_REQUIRE(out_point);
    *out_point = (tn_point){0};
    return no_backend();
}

tn_status tn_vulkan_check_launch(tn_device *device, uint64_t local_x, uint64_t local_y,
                                 uint64_t local_z) {
    (void)device, (void)local_x, (void)local_y, (void)local_z;
    return no_backend();
}

#endif
