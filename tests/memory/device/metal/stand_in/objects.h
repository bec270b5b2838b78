/* The stand-in's objects and classes. */
#ifndef TN_TESTS_METAL_STAND_IN_OBJECTS_H
#define TN_TESTS_METAL_STAND_IN_OBJECTS_H

#include <stddef.h>

#include "controls.h"
#include "memory/device/metal/api.h"

/* Every instance starts with this. */
typedef struct object {
    void *class;
    uint64_t references;
    void (*finish)(tn_id self); /* May be NULL. */
} object;

extern tn_spy_settings settings;

/* GCC keeps the runtime's header where clang does not look. */
void *objc_getClass(const char *name);
void *objc_allocateClassPair(void *superclass, const char *name, size_t extra_bytes);
void objc_registerClassPair(void *class);
void *objc_msg_lookup(tn_id receiver, void *selector);
void *sel_registerName(const char *name);
const char *sel_getName(void *selector);
const char *class_getName(void *class);
unsigned char class_addMethod(void *class, void *selector, void *function, const char *types);
unsigned char class_isMetaClass(void *class);
unsigned char class_respondsToSelector(void *class, void *selector);

__attribute__((noreturn, format(printf, 1, 2))) void refuse(const char *format, ...);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : refuse(__VA_ARGS__))

/* Counts a call that can fail, and says whether it is to. */
bool strikes(void);

/* A zeroed instance with one reference. */
tn_id make(void *class, size_t size_bytes, void (*finish)(tn_id self));
tn_id keep(tn_id self);
void drop(tn_id self);
tn_id autorelease(tn_id self);

/* Keeps `self` for ever, and out of the count. Further references to it are counted. */
tn_id make_permanent(tn_id self);

/* Gives `self`, which must be a live instance of exactly that class. */
tn_id expect(tn_id self, void *class);

/* Both are autoreleased. */
tn_id make_text(const char *text);
tn_id make_error(const char *text);
const char *read_text(tn_id string);

tn_id make_array(const tn_id *permanent_elements, uint64_t count);

/* Makes a subclass of the root class, which is made first. */
void *define_class(const char *name);

/* NOLINTBEGIN(bugprone-macro-parentheses): these are declarations. */
#define DECLARE(name, receiver, text, result, ...)                                                 \
    typedef result type_of_##name(tn_id, void *, ##__VA_ARGS__);                                   \
    static const char *const selector_of_##name __attribute__((unused)) = text;
/* NOLINTEND(bugprone-macro-parentheses) */
TN_METAL_MESSAGES(DECLARE)

/* Adds the method of a row of api.h. The function must have that row's type. The runtime
 * wants an encoding too, which nothing here reads. */
#define ADD(class, name, function)                                                                 \
    class_addMethod(class, sel_registerName(selector_of_##name),                                   \
                    (void *)_Generic(function, type_of_##name *                                    \
                                     : (function)),                                                \
                    "@@:")

/* The first two parameters of a method. */
#define SELF tn_id self, __attribute__((unused)) void *selector

#endif
