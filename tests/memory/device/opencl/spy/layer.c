/* The layer's entry points, and the calls that create, query and release objects. */
#include "layer.h"

#include <string.h>

const cl_icd_dispatch *driver;
tn_spy_limits limits;

void tn_spy_set_limits(tn_spy_limits new_limits) {
    limits = new_limits;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists. */
#define FALLIBLE(name, parameters, arguments)                                                      \
    static cl_int spy_##name parameters {                                                          \
        return ledger_call_fails() ? INJECTED_ERROR : driver->cl##name arguments;                  \
    }

#define QUERY(name, type)                                                                          \
    FALLIBLE(name, (type object, cl_uint what, size_t size, void *value, size_t *out_size),        \
             (object, what, size, value, out_size))

#define COUNTED(noun, type, kind)                                                                  \
    static cl_int spy_Retain##noun(type object) {                                                  \
        cl_int error = ledger_call_fails() ? INJECTED_ERROR : driver->clRetain##noun(object);      \
        ledger_hold(kind, error == CL_SUCCESS ? object : NULL, NULL);                              \
        return error;                                                                              \
    }                                                                                              \
    static cl_int spy_Release##noun(type object) {                                                 \
        ledger_drop(object);                                                                       \
        return driver->clRelease##noun(object);                                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

FALLIBLE(GetDeviceIDs,
         (cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids,
          cl_uint *out_count),
         (platform, type, room, ids, out_count))
FALLIBLE(Flush, (cl_command_queue queue), (queue))
FALLIBLE(WaitForEvents, (cl_uint count, const cl_event *events), (count, events))
QUERY(GetCommandQueueInfo, cl_command_queue)
QUERY(GetEventInfo, cl_event)
QUERY(GetKernelInfo, cl_kernel)
COUNTED(Device, cl_device_id, TN_SPY_DEVICE)
COUNTED(Context, cl_context, TN_SPY_CONTEXT)
COUNTED(CommandQueue, cl_command_queue, TN_SPY_QUEUE)
COUNTED(MemObject, cl_mem, TN_SPY_BUFFER)
COUNTED(Event, cl_event, TN_SPY_EVENT)

/* Even when it fails, the work has stopped, as on a device that is lost. */
static cl_int spy_Finish(cl_command_queue queue) {
    cl_int error = driver->clFinish(queue);
    return ledger_call_fails() ? INJECTED_ERROR : error;
}

#define REPLACE(place, figure)                                                                     \
    do {                                                                                           \
        if ((figure) != 0) {                                                                       \
            (place) = (figure);                                                                    \
        }                                                                                          \
    } while (0)

static cl_int spy_GetDeviceInfo(cl_device_id id, cl_device_info what, size_t size, void *value,
                                size_t *out_size) {
    cl_int error = ledger_call_fails() ? INJECTED_ERROR
                                       : driver->clGetDeviceInfo(id, what, size, value, out_size);
    if (error != CL_SUCCESS || value == NULL) {
        return error;
    }
    if (what == CL_DEVICE_GLOBAL_MEM_SIZE) {
        REPLACE(*(cl_ulong *)value, limits.total_bytes);
    } else if (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE) {
        REPLACE(*(cl_ulong *)value, limits.max_allocation_bytes);
    } else if (what == CL_DEVICE_MEM_BASE_ADDR_ALIGN) {
        REPLACE(*(cl_uint *)value, (cl_uint)limits.alignment_bytes * 8);
    } else if (what == CL_DEVICE_MAX_WORK_GROUP_SIZE) {
        REPLACE(*(size_t *)value, limits.device_work_group_size);
    } else if (what == CL_DEVICE_MAX_WORK_ITEM_SIZES) {
        REPLACE(((size_t *)value)[2], limits.last_axis_size);
    }
    return CL_SUCCESS;
}

static cl_int spy_GetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id id, cl_uint what,
                                         size_t size, void *value, size_t *out_size) {
    if (ledger_call_fails()) {
        return INJECTED_ERROR;
    }
    cl_int error = driver->clGetKernelWorkGroupInfo(kernel, id, what, size, value, out_size);
    if (error == CL_SUCCESS && value != NULL && what == CL_KERNEL_WORK_GROUP_SIZE) {
        REPLACE(*(size_t *)value, limits.kernel_work_group_size);
    }
    return error;
}

static void *held(tn_spy_kind kind, void *object, const void *parent) {
    ledger_hold(kind, object, parent);
    return object;
}

#define CREATE(kind, parent, call)                                                                 \
    (ledger_call_fails() ? refuse(INJECTED_ERROR, out_error) : held(kind, driver->call, parent))

static cl_int spy_CreateSubDevices(cl_device_id id, const cl_device_partition_property *properties,
                                   cl_uint room, cl_device_id *ids, cl_uint *out_count) {
    cl_uint count = 0;
    cl_int error = driver->clCreateSubDevices(id, properties, room, ids, &count);
    for (cl_uint i = 0; error == CL_SUCCESS && ids != NULL && i < count; i++) {
        ledger_hold(TN_SPY_DEVICE, ids[i], NULL);
    }
    if (out_count != NULL) {
        *out_count = count;
    }
    return error;
}

static cl_context spy_CreateContext(const cl_context_properties *properties, cl_uint count,
                                    const cl_device_id *ids,
                                    void (*notify)(const char *, const void *, size_t, void *),
                                    void *data, cl_int *out_error) {
    return CREATE(TN_SPY_CONTEXT, NULL,
                  clCreateContext(properties, count, ids, notify, data, out_error));
}

static cl_command_queue spy_CreateCommandQueue(cl_context context, cl_device_id id,
                                               cl_command_queue_properties properties,
                                               cl_int *out_error) {
    return CREATE(TN_SPY_QUEUE, NULL, clCreateCommandQueue(context, id, properties, out_error));
}

static cl_event spy_CreateUserEvent(cl_context context, cl_int *out_error) {
    return CREATE(TN_SPY_EVENT, NULL, clCreateUserEvent(context, out_error));
}

static cl_mem spy_CreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                               cl_int *out_error) {
    if (limits.max_allocation_bytes != 0 && size > limits.max_allocation_bytes) {
        return refuse(CL_INVALID_BUFFER_SIZE, out_error);
    }
    return CREATE(TN_SPY_BUFFER, NULL, clCreateBuffer(context, flags, size, host, out_error));
}

static cl_mem spy_CreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                  const void *region, cl_int *out_error) {
    if (limits.alignment_bytes != 0 &&
        ((const cl_buffer_region *)region)->origin % limits.alignment_bytes != 0) {
        return refuse(CL_MISALIGNED_SUB_BUFFER_OFFSET, out_error);
    }
    return CREATE(TN_SPY_SUB_BUFFER, parent,
                  clCreateSubBuffer(parent, flags, type, region, out_error));
}

cl_int clGetLayerInfo(cl_layer_info what, size_t size, void *value, size_t *out_size) {
    cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (what != CL_LAYER_API_VERSION || (value != NULL && size < sizeof version)) {
        return CL_INVALID_VALUE;
    }
    if (value != NULL) {
        memcpy(value, &version, sizeof version);
    }
    if (out_size != NULL) {
        *out_size = sizeof version;
    }
    return CL_SUCCESS;
}

#define WATCH(name) .cl##name = spy_##name
#define WATCH_COUNTED(noun) WATCH(Retain##noun), WATCH(Release##noun)

cl_int clInitLayer(cl_uint entry_count, const cl_icd_dispatch *next, cl_uint *out_entry_count,
                   const cl_icd_dispatch **out_table) {
    static cl_icd_dispatch table = {
        WATCH(GetDeviceIDs),           WATCH(GetDeviceInfo),

        WATCH(GetCommandQueueInfo),    WATCH(GetEventInfo),
        WATCH(GetKernelInfo),          WATCH(Flush),
        WATCH(GetKernelWorkGroupInfo), WATCH(Finish),
        WATCH(WaitForEvents),          WATCH(CreateSubDevices),
        WATCH(CreateContext),          WATCH(CreateUserEvent),
        WATCH(CreateCommandQueue),     WATCH(CreateBuffer),
        WATCH(CreateSubBuffer),        WATCH_COUNTED(Device),
        WATCH_COUNTED(Context),        WATCH_COUNTED(MemObject),
        WATCH_COUNTED(CommandQueue),   WATCH_COUNTED(Event),
    };
    watch_commands(&table);
    cl_uint own_count = sizeof table / sizeof(void *);
    driver = next;
    *out_entry_count = entry_count < own_count ? entry_count : own_count;
    *out_table = &table;
    return CL_SUCCESS;
}
