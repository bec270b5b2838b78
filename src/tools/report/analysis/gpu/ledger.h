/* What each process had on each of its GPUs, and in pinned memory. A first pass over the records
 * finds the moments, and a second who held the device at each. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_GPU_LEDGER_H
#define TN_TOOLS_REPORT_ANALYSIS_GPU_LEDGER_H

#include "formats/recording/matcher.h"

typedef struct tn_gpu_holding {
    uint32_t stack;
    uint32_t owner; /* The ledger leaves this zero. */
    uint64_t size_bytes;
    uint64_t count;
} tn_gpu_holding;

typedef struct tn_gpu_moment {
    uint64_t record_count; /* The matcher's. Zero if there was no such moment. */
    uint64_t time_us;
    uint64_t allocated_bytes;
    uint64_t reserved_bytes;
    TN_VECTOR(tn_gpu_holding) holdings;
} tn_gpu_moment;

typedef struct tn_gpu {
    uint32_t process;
    uint32_t device;
    tn_gpu_figures latest;
    uint64_t allocated_bytes;
    uint64_t peak_reserved_bytes;
    uint64_t made_count;
    tn_gpu_moment at_peak;
    tn_gpu_moment at_end; /* When its process began to exit, or where the file ends. */
    /* These four are of the latest refusal. */
    tn_gpu_moment at_refusal;
    tn_gpu_figures refusal;
    uint32_t refused_stack;
    uint64_t made_before_count;
} tn_gpu;

/* A process that uses a GPU in a way that is not recorded. */
typedef struct tn_unseen_gpu {
    uint32_t process;
    tn_gpu_event why;
    const char *library;
} tn_unseen_gpu;

/* Starts zeroed. */
typedef struct tn_gpu_ledger {
    TN_VECTOR(tn_gpu) gpus;
    TN_VECTOR(tn_unseen_gpu) unseen;
    TN_VECTOR(struct tn_gpu_user) users; /* By process. */
    tn_map positions;
} tn_gpu_ledger;

/* Each takes every record of a matcher in turn, the final TN_RECORD_NONE too. */
TN_MUST_CHECK tn_status tn_gpu_ledger_count(tn_gpu_ledger *ledger, const tn_matcher *matcher,
                                            const tn_record *record);
TN_MUST_CHECK tn_status tn_gpu_ledger_find_holdings(tn_gpu_ledger *ledger,
                                                    const tn_matcher *matcher,
                                                    const tn_record *record);

void tn_gpu_ledger_destroy(tn_gpu_ledger *ledger);

#endif
