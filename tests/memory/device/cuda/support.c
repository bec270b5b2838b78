#include "support.h"

#include <dlfcn.h>

static const char add_one_ptx[] = ".version 7.0\n"
                                  ".target sm_52\n"
                                  ".address_size 64\n"
                                  ".visible .entry add_one(.param .u64 words, .param .u32 count)\n"
                                  ".maxntid 512, 1, 1\n"
                                  "{\n"
                                  "  .reg .pred %past;\n"
                                  "  .reg .u32 %x, %y, %width, %index, %count, %word;\n"
                                  "  .reg .u64 %base, %place;\n"
                                  "  ld.param.u64 %base, [words];\n"
                                  "  ld.param.u32 %count, [count];\n"
                                  "  mov.u32 %x, %tid.x;\n"
                                  "  mov.u32 %y, %tid.y;\n"
                                  "  mov.u32 %width, %ntid.x;\n"
                                  "  mad.lo.u32 %index, %y, %width, %x;\n"
                                  "  setp.ge.u32 %past, %index, %count;\n"
                                  "  @%past ret;\n"
                                  "  mad.wide.u32 %place, %index, 4, %base;\n"
                                  "  ld.u32 %word, [%place];\n"
                                  "  add.u32 %word, %word, 1;\n"
                                  "  st.u32 [%place], %word;\n"
                                  "  ret;\n"
                                  "}\n";

void *driver_symbol(const char *name) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    assert_non_null(library);
    return dlsym(library, name);
}

const tn_stand_in_controls *find_stand_in(void) {
    return driver_symbol("tn_stand_in");
}

const tn_stand_in_controls *need_stand_in(void) {
    const tn_stand_in_controls *controls = find_stand_in();
    if (controls == NULL) {
        skip_because("only the stand-in driver can do this");
        abort(); /* Not reached. */
    }
    return controls;
}

void push_context(tn_device *device) {
    CUcontext context = NULL;
    assert_ok(tn_cuda_device_get_native(device, &context));
    assert_cuda(cuCtxPushCurrent, context);
}

void pop_context(void) {
    CUcontext context = NULL;
    assert_cuda(cuCtxPopCurrent, &context);
}

tn_buffer *create_buffer(tn_pool *pool, uint64_t size_bytes) {
    tn_buffer *buffer = NULL;
    assert_ok(tn_buffer_create(pool, size_bytes, NULL, &buffer));
    return buffer;
}

kernel kernel_load(tn_device *device) {
    kernel loaded = {.device = device};
    push_context(device);
    assert_cuda(cuModuleLoadData, &loaded.module, add_one_ptx);
    assert_cuda(cuModuleGetFunction, &loaded.function, loaded.module, "add_one");
    pop_context();
    return loaded;
}

void kernel_unload(const kernel *loaded) {
    push_context(loaded->device);
    assert_cuda(cuModuleUnload, loaded->module);
    pop_context();
}

tn_status kernel_launch(const kernel *loaded, tn_queue *queue, tn_buffer *words, unsigned x,
                        unsigned y) {
    tn_status status = tn_cuda_check_launch(loaded->device, loaded->function, x, y, 1);
    if (status != TN_OK) {
        return status;
    }
    CUstream stream = NULL;
    CUdeviceptr pointer = 0;
    uint32_t count = (uint32_t)(tn_buffer_get_size(words) / sizeof(uint32_t));
    void *arguments[] = {&pointer, &count};
    tn_point point;
    assert_ok(tn_cuda_queue_get_native(queue, &stream));
    assert_ok(tn_cuda_buffer_get_native(words, &pointer));
    assert_ok(tn_buffer_prepare_use(words, queue));
    push_context(loaded->device);
    assert_cuda(cuLaunchKernel, loaded->function, 1, 1, 1, x, y, 1, 0, stream, arguments, NULL);
    pop_context();
    assert_ok(tn_queue_mark(queue, &point));
    return tn_buffer_record_use(words, point);
}
