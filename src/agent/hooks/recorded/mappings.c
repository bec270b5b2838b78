#include "agent/hooks/recorded/mappings.h"

#include <errno.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "agent/events/recorder.h"
#include "agent/hooks/gpu/presence.h"
#include "agent/process/next.h"
#include "agent/process/state.h"
#include "base/os/os.h"
#include "base/stacks/stack.h"

/* NOLINTBEGIN(performance-no-int-to-ptr): the kernel returns an address as a number. */

static void *_Atomic next_mmap;
static void *_Atomic next_munmap;
static void *_Atomic next_mremap;
static void *_Atomic next_pthread_create;
/* The loader's names for the next allocator, and for an interpreter. */
static const char *_Atomic allocators[2];

/* These can be called from signal handlers and from inside the next allocator, where looking a
 * symbol up is not safe. Until the constructor has done so they call the kernel directly. */
__attribute__((constructor)) static void look_up_early(void) {
    tn_next_function(&next_mmap, "mmap");
    tn_next_function(&next_munmap, "munmap");
    tn_next_function(&next_mremap, "mremap");
    tn_next_function(&next_pthread_create, "pthread_create");
}

/* The host backend is built to call these four, so that it does not come back through us. */
void *tn_next_mmap(void *start, size_t size, int protection, int flags, int file, off_t offset);
void *tn_next_mmap(void *start, size_t size, int protection, int flags, int file, off_t offset) {
    if (next_mmap != NULL) {
        return TN_CALL_NEXT(next_mmap, mmap, start, size, protection, flags, file, offset);
    }
    return (void *)syscall(SYS_mmap, start, size, (long)protection, (long)flags, (long)file,
                           offset);
}

int tn_next_munmap(void *start, size_t size);
int tn_next_munmap(void *start, size_t size) {
    return next_munmap == NULL ? (int)syscall(SYS_munmap, start, size)
                               : TN_CALL_NEXT(next_munmap, munmap, start, size);
}

static void *take_target(int flags, va_list rest) {
    return (flags & ~MREMAP_MAYMOVE) != 0 ? va_arg(rest, void *) : NULL;
}

void *tn_next_mremap(void *start, size_t old_size, size_t size, int flags, ...);
void *tn_next_mremap(void *start, size_t old_size, size_t size, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *target = take_target(flags, rest);
    va_end(rest);
    return next_mremap == NULL
               ? (void *)syscall(SYS_mremap, start, old_size, size, (long)flags, target)
               : TN_CALL_NEXT(next_mremap, mremap, start, old_size, size, flags, target);
}

int tn_next_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*run)(void *), void *argument);
int tn_next_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*run)(void *), void *argument) {
    return TN_CALL_NEXT(next_pthread_create, pthread_create, thread, attributes, run, argument);
}

static bool is_recorded(void) {
    return tn_recorder_is_on() && !tn_heap_is_interrupted();
}

void tn_mappings_note_allocator(const void *function) {
    tn_module module;
    if (tn_stack_find_module((uintptr_t)function, &module)) {
        allocators[allocators[0] != NULL] = module.path;
    }
}

static bool is_allocator(const void *caller) {
    tn_module module;
    return allocators[0] != NULL && tn_stack_find_module((uintptr_t)caller, &module) &&
           (module.path == allocators[0] || module.path == allocators[1]);
}

/* The use and the detail of a shared mapping's message. */
static tn_mapping_use describe_shared_file(int file, uint64_t *out_detail) {
    int saved_errno = errno;
    struct statfs system;
    struct stat status;
    bool is_memory = fstatfs(file, &system) == 0 && system.f_type == TMPFS_MAGIC &&
                     fstat(file, &status) == 0 && S_ISREG(status.st_mode);
    errno = saved_errno;
    if (is_memory && status.st_blocks == 0 && status.st_nlink > 0) {
        *out_detail = tn_identify_file(status.st_dev, status.st_ino);
        return TN_MAPPING_NAMED_MEMORY;
    }
    *out_detail = is_memory ? (uint64_t)status.st_blocks * 512 : 0;
    return is_memory ? TN_MAPPING_SHARED_MEMORY : TN_MAPPING_PLAIN;
}

static void *map(void *start, size_t size, int protection, int flags, int file, off_t offset,
                 const void *caller) {
    if ((flags & MAP_FIXED) != 0) {
        tn_heap_mark_altered(start, size);
    }
    void *mapped = tn_next_mmap(start, size, protection, flags, file, offset);
    if (mapped == MAP_FAILED || !is_recorded()) {
        return mapped;
    }
    tn_mapping_use use = TN_MAPPING_PLAIN;
    uint64_t detail = 0;
    if ((flags & MAP_ANONYMOUS) != 0) {
        use = is_allocator(caller) ? TN_MAPPING_SMALL : use;
    } else if ((flags & MAP_SHARED) != 0) {
        use = describe_shared_file(file, &detail);
    }
    if ((flags & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED) {
        tn_presence_note_mapping(file);
    }
    tn_recorder_mapping_made(use, mapped, size, detail);
    return mapped;
}

TN_INTERPOSE void *mmap(void *start, size_t size, int protection, int flags, int file,
                        off_t offset) {
    return map(start, size, protection, flags, file, offset, __builtin_return_address(0));
}

TN_INTERPOSE void *mmap64(void *start, size_t size, int protection, int flags, int file,
                          off64_t offset) {
    return map(start, size, protection, flags, file, offset, __builtin_return_address(0));
}

TN_INTERPOSE int munmap(void *start, size_t size) {
    if (is_recorded() && (uintptr_t)start % tn_os_page_bytes() == 0) {
        tn_recorder_mapping_released(start, size);
    }
    return tn_next_munmap(start, size);
}

/* As with realloc, the result belongs to the caller. */
TN_INTERPOSE void *mremap(void *start, size_t old_size, size_t size, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *target = take_target(flags, rest);
    va_end(rest);
    bool tells = is_recorded();
    if (tells) {
        tn_recorder_mapping_released(start, old_size);
    }
    void *moved = tn_next_mremap(start, old_size, size, flags, target);
    if (tells) {
        bool has_failed = moved == MAP_FAILED;
        tn_recorder_mapping_made(is_allocator(__builtin_return_address(0)) ? TN_MAPPING_SMALL
                                                                           : TN_MAPPING_PLAIN,
                                 has_failed ? start : moved, has_failed ? old_size : size, 0);
    }
    return moved;
}

/* Holds a new thread back until its creator has looked at it, since it may end at once. */
typedef struct gate {
    pthread_mutex_t lock;
    void *(*run)(void *);
    void *argument;
} gate;

static void *pass_gate(void *context) {
    gate *own = context;
    pthread_mutex_lock(&own->lock);
    void *(*run)(void *) = own->run;
    void *argument = own->argument;
    pthread_mutex_unlock(&own->lock);
    free(own);
    return run(argument);
}

static void note_stack(pthread_t thread) {
    pthread_attr_t actual;
    if (pthread_getattr_np(thread, &actual) == 0) {
        void *bottom = NULL;
        size_t size = 0;
        pthread_attr_getstack(&actual, &bottom, &size);
        pthread_attr_destroy(&actual);
        tn_recorder_mapping_made(TN_MAPPING_STACK, bottom, size, 0);
    }
}

/* glibc maps a stack without passing through us. */
TN_INTERPOSE int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                void *(*run)(void *), void *argument) {
    gate *shut = is_recorded() ? malloc(sizeof *shut) : NULL;
    if (shut == NULL) {
        return tn_next_pthread_create(thread, attributes, run, argument);
    }
    *shut = (gate){PTHREAD_MUTEX_INITIALIZER, run, argument};
    pthread_mutex_lock(&shut->lock);
    int error = tn_next_pthread_create(thread, attributes, pass_gate, shut);
    if (error == 0) {
        note_stack(*thread);
    }
    pthread_mutex_unlock(&shut->lock);
    if (error != 0) {
        free(shut);
    }
    return error;
}

/* NOLINTEND(performance-no-int-to-ptr) */
