/* A program's own Vulkan code beside Tenure's. */
#include "memory/device/vulkan/device.h"
#include "native.h"

enum {
    SIZE_BYTES = 256
};

typedef struct recording {
    tn_vulkan_handles handles;
    VkCommandPool pool;
    VkCommandBuffer commands;
} recording;

/* The program's own copy between two of Tenure's buffers. */
static recording record_copy(tn_buffer *to, tn_buffer *from) {
    recording made = {.handles = get_handles(tn_buffer_get_device(to))};
    VkDevice device = made.handles.device;
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = made.handles.queue_family};
    assert_int_equal(VK(made.handles, CreateCommandPool)(device, &pool, NULL, &made.pool), 0);
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = made.pool, .commandBufferCount = 1};
    assert_int_equal(VK(made.handles, AllocateCommandBuffers)(device, &one, &made.commands), 0);
    VkBuffer ends[2];
    VkBufferCopy region = {.size = SIZE_BYTES};
    assert_ok(tn_vulkan_buffer_get_native(from, &ends[0], &region.srcOffset));
    assert_ok(tn_vulkan_buffer_get_native(to, &ends[1], &region.dstOffset));
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    assert_int_equal(VK(made.handles, BeginCommandBuffer)(made.commands, &begin), 0);
    VK(made.handles, CmdCopyBuffer)(made.commands, ends[0], ends[1], 1, &region);
    assert_int_equal(VK(made.handles, EndCommandBuffer)(made.commands), 0);
    return made;
}

static void check_own_commands(const fixture *f) {
    tn_buffer *from = make_filled(f->pool, SIZE_BYTES, f->queue, 1);
    tn_buffer *to = make_filled(f->pool, SIZE_BYTES, f->queue, 2);
    recording own = record_copy(to, from);
    hold *held = hold_queue(f->queue);
    tn_point point;
    fill_buffer(f->queue, from, 3);
    assert_ok(tn_vulkan_queue_submit(f->queue, own.commands, &point));
    fill_buffer(f->queue, from, 4);
    assert_false(is_complete(point));
    hold_lift(held);
    assert_filled(f->queue, to, 3);
    VK(own.handles, FreeCommandBuffers)(own.handles.device, own.pool, 1, &own.commands);
    VK(own.handles, DestroyCommandPool)(own.handles.device, own.pool, NULL);
    tn_buffer_release(from);
    tn_buffer_release(to);
}

static void a_programs_commands_keep_their_place_in_a_held_queue(void **state) {
    check_own_commands(*state);
}

static tn_vulkan_handles create_own_device(tn_vulkan_handles handles, const void *features) {
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                     .pQueuePriorities = (const float[]){1}};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .pNext = features,
                               .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue};
    assert_int_equal(
        VK(handles, CreateDevice)(handles.physical_device, &info, NULL, &handles.device), 0);
    VK(handles, GetDeviceQueue)(handles.device, 0, 0, &handles.queue);
    return handles;
}

static void an_adopted_device_works_has_addresses_and_stays_the_programs(void **state) {
    VkPhysicalDeviceVulkan12Features features = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .timelineSemaphore = VK_TRUE,
        .bufferDeviceAddress = VK_TRUE};
    tn_vulkan_handles handles =
        create_own_device(get_handles(((fixture *)*state)->device), &features);
    handles.buffer_usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    fixture own = {0};
    assert_ok(tn_vulkan_device_adopt(&handles, &own.device));
    assert_string_equal(own.device->name, "vulkan:0");
    assert_ptr_equal(get_handles(own.device).device, handles.device);
    assert_int_equal(own.device->max_allocation_bytes, TN_SPY_LARGEST_BUFFER_BYTES);
    own.pool = fixture_create_pool(&own, (tn_pool_options){0});
    own.queue = fixture_create_queue(&own);
    check_own_commands(&own);

    tn_buffer *buffer = make_buffer(own.pool, SIZE_BYTES, NULL);
    VkBufferDeviceAddressInfo slab = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO};
    assert_ok(tn_vulkan_buffer_get_native(buffer, &slab.buffer, &(uint64_t){0}));
    assert_int_not_equal(VK(handles, GetBufferDeviceAddress)(handles.device, &slab), 0);
    assert_ok(tn_vulkan_device_lock_queue(own.device));
    assert_int_equal(VK(handles, QueueWaitIdle)(handles.queue), VK_SUCCESS);
    tn_vulkan_device_unlock_queue(own.device);

    tn_buffer_release(buffer);
    tn_queue_release(own.queue);
    tn_pool_release(own.pool);
    tn_device_release(own.device);
    VK(handles, DestroyDevice)(handles.device, NULL);
}

static void devices_over_one_vkqueue_share_its_lock(void **state) {
    fixture *f = *state;
    tn_vulkan_handles handles = get_handles(f->device);
    tn_device *twin = NULL;
    tn_device *other = NULL;
    assert_ok(tn_vulkan_device_adopt(&handles, &twin));
    assert_ok(fixture_open_device(&other));
    assert_ok(tn_vulkan_device_lock_queue(twin));
    assert_false(tn_mutex_try(&tn_vulkan_device_of(f->device)->queue_lock->mutex));
    assert_true(tn_mutex_try(&tn_vulkan_device_of(other)->queue_lock->mutex));
    tn_vulkan_device_unlock_queue(other);
    tn_vulkan_device_unlock_queue(twin);
    tn_device_release(twin);
    tn_device_release(other);
    check_own_commands(f);
}

static void an_instance_for_vulkan_1_0_is_refused_before_it_is_misused(void **state) {
    (void)state;
    static tn_vulkan_handles old = {.struct_size = sizeof old}; /* The spy keeps every instance. */
    VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    assert_int_equal(VK(old, CreateInstance)(&instance, NULL, &old.instance), 0);
    uint32_t count = 0;
    assert_int_equal(VK(old, EnumeratePhysicalDevices)(old.instance, &count, NULL), 0);
    assert_int_equal(count, 1);
    assert_int_equal(VK(old, EnumeratePhysicalDevices)(old.instance, &count, &old.physical_device),
                     0);
    old = create_own_device(old, NULL);
    tn_device *device = NULL;
    assert_status(tn_vulkan_device_adopt(&old, &device), TN_UNAVAILABLE);
    assert_message_has("version 1.2 or later");
    VK(old, DestroyDevice)(old.device, NULL);
}

static void assert_not_adopted(tn_vulkan_handles handles, const char *reason) {
    tn_device *device = NULL;
    assert_status(tn_vulkan_device_adopt(&handles, &device), TN_INVALID_ARGUMENT);
    assert_message_has(reason);
}

static void bad_handles_are_refused_by_name(void **state) {
    const tn_vulkan_handles good = get_handles(((fixture *)*state)->device);
    tn_vulkan_handles bad[] = {good, good, good};
    bad[0].queue = NULL;
    bad[1].queue_family = 40;
    bad[2].physical_device = (VkPhysicalDevice)good.queue;
    assert_not_adopted(bad[0], "queue is NULL");
    assert_not_adopted(bad[1], "no queue family 40");
    assert_not_adopted(bad[2], "not one of the instance's");
}

static void a_borrowed_vkbuffer_is_the_same_memory(void **state) {
    fixture *f = *state;
    tn_buffer *first = make_filled(f->pool, SIZE_BYTES, f->queue, 1);
    tn_buffer *second = make_filled(f->pool, SIZE_BYTES, f->queue, 2);
    VkBuffer slab = NULL;
    uint64_t offset_bytes = 0;
    tn_buffer *borrowed = NULL;
    assert_ok(tn_vulkan_buffer_get_native(second, &slab, &offset_bytes));
    assert_ok(
        tn_buffer_borrow(f->device, slab, offset_bytes + SIZE_BYTES, 0, NULL, NULL, &borrowed));
    assert_status(tn_buffer_copy(f->queue, borrowed, offset_bytes, second, 1, 8, NULL),
                  TN_INVALID_ARGUMENT);
    assert_message_has("overlap");
    assert_ok(tn_buffer_copy(f->queue, borrowed, offset_bytes, first, 0, SIZE_BYTES, NULL));
    assert_filled(f->queue, second, 1);
    tn_buffer_release(borrowed);
    tn_buffer_release(first);
    tn_buffer_release(second);
}

static void objects_of_another_backend_are_refused(void **state) {
    fixture *f = *state;
    tn_buffer *on_host = make_buffer(f->host_pool, SIZE_BYTES, NULL);
    VkBuffer slab = NULL;
    assert_status(tn_vulkan_buffer_get_native(on_host, &slab, &(uint64_t){0}), TN_INVALID_ARGUMENT);
    assert_status(tn_vulkan_device_lock_queue(f->host), TN_INVALID_ARGUMENT);
    assert_message_has("host is not a Vulkan device");
    tn_buffer_release(on_host);
}

static void a_local_size_may_reach_the_devices_limit_but_not_pass_it(void **state) {
    fixture *f = *state;
    uint64_t most = f->device->max_work_group_size;
    assert_ok(tn_vulkan_check_launch(f->device, most / 2, 2, 1));
    assert_status(tn_vulkan_check_launch(f->device, most / 2, 3, 1), TN_INVALID_ARGUMENT);
    assert_message_has("the device's limit is");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(a_programs_commands_keep_their_place_in_a_held_queue),
        fixture_test(an_adopted_device_works_has_addresses_and_stays_the_programs),
        fixture_test(devices_over_one_vkqueue_share_its_lock),
        fixture_test(an_instance_for_vulkan_1_0_is_refused_before_it_is_misused),
        fixture_test(bad_handles_are_refused_by_name),
        fixture_test(a_borrowed_vkbuffer_is_the_same_memory),
        fixture_test(objects_of_another_backend_are_refused),
        fixture_test(a_local_size_may_reach_the_devices_limit_but_not_pass_it),
    };
    return fixture_run(tests);
}
