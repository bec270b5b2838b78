/* A queue on Vulkan: a command pool and a timeline semaphore, on the device's one VkQueue. Each
 * signal submits the work before it, between two full barriers. */
#ifndef TN_MEMORY_DEVICE_VULKAN_QUEUE_H
#define TN_MEMORY_DEVICE_VULKAN_QUEUE_H

#include "memory/device/common/steps.h"
#include "memory/device/vulkan/device.h"

/* A queue's `native`. */
typedef struct tn_vulkan_queue {
    tn_steps steps;
    tn_vulkan_device *device;
    VkSemaphore timeline;
    /* The timeline holds a count less this, since it may not jump far from its first value. */
    uint64_t base_count;

    /* The backlog's lock guards the rest. */
    VkCommandPool pool;
    VkCommandBuffer barrier;
    VkCommandBuffer work; /* What the next signal submits, or NULL. */
    struct tn_vulkan_recording *oldest;
    struct tn_vulkan_recording *newest;

    _Atomic uint64_t waited_count; /* The highest for which a wait has succeeded, or zero. */
} tn_vulkan_queue;

extern const tn_queue_calls tn_vulkan_queue_calls;

/* In commands.c. The backlog's lock is held, or the queue is not yet or no longer shared. */

/* Makes the pool and `barrier`. */
tn_status tn_vulkan_create_commands(tn_vulkan_queue *queue);

/* Frees whatever exists of those, and every recording. Nothing may still run. */
void tn_vulkan_destroy_commands(tn_vulkan_queue *queue);

/* Records a copy or fill as `work`, which is to finish with the count after `issued_count`. */
tn_status tn_vulkan_record(tn_vulkan_queue *queue, const tn_step *step);

/* Frees the recordings that `done_count` has passed. */
void tn_vulkan_retire(tn_vulkan_queue *queue, uint64_t done_count);

#endif
