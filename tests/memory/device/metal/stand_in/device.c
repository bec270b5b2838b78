/* Devices, buffers and pipelines. The only source that compiles is Tenure's mover. */
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "base/arithmetic.h"
#include "gpu.h"
#include "memory/device/metal/mover.h"

enum {
    DEVICES = 2,
    SKEW_BYTES = 256, /* Between a page's start and a buffer's, which can always be bound. */
    TRACKING_SHIFT = 8,
    TRACKED = 2
};

typedef struct device {
    object base;
    _Atomic uint64_t usage_bytes;
} device;

void *buffer_class;
void *pipeline_class;
static void *library_class;
static void *function_class;
static tn_id devices[DEVICES];

TN_API tn_id MTLCopyAllDevices(void);
tn_id MTLCopyAllDevices(void) {
    return strikes() ? NULL : make_array(devices, settings.lists_no_devices ? 0 : DEVICES);
}

TN_API tn_id MTLCreateSystemDefaultDevice(void);
tn_id MTLCreateSystemDefaultDevice(void) {
    return strikes() ? NULL : keep(devices[0]);
}

static tn_objc_bool is_unified(SELF) {
    return (tn_objc_bool)(self == devices[0]);
}

static tn_id name(SELF) {
    return make_text(self == devices[0] ? "Stand-in unified GPU" : "Stand-in discrete GPU");
}

static uint64_t registry_id(SELF) {
    return (uintptr_t)self ^ UINT32_MAX;
}

static uint64_t budget(SELF) {
    (void)self;
    return settings.budget_bytes != 0 ? settings.budget_bytes : 4 * TN_GIB;
}

static uint64_t usage(SELF) {
    return ((device *)self)->usage_bytes;
}

static uint64_t longest_buffer(SELF) {
    (void)self;
    return 2 * TN_GIB;
}

static tn_mtl_size group_shape(SELF) {
    (void)self;
    return (tn_mtl_size){1024, 512, 64};
}

static void finish_buffer(tn_id self) {
    const buffer *dead = self;
    munmap(dead->bytes - SKEW_BYTES, dead->length + SKEW_BYTES);
    ((device *)dead->base.device)->usage_bytes -= dead->length;
}

/* As on a Mac, the budget does not stop it. */
static tn_id new_buffer(SELF, uint64_t length, uint64_t options) {
    REQUIRE(length != 0 && length <= longest_buffer(self, NULL), "a buffer's length is invalid");
    REQUIRE((options & ~(uint64_t)(tn_MTLResourceStorageModePrivate | 3 << TRACKING_SHIFT)) == 0,
            "a buffer's options are not known");
    uint8_t *pages = strikes() ? MAP_FAILED
                               : mmap(NULL, length + SKEW_BYTES, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) {
        return NULL;
    }
    buffer *made = make(buffer_class, sizeof *made, finish_buffer);
    *made = (buffer){{made->base.base, self}, pages + SKEW_BYTES, length, options};
    ((device *)self)->usage_bytes += length;
    return made;
}

static tn_id owner(SELF) {
    return ((child *)self)->device;
}

static uint64_t tracking(SELF) {
    uint64_t mode = ((buffer *)self)->options >> TRACKING_SHIFT;
    return mode != 0 ? mode : TRACKED;
}

static uint64_t length(SELF) {
    return ((buffer *)self)->length;
}

static void *contents(SELF) {
    REQUIRE((((buffer *)self)->options & tn_MTLResourceStorageModePrivate) == 0,
            "a private buffer has no contents");
    return ((buffer *)self)->bytes;
}

static tn_id compile(void *class, tn_id on_device, tn_id *out_error) {
    if (strikes()) {
        *out_error = make_error("the compiler is not running");
        return NULL;
    }
    pipeline *made = make(class, sizeof *made, NULL);
    made->base.device = on_device;
    made->group_threads = settings.group_threads != 0 ? settings.group_threads : 512;
    return made;
}

static tn_id new_library(SELF, tn_id source, tn_id options, tn_id *out_error) {
    REQUIRE(options == NULL && strcmp(read_text(source), tn_metal_mover_source) == 0,
            "only the mover compiles here");
    return compile(library_class, self, out_error);
}

static tn_id new_function(SELF, tn_id function_name) {
    bool is_known = strcmp(read_text(function_name), "tenure_move") == 0;
    return is_known ? compile(function_class, owner(self, NULL), &(tn_id){NULL}) : NULL;
}

static tn_id new_pipeline(SELF, tn_id function, tn_id *out_error) {
    REQUIRE(owner(expect(function, function_class), NULL) == self, "another device's function");
    return compile(pipeline_class, self, out_error);
}

static uint64_t group_size(SELF) {
    return ((pipeline *)self)->group_threads;
}

__attribute__((constructor)) static void define_classes(void) {
    void *class = define_class("StandInDevice");
    ADD(class, name, name);
    ADD(class, registry_id, registry_id);
    ADD(class, is_unified, is_unified);
    ADD(class, budget, budget);
    ADD(class, usage, usage);
    ADD(class, longest_buffer, longest_buffer);
    ADD(class, group_shape, group_shape);
    ADD(class, new_buffer, new_buffer);
    ADD(class, new_queue, new_queue);
    ADD(class, new_event, new_event);
    ADD(class, new_library, new_library);
    ADD(class, new_pipeline, new_pipeline);
    for (size_t i = 0; i < DEVICES; i++) {
        devices[i] = make_permanent(make(class, sizeof(device), NULL));
    }
    buffer_class = define_class("StandInBuffer");
    ADD(buffer_class, buffer_device, owner);
    ADD(buffer_class, tracking, tracking);
    ADD(buffer_class, length, length);
    ADD(buffer_class, contents, contents);
    library_class = define_class("StandInLibrary");
    ADD(library_class, new_function, new_function);
    function_class = define_class("StandInFunction");
    pipeline_class = define_class("StandInPipeline");
    ADD(pipeline_class, pipeline_device, owner);
    ADD(pipeline_class, group_size, group_size);
}
