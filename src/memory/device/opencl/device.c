/* Finding, opening and describing OpenCL devices. They are numbered across all platforms, in the
 * loader's order. */
#include "memory/device/opencl/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "memory/device/opencl/program.h"
#include "memory/device/opencl/queue.h"

enum {
    MOST_PLATFORMS = 32,
    MOST_DEVICES = 256,
    MOST_AXES = 16,
    TEXT_BYTES = 1024,
    NO_PLATFORM_ERROR = -1001 /* CL_PLATFORM_NOT_FOUND_KHR, from the loader's extension. */
};

typedef struct device_list {
    uint32_t count;
    cl_device_id ids[MOST_DEVICES];
} device_list;

static tn_status ask_platforms(device_list *list) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    cl_int error = tn_cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count);
    if (error == NO_PLATFORM_ERROR || (error == CL_SUCCESS && platform_count == 0)) {
        return tn_fail(TN_UNAVAILABLE, "the OpenCL loader found no platform: install your device's "
                                       "driver (for the CPU, Debian: pocl-opencl-icd)");
    }
    TN_TRY(tn_opencl_check("clGetPlatformIDs", error));
    cl_int reason = CL_DEVICE_NOT_FOUND;
    for (cl_uint i = 0; i < tn_min(platform_count, MOST_PLATFORMS); i++) {
        cl_uint room = MOST_DEVICES - list->count;
        cl_uint found = 0;
        error = tn_cl.GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, list->ids + list->count,
                                   &found);
        /* One broken driver must not hide the devices of the others. */
        if (error == CL_SUCCESS) {
            list->count += (uint32_t)tn_min(found, room);
        } else if (error != CL_DEVICE_NOT_FOUND) {
            reason = error;
        }
    }
    if (list->count == 0) {
        return tn_fail(TN_UNAVAILABLE,
                       "no OpenCL platform has a device (%u found; clGetDeviceIDs gave %s)",
                       platform_count, tn_opencl_error_name(reason));
    }
    return TN_OK;
}

static tn_status list_devices(device_list *out_list) {
    /* A driver starts inside the first of these calls, and may show no device to a second caller
     * until it has. */
    static tn_mutex listing;
    out_list->count = 0;
    TN_TRY(tn_opencl_load());
    tn_mutex_lock(&listing);
    tn_status status = ask_platforms(out_list);
    tn_mutex_unlock(&listing);
    return status;
}

static tn_status count_devices(uint32_t *out_count) {
    device_list list;
    tn_status status = list_devices(&list);
    *out_count = list.count;
    return status;
}

static tn_status query(cl_device_id id, cl_device_info what, size_t size_bytes, void *out_value) {
    return TN_CL(GetDeviceInfo, id, what, size_bytes, out_value, NULL);
}

static tn_status describe_limits(tn_device *device, cl_device_id id) {
    cl_uint alignment_bits = 0;
    size_t group_size = 0;
    size_t shape[MOST_AXES] = {1, 1, 1};
    TN_TRY(query(id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(cl_ulong), &device->total_bytes));
    TN_TRY(
        query(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof(cl_ulong), &device->max_allocation_bytes));
    TN_TRY(query(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof alignment_bits, &alignment_bits));
    TN_TRY(query(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof group_size, &group_size));
    TN_TRY(query(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof shape, shape));
    cl_bool is_unified = CL_FALSE;
    TN_TRY(query(id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof is_unified, &is_unified));
    device->is_integrated = is_unified != CL_FALSE;
    device->alignment_bytes = tn_max(alignment_bits / 8, 1);
    if (!tn_is_power_of_two(device->alignment_bytes)) {
        return tn_fail(TN_UNSUPPORTED, "%s aligns buffers to %u bits, which is no power of two",
                       device->description, alignment_bits);
    }
    device->max_work_group_size = group_size;
    for (size_t axis = 0; axis < TN_COUNT_OF(device->max_work_group_shape); axis++) {
        device->max_work_group_shape[axis] = shape[axis];
    }
    return TN_OK;
}

static tn_status describe(tn_device *device, cl_device_id id) {
    char text[TEXT_BYTES] = "";
    TN_TRY(query(id, CL_DEVICE_NAME, sizeof text - 1, text));
    (void)snprintf(device->description, sizeof device->description, "%.*s",
                   (int)sizeof device->description - 1, text);
    TN_TRY(query(id, CL_DEVICE_VERSION, sizeof text - 1, text));
    if (strstr(text, "OpenCL 1.0") == text || strstr(text, "OpenCL 1.1") == text) {
        return tn_fail(TN_UNSUPPORTED, "%s offers %.10s, and Tenure needs 1.2 or later",
                       device->description, text);
    }
    device->dlpack_type = TN_DLPACK_OPENCL;
    return describe_limits(device, id);
}

static tn_status create_context(uint32_t index, cl_device_id *out_id, cl_context *out_context) {
    device_list list;
    TN_TRY(list_devices(&list));
    if (index >= list.count) {
        return tn_fail(TN_UNAVAILABLE, "there is no device opencl:%u", index);
    }
    cl_platform_id platform = NULL;
    *out_id = list.ids[index];
    TN_TRY(query(*out_id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), (void *)&platform));
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_int error = CL_SUCCESS;
    *out_context = tn_cl.CreateContext(properties, 1, out_id, NULL, NULL, &error);
    return tn_opencl_check("clCreateContext", error);
}

/* A sub-device takes the number of the device that it was cut from. */
static tn_status find_index(cl_device_id id, uint32_t *out_index) {
    device_list list;
    TN_TRY(list_devices(&list));
    while (id != NULL) {
        for (uint32_t index = 0; index < list.count; index++) {
            if (list.ids[index] == id) {
                *out_index = index;
                return TN_OK;
            }
        }
        TN_TRY(query(id, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), (void *)&id));
    }
    return tn_fail(TN_INVALID_ARGUMENT, "the OpenCL loader does not list this cl_device_id");
}

/* Stores each handle once it holds a reference to it. */
static tn_status take_handles(tn_device *device, const tn_opencl_device *adopted,
                              tn_opencl_device *handles) {
    cl_device_id id = NULL;
    if (adopted != NULL) {
        id = adopted->id;
        TN_TRY(find_index(id, &device->index));
        TN_TRY(TN_CL(RetainContext, adopted->context));
        handles->context = adopted->context;
    } else {
        TN_TRY(create_context(device->index, &id, &handles->context));
    }
    TN_TRY(describe(device, id));
    TN_TRY(TN_CL(RetainDevice, id));
    handles->id = id;

    cl_int error = CL_SUCCESS;
    handles->service_queue = tn_cl.CreateCommandQueue(handles->context, id, 0, &error);
    if (error == CL_INVALID_DEVICE) {
        return tn_fail(TN_INVALID_ARGUMENT, "the cl_device_id is not one of the context's devices");
    }
    return tn_opencl_check("clCreateCommandQueue", error);
}

static void close_device(tn_device *device) {
    tn_opencl_device *handles = tn_opencl_device_of(device);
    tn_opencl_release_programs(handles);
    if (handles->service_queue != NULL) {
        (void)tn_cl.Finish(handles->service_queue);
        (void)tn_cl.ReleaseCommandQueue(handles->service_queue);
    }
    if (handles->context != NULL) {
        (void)tn_cl.ReleaseContext(handles->context);
    }
    if (handles->id != NULL) {
        (void)tn_cl.ReleaseDevice(handles->id);
    }
    free(handles);
}

static tn_status open_device(tn_device *device, uint32_t index, void *adopted) {
    device->native = calloc(1, sizeof(tn_opencl_device));
    TN_REQUIRE_MEMORY(device->native, "no host memory to open opencl:%u", index);
    tn_status status = take_handles(device, adopted, device->native);
    if (status != TN_OK) {
        close_device(device);
    }
    return status;
}

const tn_backend tn_opencl_backend = {
    .name = "opencl",
    .count = count_devices,
    .open = open_device,
    .close = close_device,
    .allocate = tn_opencl_allocate,
    .free = tn_opencl_free,
    .window_create = tn_opencl_window_create,
    .window_release = tn_opencl_window_release,
    .window_check = tn_opencl_window_check,
    .queues = &tn_opencl_queue_calls,
};
