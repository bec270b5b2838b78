/* The calls that enqueue a command, each of which makes an event if it is asked for one. */
#include "agent/hooks/opencl/layer.h"

typedef const size_t *triple;
typedef void (*native_kernel)(void *);
typedef void (*free_callback)(cl_command_queue, cl_uint, void **, void *);

#define QUEUE cl_command_queue queue
#define EVENT_PARAMETERS cl_uint wait_count, const cl_event *waits, cl_event *out_event
#define EVENT_ARGUMENTS wait_count, waits, out_event

/* Name, and the parameters and arguments before the wait list. */
#define COMMANDS(X)                                                                                \
    X(ReadBuffer, (QUEUE, cl_mem from, cl_bool blocks, size_t offset, size_t size, void *to),      \
      (queue, from, blocks, offset, size, to))                                                     \
    X(WriteBuffer,                                                                                 \
      (QUEUE, cl_mem to, cl_bool blocks, size_t offset, size_t size, const void *from),            \
      (queue, to, blocks, offset, size, from))                                                     \
    X(ReadBufferRect,                                                                              \
      (QUEUE, cl_mem from, cl_bool blocks, triple origin, triple host_origin, triple region,       \
       size_t row, size_t slice, size_t host_row, size_t host_slice, void *to),                    \
      (queue, from, blocks, origin, host_origin, region, row, slice, host_row, host_slice, to))    \
    X(WriteBufferRect,                                                                             \
      (QUEUE, cl_mem to, cl_bool blocks, triple origin, triple host_origin, triple region,         \
       size_t row, size_t slice, size_t host_row, size_t host_slice, const void *from),            \
      (queue, to, blocks, origin, host_origin, region, row, slice, host_row, host_slice, from))    \
    X(FillBuffer,                                                                                  \
      (QUEUE, cl_mem to, const void *pattern, size_t pattern_size, size_t offset, size_t size),    \
      (queue, to, pattern, pattern_size, offset, size))                                            \
    X(CopyBuffer,                                                                                  \
      (QUEUE, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size),          \
      (queue, from, to, from_offset, to_offset, size))                                             \
    X(CopyBufferRect,                                                                              \
      (QUEUE, cl_mem from, cl_mem to, triple from_origin, triple to_origin, triple region,         \
       size_t from_row, size_t from_slice, size_t to_row, size_t to_slice),                        \
      (queue, from, to, from_origin, to_origin, region, from_row, from_slice, to_row, to_slice))   \
    X(ReadImage,                                                                                   \
      (QUEUE, cl_mem from, cl_bool blocks, triple origin, triple region, size_t row, size_t slice, \
       void *to),                                                                                  \
      (queue, from, blocks, origin, region, row, slice, to))                                       \
    X(WriteImage,                                                                                  \
      (QUEUE, cl_mem to, cl_bool blocks, triple origin, triple region, size_t row, size_t slice,   \
       const void *from),                                                                          \
      (queue, to, blocks, origin, region, row, slice, from))                                       \
    X(FillImage, (QUEUE, cl_mem to, const void *color, triple origin, triple region),              \
      (queue, to, color, origin, region))                                                          \
    X(CopyImage,                                                                                   \
      (QUEUE, cl_mem from, cl_mem to, triple from_origin, triple to_origin, triple region),        \
      (queue, from, to, from_origin, to_origin, region))                                           \
    X(CopyImageToBuffer,                                                                           \
      (QUEUE, cl_mem from, cl_mem to, triple origin, triple region, size_t offset),                \
      (queue, from, to, origin, region, offset))                                                   \
    X(CopyBufferToImage,                                                                           \
      (QUEUE, cl_mem from, cl_mem to, size_t offset, triple origin, triple region),                \
      (queue, from, to, offset, origin, region))                                                   \
    X(UnmapMemObject, (QUEUE, cl_mem object, void *mapped), (queue, object, mapped))               \
    X(MigrateMemObjects,                                                                           \
      (QUEUE, cl_uint count, const cl_mem *objects, cl_mem_migration_flags flags),                 \
      (queue, count, objects, flags))                                                              \
    X(NDRangeKernel,                                                                               \
      (QUEUE, cl_kernel kernel, cl_uint rank, triple offset, triple global, triple local),         \
      (queue, kernel, rank, offset, global, local))                                                \
    X(Task, (QUEUE, cl_kernel kernel), (queue, kernel))                                            \
    X(NativeKernel,                                                                                \
      (QUEUE, native_kernel run, void *data, size_t size, cl_uint count, const cl_mem *objects,    \
       const void **places),                                                                       \
      (queue, run, data, size, count, objects, places))                                            \
    X(MarkerWithWaitList, (QUEUE), (queue))                                                        \
    X(BarrierWithWaitList, (QUEUE), (queue))                                                       \
    X(SVMMemcpy, (QUEUE, cl_bool blocks, void *to, const void *from, size_t size),                 \
      (queue, blocks, to, from, size))                                                             \
    X(SVMMemFill, (QUEUE, void *to, const void *pattern, size_t pattern_size, size_t size),        \
      (queue, to, pattern, pattern_size, size))                                                    \
    X(SVMMap, (QUEUE, cl_bool blocks, cl_map_flags flags, void *pointer, size_t size),             \
      (queue, blocks, flags, pointer, size))                                                       \
    X(SVMUnmap, (QUEUE, void *pointer), (queue, pointer))                                          \
    X(SVMMigrateMem,                                                                               \
      (QUEUE, cl_uint count, const void **pointers, const size_t *sizes,                           \
       cl_mem_migration_flags flags),                                                              \
      (queue, count, pointers, sizes, flags))                                                      \
    X(AcquireGLObjects, (QUEUE, cl_uint count, const cl_mem *objects), (queue, count, objects))    \
    X(ReleaseGLObjects, (QUEUE, cl_uint count, const cl_mem *objects), (queue, count, objects))    \
    X(AcquireEGLObjectsKHR, (QUEUE, cl_uint count, const cl_mem *objects),                         \
      (queue, count, objects))                                                                     \
    X(ReleaseEGLObjectsKHR, (QUEUE, cl_uint count, const cl_mem *objects), (queue, count, objects))

static cl_int count_event(cl_int error, const cl_event *event, const void *caller) {
    if (error == CL_SUCCESS && event != NULL) {
        tn_tally_create(TN_OBJECT_CL_EVENT, *event, 0, caller);
    }
    return error;
}

#define COUNT_EVENT(error) count_event((error), out_event, __builtin_return_address(0))

#define DEFINE_COMMAND(name, parameters, arguments)                                                \
    static cl_int watch_##name(TN_SPREAD parameters, EVENT_PARAMETERS) {                           \
        return COUNT_EVENT(tn_next_opencl->clEnqueue##name(TN_SPREAD arguments, EVENT_ARGUMENTS)); \
    }

COMMANDS(DEFINE_COMMAND)

static cl_int mark(QUEUE, cl_event *out_event) {
    return COUNT_EVENT(tn_next_opencl->clEnqueueMarker(queue, out_event));
}

/* A mapping is NULL just when the call has failed. */
static void *map_buffer(QUEUE, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset,
                        size_t size, EVENT_PARAMETERS, cl_int *out_error) {
    void *mapped = tn_next_opencl->clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size,
                                                      EVENT_ARGUMENTS, out_error);
    COUNT_EVENT(mapped != NULL ? CL_SUCCESS : CL_MAP_FAILURE);
    return mapped;
}

static void *map_image(QUEUE, cl_mem image, cl_bool blocks, cl_map_flags flags, triple origin,
                       triple region, size_t *out_row, size_t *out_slice, EVENT_PARAMETERS,
                       cl_int *out_error) {
    void *mapped =
        tn_next_opencl->clEnqueueMapImage(queue, image, blocks, flags, origin, region, out_row,
                                          out_slice, EVENT_ARGUMENTS, out_error);
    COUNT_EVENT(mapped != NULL ? CL_SUCCESS : CL_MAP_FAILURE);
    return mapped;
}

/* With a callback, it is the program that frees them. */
static cl_int free_shared(QUEUE, cl_uint count, void **pointers, free_callback callback, void *data,
                          EVENT_PARAMETERS) {
    for (cl_uint i = 0; callback == NULL && pointers != NULL && i < count; i++) {
        tn_tally_release(pointers[i]);
    }
    return COUNT_EVENT(
        tn_next_opencl->clEnqueueSVMFree(queue, count, pointers, callback, data, EVENT_ARGUMENTS));
}

#define WATCH_COMMAND(name, ...) table->clEnqueue##name = watch_##name;

void tn_opencl_watch_commands(cl_icd_dispatch *table) {
    table->clEnqueueMarker = mark;
    table->clEnqueueMapBuffer = map_buffer;
    table->clEnqueueMapImage = map_image;
    table->clEnqueueSVMFree = free_shared;
    COMMANDS(WATCH_COMMAND)
}
