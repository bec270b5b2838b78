/* Copies and fills as command buffers. */
#include <stdlib.h>

#include "memory/device/vulkan/queue.h"

typedef struct tn_vulkan_recording {
    struct tn_vulkan_recording *next;
    VkCommandBuffer commands;
    uint64_t count; /* It has run once the queue reaches this. */
} recording;

enum {
    WORD_BYTES = sizeof(uint32_t)
};

/* Orders all earlier work of the VkQueue before all later work, and before reads by the host. */
static void record_barrier(const tn_vulkan_device *device, VkCommandBuffer commands) {
    VkMemoryBarrier barrier = {
        VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask =
            VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    device->vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                  VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
                                  0, 1, &barrier, 0, NULL, 0, NULL);
}

static void record_copy(const tn_vulkan_device *device, VkCommandBuffer commands,
                        tn_object_place to, tn_object_place from, uint64_t size_bytes) {
    VkBufferCopy region = {from.offset_bytes, to.offset_bytes, size_bytes};
    device->vk.CmdCopyBuffer(commands, from.object, to.object, 1, &region);
}

/* Writes the fill's bytes from `done` to `end`, in which the pattern has only one word: single
 * bytes up to the first aligned word and after the last, and one command for the words between. */
static void record_words(const tn_vulkan_device *device, VkCommandBuffer commands,
                         const tn_step *fill, uint64_t done, uint64_t end) {
    while (done < end) {
        tn_object_place to = tn_object_place_advance(fill->to, done);
        uint64_t words_bytes =
            to.offset_bytes % WORD_BYTES == 0 ? tn_round_down(end - done, WORD_BYTES) : 0;
        if (words_bytes != 0) {
            device->vk.CmdFillBuffer(commands, to.object, to.offset_bytes, words_bytes,
                                     tn_pattern_get_word(&fill->pattern, done));
        } else {
            uint8_t value = tn_pattern_get_byte(&fill->pattern, done);
            record_copy(device, commands, to, tn_object_place_find(&device->byte_table, value), 1);
        }
        done += tn_max(words_bytes, 1);
    }
}

/* A pattern wider than a word is written once, and then doubled again and again. */
static void record_fill(const tn_vulkan_device *device, VkCommandBuffer commands,
                        const tn_step *fill) {
    size_t period_bytes = fill->pattern.period_bytes;
    if (period_bytes <= WORD_BYTES) {
        record_words(device, commands, fill, 0, fill->size_bytes);
        return;
    }
    for (size_t done = 0; done < period_bytes; done += WORD_BYTES) {
        record_words(device, commands, fill, done, done + WORD_BYTES);
    }
    for (uint64_t done = period_bytes; done < fill->size_bytes; done *= 2) {
        record_barrier(device, commands);
        record_copy(device, commands, tn_object_place_advance(fill->to, done), fill->to,
                    tn_min(done, fill->size_bytes - done));
    }
}

/* A NULL `step` is a barrier, which many submissions share. */
static tn_status record_step(const tn_vulkan_device *device, VkCommandBuffer commands,
                             const tn_step *step) {
    VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = step == NULL
                                                   ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
                                                   : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    TN_TRY(TN_VK(device, BeginCommandBuffer, commands, &begin));
    if (step == NULL) {
        record_barrier(device, commands);
    } else if (step->kind == TN_STEP_FILL) {
        record_fill(device, commands, step);
    } else {
        record_copy(device, commands, step->to, step->from, step->size_bytes);
    }
    return TN_VK(device, EndCommandBuffer, commands);
}

static void free_commands(const tn_vulkan_queue *queue, VkCommandBuffer commands) {
    queue->device->vk.FreeCommandBuffers(queue->device->handles.device, queue->pool, 1, &commands);
}

static tn_status make_commands(const tn_vulkan_queue *queue, const tn_step *step,
                               VkCommandBuffer *out_commands) {
    const tn_vulkan_device *device = queue->device;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = queue->pool, .commandBufferCount = 1};
    VkCommandBuffer commands = NULL;
    TN_TRY(TN_VK(device, AllocateCommandBuffers, device->handles.device, &info, &commands));
    tn_status status = record_step(device, commands, step);
    if (status != TN_OK) {
        free_commands(queue, commands);
        return status;
    }
    *out_commands = commands;
    return TN_OK;
}

tn_status tn_vulkan_record(tn_vulkan_queue *queue, const tn_step *step) {
    recording *added = malloc(sizeof *added);
    TN_REQUIRE_MEMORY(added, "no host memory to put work on a Vulkan queue");
    *added = (recording){.count = queue->steps.issued_count + 1};
    tn_status status = make_commands(queue, step, &added->commands);
    if (status != TN_OK) {
        free(added);
        return status;
    }
    *(queue->oldest == NULL ? &queue->oldest : &queue->newest->next) = added;
    queue->newest = added;
    queue->work = added->commands;
    return TN_OK;
}

void tn_vulkan_retire(tn_vulkan_queue *queue, uint64_t done_count) {
    while (queue->oldest != NULL && queue->oldest->count <= done_count) {
        recording *done = queue->oldest;
        queue->oldest = done->next;
        free_commands(queue, done->commands);
        free(done);
    }
}

tn_status tn_vulkan_create_commands(tn_vulkan_queue *queue) {
    const tn_vulkan_device *device = queue->device;
    VkCommandPoolCreateInfo info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                    .queueFamilyIndex = device->handles.queue_family};
    VkCommandPool pool = NULL;
    TN_TRY(TN_VK(device, CreateCommandPool, device->handles.device, &info, NULL, &pool));
    queue->pool = pool;
    return make_commands(queue, NULL, &queue->barrier);
}

void tn_vulkan_destroy_commands(tn_vulkan_queue *queue) {
    tn_vulkan_retire(queue, UINT64_MAX);
    if (queue->barrier != NULL) {
        free_commands(queue, queue->barrier);
    }
    queue->device->vk.DestroyCommandPool(queue->device->handles.device, queue->pool, NULL);
}
