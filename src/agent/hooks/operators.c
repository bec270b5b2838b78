/* C++'s operator new and delete, under their Itanium ABI names.
 *
 * The C++ runtime's own call malloc, but a preloaded allocator's do not, so large requests are
 * caught here. All else goes to the next definition of the same form, which keeps the runtime's
 * rules for a program that replaces some forms. It also does the throwing, which C cannot.
 *
 * A runtime that was loaded privately, as Python loads one, has no next definition. Small requests
 * then go to malloc, and on failure the runtime is found through the caller. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "agent/hooks/request.h"
#include "agent/hooks/sampled.h"
#include "agent/process/next.h"
#include "agent/process/say.h"
#include "base/arithmetic.h"

/* Every form takes at most three arguments in integer registers and ignores those it lacks, on
 * both x86-64 and AArch64. So one signature serves all. */
typedef void *(*new_function)(size_t size, size_t second, size_t third);
typedef void (*delete_function)(void *pointer, size_t second, size_t third);

typedef struct form {
    void *_Atomic next;
    const char *name;
    bool is_aligned;
    bool is_nothrow;
} form;

static void *new_without_runtime(size_t size, size_t second, size_t third) {
    (void)second;
    (void)third;
    return malloc(size);
}

static void delete_without_runtime(void *pointer, size_t second, size_t third) {
    (void)second;
    (void)third;
    free(pointer);
}

/* Looks a symbol up without leaving an error for the program's next dlerror. */
static void *look_up(void *handle, const char *name) {
    void *symbol = dlsym(handle, name);
    if (symbol == NULL) {
        (void)dlerror();
    }
    return symbol;
}

static inline void *find_next(form *self, void *fallback) {
    void *next = atomic_load_explicit(&self->next, memory_order_relaxed);
    if (TN_UNLIKELY(next == NULL)) {
        next = look_up(RTLD_NEXT, self->name);
        next = next != NULL ? next : fallback;
        atomic_store_explicit(&self->next, next, memory_order_relaxed);
    }
    return next;
}

/* A symbol of the C++ runtime itself, rather than of a preloaded allocator. */
static void *find_in_runtime(const void *caller, const char *name) {
    Dl_info info;
    void *symbol = NULL;
    const char *const libraries[] = {"libstdc++.so.6", "libc++.so.1",
                                     dladdr(caller, &info) != 0 ? info.dli_fname : ""};
    for (size_t i = 0; i < TN_COUNT_OF(libraries) && symbol == NULL; i++) {
        void *library =
            libraries[i][0] == '\0' ? NULL : dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        if (library != NULL) {
            symbol = look_up(library, name);
            dlclose(library);
        }
    }
    return symbol != NULL ? symbol : look_up(RTLD_NEXT, name);
}

enum {
    UNKNOWN,
    NO,
    YES
};
static atomic_int answer; /* To the next question. */

/* Says whether the next definition is neither the C++ runtime's nor the next allocator's. */
static bool is_replaced_in_a_library(const char *name) {
    void *next = look_up(RTLD_NEXT, name);
    return next != NULL && !tn_next_in_same_object(next, look_up(RTLD_NEXT, "malloc")) &&
           !tn_next_in_same_object(next, look_up(RTLD_NEXT, "__gxx_personality_v0"));
}

/* If the program has a new or delete of its own, each form has to reach it. */
static bool program_replaces_operators(void) {
    static const char *const names[] = {
        "_Znwm",  "_Znam",  "_ZnwmSt11align_val_t",  "_ZnamSt11align_val_t",
        "_ZdlPv", "_ZdaPv", "_ZdlPvSt11align_val_t", "_ZdaPvSt11align_val_t",
    };
    if (TN_UNLIKELY(atomic_load_explicit(&answer, memory_order_relaxed) == UNKNOWN)) {
        bool replaces = false;
        for (size_t i = 0; i < TN_COUNT_OF(names); i++) {
            replaces =
                replaces || tn_next_is_overridden(names[i]) || is_replaced_in_a_library(names[i]);
        }
        atomic_store_explicit(&answer, replaces ? YES : NO, memory_order_relaxed);
    }
    return atomic_load_explicit(&answer, memory_order_relaxed) == YES;
}

static tn_hook_result allocate_once(form *self, size_t size, size_t alignment) {
    alignment = self->is_aligned ? alignment : 0;
    tn_hook_result result = {0};
    if (size >= TN_LARGE_BYTES && (alignment & (alignment - 1)) == 0) {
        result = tn_hook_allocate(size, alignment, false);
    }
    if (result.block == NULL && !result.is_refused &&
        find_next(self, new_without_runtime) == new_without_runtime) {
        result.block = alignment == 0 ? malloc(size) : memalign(alignment, size);
    }
    return result;
}

/* A refusal goes to the C++ runtime's operator, which asks our malloc again, calls the program's
 * new_handler and throws. A preloaded allocator's would serve what the limit forbids. */
__attribute__((noinline)) static void *new_slowly(form *self, size_t size, size_t second,
                                                  size_t third, const void *caller) {
    tn_hook_result result = {0};
    if (!program_replaces_operators()) {
        result = allocate_once(self, size, second);
    }
    if (result.block != NULL) {
        return result.block;
    }
    new_function next = find_next(self, new_without_runtime);
    if (result.is_refused || next == new_without_runtime) {
        next = find_in_runtime(caller, self->name);
    }
    if (next == NULL && !self->is_nothrow) {
        tn_say("operator new failed, and there is no C++ runtime to throw bad_alloc");
        abort();
    }
    return next == NULL ? NULL : next(size, second, third);
}

static inline void *new_block(form *self, size_t size, size_t second, size_t third,
                              const void *caller) {
    if (TN_LIKELY(!self->is_aligned && atomic_load_explicit(&answer, memory_order_relaxed) == NO)) {
        void *object = TN_LIKELY(tn_hook_is_small(size)) ? tn_cache_take(tn_class_of(size))
                                                         : tn_sampled_take(size);
        if (TN_LIKELY(object != NULL)) {
            return object;
        }
    }
    new_function next = atomic_load_explicit(&self->next, memory_order_relaxed);
    if (TN_LIKELY(size < TN_LARGE_BYTES && next != NULL)) {
        if (next != new_without_runtime) {
            return next(size, second, third);
        }
        void *block = self->is_aligned ? NULL : malloc(size);
        if (TN_LIKELY(block != NULL)) {
            return block;
        }
    }
    (void)find_next(self, new_without_runtime);
    return new_slowly(self, size, second, third, caller);
}

__attribute__((noinline)) static void delete_slowly(form *self, void *pointer, size_t second,
                                                    size_t third) {
    delete_function next = find_next(self, delete_without_runtime);
    bool is_ours = next == delete_without_runtime || !program_replaces_operators();
    if (!is_ours || !tn_hook_may_own(pointer) || !tn_hook_free(pointer, NULL)) {
        next(pointer, second, third);
    }
}

static inline void delete_block(form *self, void *pointer, size_t second, size_t third) {
    size_t unit = tn_unit_of(pointer);
    if (TN_LIKELY(unit != 0 && atomic_load_explicit(&answer, memory_order_relaxed) == NO &&
                  tn_cache_put(pointer, unit))) {
        return;
    }
    delete_function next = atomic_load_explicit(&self->next, memory_order_relaxed);
    if (TN_LIKELY(next != NULL && !tn_hook_may_own(pointer))) {
        next(pointer, second, third);
    } else {
        delete_slowly(self, pointer, second, third);
    }
}

/* While small objects are sampled, they have to pass through malloc and free. */
static void resolve(form *self, void *without_runtime) {
    tn_hook_start();
    (void)find_next(self, without_runtime);
    if (!program_replaces_operators() && tn_sampled_is_wanted()) {
        self->next = without_runtime;
    }
}

/* Forms are looked up at start-up. Later, dlsym would free the text of a pending dlerror, and wait
 * for a thread inside dlopen that may be waiting for us. */
#define RESOLVE_EARLY(symbol, fallback)                                                            \
    __attribute__((constructor)) static void resolve##symbol(void) {                               \
        resolve(&form##symbol, fallback);                                                          \
    }

#define NEW(symbol, aligned, nothrow)                                                              \
    static form form##symbol = {                                                                   \
        .name = #symbol, .is_aligned = (aligned), .is_nothrow = (nothrow)};                        \
    RESOLVE_EARLY(symbol, new_without_runtime)                                                     \
    TN_INTERPOSE void *tn##symbol(size_t size, size_t second, size_t third) __asm__(#symbol);      \
    void *tn##symbol(size_t size, size_t second, size_t third) {                                   \
        return new_block(&form##symbol, size, second, third, __builtin_return_address(0));         \
    }

#define DELETE(symbol)                                                                             \
    static form form##symbol = {.name = #symbol};                                                  \
    RESOLVE_EARLY(symbol, delete_without_runtime)                                                  \
    TN_INTERPOSE void tn##symbol(void *pointer, size_t second, size_t third) __asm__(#symbol);     \
    void tn##symbol(void *pointer, size_t second, size_t third) {                                  \
        delete_block(&form##symbol, pointer, second, third);                                       \
    }

NEW(_Znwm, false, false)
NEW(_Znam, false, false)
NEW(_ZnwmRKSt9nothrow_t, false, true)
NEW(_ZnamRKSt9nothrow_t, false, true)
NEW(_ZnwmSt11align_val_t, true, false)
NEW(_ZnamSt11align_val_t, true, false)
NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, true, true)
NEW(_ZnamSt11align_val_tRKSt9nothrow_t, true, true)

DELETE(_ZdlPv)
DELETE(_ZdaPv)
DELETE(_ZdlPvm)
DELETE(_ZdaPvm)
DELETE(_ZdlPvRKSt9nothrow_t)
DELETE(_ZdaPvRKSt9nothrow_t)
DELETE(_ZdlPvSt11align_val_t)
DELETE(_ZdaPvSt11align_val_t)
DELETE(_ZdlPvmSt11align_val_t)
DELETE(_ZdaPvmSt11align_val_t)
DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t)
DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t)
