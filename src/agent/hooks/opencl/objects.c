/* The calls that create, retain and release objects. */
#include <stdatomic.h>
#include <string.h>

#include "agent/hooks/opencl/layer.h"
#include "memory/check/finding.h"

typedef void (*link_callback)(cl_program, void *);

static uint64_t ask_size(cl_mem object) {
    size_t size = 0;
    cl_int error =
        tn_next_opencl->clGetMemObjectInfo(object, CL_MEM_SIZE, sizeof size, &size, NULL);
    return error == CL_SUCCESS ? size : 0;
}

/* Kind, type, name, parameters and arguments before the error code, and bytes. An object that
 * shares another's memory has none. */
#define CREATORS(X)                                                                                \
    X(QUEUE, cl_command_queue, CreateCommandQueue,                                                 \
      (cl_context context, cl_device_id device, cl_command_queue_properties properties),           \
      (context, device, properties), 0)                                                            \
    X(QUEUE, cl_command_queue, CreateCommandQueueWithProperties,                                   \
      (cl_context context, cl_device_id device, const cl_queue_properties *properties),            \
      (context, device, properties), 0)                                                            \
    X(BUFFER, cl_mem, CreateBuffer,                                                                \
      (cl_context context, cl_mem_flags flags, size_t size, void *host),                           \
      (context, flags, size, host), size)                                                          \
    X(BUFFER, cl_mem, CreateBufferWithProperties,                                                  \
      (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags, size_t size,   \
       void *host),                                                                                \
      (context, properties, flags, size, host), size)                                              \
    X(BUFFER, cl_mem, CreateImage,                                                                 \
      (cl_context context, cl_mem_flags flags, const cl_image_format *format,                      \
       const cl_image_desc *image, void *host),                                                    \
      (context, flags, format, image, host), image->buffer == NULL ? ask_size(made) : 0)           \
    X(BUFFER, cl_mem, CreateImageWithProperties,                                                   \
      (cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,                \
       const cl_image_format *format, const cl_image_desc *image, void *host),                     \
      (context, properties, flags, format, image, host),                                           \
      image->buffer == NULL ? ask_size(made) : 0)                                                  \
    X(BUFFER, cl_mem, CreateImage2D,                                                               \
      (cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width,        \
       size_t height, size_t row, void *host),                                                     \
      (context, flags, format, width, height, row, host), ask_size(made))                          \
    X(BUFFER, cl_mem, CreateImage3D,                                                               \
      (cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width,        \
       size_t height, size_t depth, size_t row, size_t slice, void *host),                         \
      (context, flags, format, width, height, depth, row, slice, host), ask_size(made))            \
    X(BUFFER, cl_mem, CreatePipe,                                                                  \
      (cl_context context, cl_mem_flags flags, cl_uint packet_size, cl_uint packet_count,          \
       const cl_pipe_properties *properties),                                                      \
      (context, flags, packet_size, packet_count, properties), ask_size(made))                     \
    X(BUFFER, cl_mem, CreateSubBuffer,                                                             \
      (cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *region),         \
      (parent, flags, type, region), 0)                                                            \
    X(BUFFER, cl_mem, CreateFromGLBuffer,                                                          \
      (cl_context context, cl_mem_flags flags, cl_GLuint buffer), (context, flags, buffer), 0)     \
    X(BUFFER, cl_mem, CreateFromGLRenderbuffer,                                                    \
      (cl_context context, cl_mem_flags flags, cl_GLuint buffer), (context, flags, buffer), 0)     \
    X(BUFFER, cl_mem, CreateFromGLTexture,                                                         \
      (cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level,                   \
       cl_GLuint texture),                                                                         \
      (context, flags, target, level, texture), 0)                                                 \
    X(BUFFER, cl_mem, CreateFromGLTexture2D,                                                       \
      (cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level,                   \
       cl_GLuint texture),                                                                         \
      (context, flags, target, level, texture), 0)                                                 \
    X(BUFFER, cl_mem, CreateFromGLTexture3D,                                                       \
      (cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level,                   \
       cl_GLuint texture),                                                                         \
      (context, flags, target, level, texture), 0)                                                 \
    X(BUFFER, cl_mem, CreateFromEGLImageKHR,                                                       \
      (cl_context context, CLeglDisplayKHR display, CLeglImageKHR image, cl_mem_flags flags,       \
       const cl_egl_image_properties_khr *properties),                                             \
      (context, display, image, flags, properties), 0)                                             \
    X(PROGRAM, cl_program, CreateProgramWithSource,                                                \
      (cl_context context, cl_uint count, const char **texts, const size_t *lengths),              \
      (context, count, texts, lengths), 0)                                                         \
    X(PROGRAM, cl_program, CreateProgramWithBinary,                                                \
      (cl_context context, cl_uint device_count, const cl_device_id *devices,                      \
       const size_t *lengths, const unsigned char **binaries, cl_int *statuses),                   \
      (context, device_count, devices, lengths, binaries, statuses), 0)                            \
    X(PROGRAM, cl_program, CreateProgramWithBuiltInKernels,                                        \
      (cl_context context, cl_uint device_count, const cl_device_id *devices, const char *names),  \
      (context, device_count, devices, names), 0)                                                  \
    X(PROGRAM, cl_program, CreateProgramWithIL,                                                    \
      (cl_context context, const void *code, size_t size), (context, code, size), 0)               \
    X(PROGRAM, cl_program, LinkProgram,                                                            \
      (cl_context context, cl_uint device_count, const cl_device_id *devices, const char *options, \
       cl_uint count, const cl_program *programs, link_callback notify, void *data),               \
      (context, device_count, devices, options, count, programs, notify, data), 0)                 \
    X(KERNEL, cl_kernel, CreateKernel, (cl_program program, const char *name), (program, name), 0) \
    X(KERNEL, cl_kernel, CloneKernel, (cl_kernel kernel), (kernel), 0)                             \
    X(EVENT, cl_event, CreateUserEvent, (cl_context context), (context), 0)                        \
    X(EVENT, cl_event, CreateEventFromGLsyncKHR, (cl_context context, cl_GLsync sync),             \
      (context, sync), 0)                                                                          \
    X(EVENT, cl_event, CreateEventFromEGLSyncKHR,                                                  \
      (cl_context context, CLeglSyncKHR sync, CLeglDisplayKHR display), (context, sync, display),  \
      0)

#define COUNTED_NOUNS(X)                                                                           \
    X(CommandQueue, cl_command_queue)                                                              \
    X(MemObject, cl_mem)                                                                           \
    X(Program, cl_program)                                                                         \
    X(Kernel, cl_kernel)                                                                           \
    X(Event, cl_event)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists. */
#define DEFINE_CREATOR(kind, type, name, parameters, arguments, bytes)                             \
    static type watch_##name(TN_SPREAD parameters, cl_int *out_error) {                            \
        type made = tn_next_opencl->cl##name(TN_SPREAD arguments, out_error);                      \
        if (made != NULL) {                                                                        \
            tn_tally_create(TN_OBJECT_CL_##kind, made, (bytes), __builtin_return_address(0));      \
        }                                                                                          \
        return made;                                                                               \
    }

#define DEFINE_COUNTERS(noun, type)                                                                \
    static cl_int watch_Retain##noun(type object) {                                                \
        cl_int error = tn_next_opencl->clRetain##noun(object);                                     \
        if (error == CL_SUCCESS) {                                                                 \
            tn_tally_retain(object);                                                               \
        }                                                                                          \
        return error;                                                                              \
    }                                                                                              \
    static cl_int watch_Release##noun(type object) {                                               \
        tn_tally_release(object);                                                                  \
        return tn_next_opencl->clRelease##noun(object);                                            \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

CREATORS(DEFINE_CREATOR)
COUNTED_NOUNS(DEFINE_COUNTERS)

static cl_int create_kernels(cl_program program, cl_uint room, cl_kernel *kernels,
                             cl_uint *out_count) {
    cl_uint count = 0;
    cl_uint *counted = out_count != NULL ? out_count : &count;
    cl_int error = tn_next_opencl->clCreateKernelsInProgram(program, room, kernels, counted);
    for (cl_uint i = 0; error == CL_SUCCESS && kernels != NULL && i < *counted && i < room; i++) {
        tn_tally_create(TN_OBJECT_CL_KERNEL, kernels[i], 0, __builtin_return_address(0));
    }
    return error;
}

static void *allocate_shared(cl_context context, cl_svm_mem_flags flags, size_t size,
                             cl_uint alignment) {
    void *pointer = tn_next_opencl->clSVMAlloc(context, flags, size, alignment);
    tn_tally_create(TN_OBJECT_CL_BUFFER, pointer, size, __builtin_return_address(0));
    return pointer;
}

static void free_shared(cl_context context, void *pointer) {
    tn_tally_release(pointer);
    tn_next_opencl->clSVMFree(context, pointer);
}

#define SPELL_CREATOR(kind, type, name, ...) " cl" #name

/* A function that the loader does not know goes straight to the driver, with a signature that we
 * cannot know either. */
static void *note_bypass(const char *name, void *function) {
    static atomic_bool has_noted;
    if (function != NULL && strstr(CREATORS(SPELL_CREATOR), name) == NULL &&
        (strstr(name, "Create") != NULL || strstr(name, "Alloc") != NULL ||
         strstr(name, "Import") != NULL || strstr(name, "Enqueue") != NULL) &&
        !atomic_exchange(&has_noted, true)) {
        tn_finding_note("the program looked up %.64s: OpenCL objects that such extensions make "
                        "are not counted",
                        name);
    }
    return function;
}

static void *look_up(const char *name) {
    return note_bypass(name, tn_next_opencl->clGetExtensionFunctionAddress(name));
}

static void *look_up_for(cl_platform_id platform, const char *name) {
    return note_bypass(name,
                       tn_next_opencl->clGetExtensionFunctionAddressForPlatform(platform, name));
}

#define WATCH_CREATOR(kind, type, name, ...) table->cl##name = watch_##name;
#define WATCH_COUNTERS(noun, type)                                                                 \
    table->clRetain##noun = watch_Retain##noun;                                                    \
    table->clRelease##noun = watch_Release##noun;

void tn_opencl_watch_objects(cl_icd_dispatch *table) {
    table->clCreateKernelsInProgram = create_kernels;
    table->clGetExtensionFunctionAddress = look_up;
    table->clGetExtensionFunctionAddressForPlatform = look_up_for;
    table->clSVMAlloc = allocate_shared;
    table->clSVMFree = free_shared;
    CREATORS(WATCH_CREATOR)
    COUNTED_NOUNS(WATCH_COUNTERS)
}
