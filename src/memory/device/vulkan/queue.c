/* A queue's life, its submissions and its timeline. The driver is never given a wait: one would
 * stall every queue on the VkQueue. */
#include "memory/device/vulkan/queue.h"

#include <stdlib.h>

static tn_vulkan_queue *queue_of(const tn_queue *base) {
    return base->native;
}

/* Leaves `*out_count` as it is on failure. */
static tn_status read_timeline(const tn_vulkan_queue *queue, uint64_t *out_count) {
    uint64_t value = 0;
    TN_TRY(TN_VK(queue->device, GetSemaphoreCounterValue, queue->device->handles.device,
                 queue->timeline, &value));
    /* Some drivers report a lost device as a timeline at its very end. */
    if (value == UINT64_MAX) {
        return tn_fail(TN_DEVICE_LOST, "the Vulkan device was lost");
    }
    *out_count = value == 0 ? 0 : queue->base_count + value;
    return TN_OK;
}

/* `count` has been issued. */
static tn_status await_timeline(tn_vulkan_queue *queue, uint64_t count, uint64_t deadline_ns) {
    uint64_t value = tn_excess(count, queue->base_count);
    uint64_t timeout_ns =
        deadline_ns == UINT64_MAX ? UINT64_MAX : tn_excess(deadline_ns, tn_os_now_ns());
    VkSemaphoreWaitInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .semaphoreCount = 1,
                                .pSemaphores = &queue->timeline, .pValues = &value};
    VkResult result =
        queue->device->vk.WaitSemaphores(queue->device->handles.device, &info, timeout_ns);
    TN_TRY(result == VK_TIMEOUT ? TN_TIMED_OUT : tn_vulkan_check("vkWaitSemaphores", result));
    uint64_t known = atomic_load(&queue->waited_count);
    while (value != 0 && known < count &&
           !atomic_compare_exchange_weak(&queue->waited_count, &known, count)) {
    }
    return TN_OK;
}

static tn_status submit(tn_vulkan_queue *queue, uint64_t count) {
    tn_vulkan_device *device = queue->device;
    uint64_t value = count - queue->base_count;
    VkCommandBuffer commands[] = {queue->barrier, queue->work, queue->barrier};
    VkTimelineSemaphoreSubmitInfo values = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            .signalSemaphoreValueCount = 1,
                                            .pSignalSemaphoreValues = &value};
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .pNext = &values,
                         .commandBufferCount = queue->work != NULL ? TN_COUNT_OF(commands) : 0,
                         .pCommandBuffers = commands,
                         .signalSemaphoreCount = 1,
                         .pSignalSemaphores = &queue->timeline};
    queue->work = NULL;
    tn_mutex_lock(&device->queue_lock->mutex);
    tn_status status = TN_VK(device, QueueSubmit, device->handles.queue, 1, &info, NULL);
    tn_mutex_unlock(&device->queue_lock->mutex);
    TN_TRY(status);
    tn_steps_note_issued(&queue->steps, count);
    return TN_OK;
}

static tn_status issue(tn_queue *base, const void *kept) {
    tn_vulkan_queue *queue = queue_of(base);
    const tn_step *step = kept;
    if (step->kind == TN_STEP_SIGNAL) {
        return submit(queue, step->count);
    }
    if (step->kind == TN_STEP_RUN) {
        queue->work = step->commands;
        return TN_OK;
    }
    uint64_t done_count = 0;
    TN_TRY(read_timeline(queue, &done_count));
    tn_vulkan_retire(queue, done_count);
    return tn_vulkan_record(queue, step);
}

static void fail(tn_queue *base) {
    tn_vulkan_queue *queue = queue_of(base);
    char reason[TN_MESSAGE_BYTES];
    tn_status_save_message(&reason);
    tn_ignore(await_timeline(queue, queue->steps.issued_count, UINT64_MAX));
    tn_steps_fail(&queue->steps, reason);
}

static const tn_backlog_calls backlog_calls = {sizeof(tn_step), issue, fail, NULL};

static void free_queue(tn_vulkan_queue *queue) {
    tn_vulkan_destroy_commands(queue);
    queue->device->vk.DestroySemaphore(queue->device->handles.device, queue->timeline, NULL);
    free(queue);
}

static tn_status create_timeline(tn_vulkan_queue *queue) {
    VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    VkSemaphore made = NULL;
    TN_TRY(
        TN_VK(queue->device, CreateSemaphore, queue->device->handles.device, &info, NULL, &made));
    queue->timeline = made;
    return TN_OK;
}

static tn_status create(tn_queue *base, void *adopted) {
    (void)adopted;
    tn_vulkan_queue *queue = calloc(1, sizeof *queue);
    TN_REQUIRE_MEMORY(queue, "no host memory for a queue on %s", base->device->name);
    queue->device = tn_vulkan_device_of(base->device);
    tn_steps_initialize(&queue->steps, base, &backlog_calls);
    queue->base_count = queue->steps.issued_count;
    tn_status status = create_timeline(queue);
    status = status == TN_OK ? tn_vulkan_create_commands(queue) : status;
    if (status != TN_OK) {
        free_queue(queue);
        return status;
    }
    base->native = queue;
    return TN_OK;
}

static void destroy(tn_queue *base) {
    tn_vulkan_queue *queue = queue_of(base);
    tn_ignore(await_timeline(queue, queue->steps.issued_count, UINT64_MAX));
    free_queue(queue);
}

/* What the VkQueue already has comes before all that it gets later. */
static tn_status follow(tn_queue *base, tn_queue *other, uint64_t count) {
    bool is_ahead =
        base->device == other->device && tn_steps_get_issued(&queue_of(other)->steps) >= count;
    return is_ahead ? TN_OK : tn_fail(TN_UNSUPPORTED, "the point is not on this VkQueue");
}

/* The reset of a hung GPU also moves the timeline, past work that never ran, and Mesa's drivers
 * look for a reset only in a wait. So a count is done only once a wait for it has succeeded. */
static tn_status poll_count(tn_queue *base, uint64_t *out_count) {
    tn_vulkan_queue *queue = queue_of(base);
    /* Asked first, so that a failure comes with all that finished before it. */
    tn_status status = tn_steps_check(&queue->steps);
    uint64_t shown_count = 0;
    tn_status asked = read_timeline(queue, &shown_count);
    if (shown_count > atomic_load(&queue->waited_count)) {
        asked = await_timeline(queue, shown_count, 0);
    }
    *out_count = atomic_load(&queue->waited_count);
    return asked == TN_OK || asked == TN_TIMED_OUT ? status : asked;
}

static tn_status wait_for_count(tn_queue *base, uint64_t count, uint64_t deadline_ns) {
    TN_TRY(tn_steps_await_issue(&queue_of(base)->steps, count, deadline_ns));
    return await_timeline(queue_of(base), count, deadline_ns);
}

const tn_queue_calls tn_vulkan_queue_calls = {
    .create = create,
    .destroy = destroy,
    .copy = tn_steps_copy,
    .fill = tn_steps_fill,
    .run = tn_steps_run,
    .signal = tn_steps_signal,
    .follow = follow,
    .gate_close = tn_steps_close_gate,
    .gate_open = tn_steps_open_gate,
    .copies_only_blocks = true,
    .poll = poll_count,
    .wait = wait_for_count,
};
