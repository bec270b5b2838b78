/* The calls that queue a command. */
#include <stdlib.h>
#include <string.h>

#include "layer.h"

#define WAITS cl_uint wait_count, const cl_event *waits, cl_event *out_event
#define PASS_WAITS wait_count, waits, out_event

/* `first` and `second` are the buffers that the command uses, or NULL. */
static cl_int admit(cl_mem first, cl_mem second) {
    if (ledger_has_sub_buffers(first) || ledger_has_sub_buffers(second)) {
        return CL_INVALID_OPERATION;
    }
    return ledger_command_fails() ? INJECTED_ERROR : CL_SUCCESS;
}

static cl_int note_event(cl_int error, const cl_event *event) {
    if (error == CL_SUCCESS && event != NULL) {
        ledger_hold(TN_SPY_EVENT, *event, NULL);
    }
    return error;
}

#define RETURN_COMMAND(first, second, call)                                                        \
    cl_int refusal = admit(first, second);                                                         \
    return refusal != CL_SUCCESS ? refusal : note_event(driver->call, out_event)

static cl_int spy_read(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset,
                       size_t size, void *host, WAITS) {
    RETURN_COMMAND(memory, NULL,
                   clEnqueueReadBuffer(queue, memory, blocking, offset, size, host, PASS_WAITS));
}

static void free_source(cl_event event, cl_int status, void *source) {
    (void)event, (void)status;
    free(source);
}

/* Reads the source at once, as a driver may. */
static cl_int write_snapshot(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset,
                             size_t size, const void *host, WAITS) {
    void *source = malloc(size);
    if (source == NULL) {
        return CL_OUT_OF_HOST_MEMORY;
    }
    cl_event event = NULL;
    cl_int error =
        driver->clEnqueueWriteBuffer(queue, memory, blocking, offset, size,
                                     memcpy(source, host, size), wait_count, waits, &event);
    if (error != CL_SUCCESS) {
        free(source);
        return error;
    }
    driver->clSetEventCallback(event, CL_COMPLETE, free_source, source);
    if (out_event == NULL) {
        return driver->clReleaseEvent(event);
    }
    *out_event = event;
    return CL_SUCCESS;
}

static cl_int spy_write(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset,
                        size_t size, const void *host, WAITS) {
    __typeof__(write_snapshot) *write =
        limits.reads_at_enqueue ? write_snapshot : driver->clEnqueueWriteBuffer;
    cl_int refusal = admit(memory, NULL);
    return refusal != CL_SUCCESS
               ? refusal
               : note_event(write(queue, memory, blocking, offset, size, host, PASS_WAITS),
                            out_event);
}

static cl_int spy_copy(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                       size_t to_offset, size_t size, WAITS) {
    RETURN_COMMAND(from, to,
                   clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, PASS_WAITS));
}

static cl_int spy_fill(cl_command_queue queue, cl_mem memory, const void *pattern, size_t width,
                       size_t offset, size_t size, WAITS) {
    RETURN_COMMAND(memory, NULL,
                   clEnqueueFillBuffer(queue, memory, pattern, width, offset, size, PASS_WAITS));
}

static cl_int spy_migrate(cl_command_queue queue, cl_uint count, const cl_mem *memories,
                          cl_mem_migration_flags flags, WAITS) {
    RETURN_COMMAND(memories[0], NULL,
                   clEnqueueMigrateMemObjects(queue, count, memories, flags, PASS_WAITS));
}

static cl_int spy_marker(cl_command_queue queue, WAITS) {
    RETURN_COMMAND(NULL, NULL, clEnqueueMarkerWithWaitList(queue, PASS_WAITS));
}

static cl_int spy_barrier(cl_command_queue queue, WAITS) {
    RETURN_COMMAND(NULL, NULL, clEnqueueBarrierWithWaitList(queue, PASS_WAITS));
}

static cl_int spy_launch(cl_command_queue queue, cl_kernel kernel, cl_uint axis_count,
                         const size_t *offset, const size_t *global, const size_t *local, WAITS) {
    size_t items = 1;
    for (cl_uint axis = 0; local != NULL && axis < axis_count; axis++) {
        items *= local[axis];
    }
    cl_int error = admit(NULL, NULL);
    if (error != CL_SUCCESS) {
        return error;
    }
    if (limits.kernel_work_group_size != 0 && items > limits.kernel_work_group_size) {
        return CL_INVALID_WORK_GROUP_SIZE;
    }
    return note_event(driver->clEnqueueNDRangeKernel(queue, kernel, axis_count, offset, global,
                                                     local, PASS_WAITS),
                      out_event);
}

static cl_int spy_set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    if (size == sizeof(cl_mem) && value != NULL && ledger_has_sub_buffers(*(const cl_mem *)value)) {
        return CL_INVALID_OPERATION;
    }
    return driver->clSetKernelArg(kernel, index, size, value);
}

static void *spy_map(cl_command_queue queue, cl_mem memory, cl_bool blocking, cl_map_flags flags,
                     size_t offset, size_t size, WAITS, cl_int *out_error) {
    cl_int error = admit(memory, NULL);
    if (error != CL_SUCCESS) {
        return refuse(error, out_error);
    }
    void *address = driver->clEnqueueMapBuffer(queue, memory, blocking, flags, offset, size,
                                               PASS_WAITS, out_error);
    ledger_hold(TN_SPY_MAPPING, address, NULL);
    note_event(address != NULL ? CL_SUCCESS : CL_MAP_FAILURE, out_event);
    return address;
}

static cl_int spy_unmap(cl_command_queue queue, cl_mem memory, void *address, WAITS) {
    ledger_drop(address);
    return note_event(driver->clEnqueueUnmapMemObject(queue, memory, address, PASS_WAITS),
                      out_event);
}

void watch_commands(cl_icd_dispatch *table) {
    table->clEnqueueReadBuffer = spy_read;
    table->clEnqueueWriteBuffer = spy_write;
    table->clEnqueueCopyBuffer = spy_copy;
    table->clEnqueueFillBuffer = spy_fill;
    table->clEnqueueMigrateMemObjects = spy_migrate;
    table->clEnqueueMarkerWithWaitList = spy_marker;
    table->clEnqueueBarrierWithWaitList = spy_barrier;
    table->clEnqueueNDRangeKernel = spy_launch;
    table->clSetKernelArg = spy_set_argument;
    table->clEnqueueMapBuffer = spy_map;
    table->clEnqueueUnmapMemObject = spy_unmap;
}
