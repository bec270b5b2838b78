/* The root class, autorelease pools and message sending, as on Apple's runtime. */
#include "objects.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ZOMBIES = 1024
};

tn_spy_settings settings;

static _Atomic uint64_t live_objects;
static _Atomic uint64_t calls_to_failure;
static atomic_bool fails_for_good;
static atomic_bool has_fired;

/* Guards references and the rest. Dead objects stay here for a while, so that a use shows. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static object *zombies[ZOMBIES];
static size_t zombie_count;

void tn_spy_configure(tn_spy_settings chosen) {
    settings = chosen;
}

uint64_t tn_spy_live_objects(void) {
    return live_objects;
}

void tn_spy_fail(uint64_t nth_call, bool persistent) {
    has_fired = false;
    fails_for_good = persistent;
    calls_to_failure = nth_call;
}

bool tn_spy_fired(void) {
    return has_fired;
}

bool strikes(void) {
    uint64_t left = calls_to_failure;
    while (left != 0 && !atomic_compare_exchange_weak(&calls_to_failure, &left, left - 1)) {
    }
    if (left == 1) {
        has_fired = true;
    }
    return left == 1 || (has_fired && fails_for_good);
}

void refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("metal stand-in: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    abort();
}

tn_id make(void *class, size_t size_bytes, void (*finish)(tn_id self)) {
    object *made = calloc(1, size_bytes);
    REQUIRE(made != NULL, "out of memory");
    *made = (object){class, 1, finish};
    live_objects++;
    return made;
}

static void finish_permanent(tn_id self) {
    refuse("a %s was released once too often", class_getName(((object *)self)->class));
}

tn_id make_permanent(tn_id self) {
    ((object *)self)->finish = finish_permanent;
    live_objects--;
    return self;
}

/* Gives the new number of references. */
static uint64_t add_references(object *self, int change) {
    pthread_mutex_lock(&lock);
    REQUIRE(self->references != 0, "a dead %s was used", class_getName(self->class));
    uint64_t references = self->references += change;
    pthread_mutex_unlock(&lock);
    live_objects += self->finish == finish_permanent ? change : 0;
    return references;
}

tn_id keep(tn_id self) {
    add_references(self, 1);
    return self;
}

void drop(tn_id self) {
    object *dead = self;
    if (self == NULL || add_references(self, -1) != 0) {
        return;
    }
    if (dead->finish != NULL) {
        dead->finish(self);
    }
    live_objects--;
    pthread_mutex_lock(&lock);
    free(zombies[zombie_count % ZOMBIES]);
    zombies[zombie_count++ % ZOMBIES] = dead;
    pthread_mutex_unlock(&lock);
}

tn_id expect(tn_id self, void *class) {
    REQUIRE(self != NULL && ((object *)self)->class == class, "an argument is not a %s",
            class_getName(class));
    add_references(self, 0);
    return self;
}

typedef struct pool {
    struct pool *outer;
    uint64_t temporaries;
    size_t count;
    tn_id *objects;
} pool;

static _Thread_local pool *innermost;

TN_API void *objc_autoreleasePoolPush(void);
void *objc_autoreleasePoolPush(void) {
    pool *pushed = calloc(1, sizeof *pushed);
    REQUIRE(pushed != NULL, "out of memory");
    pushed->outer = innermost;
    live_objects++;
    return innermost = pushed;
}

TN_API void objc_autoreleasePoolPop(void *token);
void objc_autoreleasePoolPop(void *token) {
    pool *popped = innermost;
    REQUIRE(popped != NULL && popped == token, "a pool was popped out of turn");
    while (popped->count != 0) {
        drop(popped->objects[--popped->count]);
    }
    live_objects -= popped->temporaries + 1;
    innermost = popped->outer;
    free(popped->objects);
    free(popped);
}

/* With no pool the object leaks. */
tn_id autorelease(tn_id self) {
    if (innermost != NULL) {
        tn_id *objects = realloc(innermost->objects, (innermost->count + 1) * sizeof self);
        REQUIRE(objects != NULL, "out of memory");
        objects[innermost->count++] = self;
        innermost->objects = objects;
    }
    return self;
}

static uint64_t answer_for_nil(void) {
    return 0;
}

/* For send.c. */
void *find_method(tn_id receiver, void *selector);
void *find_method(tn_id receiver, void *selector) {
    if (receiver == NULL) {
        return (void *)answer_for_nil;
    }
    void *class = ((object *)receiver)->class;
    if (!class_isMetaClass(class)) {
        add_references(receiver, 0);
    }
    REQUIRE(class_respondsToSelector(class, selector), "a %s does not understand %s",
            class_getName(class), sel_getName(selector));
    live_objects++;
    if (innermost != NULL) {
        innermost->temporaries++;
    }
    return objc_msg_lookup(receiver, selector);
}

static tn_id retain(SELF) {
    return keep(self);
}

static void release(SELF) {
    drop(self);
}

void *define_class(const char *name) {
    static void *root;
    if (root == NULL) {
        root = objc_allocateClassPair(NULL, "NSObject", 0);
        objc_registerClassPair(root);
        ADD(root, retain, retain);
        ADD(root, release, release);
    }
    void *class = objc_allocateClassPair(root, name, 0);
    objc_registerClassPair(class);
    return class;
}
