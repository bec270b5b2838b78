#include "memory/device/opencl/loader.h"

#include "base/arithmetic.h"
#include "memory/device/common/driver.h"

tn_opencl_functions tn_cl;

static void load(void);

static tn_driver driver = {
    PTHREAD_ONCE_INIT, .load = load, .name = "OpenCL loader", .file = "libOpenCL.so.1",
    .advice = "install one for OpenCL 1.2 or later; Debian: ocl-icd-libopencl1"};

static void load(void) {
    tn_driver_open(&driver);
#define FIND(name) tn_cl.name = (__typeof__(tn_cl.name))tn_driver_find(&driver, "cl" #name);
    TN_OPENCL_FUNCTIONS(FIND)
#undef FIND
}

tn_status tn_opencl_load(void) {
    return tn_driver_start(&driver);
}

typedef struct known_error {
    const char *name;
    cl_int error;
    tn_status status;
} known_error;

#define KNOWN(error, status)                                                                       \
    { #error, error, status }

/* The CL_INVALID_* errors that a handle of the program's own can cause are its fault, not the
 * driver's. */
static const known_error known_errors[] = {
    KNOWN(CL_DEVICE_NOT_FOUND, TN_UNAVAILABLE),
    KNOWN(CL_DEVICE_NOT_AVAILABLE, TN_UNAVAILABLE),
    KNOWN(CL_MEM_OBJECT_ALLOCATION_FAILURE, TN_OUT_OF_MEMORY),
    KNOWN(CL_OUT_OF_RESOURCES, TN_DRIVER_ERROR),
    KNOWN(CL_OUT_OF_HOST_MEMORY, TN_OUT_OF_MEMORY),
    KNOWN(CL_MEM_COPY_OVERLAP, TN_DRIVER_ERROR),
    KNOWN(CL_MAP_FAILURE, TN_OUT_OF_MEMORY),
    KNOWN(CL_MISALIGNED_SUB_BUFFER_OFFSET, TN_DRIVER_ERROR),
    KNOWN(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, TN_DRIVER_ERROR),
    KNOWN(CL_INVALID_VALUE, TN_DRIVER_ERROR),
    KNOWN(CL_INVALID_DEVICE, TN_INVALID_ARGUMENT),
    KNOWN(CL_INVALID_CONTEXT, TN_INVALID_ARGUMENT),
    KNOWN(CL_INVALID_COMMAND_QUEUE, TN_INVALID_ARGUMENT),
    KNOWN(CL_INVALID_MEM_OBJECT, TN_DRIVER_ERROR),
    KNOWN(CL_INVALID_KERNEL, TN_INVALID_ARGUMENT),
    KNOWN(CL_INVALID_EVENT, TN_DRIVER_ERROR),
    KNOWN(CL_INVALID_OPERATION, TN_DRIVER_ERROR),
    KNOWN(CL_INVALID_BUFFER_SIZE, TN_OUT_OF_MEMORY),
};

static known_error look_up(cl_int error) {
    for (size_t i = 0; i < TN_COUNT_OF(known_errors); i++) {
        if (known_errors[i].error == error) {
            return known_errors[i];
        }
    }
    return (known_error){"an OpenCL error", error, TN_DRIVER_ERROR};
}

const char *tn_opencl_error_name(cl_int error) {
    return look_up(error).name;
}

tn_status tn_opencl_check(const char *function, cl_int error) {
    if (error == CL_SUCCESS) {
        return TN_OK;
    }
    known_error known = look_up(error);
    return tn_fail(known.status, "%s failed with %s (%d)", function, known.name, error);
}
