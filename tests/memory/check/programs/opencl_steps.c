/* A plain OpenCL program, which does not link Tenure. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdbool.h>
#include <unistd.h>

#include "cases.h"

enum {
    SIZE = 1 << 16,
    STEPS = 400,
    STEP_US = 5000
};

static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static cl_mem buffer;

static cl_mem make_buffer(void) {
    return clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, NULL, NULL); /* at: buffer */
}

static void set_up(void) {
    const char *source = "kernel void step(global int *data) { data[0] += 1; }";
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) {
        exit(77);
    }
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    REQUIRE(clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS);
    REQUIRE(clCreateKernelsInProgram(program, 1, &kernel, NULL) == CL_SUCCESS);
    buffer = make_buffer();
    REQUIRE(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer) == CL_SUCCESS);
}

static void tear_down(void) {
    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

static void run_steps(bool releases) {
    const size_t one = 1;
    cl_int value = 0;
    REQUIRE(clEnqueueFillBuffer(queue, buffer, &value, sizeof value, 0, SIZE, 0, NULL, NULL) == 0);
    for (int step = 0; step < STEPS; step++) {
        cl_event ran = NULL;
        cl_event read = NULL;
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, &ran); /* at: event */
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 1, &ran, &read);
        clReleaseEvent(read);
        if (releases) {
            clReleaseEvent(ran);
        }
        usleep(STEP_US);
    }
    REQUIRE(value == STEPS);
}

static void leak_an_event_a_step(void) {
    run_steps(false);
}

static void leak_nothing(void) {
    run_steps(true);
}

static void leak_a_buffer_a_step(void) {
    cl_int value = 0;
    for (int step = 0; step < STEPS; step++) {
        cl_mem leaked = make_buffer();
        REQUIRE(clEnqueueWriteBuffer(queue, leaked, CL_TRUE, 0, sizeof value, &value, 0, NULL,
                                     NULL) == CL_SUCCESS);
        usleep(STEP_US);
    }
}

static void keep_a_reference(void) {
    cl_mem kept = make_buffer();
    clRetainMemObject(kept);
    clReleaseMemObject(kept);
    clRetainKernel(kernel);
    clReleaseKernel(kernel);
}

static void use_other_objects(void) {
    cl_event event = NULL;
    cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){0, 1024}, NULL);
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = 128, .image_height = 128};
    cl_mem image =
        clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, &shape, NULL, NULL);
    void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, SIZE, 0);
    void *mapped =
        clEnqueueMapBuffer(queue, part, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, &event, NULL);
    REQUIRE(image != NULL && shared != NULL && mapped != NULL);
    clReleaseEvent(event);
    REQUIRE(clEnqueueUnmapMemObject(queue, part, mapped, 0, NULL, NULL) == CL_SUCCESS);
    REQUIRE(clEnqueueReadBuffer(queue, part, CL_TRUE, SIZE, 4, shared, 0, NULL, &event) != 0);
    REQUIRE(clCreateBuffer(context, 0, 0, NULL, NULL) == NULL);
    clFinish(queue);
    clSVMFree(context, shared);
    clReleaseMemObject(image);
    clReleaseMemObject(part);
}

static void look_up_extensions(void) {
    cl_platform_id platform = NULL;
    REQUIRE(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    (void)clGetExtensionFunctionAddressForPlatform(platform, "clCreateNoSuchThing");
    (void)clGetExtensionFunctionAddressForPlatform(platform, "clIcdGetPlatformIDsKHR");
    (void)clGetExtensionFunctionAddressForPlatform(platform, "clCreateFromGLBuffer");
    for (int i = 0; i < 2; i++) {
        if (clGetExtensionFunctionAddressForPlatform(platform, "clCreateCommandBufferKHR")) {
            puts("found");
        }
    }
}

/* It releases nothing, since the other layer of the test knows only some kinds of object. */
static void print_layers(void) {
    printf("%s\n", getenv("OPENCL_LAYERS"));
    exit(0);
}

int main(int count, char **arguments) {
    static const named_case cases[] = {
        CASE(leak_an_event_a_step), CASE(leak_nothing),
        CASE(leak_a_buffer_a_step), CASE(keep_a_reference),
        CASE(use_other_objects),    CASE(look_up_extensions),
        CASE(print_layers),         {0},
    };
    set_up();
    int status = run_case(cases, arguments[count > 0]);
    tear_down();
    return status;
}
