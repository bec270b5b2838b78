/* The clocks, waits and fences of os.h. */
#include <time.h>

#include "base/arithmetic.h"
#include "base/os/os.h"

/* The kernel's futex. No header declares it, but programs built with libc++ or Zig rely on it, and
 * its public wrapper needs macOS 14.4. A timeout of zero is none. */
int __ulock_wait2(uint32_t operation, void *word, uint64_t expected, uint64_t timeout_ns,
                  uint64_t unused);
int __ulock_wake(uint32_t operation, void *word, uint64_t unused);

enum {
    COMPARE_AND_WAIT = 1,
    WAKE_ALL = 1 << 8,
    LEAVE_ERRNO = 1 << 24
};

#define LONGEST_TIMEOUT_NS (UINT64_C(1) << 60)

/* CLOCK_MONOTONIC has only microseconds here, and unlike timeouts runs while the machine sleeps. */
uint64_t tn_os_now_ns(void) {
    return clock_gettime_nsec_np(CLOCK_UPTIME_RAW);
}

uint64_t tn_os_processor_ns(void) {
    return clock_gettime_nsec_np(CLOCK_PROCESS_CPUTIME_ID);
}

void tn_os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns) {
    if (timeout_ns != 0) {
        __ulock_wait2(COMPARE_AND_WAIT | LEAVE_ERRNO, (void *)word, expected,
                      timeout_ns == UINT64_MAX ? 0 : tn_min(timeout_ns, LONGEST_TIMEOUT_NS), 0);
    }
}

void tn_os_wake(_Atomic uint32_t *word) {
    __ulock_wake(COMPARE_AND_WAIT | WAKE_ALL | LEAVE_ERRNO, (void *)word, 0);
}

/* There is no such call, so no lock is ever biased. */
bool tn_os_prepare_fences(void) {
    return false;
}

void tn_os_fence_all_threads(void) {
}
