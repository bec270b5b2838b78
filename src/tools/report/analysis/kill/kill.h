/* Whether the kernel killed a recorded process for lack of memory, and what had filled it. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_KILL_KILL_H
#define TN_TOOLS_REPORT_ANALYSIS_KILL_KILL_H

#include "tools/report/analysis/report.h"

enum {
    TN_KILL_MOST_HOLDERS = 8
};

typedef enum tn_kill_cause {
    TN_KILL_NONE, /* There was no kill. */
    TN_KILL_LEAK,
    TN_KILL_REQUEST,
    TN_KILL_WORKERS,
    TN_KILL_SIZE,    /* One process needs more than there is. */
    TN_KILL_OUTSIDE, /* Most of the memory was not the recorded processes'. */
} tn_kill_cause;

/* The largest first. */
typedef struct tn_kill_holders {
    tn_holding items[TN_KILL_MOST_HOLDERS];
    uint32_t count;
} tn_kill_holders;

/* The latest kill. */
typedef struct tn_kill {
    tn_kill_cause cause;
    bool is_certain;  /* The kernel's count was seen to rise. */
    uint32_t process; /* TN_NO_PROCESS if the recorder died too. */
    uint64_t count;   /* In the cgroup, up to and with this one. */
    uint64_t time_us;
    uint64_t limit_bytes; /* Zero if there was none. */
    uint64_t used_bytes;  /* At the last reading before. */

    uint64_t cause_bytes;
    uint32_t cause_stack;   /* Of a leak or a request. */
    uint32_t cause_process; /* Of a request, or the one that needs more. */

    uint32_t process_count;
    tn_kill_holders processes; /* Resident bytes. */
    tn_kill_holders lines;     /* Each holder is the line's largest stack. */
} tn_kill;

/* Reads the recording once more, if anything in it ended as a kill does. */
TN_MUST_CHECK tn_status tn_kill_find(tn_report *report, tn_kill *out_kill);

#endif
