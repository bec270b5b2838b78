/* A compute shader on pooled buffers, as a runtime would run one. */
#include <stdio.h>

#include "native.h"

enum {
    LOCAL_SIZE = 64, /* As in step.comp. */
    VALUE_COUNT = 1001,
    SIZE_BYTES = VALUE_COUNT * sizeof(uint32_t),
    STEP_COUNT = 8
};

typedef struct program {
    tn_vulkan_handles vk;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkDescriptorPool sets;
    VkCommandPool command_pool;
    VkCommandBuffer commands[STEP_COUNT];
} program;

#define MUST(p, name, ...) assert_int_equal(VK((p)->vk, name)((p)->vk.device, __VA_ARGS__), 0)

static VkShaderModule load_shader(const program *p) {
    uint32_t words[1024];
    FILE *file = fopen(STEP_CODE, "rb");
    assert_non_null(file);
    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = fread(words, 1, sizeof words, file),
                                     .pCode = words};
    assert_true(feof(file));
    assert_int_equal(fclose(file), 0);
    VkShaderModule module = NULL;
    MUST(p, CreateShaderModule, &code, NULL, &module);
    return module;
}

static void create_pipeline(program *p) {
    VkDescriptorSetLayoutBinding bindings[] = {
        {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL},
        {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .bindingCount = 2, .pBindings = bindings};
    MUST(p, CreateDescriptorSetLayout, &set, NULL, &p->set_layout);
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1, .pSetLayouts = &p->set_layout};
    MUST(p, CreatePipelineLayout, &layout, NULL, &p->layout);
    VkComputePipelineCreateInfo pipeline = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"},
        .layout = p->layout};
    pipeline.stage.module = load_shader(p);
    MUST(p, CreateComputePipelines, NULL, 1, &pipeline, NULL, &p->pipeline);
    VK(p->vk, DestroyShaderModule)(p->vk.device, pipeline.stage.module, NULL);
}

static void create_pools(program *p) {
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 2 * STEP_COUNT};
    VkDescriptorPoolCreateInfo sets = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = STEP_COUNT, .poolSizeCount = 1,
                                       .pPoolSizes = &size};
    MUST(p, CreateDescriptorPool, &sets, NULL, &p->sets);
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = p->vk.queue_family};
    MUST(p, CreateCommandPool, &pool, NULL, &p->command_pool);
    VkCommandBufferAllocateInfo all = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = p->command_pool,
                                       .commandBufferCount = STEP_COUNT};
    MUST(p, AllocateCommandBuffers, &all, p->commands);
}

static void destroy_program(const program *p) {
    VK(p->vk, FreeCommandBuffers)(p->vk.device, p->command_pool, STEP_COUNT, p->commands);
    VK(p->vk, DestroyCommandPool)(p->vk.device, p->command_pool, NULL);
    VK(p->vk, DestroyDescriptorPool)(p->vk.device, p->sets, NULL);
    VK(p->vk, DestroyPipeline)(p->vk.device, p->pipeline, NULL);
    VK(p->vk, DestroyPipelineLayout)(p->vk.device, p->layout, NULL);
    VK(p->vk, DestroyDescriptorSetLayout)(p->vk.device, p->set_layout, NULL);
}

static void record_step(const program *p, VkCommandBuffer commands, tn_buffer *const ends[2]) {
    VkDescriptorBufferInfo places[2];
    for (size_t i = 0; i < 2; i++) {
        assert_ok(tn_vulkan_buffer_get_native(ends[i], &places[i].buffer, &places[i].offset));
        places[i].range = SIZE_BYTES;
    }
    VkDescriptorSetAllocateInfo one = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                       .descriptorPool = p->sets, .descriptorSetCount = 1,
                                       .pSetLayouts = &p->set_layout};
    VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .descriptorCount = 2,
                                  .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                  .pBufferInfo = places};
    MUST(p, AllocateDescriptorSets, &one, &write.dstSet);
    VK(p->vk, UpdateDescriptorSets)(p->vk.device, 1, &write, 0, NULL);
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    const VkPipelineBindPoint compute = VK_PIPELINE_BIND_POINT_COMPUTE;
    assert_int_equal(VK(p->vk, BeginCommandBuffer)(commands, &begin), 0);
    VK(p->vk, CmdBindPipeline)(commands, compute, p->pipeline);
    VK(p->vk, CmdBindDescriptorSets)(commands, compute, p->layout, 0, 1, &write.dstSet, 0, NULL);
    VK(p->vk, CmdDispatch)(commands, (VALUE_COUNT + LOCAL_SIZE - 1) / LOCAL_SIZE, 1, 1);
    assert_int_equal(VK(p->vk, EndCommandBuffer)(commands), 0);
}

/* Releases `from` as soon as the step is queued, and gives its result. */
static tn_buffer *queue_step(const fixture *f, const program *p, VkCommandBuffer commands,
                             tn_queue *queue, tn_buffer *from, tn_point *latest) {
    tn_buffer *const ends[] = {from, make_buffer(f->pool, SIZE_BYTES, queue)};
    record_step(p, commands, ends);
    assert_ok(tn_queue_wait_point(queue, *latest));
    assert_ok(tn_buffer_prepare_use(ends[1], queue));
    assert_ok(tn_vulkan_queue_submit(queue, commands, latest));
    assert_ok(tn_buffer_record_use(ends[0], *latest));
    assert_ok(tn_buffer_record_use(ends[1], *latest));
    tn_buffer_release(from);
    return ends[1];
}

static void check_chain(const fixture *f, bool is_held) {
    program p = {.vk = get_handles(f->device)};
    create_pipeline(&p);
    create_pools(&p);
    uint32_t values[VALUE_COUNT];
    for (uint32_t i = 0; i < VALUE_COUNT; i++) {
        values[i] = i;
    }
    tn_queue *queues[] = {fixture_create_queue(f), f->queue};
    hold *held = is_held ? hold_queue(f->queue) : NULL;
    tn_buffer *buffer = make_buffer(f->pool, SIZE_BYTES, NULL);
    tn_point latest;
    assert_ok(tn_buffer_write(f->queue, buffer, 0, values, SIZE_BYTES, &latest));
    uint32_t factor = 1;
    for (int step = 0; step < STEP_COUNT; step++) {
        buffer = queue_step(f, &p, p.commands[step], queues[step % 2], buffer, &latest);
        factor *= 3;
    }
    if (is_held) {
        assert_false(is_complete(latest));
        hold_lift(held);
    }
    assert_ok(tn_queue_wait_point(queues[0], latest));
    assert_ok(tn_buffer_read(queues[0], values, buffer, 0, SIZE_BYTES));
    for (uint32_t i = 0; i < VALUE_COUNT; i++) {
        assert_int_equal(values[i], i * factor + factor / 2);
    }
    assert_ok(tn_point_wait(latest, TN_WAIT_FOREVER));
    tn_buffer_release(buffer);
    tn_queue_release(queues[0]);
    destroy_program(&p);
}

static void shaders_on_two_queues_pass_on_buffers_that_are_released_early(void **state) {
    check_chain(*state, false);
}

static void so_do_shaders_that_wait_on_the_host_for_another_device(void **state) {
    check_chain(*state, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(shaders_on_two_queues_pass_on_buffers_that_are_released_early),
        fixture_test(so_do_shaders_that_wait_on_the_host_for_another_device),
    };
    return fixture_run(tests);
}
