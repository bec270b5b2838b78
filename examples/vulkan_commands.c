/* Runs a command buffer of the program's own on a pooled buffer, between a fill and a read. */
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan_core.h>

#include "tenure/tenure.h"

static void must(tn_status status) {
    if (status != TN_OK) {
        fprintf(stderr, "vulkan_commands: %s\n", tn_status_message());
        exit(1);
    }
}

static void must_vk(VkResult result) {
    if (result != VK_SUCCESS) {
        fprintf(stderr, "vulkan_commands: Vulkan error %d\n", result);
        exit(1);
    }
}

static VkCommandBuffer record(VkDevice device, VkCommandPool pool, tn_buffer *buffer) {
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = pool, .commandBufferCount = 1};
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VkCommandBuffer commands = NULL;
    /* For a shader, write this to a descriptor set and record vkCmdDispatch. */
    VkDescriptorBufferInfo place = {.range = tn_buffer_get_size(buffer)};
    must(tn_vulkan_buffer_get_native(buffer, &place.buffer, &place.offset));
    must_vk(vkAllocateCommandBuffers(device, &one, &commands));
    must_vk(vkBeginCommandBuffer(commands, &begin));
    const uint32_t middle[] = {1, 2};
    vkCmdUpdateBuffer(commands, place.buffer, place.offset + sizeof(uint32_t), sizeof middle,
                      middle);
    must_vk(vkEndCommandBuffer(commands));
    return commands;
}

int main(void) {
    tn_device *device = NULL;
    tn_pool *pool = NULL;
    tn_queue *queue = NULL;
    tn_buffer *buffer = NULL;
    uint32_t values[4] = {7};
    must(tn_device_open("vulkan:0", &device));
    must(tn_pool_create(device, NULL, &pool));
    must(tn_queue_create(device, &queue));
    must(tn_buffer_create(pool, sizeof values, NULL, &buffer));
    must(tn_buffer_fill(queue, buffer, 0, sizeof values, &values[0], sizeof values[0], NULL));

    tn_vulkan_handles vulkan = {.struct_size = sizeof vulkan};
    must(tn_vulkan_device_get_native(device, &vulkan));
    VkCommandPoolCreateInfo info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = vulkan.queue_family};
    VkCommandPool command_pool = NULL;
    must_vk(vkCreateCommandPool(vulkan.device, &info, NULL, &command_pool));

    tn_point point;
    must(tn_buffer_prepare_use(buffer, queue));
    must(tn_vulkan_queue_submit(queue, record(vulkan.device, command_pool, buffer), &point));
    must(tn_buffer_record_use(buffer, point));
    must(tn_buffer_read(queue, values, buffer, 0, sizeof values));
    printf("%u %u %u %u\n", values[0], values[1], values[2], values[3]);

    vkDestroyCommandPool(vulkan.device, command_pool, NULL);
    tn_buffer_release(buffer);
    tn_queue_release(queue);
    tn_pool_release(pool);
    tn_device_release(device);
    return 0;
}
