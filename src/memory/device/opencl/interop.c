/* The public calls that pass OpenCL's handles in and out. */
#include "tenure/opencl.h"

#include <inttypes.h>

#include "memory/device/launch.h"
#include "memory/device/opencl/queue.h"

enum {
    KERNEL_NAME_BYTES = 1024
};

static tn_status check_device(const tn_device *device) {
    if (device->backend != &tn_opencl_backend) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s is not an OpenCL device", device->name);
    }
    return tn_device_check(device);
}

tn_status tn_opencl_device_adopt(cl_context context, cl_device_id id, tn_device **out_device) {
    TN_REQUIRE(out_device);
    *out_device = NULL;
    TN_REQUIRE(context);
    TN_REQUIRE(id);
    tn_opencl_device theirs = {.context = context, .id = id};
    return tn_device_create(&tn_opencl_backend, 0, &theirs, out_device);
}

tn_status tn_opencl_queue_adopt(tn_device *device, cl_command_queue commands,
                                tn_queue **out_queue) {
    TN_REQUIRE(out_queue);
    *out_queue = NULL;
    TN_REQUIRE(device);
    TN_REQUIRE(commands);
    TN_TRY(check_device(device));
    return tn_queue_adopt(device, commands, out_queue);
}

tn_status tn_opencl_device_get_native(tn_device *device, cl_context *out_context,
                                      cl_device_id *out_id) {
    TN_REQUIRE(out_context);
    *out_context = NULL;
    TN_REQUIRE(out_id);
    *out_id = NULL;
    TN_REQUIRE(device);
    TN_TRY(check_device(device));
    *out_context = tn_opencl_device_of(device)->context;
    *out_id = tn_opencl_device_of(device)->id;
    return TN_OK;
}

tn_status tn_opencl_queue_get_native(tn_queue *queue, cl_command_queue *out_commands) {
    TN_REQUIRE(out_commands);
    *out_commands = NULL;
    TN_REQUIRE(queue);
    TN_TRY(check_device(queue->device));
    atomic_store(&queue->is_lent, true);
    *out_commands = tn_opencl_queue_of(queue)->commands;
    return TN_OK;
}

static tn_status check_shape(const tn_device *device, cl_kernel kernel,
                             const uint64_t shape[TN_LAUNCH_AXES]) {
    cl_device_id id = tn_opencl_device_of(device)->id;
    char name[KERNEL_NAME_BYTES] = "";
    size_t limit = 0;
    size_t required[TN_LAUNCH_AXES] = {0}; /* Zeros if any shape will do. */
    TN_TRY(TN_CL(GetKernelWorkGroupInfo, kernel, id, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit,
                 &limit, NULL));
    TN_TRY(TN_CL(GetKernelWorkGroupInfo, kernel, id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                 sizeof required, required, NULL));
    /* The name only serves the message, so one that is too long is no reason to refuse. */
    bool named =
        tn_cl.GetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL) == CL_SUCCESS;
    const char *shown = named ? name : "the kernel";
    TN_TRY(tn_launch_check(device, shown, limit, shape));
    if (required[0] != 0 &&
        (required[0] != shape[0] || required[1] != shape[1] || required[2] != shape[2])) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "cannot launch %.128s on %s with a work group of %" PRIu64 " x %" PRIu64
                       " x %" PRIu64 ": it was compiled for %zu x %zu x %zu",
                       shown, device->name, shape[0], shape[1], shape[2], required[0], required[1],
                       required[2]);
    }
    return TN_OK;
}

tn_status tn_opencl_check_launch(tn_device *device, cl_kernel kernel, uint32_t axis_count,
                                 const size_t *local_size) {
    TN_REQUIRE(device);
    TN_REQUIRE(kernel);
    TN_REQUIRE(local_size);
    TN_TRY(check_device(device));
    if (axis_count < 1 || axis_count > TN_LAUNCH_AXES) {
        return tn_fail(TN_INVALID_ARGUMENT, "a work group has 1 to 3 axes, not %u", axis_count);
    }
    uint64_t shape[TN_LAUNCH_AXES] = {1, 1, 1};
    for (uint32_t axis = 0; axis < axis_count; axis++) {
        shape[axis] = local_size[axis];
    }
    return check_shape(device, kernel, shape);
}
