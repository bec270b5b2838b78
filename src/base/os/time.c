/* The deadlines and sleeps of os.h. */
#include "base/arithmetic.h"
#include "base/os/os.h"

uint64_t tn_os_deadline_ns(uint64_t timeout_ms) {
    uint64_t deadline_ns = 0;
    bool fits = tn_checked_multiply(timeout_ms, TN_NS_PER_MS, &deadline_ns) &&
                tn_checked_add(deadline_ns, tn_os_now_ns(), &deadline_ns);
    return fits ? deadline_ns : UINT64_MAX;
}

void tn_os_sleep_ns(uint64_t duration_ns) {
    _Atomic uint32_t never = 0;
    tn_os_wait(&never, 0, duration_ns);
}
