#include "memory/device/vulkan/queue_lock.h"

#include <stdlib.h>

static tn_mutex list_lock;
static tn_vulkan_queue_lock *first;

/* The link to the lock of `queue`, or the list's last link, which is NULL. */
static tn_vulkan_queue_lock **find_link(VkQueue queue) {
    tn_vulkan_queue_lock **link = &first;
    while (*link != NULL && (*link)->queue != queue) {
        link = &(*link)->next;
    }
    return link;
}

tn_status tn_vulkan_queue_lock_share(VkQueue queue, tn_vulkan_queue_lock **out_lock) {
    tn_mutex_lock(&list_lock);
    tn_vulkan_queue_lock **link = find_link(queue);
    tn_vulkan_queue_lock *lock = *link != NULL ? *link : calloc(1, sizeof *lock);
    if (lock != NULL) {
        lock->queue = queue;
        lock->holders++;
        *link = lock;
    }
    tn_mutex_unlock(&list_lock);
    TN_REQUIRE_MEMORY(lock, "no host memory for the lock of a VkQueue");
    *out_lock = lock;
    return TN_OK;
}

void tn_vulkan_queue_lock_release(tn_vulkan_queue_lock *lock) {
    if (lock == NULL) {
        return;
    }
    tn_mutex_lock(&list_lock);
    if (--lock->holders == 0) {
        *find_link(lock->queue) = lock->next;
        free(lock);
    }
    tn_mutex_unlock(&list_lock);
}
