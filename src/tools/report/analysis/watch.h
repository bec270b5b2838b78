/* The curves of one process: growth.c follows them, and judgement.c turns them into findings. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_WATCH_H
#define TN_TOOLS_REPORT_ANALYSIS_WATCH_H

#include "tools/report/analysis/curve.h"
#include "tools/report/analysis/passes.h"

enum {
    TN_THREAD_SLOTS = 64
};

/* In place of an owner: all that a process has on one GPU. */
#define TN_WHOLE_DEVICE (TN_ALL_CELLS - 1)

/* How a line gives up old objects for new ones, as a full cache does. Age is counted in the
 * allocations of its kind, and an object is old if it is from the first half of the line's life. */
typedef struct tn_turnover {
    uint64_t first_serial;
    uint64_t freed_level; /* Since its latest allocation. Without another, that is tear-down. */
    uint64_t replaced_level;
    uint64_t reading; /* At the latest replacement. */
} tn_turnover;

/* What one of the user's lines holds of one kind. */
typedef struct tn_series {
    tn_curve *curve;
    tn_curve *by_marks; /* The same along its process's marks, if enough of them follow. */
    tn_clock born;
    tn_clock highest; /* When it last held more than ever. */
    uint64_t high_level;
    tn_turnover turnover;
    tn_point now;
    tn_point taken; /* At its latest allocation. */
    tn_point freed; /* Before its latest free. */
    tn_point base;  /* What it kept from a warm-up. Known once it is closed. */
    uint64_t taken_id;
    double variance;
    double taken_variance;
    uint32_t stack; /* The one that holds the most. */
} tn_series;

typedef struct tn_watch {
    tn_clock clock;
    uint64_t mark_count; /* Of its most frequent mark. */
    const tn_matcher *matcher;
    bool is_warm;
    uint64_t warm_worked_us;
    tn_map lines;   /* Series by owner, and by kind with a GPU's device above it. */
    tn_map on_gpus; /* Bytes by stack, and as above. The holders' pass counts only the host. */
    /* By thread: the owner, plus one, whose latest object it has only just freed. */
    uint32_t just_freed[TN_THREAD_SLOTS];
    tn_series whole;
    tn_climb whole_climb;
    /* What a sample does not count as outside the pool. */
    uint64_t block_bytes;
    uint64_t shared_bytes;    /* With the pages that it has copied. */
    uint64_t block_low_bytes; /* The least since the latest sample. */
    uint64_t outside_bytes;
    uint64_t counted_bytes; /* The same at the latest census. */
    bool awaits_census;     /* To show what imports took. */
    int64_t imported_bytes;
} tn_watch;

/* Closes the curves of process `number`, and adds its findings to the report. */
TN_MUST_CHECK tn_status tn_watch_judge(tn_watch *process, tn_report *report, uint32_t number);

#endif
