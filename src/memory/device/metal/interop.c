/* The public calls that pass Metal's objects in and out. */
#include "tenure/metal.h"

#include "memory/device/launch.h"
#include "memory/device/metal/queue.h"

static tn_status check_device(const tn_device *device) {
    if (device->backend != &tn_metal_backend) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s is not a Metal device", device->name);
    }
    return tn_device_check(device);
}

tn_status tn_metal_device_adopt(void *mtl_device, tn_device **out_device) {
    TN_REQUIRE(out_device);
    *out_device = NULL;
    TN_REQUIRE(mtl_device);
    return tn_device_create(&tn_metal_backend, 0, mtl_device, out_device);
}

tn_status tn_metal_device_get_native(tn_device *device, void **out_mtl_device) {
    TN_REQUIRE(out_mtl_device);
    *out_mtl_device = NULL;
    TN_REQUIRE(device);
    TN_TRY(check_device(device));
    *out_mtl_device = device->native;
    return TN_OK;
}

tn_status tn_metal_queue_get_native(tn_queue *queue, void **out_command_queue) {
    TN_REQUIRE(out_command_queue);
    *out_command_queue = NULL;
    TN_REQUIRE(queue);
    TN_TRY(check_device(queue->device));
    tn_metal_queue *native = queue->native;
    atomic_store(&native->is_handed_out, true);
    *out_command_queue = native->object;
    return TN_OK;
}

tn_status tn_metal_queue_submit(tn_queue *queue, void *command_buffer, tn_point *out_point) {
    TN_REQUIRE(out_point);
    *out_point = (tn_point){0};
    TN_REQUIRE(queue);
    TN_REQUIRE(command_buffer);
    TN_TRY(check_device(queue->device));
    TN_TRY(tn_metal_check_commands(queue->native, command_buffer));
    tn_point behind = {queue->id, tn_excess(tn_queue_get_latest(queue).count, TN_METAL_MOST_AHEAD)};
    TN_TRY(tn_point_await(behind, UINT64_MAX));
    return tn_queue_submit_commands(queue, command_buffer, out_point);
}

tn_status tn_metal_check_launch(tn_device *device, void *pipeline, uint64_t width, uint64_t height,
                                uint64_t depth) {
    TN_REQUIRE(device);
    TN_REQUIRE(pipeline);
    TN_TRY(check_device(device));
    TN_METAL_POOL();
    if (!tn_metal_device_is(device, TN_SEND(pipeline, pipeline_device))) {
        return tn_fail(TN_INVALID_ARGUMENT, "the pipeline is of another device than %s",
                       device->name);
    }
    return tn_launch_check(device, "the pipeline", TN_SEND(pipeline, group_size),
                           (const uint64_t[]){width, height, depth});
}
