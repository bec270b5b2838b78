#include "memory/device/metal/runtime.h"

#include <dlfcn.h>
#include <stddef.h>

#include "memory/device/common/driver.h"

/* The Objective-C runtime and Foundation are found through this, since it links them. */
#ifdef __APPLE__
#define METAL_FILE "/System/Library/Frameworks/Metal.framework/Metal"
#else
#define METAL_FILE "libMetal.so"
#endif

/* A result of over 16 bytes goes through a hidden argument, which on x86-64 takes the receiver's
 * register. Only a tn_mtl_size is that large. */
#ifdef __x86_64__
#define SEND_FOR_SIZE "objc_msgSend_stret"
#else
#define SEND_FOR_SIZE "objc_msgSend"
#endif

tn_metal_runtime tn_metal;

static void load(void);

static tn_driver driver = {PTHREAD_ONCE_INIT, .load = load, .name = "Metal framework",
                           .file = METAL_FILE, .advice = "it is part of macOS"};

static void load(void) {
#ifdef __APPLE__
    /* There is no default device without it. */
    (void)dlopen("/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics", RTLD_LAZY);
#endif
    tn_driver_open(&driver);
#define FIND(variable, name) (variable) = (__typeof__(variable))tn_driver_find(&driver, name)
    FIND(tn_metal.copy_all_devices, "MTLCopyAllDevices");
    FIND(tn_metal.create_default_device, "MTLCreateSystemDefaultDevice");
    FIND(tn_metal.push_pool, "objc_autoreleasePoolPush");
    FIND(tn_metal.pop_pool, "objc_autoreleasePoolPop");
    tn_id (*get_class)(const char *) = NULL;
    void *(*get_selector)(const char *) = NULL;
    void *senders[2];
    FIND(get_class, "objc_getClass");
    FIND(get_selector, "sel_registerName");
    FIND(senders[false], "objc_msgSend");
    FIND(senders[true], SEND_FOR_SIZE);
    if (!tn_driver_is_usable(&driver)) {
        return;
    }
    tn_metal.string_class = get_class("NSString");
#define PREPARE(name, receiver, text, result, ...)                                                 \
    tn_metal.name.selector = get_selector(text);                                                   \
    tn_metal.name.send = (__typeof__(tn_metal.name.send))                                          \
        senders[__builtin_types_compatible_p(result, tn_mtl_size)];
    TN_METAL_MESSAGES(PREPARE)
}

tn_status tn_metal_start(void) {
    return tn_driver_start(&driver);
}

void *tn_metal_open_pool(void) {
    return tn_metal.push_pool();
}

void tn_metal_close_pool(void **pool) {
    tn_metal.pop_pool(*pool);
}

tn_status tn_metal_take(tn_id object, const char *what, tn_id *out_object) {
    *out_object = object;
    TN_REQUIRE_MEMORY(object, "Metal refused to make %s", what);
    return TN_OK;
}

const char *tn_metal_get_text(tn_id string) {
    const char *text = TN_SEND(string, text);
    return text != NULL ? text : "";
}

const char *tn_metal_describe_error(tn_id error) {
    return error != NULL ? tn_metal_get_text(TN_SEND(error, description)) : "it gave no reason";
}
