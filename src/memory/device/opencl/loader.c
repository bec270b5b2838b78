#include "memory/device/opencl/loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "base/arithmetic.h"
#include "base/os/os.h"

#define LOADER_NAME "libOpenCL.so.1"

tn_opencl_functions tn_cl;

static char failure[TN_MESSAGE_BYTES]; /* Empty if the loader is usable. */
static uint32_t fork_generation;

static void *find(void *library, const char *name) {
    void *function = dlsym(library, name);
    if (function == NULL && failure[0] == '\0') {
        (void)snprintf(failure, sizeof failure,
                       LOADER_NAME " has no %s: install a loader for OpenCL 1.2 or later", name);
    }
    return function;
}

static void open_loader(void) {
    fork_generation = tn_os_fork_generation;
    void *library = dlopen(LOADER_NAME, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        (void)snprintf(failure, sizeof failure,
                       "no OpenCL loader: %.300s (install one; Debian: ocl-icd-libopencl1)",
                       dlerror());
        return;
    }
#define FIND(name) tn_cl.name = (__typeof__(tn_cl.name))find(library, "cl" #name);
    TN_OPENCL_FUNCTIONS(FIND)
#undef FIND
}

tn_status tn_opencl_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!tn_os_watch_forks()) {
        return tn_fail(TN_OUT_OF_MEMORY, "no host memory to start OpenCL");
    }
    pthread_once(&once, open_loader);
    if (failure[0] != '\0') {
        return tn_fail(TN_UNAVAILABLE, "%s", failure);
    }
    if (fork_generation != tn_os_fork_generation) {
        return tn_fail(TN_UNAVAILABLE, "OpenCL was started before fork(), and its drivers' threads "
                                       "are not in this process: fork first, or exec");
    }
    return TN_OK;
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
