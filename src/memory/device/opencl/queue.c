/* An in-order command queue: its life, its signals, and holding it back. */
#include "memory/device/opencl/queue.h"

#include <stdlib.h>

static tn_status query(cl_command_queue commands, cl_command_queue_info what, size_t size_bytes,
                       void *out_value) {
    return TN_CL(GetCommandQueueInfo, commands, what, size_bytes, out_value, NULL);
}

static tn_status adopt_commands(const tn_device *device, cl_command_queue commands) {
    cl_context context = NULL;
    cl_device_id id = NULL;
    cl_command_queue_properties properties = 0;
    TN_TRY(query(commands, CL_QUEUE_CONTEXT, sizeof(cl_context), (void *)&context));
    TN_TRY(query(commands, CL_QUEUE_DEVICE, sizeof(cl_device_id), (void *)&id));
    TN_TRY(query(commands, CL_QUEUE_PROPERTIES, sizeof properties, &properties));
    if (context != tn_opencl_device_of(device)->context) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the command queue is of another context than %s: pass its context to "
                       "tn_opencl_device_adopt",
                       device->name);
    }
    if (id != tn_opencl_device_of(device)->id) {
        return tn_fail(TN_INVALID_ARGUMENT, "the command queue runs on another device than %s",
                       device->name);
    }
    if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "the command queue runs out of order: create it without "
                       "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE");
    }
    return TN_CL(RetainCommandQueue, commands);
}

static tn_status create_commands(const tn_device *device, cl_command_queue *out_commands) {
    const tn_opencl_device *handles = tn_opencl_device_of(device);
    cl_int error = CL_SUCCESS;
    *out_commands = tn_cl.CreateCommandQueue(handles->context, handles->id, 0, &error);
    return tn_opencl_check("clCreateCommandQueue", error);
}

static tn_status create_queue(tn_queue *queue, void *adopted) {
    tn_opencl_queue *self = calloc(1, sizeof *self);
    TN_REQUIRE_MEMORY(self, "no host memory for a queue on %s", queue->device->name);
    self->commands = adopted;
    tn_status status = adopted != NULL ? adopt_commands(queue->device, self->commands)
                                       : create_commands(queue->device, &self->commands);
    if (status != TN_OK) {
        free(self);
        return status;
    }
    queue->native = self;
    return TN_OK;
}

static void destroy_queue(tn_queue *queue) {
    tn_opencl_queue *self = tn_opencl_queue_of(queue);
    (void)tn_cl.Finish(self->commands);
    if (self->unsignalled != NULL) {
        (void)tn_cl.ReleaseEvent(self->unsignalled);
    }
    tn_timeline_clear(&self->timeline);
    (void)tn_cl.ReleaseCommandQueue(self->commands);
    free(self);
}

static tn_status poll_queue(tn_queue *queue, uint64_t *out_count) {
    return tn_timeline_poll(&tn_opencl_queue_of(queue)->timeline, out_count);
}

static tn_status wait_for_count(tn_queue *queue, uint64_t count, uint64_t deadline_ns) {
    return tn_timeline_wait(&tn_opencl_queue_of(queue)->timeline, count, deadline_ns);
}

static tn_status signal_count(tn_queue *queue, uint64_t count) {
    tn_opencl_queue *self = tn_opencl_queue_of(queue);
    cl_event event = self->unsignalled;
    self->unsignalled = NULL;
    if (event == NULL) {
        TN_TRY(tn_timeline_reserve(&self->timeline));
        TN_TRY(TN_CL(EnqueueMarkerWithWaitList, self->commands, 0, NULL, &event));
    }
    tn_status status = TN_CL(Flush, self->commands);
    tn_timeline_append(&self->timeline, status == TN_OK ? count : 0, event);
    TN_TRY(status);
    uint64_t done_count = 0;
    return poll_queue(queue, &done_count);
}

static tn_status hold_back(tn_queue *queue, cl_event event) {
    tn_opencl_queue *self = tn_opencl_queue_of(queue);
    cl_event barrier = NULL;
    TN_TRY(tn_timeline_reserve(&self->timeline));
    TN_TRY(TN_CL(EnqueueBarrierWithWaitList, self->commands, 1, &event, &barrier));
    tn_timeline_append(&self->timeline, 0, barrier);
    return TN_OK;
}

static tn_status follow_queue(tn_queue *queue, tn_queue *other, uint64_t count) {
    if (tn_opencl_device_of(queue->device)->context !=
        tn_opencl_device_of(other->device)->context) {
        return tn_fail(TN_UNSUPPORTED, "an OpenCL event cannot be used in another context");
    }
    cl_event event = NULL;
    TN_TRY(tn_timeline_retain_event(&tn_opencl_queue_of(other)->timeline, count, &event));
    if (event == NULL) {
        return TN_OK;
    }
    tn_status status = hold_back(queue, event);
    (void)tn_cl.ReleaseEvent(event);
    return status;
}

/* Completes the event first: a driver may keep a user event for as long as it has no status. */
static void open_gate(tn_queue *queue, void *gate) {
    (void)queue;
    (void)tn_cl.SetUserEventStatus(gate, CL_COMPLETE);
    (void)tn_cl.ReleaseEvent(gate);
}

static tn_status close_gate(tn_queue *queue, void **out_gate) {
    cl_int error = CL_SUCCESS;
    cl_event gate = tn_cl.CreateUserEvent(tn_opencl_device_of(queue->device)->context, &error);
    TN_TRY(tn_opencl_check("clCreateUserEvent", error));
    tn_status status = hold_back(queue, gate);
    if (status != TN_OK) {
        open_gate(queue, gate);
        return status;
    }
    *out_gate = gate;
    return TN_OK;
}

const tn_queue_calls tn_opencl_queue_calls = {
    .create = create_queue,
    .destroy = destroy_queue,
    .copy = tn_opencl_copy,
    .fill = tn_opencl_fill,
    .signal = signal_count,
    .follow = follow_queue,
    .gate_close = close_gate,
    .gate_open = open_gate,
    .map = tn_opencl_map,
    .unmap = tn_opencl_unmap,
    .poll = poll_queue,
    .wait = wait_for_count,
};
