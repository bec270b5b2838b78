/* Sending Objective-C messages from C. */
#ifndef TN_MEMORY_DEVICE_METAL_RUNTIME_H
#define TN_MEMORY_DEVICE_METAL_RUNTIME_H

#include "base/status.h"
#include "memory/device/metal/api.h"

/* objc_msgSend jumps to the method with the registers as it found them, so each message calls it
 * through a pointer of the method's exact type. */
/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarations. */
#define TN_METAL_MESSAGE(name, receiver, text, result, ...)                                        \
    struct {                                                                                       \
        result (*send)(tn_id, void *, ##__VA_ARGS__);                                              \
        void *selector;                                                                            \
    } name;
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct tn_metal_runtime {
    TN_METAL_MESSAGES(TN_METAL_MESSAGE)
    tn_id string_class;
    tn_id (*copy_all_devices)(void);
    tn_id (*create_default_device)(void);
    void *(*push_pool)(void);
    void (*pop_pool)(void *pool);
} tn_metal_runtime;

/* Complete, and constant, once tn_metal_start has succeeded. */
extern tn_metal_runtime tn_metal;

/* Loads Metal, or says why it cannot. Thread-safe. */
TN_MUST_CHECK tn_status tn_metal_start(void);

#define TN_SEND(receiver, name, ...)                                                               \
    tn_metal.name.send(receiver, tn_metal.name.selector, ##__VA_ARGS__)

/* An autorelease pool that lasts until the enclosing block ends, however it ends. Any message may
 * autorelease, `release` included, and a thread need not have a pool, so every entry opens one. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration. */
#define TN_METAL_POOL()                                                                            \
    __attribute__((cleanup(tn_metal_close_pool), unused)) void *pool_ = tn_metal_open_pool()
/* NOLINTEND(bugprone-macro-parentheses) */
void *tn_metal_open_pool(void);
void tn_metal_close_pool(void **pool);

/* Stores what a message gave. If that is nil, gives TN_OUT_OF_MEMORY and names `what`. */
TN_MUST_CHECK tn_status tn_metal_take(tn_id object, const char *what, tn_id *out_object);

/* Both take nil. The text lasts as long as the pool. */
const char *tn_metal_get_text(tn_id string);
const char *tn_metal_describe_error(tn_id error);

#endif
