/* Whether checked mode is on. The library and the interposer each have their own copy of this
 * folder. Nothing in it takes large blocks from malloc while it holds a lock. */
#ifndef TN_MEMORY_CHECK_MODE_H
#define TN_MEMORY_CHECK_MODE_H

#include <stdatomic.h>

#include "base/status.h"
#include "tenure/check.h"

#define TN_CHECK_VARIABLE "TENURE_CHECK"
#define TN_CHECK_SLACK_VARIABLE "TENURE_CHECK_SLACK"

enum {
    TN_CHECK_MOST_SLACK_BYTES = 4096
};

typedef struct tn_check_mode {
    atomic_bool is_on;
    _Atomic uint64_t slack_bytes;
    bool poisons_new_blocks;
    /* Set only by the interposer, which stands in for glibc and ends a program where that would. */
    void (*on_damage)(void);
} tn_check_mode;

extern tn_check_mode tn_check __attribute__((visibility("hidden")));

static inline bool tn_check_is_on(void) {
    return atomic_load_explicit(&tn_check.is_on, memory_order_relaxed);
}

/* Reads the text of the two variables; either may be NULL. Text that makes no sense counts as
 * unset, and is reported as a finding. */
bool tn_check_read_switch(const char *text);
uint64_t tn_check_read_slack(const char *text);

#endif
