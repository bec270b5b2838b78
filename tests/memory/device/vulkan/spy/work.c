/* Command buffers, submissions and semaphores: counted, and failed on demand. */
#include <stddef.h>

#include "real.h"

static _Atomic bool drops_barriers;

void tn_spy_drop_barriers(void) {
    drops_barriers = true;
}

static VkResult create_pool(VkDevice device, const VkCommandPoolCreateInfo *info,
                            const VkAllocationCallbacks *allocator, VkCommandPool *out_pool) {
    MAY_FAIL();
    return spy_count(REAL(CreateCommandPool)(device, info, allocator, out_pool), 1);
}

static void destroy_pool(VkDevice device, VkCommandPool pool,
                         const VkAllocationCallbacks *allocator) {
    REAL(DestroyCommandPool)(device, pool, allocator);
    spy_count(VK_SUCCESS, -(pool != NULL));
}

static VkResult allocate_commands(VkDevice device, const VkCommandBufferAllocateInfo *info,
                                  VkCommandBuffer *out_commands) {
    MAY_FAIL();
    return spy_count(REAL(AllocateCommandBuffers)(device, info, out_commands),
                     info->commandBufferCount);
}

static void free_commands(VkDevice device, VkCommandPool pool, uint32_t count,
                          const VkCommandBuffer *commands) {
    REAL(FreeCommandBuffers)(device, pool, count, commands);
    spy_count(VK_SUCCESS, -(int64_t)count);
}

static VkResult begin_commands(VkCommandBuffer commands, const VkCommandBufferBeginInfo *info) {
    MAY_FAIL();
    return REAL(BeginCommandBuffer)(commands, info);
}

static VkResult end_commands(VkCommandBuffer commands) {
    MAY_FAIL();
    return REAL(EndCommandBuffer)(commands);
}

static void record_barrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                           VkPipelineStageFlags after, VkDependencyFlags flags, uint32_t count,
                           const VkMemoryBarrier *barriers, uint32_t buffer_count,
                           const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                           const VkImageMemoryBarrier *images) {
    if (!drops_barriers) {
        REAL(CmdPipelineBarrier)
        (commands, before, after, flags, count, barriers, buffer_count, buffers, image_count,
         images);
    }
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence) {
    MAY_FAIL();
    return REAL(QueueSubmit)(queue, count, batches, fence);
}

static VkResult create_semaphore(VkDevice device, const VkSemaphoreCreateInfo *info,
                                 const VkAllocationCallbacks *allocator,
                                 VkSemaphore *out_semaphore) {
    MAY_FAIL();
    return spy_count(REAL(CreateSemaphore)(device, info, allocator, out_semaphore), 1);
}

static void destroy_semaphore(VkDevice device, VkSemaphore semaphore,
                              const VkAllocationCallbacks *allocator) {
    REAL(DestroySemaphore)(device, semaphore, allocator);
    spy_count(VK_SUCCESS, -(semaphore != NULL));
}

static VkResult read_semaphore(VkDevice device, VkSemaphore semaphore, uint64_t *out_value) {
    MAY_FAIL();
    return REAL(GetSemaphoreCounterValue)(device, semaphore, out_value);
}

/* It fails only after the wait, as on a lost device, whose work has stopped. */
static VkResult await_semaphores(VkDevice device, const VkSemaphoreWaitInfo *info,
                                 uint64_t timeout_ns) {
    VkResult result = REAL(WaitSemaphores)(device, info, timeout_ns);
    MAY_FAIL();
    return result == VK_SUCCESS && spy_was_reset() ? VK_ERROR_DEVICE_LOST : result;
}

const spy_entry spy_work_entries[] = {
    ENTRY(CreateCommandPool, create_pool),
    ENTRY(DestroyCommandPool, destroy_pool),
    ENTRY(AllocateCommandBuffers, allocate_commands),
    ENTRY(FreeCommandBuffers, free_commands),
    ENTRY(BeginCommandBuffer, begin_commands),
    ENTRY(EndCommandBuffer, end_commands),
    ENTRY(CmdPipelineBarrier, record_barrier),
    ENTRY(QueueSubmit, submit),
    ENTRY(CreateSemaphore, create_semaphore),
    ENTRY(DestroySemaphore, destroy_semaphore),
    ENTRY(GetSemaphoreCounterValue, read_semaphore),
    ENTRY(WaitSemaphores, await_semaphores),
    {NULL, NULL},
};
