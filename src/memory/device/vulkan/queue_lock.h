/* Vulkan lets one thread at a time use a VkQueue, and a program may adopt one many times, so the
 * lock belongs to the VkQueue and not to a device. Thread-safe. */
#ifndef TN_MEMORY_DEVICE_VULKAN_QUEUE_LOCK_H
#define TN_MEMORY_DEVICE_VULKAN_QUEUE_LOCK_H

#include "base/os/lock.h"
#include "memory/device/vulkan/loader.h"

typedef struct tn_vulkan_queue_lock {
    tn_mutex mutex; /* No other lock is taken under it. */
    /* The rest is queue_lock.c's. */
    VkQueue queue;
    uint64_t holders;
    struct tn_vulkan_queue_lock *next;
} tn_vulkan_queue_lock;

/* Gives a reference to the lock of `queue`. */
TN_MUST_CHECK tn_status tn_vulkan_queue_lock_share(VkQueue queue, tn_vulkan_queue_lock **out_lock);

/* Takes NULL. */
void tn_vulkan_queue_lock_release(tn_vulkan_queue_lock *lock);

#endif
