/* A program's own context, queue, memory and kernel. */
#include "native.h"

enum {
    ITEMS = 64,
    SIZE_BYTES = ITEMS * sizeof(uint32_t)
};

static void own_kernel_runs_on_an_adopted_context_and_queue_that_tenure_keeps_alive(void **state) {
    fixture *f = *state;
    cl_device_id id = native_id(f->device);
    cl_context context = native_create_context(id);
    cl_command_queue commands = native_create_commands(context, id, CL_QUEUE_PROFILING_ENABLE);
    tn_device *device = NULL;
    tn_queue *queue = NULL;
    tn_pool *pool = NULL;
    assert_ok(tn_opencl_device_adopt(context, id, &device));
    assert_ok(tn_opencl_queue_adopt(device, commands, &queue));
    assert_ok(tn_pool_create(device, NULL, &pool));
    assert_ptr_equal(native_context(device), context);
    assert_ptr_equal(native_commands(queue), commands);
    assert_cl(clReleaseCommandQueue(commands));
    assert_cl(clReleaseContext(context));

    cl_kernel kernel = native_create_kernel(device, "count");
    tn_buffer *neighbour = native_create_buffer(pool, SIZE_BYTES);
    tn_buffer *counts = native_create_buffer(pool, SIZE_BYTES);
    native_fill(queue, neighbour, 5);
    native_fill(queue, counts, 41);
    assert_ok(native_launch(queue, kernel, counts, 1, (size_t[]){ITEMS}));
    native_assert_filled(queue, counts, 42);
    native_assert_filled(queue, neighbour, 5);

    assert_cl(clReleaseKernel(kernel));
    tn_device_release(device);
    tn_queue_release(queue);
    tn_pool_release(pool);
    tn_buffer_release(counts);
    tn_buffer_release(neighbour);
}

static void buffer_released_under_a_pending_kernel_is_not_reused_until_it_has_run(void **state) {
    fixture *f = *state;
    tn_queue *other = fixture_create_queue(f);
    cl_kernel kernel = native_create_kernel(f->device, "count");
    tn_buffer *released = native_create_buffer(f->pool, SIZE_BYTES);
    cl_event block = native_block(f->queue);
    assert_ok(native_launch(f->queue, kernel, released, 1, (size_t[]){ITEMS}));
    tn_buffer_release(released);

    tn_buffer *next = native_create_buffer(f->pool, SIZE_BYTES);
    native_fill(other, next, 9);
    assert_ok(tn_queue_finish(other, TN_WAIT_FOREVER));
    native_end_event(block, CL_COMPLETE);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    native_assert_filled(other, next, 9);

    tn_buffer_release(next);
    tn_queue_release(other);
    assert_cl(clReleaseKernel(kernel));
}

static void release_memory(void *memory) {
    assert_cl(clReleaseMemObject(memory));
}

static void borrowed_memory_is_used_as_it_is(void **state) {
    fixture *f = *state;
    cl_mem memory =
        clCreateBuffer(native_context(f->device), CL_MEM_READ_WRITE, SIZE_BYTES, NULL, NULL);
    tn_buffer *buffer = NULL;
    assert_ok(tn_buffer_borrow(f->device, memory, SIZE_BYTES, 0, release_memory, memory, &buffer));
    assert_ptr_equal(native_memory(buffer), memory);
    native_fill(f->queue, buffer, 3);
    native_assert_filled(f->queue, buffer, 3);
    tn_buffer_release(buffer);
}

static void memory_that_is_too_short_or_of_another_context_is_not_borrowed(void **state) {
    fixture *f = *state;
    cl_mem memory = clCreateBuffer(native_context(f->device), CL_MEM_READ_WRITE, 64, NULL, NULL);
    tn_device *other = NULL;
    tn_buffer *buffer = NULL;
    assert_status(tn_buffer_borrow(f->device, memory, 65, 0, NULL, NULL, &buffer),
                  TN_INVALID_ARGUMENT);
    assert_message_has("that has 64");
    assert_ok(fixture_open_device(&other));
    assert_status(tn_buffer_borrow(other, memory, 64, 0, release_memory, memory, &buffer),
                  TN_INVALID_ARGUMENT);
    assert_message_has("another context");
    assert_true(tn_buffer_get_size(buffer) == 0 && tn_buffer_get_device(buffer) == NULL);
    tn_device_release(other);
}

static void buffers_handle_is_stable_and_of_its_size_or_null_if_empty(void **state) {
    fixture *f = *state;
    tn_buffer *buffer = native_create_buffer(f->pool, 1001);
    tn_buffer *empty = native_create_buffer(f->pool, 0);
    cl_mem memory = native_memory(buffer);
    size_t size_bytes = 0;
    assert_cl(clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size_bytes, &size_bytes, NULL));
    assert_int_equal(size_bytes, 1001);
    assert_ptr_equal(native_memory(buffer), memory);
    assert_null(native_memory(empty));
    tn_buffer_release(empty);
    tn_buffer_release(buffer);
}

static void assert_queue_refused(tn_device *device, cl_command_queue commands, const char *reason) {
    tn_queue *queue = NULL;
    assert_status(tn_opencl_queue_adopt(device, commands, &queue), TN_INVALID_ARGUMENT);
    assert_message_has(reason);
    assert_null(queue);
    assert_cl(clReleaseCommandQueue(commands));
}

static void out_of_order_queue_is_refused(void **state) {
    fixture *f = *state;
    cl_command_queue commands =
        clCreateCommandQueue(native_context(f->device), native_id(f->device),
                             CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    if (commands == NULL) {
        skip_because("the device has no out-of-order queues");
    }
    assert_queue_refused(f->device, commands, "out of order");
}

static void queue_of_a_foreign_context_is_refused(void **state) {
    fixture *f = *state;
    cl_device_id id = native_id(f->device);
    cl_context foreign = native_create_context(id);
    assert_queue_refused(f->device, native_create_commands(foreign, id, 0), "another context");
    assert_cl(clReleaseContext(foreign));
}

static void second_device_of_a_context_is_told_from_the_first(void **state) {
    fixture *f = *state;
    tn_device *second = NULL;
    if (tn_device_open("opencl:1", &second) != TN_OK) {
        skip_because(tn_status_message());
    }
    cl_device_id ids[] = {native_id(f->device), native_id(second)};
    tn_device_release(second);
    cl_context both = clCreateContext(NULL, 2, ids, NULL, NULL, NULL);
    if (both == NULL) {
        skip_because("the first two devices cannot share a context");
    }
    assert_status(tn_opencl_device_adopt(native_context(f->device), ids[1], &second),
                  TN_INVALID_ARGUMENT);
    assert_message_has("not one of the context's devices");

    assert_ok(tn_opencl_device_adopt(both, ids[1], &second));
    assert_string_equal(second->name, "opencl:1");
    assert_queue_refused(second, native_create_commands(both, ids[0], 0), "another device");
    tn_device_release(second);
    assert_cl(clReleaseContext(both));
}

static void sub_device_takes_the_name_of_its_whole(void **state) {
    fixture *f = *state;
    const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1,
                                                     CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    cl_device_id part = NULL;
    if (clCreateSubDevices(native_id(f->device), one_unit, 1, &part, NULL) != CL_SUCCESS) {
        skip_because("the device cannot be divided");
    }
    tn_device *device = NULL;
    cl_context context = native_create_context(part);
    assert_ok(tn_opencl_device_adopt(context, part, &device));
    assert_string_equal(device->name, f->device->name);
    tn_device_release(device);
    assert_cl(clReleaseContext(context));
    assert_cl(clReleaseDevice(part));
}

static void host_objects_and_pinned_memory_have_no_handles(void **state) {
    fixture *f = *state;
    cl_context context = NULL;
    cl_device_id id = NULL;
    cl_mem memory = NULL;
    tn_queue *queue = NULL;
    assert_status(tn_opencl_device_get_native(f->host, &context, &id), TN_INVALID_ARGUMENT);
    assert_message_has("host is not an OpenCL device");
    assert_status(tn_opencl_queue_adopt(f->host, native_commands(f->queue), &queue),
                  TN_INVALID_ARGUMENT);

    tn_pool *pinned = fixture_create_pool(f, (tn_pool_options){.flags = TN_POOL_PINNED_HOST});
    tn_pool *pools[] = {f->host_pool, pinned};
    const char *reasons[] = {"not an OpenCL device", "is pinned host memory"};
    for (size_t i = 0; i < TN_COUNT_OF(pools); i++) {
        tn_buffer *buffer = native_create_buffer(pools[i], SIZE_BYTES);
        assert_status(tn_opencl_buffer_get_native(buffer, &memory), TN_INVALID_ARGUMENT);
        assert_message_has(reasons[i]);
        tn_buffer_release(buffer);
    }
    tn_pool_release(pinned);
}

static void adopting_takes_nothing_whichever_driver_call_fails(void **state) {
    fixture *f = *state;
    uint64_t objects = tn_spy_live_objects();
    bool fired = true;
    for (uint64_t nth_call = 1; fired; nth_call++) {
        tn_device *device = NULL;
        tn_queue *queue = NULL;
        tn_spy_fail(nth_call, true);
        tn_status status =
            tn_opencl_device_adopt(native_context(f->device), native_id(f->device), &device);
        if (status == TN_OK) {
            status = tn_opencl_queue_adopt(device, native_commands(f->queue), &queue);
        }
        fired = driver_disarm();
        assert_int_equal(status != TN_OK, fired);
        tn_queue_release(queue);
        tn_device_release(device);
        assert_int_equal(tn_spy_live_objects(), objects);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        native_test(own_kernel_runs_on_an_adopted_context_and_queue_that_tenure_keeps_alive),
        native_test(buffer_released_under_a_pending_kernel_is_not_reused_until_it_has_run),
        native_test(borrowed_memory_is_used_as_it_is),
        native_test(memory_that_is_too_short_or_of_another_context_is_not_borrowed),
        native_test(buffers_handle_is_stable_and_of_its_size_or_null_if_empty),
        native_test(out_of_order_queue_is_refused),
        native_test(queue_of_a_foreign_context_is_refused),
        native_test(second_device_of_a_context_is_told_from_the_first),
        native_test(sub_device_takes_the_name_of_its_whole),
        native_test(host_objects_and_pinned_memory_have_no_handles),
        native_test(adopting_takes_nothing_whichever_driver_call_fails),
    };
    return fixture_run(tests);
}
