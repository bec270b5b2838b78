#include "base/os/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/stacks/stack.h"

#define NS_PER_SECOND UINT64_C(1000000000)

uint32_t tn_os_fork_generation;

static uint64_t read_clock_ns(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t tn_os_now_ns(void) {
    return read_clock_ns(CLOCK_MONOTONIC);
}

uint64_t tn_os_processor_ns(void) {
    return read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

uint64_t tn_os_deadline_ns(uint64_t timeout_ms) {
    uint64_t deadline_ns = 0;
    bool fits = tn_checked_multiply(timeout_ms, TN_NS_PER_MS, &deadline_ns) &&
                tn_checked_add(deadline_ns, tn_os_now_ns(), &deadline_ns);
    return fits ? deadline_ns : UINT64_MAX;
}

uint64_t tn_os_page_bytes(void) {
    return getauxval(AT_PAGESZ);
}

uint64_t tn_os_address_limit_bytes(void) {
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
    struct rlimit data = space;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return tn_min(space.rlim_cur, data.rlim_cur);
}

uint64_t tn_os_anonymous_bytes(void) {
    char text[128] = "";
    char *at = text;
    uint64_t pages[3]; /* Mapped, resident, and resident from files. */
    (void)tn_os_read_text("/proc/self/statm", text, sizeof text);
    for (size_t i = 0; i < TN_COUNT_OF(pages); i++) {
        pages[i] = strtoull(at, &at, 10);
    }
    return tn_excess(pages[1], pages[2]) * tn_os_page_bytes();
}

/* Not by mincore, for which systemd's @system-service filter kills a process. */
tn_residency tn_os_count_resident(const void *start, uint64_t size_bytes) {
    const unsigned present_bit = 63;
    const unsigned exclusive_bit = 56;
    uint64_t entries[512];
    uint64_t page_bytes = tn_os_page_bytes();
    uint64_t count = tn_min(TN_COUNT_OF(entries), (size_bytes + page_bytes - 1) / page_bytes);
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    bool is_known = false;
    if (file >= 0) {
        is_known = syscall(SYS_pread64, file, entries, count * sizeof *entries,
                           (uintptr_t)start / page_bytes * sizeof *entries) ==
                   (long)(count * sizeof *entries);
        syscall(SYS_close, file);
    }
    tn_residency residency = {0};
    for (uint64_t i = 0; i < count; i++) {
        uint64_t entry = is_known ? entries[i] : UINT64_MAX;
        residency.bytes += (entry >> present_bit) * page_bytes;
        residency.own_bytes += (entry >> present_bit & entry >> exclusive_bit) * page_bytes;
    }
    return residency;
}

bool tn_os_read_samples(const void *start, size_t stride_bytes, size_t count, size_t sample_bytes,
                        void *out_samples) {
    struct iovec local = {out_samples, count * sample_bytes};
    struct iovec remote[16];
    for (size_t i = 0; i < count; i++) {
        remote[i] = (struct iovec){(char *)start + i * stride_bytes, sample_bytes};
    }
    return process_vm_readv(getpid(), &local, 1, remote, count, 0) == (ssize_t)local.iov_len;
}

uint64_t tn_os_mapping_limit(void) {
    const uint64_t kernel_default = 65530;
    char text[32];
    return tn_os_read_text("/proc/sys/vm/max_map_count", text, sizeof text)
               ? strtoull(text, NULL, 10)
               : kernel_default;
}

void tn_os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns) {
    int saved_errno = errno;
    struct timespec timeout = {(time_t)(timeout_ns / NS_PER_SECOND),
                               (long)(timeout_ns % NS_PER_SECOND)};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected,
            timeout_ns == UINT64_MAX ? NULL : &timeout, NULL, 0);
    errno = saved_errno;
}

void tn_os_wake(_Atomic uint32_t *word) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

void tn_os_sleep_ns(uint64_t duration_ns) {
    _Atomic uint32_t never = 0;
    tn_os_wait(&never, 0, duration_ns);
}

bool tn_os_prepare_fences(void) {
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

void tn_os_fence_all_threads(void) {
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0) {
        /* A filter has since refused the call. No store stays in a core's buffer this long. */
        tn_os_sleep_ns(10 * TN_NS_PER_MS);
    }
}

void *tn_os_table_allocate(size_t size_bytes) {
    void *table =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return table == MAP_FAILED ? NULL : table;
}

void *tn_os_table_grow(void *table, size_t old_bytes, size_t new_bytes) {
    void *grown = tn_os_table_allocate(new_bytes);
    if (grown != NULL && table != NULL) {
        memcpy(grown, table, old_bytes);
        tn_os_table_free(table, old_bytes);
    }
    return grown;
}

void tn_os_table_free(void *table, size_t size_bytes) {
    if (table != NULL) {
        munmap(table, size_bytes);
    }
}

bool tn_os_read_text(const char *path, char *text, size_t capacity) {
    long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    size_t length = 0;
    long count = 0;
    do {
        count = syscall(SYS_read, file, text + length, capacity - 1 - length);
        length += count > 0 ? (size_t)count : 0;
    } while (count > 0 && length + 1 < capacity);
    syscall(SYS_close, file);
    text[length] = '\0';
    return count >= 0;
}

bool tn_os_find_number(const char *text, const char *key, uint64_t *out_value) {
    size_t length = strlen(key);
    for (const char *at = strstr(text, key); at != NULL; at = strstr(at + 1, key)) {
        if ((at == text || at[-1] == '\n') && (at[length] == ' ' || at[length] == '\t')) {
            *out_value = strtoull(at + length, NULL, 10);
            return true;
        }
    }
    return false;
}

static void count_fork(void) {
    tn_os_fork_generation++;
}

bool tn_os_watch_forks(void) {
    static atomic_bool watching;
    /* Two threads may both register, which only makes the generation rise faster. */
    if (!atomic_load(&watching) && pthread_atfork(NULL, NULL, count_fork) == 0) {
        atomic_store(&watching, true);
    }
    return atomic_load(&watching);
}

#ifndef TN_INTERPOSER
/* Our threads and handlers outlive every handle, so the module that holds them stays loaded. */
__attribute__((constructor)) static void stay_loaded(void) {
    tn_module module;
    if (tn_stack_find_module((uintptr_t)stay_loaded, &module) && module.path[0] != '\0') {
        (void)dlopen(module.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    }
}
#endif
