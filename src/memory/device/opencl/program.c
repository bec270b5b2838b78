#include "memory/device/opencl/program.h"

#include <stdlib.h>
#include <string.h>

#include "memory/device/opencl/queue.h"

enum {
    /* One size for every launch, since some drivers compile a kernel again for each. */
    GROUP_SIZE = 64
};

typedef struct compiled_kernel {
    struct compiled_kernel *next;
    const char *name;
    cl_kernel handle;
    size_t group_size;
} compiled_kernel;

typedef struct tn_opencl_program {
    struct tn_opencl_program *next;
    const char *source;
    cl_program handle;
    compiled_kernel *kernels;
} tn_opencl_program;

static void explain_build(const tn_device *device, cl_program program) {
    cl_device_id id = tn_opencl_device_of(device)->id;
    size_t size_bytes = 0;
    (void)tn_cl.GetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size_bytes);
    char *log = calloc(size_bytes + 1, 1);
    if (log != NULL) {
        (void)tn_cl.GetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, size_bytes, log, NULL);
        tn_status_set_message("cannot compile kernels for %s: %s: %s", device->name,
                              tn_status_message(), log);
    }
    free(log);
}

static tn_status build(const tn_device *device, const char *source, cl_program *out_handle) {
    const tn_opencl_device *handles = tn_opencl_device_of(device);
    cl_int error = CL_SUCCESS;
    cl_program handle = tn_cl.CreateProgramWithSource(handles->context, 1, &source, NULL, &error);
    TN_TRY(tn_opencl_check("clCreateProgramWithSource", error));
    tn_status status = TN_CL(BuildProgram, handle, 1, &handles->id, "-w", NULL, NULL);
    if (status != TN_OK) {
        explain_build(device, handle);
        (void)tn_cl.ReleaseProgram(handle);
        return status;
    }
    *out_handle = handle;
    return TN_OK;
}

/* The caller of this and the next holds the device's `program_lock`. */
static tn_status find_program(const tn_device *device, const char *source,
                              tn_opencl_program **out_program) {
    tn_opencl_program **place = &tn_opencl_device_of(device)->programs;
    while (*place != NULL && (*place)->source != source) {
        place = &(*place)->next;
    }
    if (*place == NULL) {
        cl_program handle = NULL;
        TN_TRY(build(device, source, &handle));
        *place = malloc(sizeof **place);
        if (*place == NULL) {
            (void)tn_cl.ReleaseProgram(handle);
            return tn_fail(TN_OUT_OF_MEMORY, "no host memory for an OpenCL program");
        }
        **place = (tn_opencl_program){.source = source, .handle = handle};
    }
    *out_program = *place;
    return TN_OK;
}

static tn_status find_kernel(const tn_device *device, tn_opencl_program *program, const char *name,
                             compiled_kernel **out_kernel) {
    for (*out_kernel = program->kernels; *out_kernel != NULL; *out_kernel = (*out_kernel)->next) {
        if (strcmp((*out_kernel)->name, name) == 0) {
            return TN_OK;
        }
    }
    cl_int error = CL_SUCCESS;
    cl_kernel handle = tn_cl.CreateKernel(program->handle, name, &error);
    TN_TRY(tn_opencl_check("clCreateKernel", error));
    size_t limit = 0;
    tn_status status = TN_CL(GetKernelWorkGroupInfo, handle, tn_opencl_device_of(device)->id,
                             CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL);
    compiled_kernel *kernel = status == TN_OK ? malloc(sizeof *kernel) : NULL;
    if (kernel == NULL) {
        (void)tn_cl.ReleaseKernel(handle);
        return status != TN_OK ? status
                               : tn_fail(TN_OUT_OF_MEMORY, "no host memory for an OpenCL kernel");
    }
    limit = tn_max(tn_min(tn_min(limit, device->max_work_group_shape[0]), GROUP_SIZE), 1);
    *kernel = (compiled_kernel){program->kernels, name, handle, (size_t)1 << tn_floor_log2(limit)};
    *out_kernel = program->kernels = kernel;
    return TN_OK;
}

tn_status tn_opencl_compile(tn_device *device, const char *source) {
    tn_mutex *lock = &tn_opencl_device_of(device)->program_lock;
    tn_opencl_program *program = NULL;
    tn_mutex_lock(lock);
    tn_status status = find_program(device, source, &program);
    tn_mutex_unlock(lock);
    return status;
}

static tn_status enqueue(tn_queue *queue, const char *source, const char *name, uint64_t item_count,
                         const tn_opencl_argument *arguments, size_t argument_count) {
    tn_opencl_program *program = NULL;
    compiled_kernel *kernel = NULL;
    TN_TRY(find_program(queue->device, source, &program));
    TN_TRY(find_kernel(queue->device, program, name, &kernel));
    for (cl_uint index = 0; index < argument_count; index++) {
        TN_TRY(TN_CL(SetKernelArg, kernel->handle, index, arguments[index].size_bytes,
                     arguments[index].value));
    }
    size_t rounded_count = tn_round_up(item_count, kernel->group_size);
    return TN_CL(EnqueueNDRangeKernel, tn_opencl_queue_of(queue)->commands, kernel->handle, 1, NULL,
                 &rounded_count, &kernel->group_size, 0, NULL, NULL);
}

/* A kernel has one set of arguments, so the lock is held until it is queued. */
tn_status tn_opencl_launch(tn_queue *queue, const char *source, const char *kernel,
                           uint64_t item_count, const tn_opencl_argument *arguments,
                           size_t argument_count) {
    tn_mutex *lock = &tn_opencl_device_of(queue->device)->program_lock;
    tn_mutex_lock(lock);
    tn_status status = enqueue(queue, source, kernel, item_count, arguments, argument_count);
    tn_mutex_unlock(lock);
    return status;
}

void tn_opencl_release_programs(tn_opencl_device *handles) {
    while (handles->programs != NULL) {
        tn_opencl_program *program = handles->programs;
        handles->programs = program->next;
        while (program->kernels != NULL) {
            compiled_kernel *kernel = program->kernels;
            program->kernels = kernel->next;
            (void)tn_cl.ReleaseKernel(kernel->handle);
            free(kernel);
        }
        (void)tn_cl.ReleaseProgram(program->handle);
        free(program);
    }
}
