/* Tenure beside a program's own Vulkan code: bring a device or take Tenure's, and run shaders on
 * its buffers. Every call here is thread-safe, and none waits for a queue.
 *
 * The handles are Vulkan's own types, spelt so that no Vulkan header is needed: `struct VkBuffer_T
 * *` is `VkBuffer`. A handle that Tenure gives is borrowed from the object that it came from.
 *
 * All the queues of a device share one VkQueue. A queue that waits for a point keeps its work on
 * the host meanwhile, so it never stalls the others.
 *
 * TN_INVALID_ARGUMENT for an object of another backend; TN_UNAVAILABLE where there is no Vulkan. */
#ifndef TENURE_VULKAN_H
#define TENURE_VULKAN_H

#include <stdint.h>

#include "tenure/buffer.h"

TN_BEGIN_DECLS

struct VkBuffer_T;
struct VkCommandBuffer_T;
struct VkDevice_T;
struct VkInstance_T;
struct VkPhysicalDevice_T;
struct VkQueue_T;

typedef struct tn_vulkan_handles {
    uint64_t struct_size; /* sizeof(tn_vulkan_handles) */
    struct VkInstance_T *instance;
    struct VkPhysicalDevice_T *physical_device;
    struct VkDevice_T *device;
    struct VkQueue_T *queue;
    uint32_t queue_family; /* That of `queue`. It supports compute. */
    /* VkBufferUsageFlags that buffers have beside transfer, storage, uniform and indirect. */
    uint32_t buffer_usage;
} tn_vulkan_handles;

/* Makes a device from the program's handles, which must outlive it and all that is made from it.
 * The instance is for Vulkan 1.2 or later, and the device has `timelineSemaphore` enabled, which
 * Vulkan gives no way to check. The caller owns the result. */
TN_API TN_MUST_CHECK tn_status tn_vulkan_device_adopt(const tn_vulkan_handles *handles,
                                                      tn_device **out_device);

/* Fills the first `handles->struct_size` bytes of `handles`. */
TN_API TN_MUST_CHECK tn_status tn_vulkan_device_get_native(tn_device *device,
                                                           tn_vulkan_handles *handles);

/* Tenure may submit to the VkQueue at any time, from threads of its own. Put these two around each
 * Vulkan call of yours that uses it, vkDeviceWaitIdle included, and call nothing of Tenure's
 * between them. Unlock only after a lock that succeeded. Devices over one VkQueue share the lock.
 *
 * What you submit there is in no tn_queue's order, and overtakes work that a queue keeps on the
 * host. So call tn_buffer_wait on its buffers first: tn_buffer_prepare_use does not hold it back.
 * Afterwards, record their use with a point from tn_queue_mark. */
TN_API TN_MUST_CHECK tn_status tn_vulkan_device_lock_queue(tn_device *device);
TN_API void tn_vulkan_device_unlock_queue(tn_device *device);

/* Runs a primary command buffer of the device's queue family in the order of `queue`, between two
 * full memory barriers. It may reach the driver later, so leave it as it is until `*out_point` has
 * completed or, if the queue fails, until the queue is released. */
TN_API TN_MUST_CHECK tn_status tn_vulkan_queue_submit(tn_queue *queue,
                                                      struct VkCommandBuffer_T *commands,
                                                      tn_point *out_point);

/* Gives the VkBuffer that holds the buffer, perhaps with others, and the offset of its first byte,
 * which suits any descriptor; NULL and zero for size zero. Both stay the same while the buffer
 * lives. A buffer's `alignment_bytes` applies to the offset, not to its device address. For pinned
 * host memory use tn_buffer_get_pointer. Put tn_buffer_prepare_use before the commands that use it,
 * and tn_buffer_record_use after them. */
TN_API TN_MUST_CHECK tn_status tn_vulkan_buffer_get_native(tn_buffer *buffer,
                                                           struct VkBuffer_T **out_buffer,
                                                           uint64_t *out_offset_bytes);

/* Checks a shader's local size against the device's limits, on each axis and in all.
 * TN_INVALID_ARGUMENT, with the request and the limit in the message, if it does not fit. */
TN_API TN_MUST_CHECK tn_status tn_vulkan_check_launch(tn_device *device, uint64_t local_x,
                                                      uint64_t local_y, uint64_t local_z);

TN_END_DECLS

#endif
