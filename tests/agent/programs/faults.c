#include "faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    SQUATTER_TAG = 7
};

static atomic_bool has_ended;
static atomic_long call_count;
static atomic_long injected_count;
static atomic_long move_count;
static void *squatters[4];
static size_t squatter_count;

#define real_syscall(...) find_syscall()(__VA_ARGS__)

static __typeof__(&syscall) find_syscall(void) {
    static __typeof__(&syscall) _Atomic found;
    if (found == NULL) {
        found = (__typeof__(&syscall))dlsym(RTLD_NEXT, "syscall");
    }
    return found;
}

static bool is_set_to(const char *variable, const char *value) {
    const char *found = getenv(variable);
    return !has_ended && found != NULL && strcmp(found, value) == 0;
}

static bool inject(int error) {
    injected_count++;
    errno = error;
    return true;
}

static bool should_fail(const char *call, int error) {
    const char *first_text = getenv("FAULT_FIRST");
    if (first_text == NULL || !is_set_to("FAULT_CALL", call)) {
        return false;
    }
    long number = ++call_count;
    long first = strtol(first_text, NULL, 10);
    return (number == first || (number > first && is_set_to("FAULT_PERSISTS", "1"))) &&
           inject(error);
}

static bool is_one_mapping(uintptr_t start, size_t size_bytes) {
    static _Thread_local char text[64 * KIB] __attribute__((tls_model("initial-exec")));
    size_t length = 0;
    int file = open("/proc/self/maps", O_RDONLY);
    for (ssize_t got; (got = read(file, text + length, sizeof text - 1 - length)) > 0;) {
        length += (size_t)got;
    }
    close(file);
    CHECK(length < sizeof text - 1);
    text[length] = '\0';
    for (char *line = text; *line != '\0'; line = strchr(line, '\n') + 1) {
        uintptr_t low = strtoul(line, &line, 16);
        uintptr_t high = strtoul(line + 1, &line, 16);
        if (low <= start && start < high) {
            return start + size_bytes <= high;
        }
    }
    return false;
}

/* Spares the first move, which may be a probe whose failure would prevent all others. */
static bool is_turn_to_fail(void) {
    static atomic_long turn;
    return ++turn % 2 == 0;
}

static bool should_fail_move(void *source, size_t size_bytes, int flags, void *destination) {
    if (is_set_to("FAULT_MREMAP", "refuses")) {
        return (flags & MREMAP_DONTUNMAP) != 0 && inject(EINVAL);
    }
    if (destination == NULL) {
        return false;
    }
    if (is_set_to("FAULT_MREMAP", "single") && !is_one_mapping((uintptr_t)source, size_bytes)) {
        real_syscall(SYS_munmap, destination, size_bytes);
        return inject(EFAULT);
    }
    if (is_set_to("FAULT_MREMAP", "unmaps") && is_turn_to_fail()) {
        real_syscall(SYS_munmap, destination, size_bytes);
        return inject(ENOMEM);
    }
    if (is_set_to("FAULT_MREMAP", "squats") && squatter_count < COUNT_OF(squatters) &&
        is_turn_to_fail()) {
        real_syscall(SYS_munmap, destination, size_bytes);
        CHECK(mmap(destination, 64 * KIB, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == destination);
        stamp(destination, 64 * KIB, SQUATTER_TAG);
        squatters[squatter_count++] = destination;
        return inject(ENOMEM);
    }
    return false;
}

fault_counts faults_end(void) {
    has_ended = true;
    for (size_t at = 0; at < squatter_count; at++) {
        CHECK(has_stamp(squatters[at], 64 * KIB, SQUATTER_TAG));
    }
    return (fault_counts){injected_count, move_count};
}

static long move(void *source, size_t size_bytes, int flags, void *destination) {
    if (should_fail("mremap", ENOMEM) || should_fail_move(source, size_bytes, flags, destination)) {
        return -1;
    }
    long result = real_syscall(SYS_mremap, source, size_bytes, size_bytes, flags, destination);
    move_count += result == (long)destination;
    return result;
}

/* The pool makes these calls by number. */
FAULTS_EXPORT long syscall(long number, ...) {
    va_list arguments;
    va_start(arguments, number);
    long with[6];
    for (size_t at = 0; at < COUNT_OF(with); at++) {
        with[at] = va_arg(arguments, long);
    }
    va_end(arguments);
    if (number == SYS_mremap) {
        return move((void *)with[0], (size_t)with[1], (int)with[3], (void *)with[4]);
    }
    if ((number == SYS_pread64 && should_fail("pread64", EPERM)) ||
        (number == SYS_openat && should_fail("openat", EACCES))) {
        return -1;
    }
    return real_syscall(number, with[0], with[1], with[2], with[3], with[4], with[5]);
}

FAULTS_EXPORT void *mmap(void *start, size_t size_bytes, int protection, int flags, int file,
                         off_t offset) {
    return should_fail("mmap", ENOMEM)
               ? MAP_FAILED
               : (void *)real_syscall(SYS_mmap, start, size_bytes, protection, flags, file, offset);
}

FAULTS_EXPORT int munmap(void *start, size_t size_bytes) {
    return should_fail("munmap", ENOMEM) ? -1 : (int)real_syscall(SYS_munmap, start, size_bytes);
}

FAULTS_EXPORT int mprotect(void *start, size_t size_bytes, int protection) {
    return should_fail("mprotect", ENOMEM)
               ? -1
               : (int)real_syscall(SYS_mprotect, start, size_bytes, protection);
}

FAULTS_EXPORT int madvise(void *start, size_t size_bytes, int advice) {
    return should_fail("madvise", EINVAL)
               ? -1
               : (int)real_syscall(SYS_madvise, start, size_bytes, advice);
}

FAULTS_EXPORT ssize_t process_vm_readv(pid_t process, const struct iovec *local,
                                       unsigned long local_count, const struct iovec *remote,
                                       unsigned long remote_count, unsigned long flags) {
    return should_fail("process_vm_readv", EPERM)
               ? -1
               : real_syscall(SYS_process_vm_readv, process, local, local_count, remote,
                              remote_count, flags);
}

FAULTS_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                 void *(*body)(void *), void *argument) {
    __typeof__(&pthread_create) next = (__typeof__(next))dlsym(RTLD_NEXT, "pthread_create");
    return should_fail("pthread_create", EAGAIN) ? EAGAIN
                                                 : next(thread, attributes, body, argument);
}
