#include "support/faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "memory/device/point_slot.h"

typedef struct fault {
    _Atomic uint64_t nth_call;
    _Atomic uint64_t calls;
    atomic_bool persistent;
    atomic_bool fired;
} fault;

static fault faults[FAULT_KIND_COUNT];
static _Atomic int64_t live_allocations;
static _Atomic int64_t live_threads;
static _Atomic int64_t mapped_bytes;
static _Atomic int64_t refused_moves;

void faults_arm(fault_kind kind, uint64_t nth_call, bool persistent) {
    atomic_store(&faults[kind].calls, 0);
    atomic_store(&faults[kind].fired, false);
    atomic_store(&faults[kind].persistent, persistent);
    atomic_store(&faults[kind].nth_call, nth_call);
}

bool faults_disarm(fault_kind kind) {
    atomic_store(&faults[kind].nth_call, 0);
    return atomic_exchange(&faults[kind].fired, false);
}

bool faults_strike(fault_kind kind) {
    fault *armed = &faults[kind];
    uint64_t nth_call = atomic_load(&armed->nth_call);
    if (nth_call == 0) {
        return false;
    }
    uint64_t call = atomic_fetch_add(&armed->calls, 1) + 1;
    if (call < nth_call || (call > nth_call && !atomic_load(&armed->persistent))) {
        return false;
    }
    atomic_store(&armed->fired, true);
    errno = ENOMEM;
    return true;
}

int64_t faults_live_allocations(void) {
    int64_t count = atomic_load(&live_allocations);
    for (const tn_slot *slot = tn_slots; slot < tn_slots + atomic_load(&tn_slots_used); slot++) {
        for (const tn_slot_history *chunk = atomic_load(&slot->history); chunk != NULL;
             chunk = chunk->older) {
            count--;
        }
    }
    return count;
}

int64_t faults_live_threads(void) {
    return atomic_load(&live_threads);
}

int64_t faults_mapped_bytes(void) {
    return atomic_load(&mapped_bytes);
}

int64_t faults_refused_moves(void) {
    return atomic_load(&refused_moves);
}

/* Relaxed, so that counting orders nothing and hides no race from ThreadSanitizer. */
static void count(_Atomic int64_t *counter, int64_t change) {
    atomic_fetch_add_explicit(counter, change, memory_order_relaxed);
}

static void *counted(void *pointer) {
    count(&live_allocations, pointer != NULL);
    return pointer;
}

static int64_t whole_pages(size_t size_bytes) {
    return (int64_t)tn_round_up(size_bytes, tn_os_page_bytes());
}

/* Starts the function that our own calls of `name` reach. In it, REAL(name) is the system's. */
#ifdef __APPLE__
/* Apple's linker has no --wrap. But there a program's definition takes only that program's calls.
 */
#define WRAP(result, name, ...)                                                                    \
    static void *_Atomic real_##name;                                                              \
    result wrap_##name(__VA_ARGS__) __asm__("_" #name);                                            \
    result wrap_##name(__VA_ARGS__)
#define REAL(name)                                                                                 \
    ((__typeof__(&wrap_##name))(real_##name != NULL ? real_##name                                  \
                                                    : (real_##name = dlsym(RTLD_NEXT, #name))))
#else
#define WRAP(result, name, ...)                                                                    \
    result real_##name(__VA_ARGS__) __asm__("__real_" #name);                                      \
    result wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                      \
    result wrap_##name(__VA_ARGS__)
#define REAL(name) real_##name
#endif

WRAP(void *, malloc, size_t size) {
    return faults_strike(FAULT_MALLOC) ? NULL : counted(REAL(malloc)(size));
}

WRAP(void *, calloc, size_t items, size_t size) {
    return faults_strike(FAULT_MALLOC) ? NULL : counted(REAL(calloc)(items, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
    return faults_strike(FAULT_MALLOC) ? NULL : counted(REAL(aligned_alloc)(alignment, size));
}

WRAP(int, posix_memalign, void **out, size_t alignment, size_t size) {
    int error = faults_strike(FAULT_MALLOC) ? ENOMEM : REAL(posix_memalign)(out, alignment, size);
    count(&live_allocations, error == 0);
    return error;
}

WRAP(void *, realloc, void *pointer, size_t size) {
    if (faults_strike(FAULT_MALLOC)) {
        return NULL;
    }
    return pointer == NULL ? counted(REAL(realloc)(NULL, size)) : REAL(realloc)(pointer, size);
}

WRAP(void, free, void *pointer) {
    count(&live_allocations, pointer == NULL ? 0 : -1);
    REAL(free)(pointer);
}

WRAP(void *, mmap, void *address, size_t size, int protection, int flags, int file, off_t offset) {
    if (faults_strike(FAULT_SYSTEM)) {
        return MAP_FAILED;
    }
    void *mapped = REAL(mmap)(address, size, protection, flags, file, offset);
    if (mapped != MAP_FAILED && (flags & MAP_FIXED) == 0) {
        count(&mapped_bytes, whole_pages(size));
    }
    return mapped;
}

#ifdef __linux__
WRAP(void *, mremap, void *address, size_t old_size, size_t new_size, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    void *target = (flags & MREMAP_FIXED) != 0 ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    if (faults_strike(FAULT_SYSTEM)) {
        count(&refused_moves, 1);
        return MAP_FAILED;
    }
    void *mapped = REAL(mremap)(address, old_size, new_size, flags, target);
    if (mapped != MAP_FAILED) {
        count(&mapped_bytes, (flags & MREMAP_FIXED) != 0 ? 0 : whole_pages(new_size));
        count(&mapped_bytes, (flags & MREMAP_DONTUNMAP) != 0 ? 0 : -whole_pages(old_size));
    }
    return mapped;
}
#endif

/* Never refused: nothing but a leak could follow. */
WRAP(int, munmap, void *address, size_t size) {
    int result = REAL(munmap)(address, size);
    count(&mapped_bytes, result == 0 ? -whole_pages(size) : 0);
    return result;
}

WRAP(int, mprotect, void *address, size_t size, int protection) {
    return faults_strike(FAULT_SYSTEM) ? -1 : REAL(mprotect)(address, size, protection);
}

WRAP(int, madvise, void *address, size_t size, int advice) {
    return faults_strike(FAULT_SYSTEM) ? -1 : REAL(madvise)(address, size, advice);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *argument) {
    if (faults_strike(FAULT_SYSTEM)) {
        return EAGAIN;
    }
    int error = REAL(pthread_create)(thread, attributes, run, argument);
    count(&live_threads, error == 0);
    return error;
}

WRAP(int, pthread_join, pthread_t thread, void **out_result) {
    int error = REAL(pthread_join)(thread, out_result);
    count(&live_threads, error == 0 ? -1 : 0);
    return error;
}

void *faults_exempt_allocate(size_t size_bytes) {
    void *pointer = REAL(calloc)(1, size_bytes);
    if (pointer == NULL) {
        abort();
    }
    return pointer;
}

void faults_exempt_free(void *pointer) {
    REAL(free)(pointer);
}
