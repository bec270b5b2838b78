/* The OpenCL loader, opened at run time, and its errors as statuses. */
#ifndef TN_MEMORY_DEVICE_OPENCL_LOADER_H
#define TN_MEMORY_DEVICE_OPENCL_LOADER_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#include "base/status.h"

#define TN_OPENCL_FUNCTIONS(X)                                                                     \
    X(GetPlatformIDs)                                                                              \
    X(GetDeviceIDs)                                                                                \
    X(GetDeviceInfo)                                                                               \
    X(RetainDevice)                                                                                \
    X(ReleaseDevice)                                                                               \
    X(CreateContext)                                                                               \
    X(RetainContext)                                                                               \
    X(ReleaseContext)                                                                              \
    X(CreateCommandQueue)                                                                          \
    X(RetainCommandQueue)                                                                          \
    X(ReleaseCommandQueue)                                                                         \
    X(GetCommandQueueInfo)                                                                         \
    X(Flush)                                                                                       \
    X(Finish)                                                                                      \
    X(CreateBuffer)                                                                                \
    X(CreateSubBuffer)                                                                             \
    X(GetMemObjectInfo)                                                                            \
    X(ReleaseMemObject)                                                                            \
    X(EnqueueMigrateMemObjects)                                                                    \
    X(EnqueueMapBuffer)                                                                            \
    X(EnqueueUnmapMemObject)                                                                       \
    X(EnqueueReadBuffer)                                                                           \
    X(EnqueueWriteBuffer)                                                                          \
    X(EnqueueCopyBuffer)                                                                           \
    X(EnqueueFillBuffer)                                                                           \
    X(EnqueueMarkerWithWaitList)                                                                   \
    X(EnqueueBarrierWithWaitList)                                                                  \
    X(CreateUserEvent)                                                                             \
    X(SetUserEventStatus)                                                                          \
    X(GetEventInfo)                                                                                \
    X(WaitForEvents)                                                                               \
    X(RetainEvent)                                                                                 \
    X(ReleaseEvent)                                                                                \
    X(CreateProgramWithSource)                                                                     \
    X(BuildProgram)                                                                                \
    X(GetProgramBuildInfo)                                                                         \
    X(ReleaseProgram)                                                                              \
    X(CreateKernel)                                                                                \
    X(SetKernelArg)                                                                                \
    X(EnqueueNDRangeKernel)                                                                        \
    X(ReleaseKernel)                                                                               \
    X(GetKernelInfo)                                                                               \
    X(GetKernelWorkGroupInfo)

typedef struct tn_opencl_functions {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name. */
#define TN_OPENCL_MEMBER(name) __typeof__(cl##name) *name;
    TN_OPENCL_FUNCTIONS(TN_OPENCL_MEMBER)
#undef TN_OPENCL_MEMBER
} tn_opencl_functions;

/* Filled once tn_opencl_load has succeeded, which it has wherever there is an OpenCL device. */
extern tn_opencl_functions tn_cl;

/* Opens the loader on first use and keeps it, since drivers' threads outlive their contexts.
 * TN_UNAVAILABLE, with the reason, if it is missing or was opened before fork(). Thread-safe. */
TN_MUST_CHECK tn_status tn_opencl_load(void);

/* Such as "CL_OUT_OF_RESOURCES". */
const char *tn_opencl_error_name(cl_int error);

/* TN_OK for CL_SUCCESS. Otherwise sets a message that names `function` and the error. */
TN_MUST_CHECK tn_status tn_opencl_check(const char *function, cl_int error);

/* Calls a function that returns its error, and gives a status. */
#define TN_CL(name, ...) tn_opencl_check("cl" #name, tn_cl.name(__VA_ARGS__))

#endif
