/* Past a soft limit, signals the worker that grew most, so that its master replaces it. */
#ifndef TN_TOOLS_WATCH_SOFT_LIMIT_SOFT_LIMIT_H
#define TN_TOOLS_WATCH_SOFT_LIMIT_SOFT_LIMIT_H

#include "tools/watch/figures/members.h"

typedef struct tn_soft_limit {
    double share;        /* Of each process's limit, and of the cgroup's. Or zero, */
    uint64_t size_bytes; /* and this bounds what each process has live. */
    int signal;
    uint64_t signal_count;
    uint64_t stuck_since_ns; /* Past the limit, with nobody to signal. */
    bool has_said_stuck;
} tn_soft_limit;

/* In settings.c. "80%" or a size; "TERM", "SIGTERM" or a number. */
TN_MUST_CHECK tn_status tn_soft_limit_parse(const char *text, tn_soft_limit *limit);
TN_MUST_CHECK tn_status tn_signal_parse(const char *text, int *out_signal);

/* Call a few times a second, with the members measured. Says what it does on standard error. */
void tn_soft_limit_enforce(tn_soft_limit *limit, tn_members *members, uint64_t now_ns);

#endif
