/* A device block's handle is its cl_mem. Using a buffer and one of its sub-buffers at once is
 * undefined, so a slab is named in one command only, which ends before it has any. */
#include <stdlib.h>

#include "base/arithmetic.h"
#include "memory/device/opencl/device.h"

/* A pinned block's handle. */
typedef struct mapping {
    cl_mem memory;
    void *address;
} mapping;

/* Drivers differ in which error says that memory has run out. */
static tn_status check_allocation(const char *function, cl_int error) {
    tn_status status = tn_opencl_check(function, error);
    return error == CL_OUT_OF_RESOURCES ? TN_OUT_OF_MEMORY : status;
}

static tn_status create_memory(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                               cl_mem *out_memory) {
    TN_TRY(tn_device_check_room(device, kind, size_bytes));
    cl_mem_flags flags = kind == TN_MEMORY_PINNED_HOST ? CL_MEM_ALLOC_HOST_PTR : 0;
    cl_int error = CL_SUCCESS;
    *out_memory = tn_cl.CreateBuffer(tn_opencl_device_of(device)->context,
                                     CL_MEM_READ_WRITE | flags, size_bytes, NULL, &error);
    return check_allocation("clCreateBuffer", error);
}

/* Drivers put off finding memory until a buffer's first use. Migrating it there now makes a
 * shortage fail this call, where the pool can answer it, and not the user's next kernel. */
static tn_status allocate_slab(tn_device *device, uint64_t size_bytes, mapping *made,
                               tn_block *block) {
    cl_command_queue queue = tn_opencl_device_of(device)->service_queue;
    TN_TRY(create_memory(device, TN_MEMORY_DEVICE, size_bytes, &made->memory));
    cl_int error = tn_cl.EnqueueMigrateMemObjects(
        queue, 1, &made->memory, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, NULL);
    TN_TRY(check_allocation("clEnqueueMigrateMemObjects", error));
    TN_TRY(check_allocation("clFinish", tn_cl.Finish(queue)));
    block->handle = made->memory;
    return TN_OK;
}

/* OpenCL has no call that pins memory. Drivers pin a host-allocated buffer, and copy directly to
 * and from the address that it is mapped at. */
static tn_status allocate_pinned(tn_device *device, uint64_t size_bytes, uint64_t alignment_bytes,
                                 mapping *made, tn_block *block) {
    uint64_t padded_bytes = 0;
    if (!tn_checked_add(size_bytes, alignment_bytes - 1, &padded_bytes)) {
        padded_bytes = UINT64_MAX;
    }
    TN_TRY(create_memory(device, TN_MEMORY_PINNED_HOST, padded_bytes, &made->memory));
    block->handle = malloc(sizeof *made);
    TN_REQUIRE_MEMORY(block->handle, "no host memory to describe a pinned block");
    cl_int error = CL_SUCCESS;
    made->address =
        tn_cl.EnqueueMapBuffer(tn_opencl_device_of(device)->service_queue, made->memory, CL_TRUE,
                               CL_MAP_READ | CL_MAP_WRITE, 0, padded_bytes, 0, NULL, NULL, &error);
    TN_TRY(check_allocation("clEnqueueMapBuffer", error));
    uintptr_t start = (uintptr_t)made->address;
    block->host_address = (uint8_t *)made->address + (tn_round_up(start, alignment_bytes) - start);
    *(mapping *)block->handle = *made;
    return TN_OK;
}

tn_status tn_opencl_allocate(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                             uint64_t alignment_bytes, tn_block *out_block) {
    *out_block = (tn_block){.size_bytes = size_bytes, .kind = kind};
    mapping made = {0};
    tn_status status = kind == TN_MEMORY_DEVICE
                           ? allocate_slab(device, size_bytes, &made, out_block)
                           : allocate_pinned(device, size_bytes, alignment_bytes, &made, out_block);
    if (status != TN_OK && made.memory != NULL) {
        (void)tn_cl.ReleaseMemObject(made.memory);
        free(out_block->handle);
        out_block->handle = NULL;
    }
    return status;
}

void tn_opencl_free(tn_device *device, tn_block *block) {
    if (block->kind == TN_MEMORY_DEVICE) {
        (void)tn_cl.ReleaseMemObject(block->handle);
        return;
    }
    mapping *pinned = block->handle;
    cl_command_queue queue = tn_opencl_device_of(device)->service_queue;
    (void)tn_cl.EnqueueUnmapMemObject(queue, pinned->memory, pinned->address, 0, NULL, NULL);
    (void)tn_cl.Flush(queue);
    (void)tn_cl.ReleaseMemObject(pinned->memory);
    free(pinned);
}

tn_status tn_opencl_window_create(tn_device *device, const tn_block *block, uint64_t offset_bytes,
                                  uint64_t size_bytes, void **out_window) {
    (void)device;
    cl_buffer_region region = {.origin = offset_bytes, .size = size_bytes};
    cl_int error = CL_SUCCESS;
    *out_window =
        tn_cl.CreateSubBuffer(block->handle, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error);
    return tn_opencl_check("clCreateSubBuffer", error);
}

void tn_opencl_window_release(tn_device *device, void *window) {
    (void)device;
    (void)tn_cl.ReleaseMemObject(window);
}

tn_status tn_opencl_window_check(tn_device *device, void *window, uint64_t size_bytes) {
    cl_context context = NULL;
    size_t own_bytes = 0;
    TN_TRY(TN_CL(GetMemObjectInfo, window, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL));
    TN_TRY(TN_CL(GetMemObjectInfo, window, CL_MEM_SIZE, sizeof own_bytes, &own_bytes, NULL));
    if (context != tn_opencl_device_of(device)->context) {
        return tn_fail(TN_INVALID_ARGUMENT, "the cl_mem belongs to another context than this %s",
                       device->name);
    }
    if (size_bytes > own_bytes) {
        return tn_fail(TN_INVALID_ARGUMENT, "cannot borrow %llu bytes of a cl_mem that has %zu",
                       (unsigned long long)size_bytes, own_bytes);
    }
    return TN_OK;
}
