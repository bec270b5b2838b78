/* The clocks, waits and fences of os.h. */
#include <errno.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/os/os.h"

static uint64_t read_clock_ns(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * TN_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t tn_os_now_ns(void) {
    return read_clock_ns(CLOCK_MONOTONIC);
}

uint64_t tn_os_processor_ns(void) {
    return read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

void tn_os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns) {
    int saved_errno = errno;
    struct timespec timeout = {(time_t)(timeout_ns / TN_NS_PER_SECOND),
                               (long)(timeout_ns % TN_NS_PER_SECOND)};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected,
            timeout_ns == UINT64_MAX ? NULL : &timeout, NULL, 0);
    errno = saved_errno;
}

void tn_os_wake(_Atomic uint32_t *word) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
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
