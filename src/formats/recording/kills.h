/* Which end of a process goes with a rise in its cgroup's count of kills. */
#ifndef TN_FORMATS_RECORDING_KILLS_H
#define TN_FORMATS_RECORDING_KILLS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    TN_DYING_US = 5000000 /* The most between the two. A large process takes seconds to go. */
};

/* Before Linux 6.15 the signal is often unknown. */
static inline bool tn_signal_may_be_kill(uint32_t end_signal) {
    return end_signal == SIGKILL || end_signal == 0;
}

#endif
