/* A buffer's OpenCL handle. A build without the backend gets the other OpenCL calls here too, so
 * that every build exports the same functions. */
#include "tenure/opencl.h"

#include "runtime/tensor/interop/native.h"

tn_status tn_opencl_buffer_get_native(tn_buffer *buffer, struct _cl_mem **out_memory) {
    TN_REQUIRE(out_memory);
    *out_memory = NULL;
    tn_location location;
    TN_TRY(tn_native_locate(buffer, TN_DLPACK_OPENCL, "an OpenCL", &location));
    *out_memory = location.window;
    return TN_OK;
}

#ifndef TN_HAVE_OPENCL

/* Counting the devices fails, and says what the build lacks. */
static tn_status unavailable(void) {
    uint32_t count = 0;
    return tn_device_count("opencl", &count);
}

tn_status tn_opencl_device_adopt(struct _cl_context *context, struct _cl_device_id *id,
                                 tn_device **out_device) {
    (void)context, (void)id;
    TN_REQUIRE(out_device);
    *out_device = NULL;
    return unavailable();
}

tn_status tn_opencl_queue_adopt(tn_device *device, struct _cl_command_queue *commands,
                                tn_queue **out_queue) {
    (void)device, (void)commands;
    TN_REQUIRE(out_queue);
    *out_queue = NULL;
    return unavailable();
}

tn_status tn_opencl_device_get_native(tn_device *device, struct _cl_context **out_context,
                                      struct _cl_device_id **out_id) {
    (void)device;
    TN_REQUIRE(out_context);
    *out_context = NULL;
    TN_REQUIRE(out_id);
    *out_id = NULL;
    return unavailable();
}

tn_status tn_opencl_queue_get_native(tn_queue *queue, struct _cl_command_queue **out_commands) {
    (void)queue;
    TN_REQUIRE(out_commands);
    *out_commands = NULL;
    return unavailable();
}

tn_status tn_opencl_check_launch(tn_device *device, struct _cl_kernel *kernel, uint32_t axis_count,
                                 const size_t *local_size) {
    (void)device, (void)kernel, (void)axis_count, (void)local_size;
    return unavailable();
}

#endif
