#include "native.h"

static const char *source =
    "#define ITEM (get_global_id(1) * get_global_size(0) + get_global_id(0))\n"
    "kernel void count(global uint *counts) { counts[ITEM]++; }\n"
    "kernel __attribute__((reqd_work_group_size(8, 4, 1)))\n"
    "void count_8_by_4(global uint *counts) { counts[ITEM]++; }\n";

int native_teardown(void **state) {
    int result = fixture_teardown(state);
    tn_spy_set_limits((tn_spy_limits){0});
    return result;
}

void native_reopen(fixture *f, tn_spy_limits limits) {
    tn_queue_release(f->queue);
    tn_pool_release(f->pool);
    tn_device_release(f->device);
    tn_spy_set_limits(limits);
    assert_ok(fixture_open_device(&f->device));
    f->pool = fixture_create_pool(f, (tn_pool_options){0});
    f->queue = fixture_create_queue(f);
}

cl_context native_context(tn_device *device) {
    cl_context context = NULL;
    cl_device_id id = NULL;
    assert_ok(tn_opencl_device_get_native(device, &context, &id));
    return context;
}

cl_device_id native_id(tn_device *device) {
    cl_context context = NULL;
    cl_device_id id = NULL;
    assert_ok(tn_opencl_device_get_native(device, &context, &id));
    return id;
}

cl_command_queue native_commands(tn_queue *queue) {
    cl_command_queue commands = NULL;
    assert_ok(tn_opencl_queue_get_native(queue, &commands));
    return commands;
}

cl_mem native_memory(tn_buffer *buffer) {
    cl_mem memory = NULL;
    assert_ok(tn_opencl_buffer_get_native(buffer, &memory));
    return memory;
}

cl_context native_create_context(cl_device_id id) {
    cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    assert_non_null(context);
    return context;
}

cl_command_queue native_create_commands(cl_context context, cl_device_id id,
                                        cl_command_queue_properties properties) {
    cl_command_queue commands = clCreateCommandQueue(context, id, properties, NULL);
    assert_non_null(commands);
    return commands;
}

tn_buffer *native_create_buffer(tn_pool *pool, uint64_t size_bytes) {
    tn_buffer *buffer = NULL;
    assert_ok(tn_buffer_create(pool, size_bytes, NULL, &buffer));
    return buffer;
}

cl_kernel native_create_kernel(tn_device *device, const char *name) {
    cl_device_id id = native_id(device);
    cl_program program = clCreateProgramWithSource(native_context(device), 1, &source, NULL, NULL);
    assert_cl(clBuildProgram(program, 1, &id, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    assert_non_null(kernel);
    assert_cl(clReleaseProgram(program));
    return kernel;
}

cl_event native_block(tn_queue *queue) {
    cl_event event = clCreateUserEvent(native_context(tn_queue_get_device(queue)), NULL);
    assert_cl(clEnqueueBarrierWithWaitList(native_commands(queue), 1, &event, NULL));
    return event;
}

void native_end_event(cl_event event, cl_int status) {
    assert_cl(clSetUserEventStatus(event, status));
    assert_cl(clReleaseEvent(event));
}

tn_status native_launch(tn_queue *queue, cl_kernel kernel, tn_buffer *buffer, uint32_t axis_count,
                        const size_t *shape) {
    TN_TRY(tn_opencl_check_launch(tn_queue_get_device(queue), kernel, axis_count, shape));
    cl_mem memory = native_memory(buffer);
    assert_ok(tn_buffer_prepare_use(buffer, queue));
    assert_cl(clSetKernelArg(kernel, 0, sizeof(cl_mem), (void *)&memory));
    assert_cl(clEnqueueNDRangeKernel(native_commands(queue), kernel, axis_count, NULL, shape, shape,
                                     0, NULL, NULL));
    tn_point point;
    assert_ok(tn_queue_mark(queue, &point));
    return tn_buffer_record_use(buffer, point);
}

void native_fill(tn_queue *queue, tn_buffer *buffer, uint32_t value) {
    assert_ok(
        tn_buffer_fill(queue, buffer, 0, tn_buffer_get_size(buffer), &value, sizeof value, NULL));
}

void native_assert_filled(tn_queue *queue, tn_buffer *buffer, uint32_t value) {
    uint64_t size_bytes = tn_buffer_get_size(buffer);
    uint32_t *values = test_malloc(size_bytes);
    assert_ok(tn_buffer_read(queue, values, buffer, 0, size_bytes));
    for (size_t i = 0; i < size_bytes / sizeof value; i++) {
        assert_int_equal(values[i], value);
    }
    test_free(values);
}
