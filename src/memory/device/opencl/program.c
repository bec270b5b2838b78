#include "memory/device/opencl/program.h"

#include <stdlib.h>

#include "memory/device/opencl/queue.h"

enum {
    /* One size for every launch, since some drivers compile a kernel again for each. */
    GROUP_SIZE = 64
};

/* Found by the addresses of a source and a kernel's name, or of a source alone for its program. */
typedef struct compiled {
    cl_program program;
    cl_kernel kernel;
    size_t group_size;
} compiled;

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

/* The caller holds the device's `program_lock`. */
static compiled *reach(const tn_device *device, const char *source, const char *name) {
    tn_map *all = &tn_opencl_device_of(device)->compiled;
    if (all->slot_words == 0) {
        *all = TN_MAP_OF(compiled);
    }
    return tn_map_reach(all, (tn_key){(uintptr_t)source, (uintptr_t)name});
}

static tn_status find_program(const tn_device *device, const char *source,
                              cl_program *out_program) {
    compiled *known = reach(device, source, NULL);
    TN_TRY_MEMORY(known);
    TN_TRY(known->program == NULL ? build(device, source, &known->program) : TN_OK);
    *out_program = known->program;
    return TN_OK;
}

static tn_status set_up_kernel(const tn_device *device, cl_program program, const char *name,
                               compiled *known) {
    cl_int error = CL_SUCCESS;
    if (known->kernel == NULL) {
        known->kernel = tn_cl.CreateKernel(program, name, &error);
    }
    TN_TRY(tn_opencl_check("clCreateKernel", error));
    size_t limit = 0;
    TN_TRY(TN_CL(GetKernelWorkGroupInfo, known->kernel, tn_opencl_device_of(device)->id,
                 CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL));
    limit = tn_max(tn_min(tn_min(limit, device->max_work_group_shape[0]), GROUP_SIZE), 1);
    known->group_size = (size_t)1 << tn_floor_log2(limit);
    return TN_OK;
}

tn_status tn_opencl_compile(tn_device *device, const char *source) {
    tn_mutex *lock = &tn_opencl_device_of(device)->program_lock;
    cl_program program = NULL;
    tn_mutex_lock(lock);
    tn_status status = find_program(device, source, &program);
    tn_mutex_unlock(lock);
    return status;
}

static tn_status enqueue(tn_queue *queue, const char *source, const char *name, uint64_t item_count,
                         const tn_opencl_argument *arguments, size_t argument_count) {
    cl_program program = NULL;
    TN_TRY(find_program(queue->device, source, &program));
    compiled *known = reach(queue->device, source, name);
    TN_TRY_MEMORY(known);
    TN_TRY(known->group_size == 0 ? set_up_kernel(queue->device, program, name, known) : TN_OK);
    for (cl_uint index = 0; index < argument_count; index++) {
        TN_TRY(TN_CL(SetKernelArg, known->kernel, index, arguments[index].size_bytes,
                     arguments[index].value));
    }
    size_t rounded_count = tn_round_up(item_count, known->group_size);
    return TN_CL(EnqueueNDRangeKernel, tn_opencl_queue_of(queue)->commands, known->kernel, 1, NULL,
                 &rounded_count, &known->group_size, 0, NULL, NULL);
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
    size_t cursor = 0;
    for (compiled *each; (each = tn_map_next(&handles->compiled, &cursor)) != NULL;) {
        if (each->kernel != NULL) {
            (void)tn_cl.ReleaseKernel(each->kernel);
        } else if (each->program != NULL) {
            (void)tn_cl.ReleaseProgram(each->program);
        }
    }
    tn_map_clear(&handles->compiled);
}
