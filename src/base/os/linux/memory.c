/* What os.h says of memory. */
#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"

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
    int file = tn_os_open("/proc/self/pagemap");
    bool is_known = false;
    if (file >= 0) {
        is_known = syscall(SYS_pread64, file, entries, count * sizeof *entries,
                           (uintptr_t)start / page_bytes * sizeof *entries) ==
                   (long)(count * sizeof *entries);
        tn_os_close(file);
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

bool tn_os_peek(int process_id, uintptr_t address, void *out_bytes, size_t size_bytes) {
    struct iovec to = {out_bytes, size_bytes};
    struct iovec from = {(void *)address, size_bytes};
    return process_vm_readv(process_id, &to, 1, &from, 1, 0) == (ssize_t)size_bytes;
}

bool tn_os_is_readable(const void *byte) {
    uintptr_t word = tn_round_down((uintptr_t)byte, sizeof(uint32_t));
    return syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 1, &(struct timespec){0}, NULL, 0) == 0 ||
           errno != EFAULT;
}

uint64_t tn_os_available_bytes(void) {
    char text[512];
    uint64_t available_kib = 0;
    return tn_os_read_text("/proc/meminfo", text, sizeof text) &&
                   tn_os_find_number(text, "MemAvailable:", &available_kib)
               ? available_kib * TN_KIB
               : (uint64_t)sysconf(_SC_AVPHYS_PAGES) * tn_os_page_bytes();
}
