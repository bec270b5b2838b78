/* What a recording says: where memory went, who held the peak, and what keeps growing.
 *
 * One pass over the records finds the totals, the moments of interest and the growth. A second
 * finds who held what at those moments. Memory follows the live objects and the distinct stacks. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_REPORT_H
#define TN_TOOLS_REPORT_ANALYSIS_REPORT_H

#include "tools/report/analysis/floor.h"
#include "tools/report/analysis/sites.h"

enum {
    /* Follows the values of tn_object_kind: memory that the pool never saw. */
    TN_KIND_OUTSIDE = TN_OBJECT_KIND_COUNT,
    TN_MOST_OWNERS = 16,      /* Named at one moment. */
    TN_MOST_OWNER_STACKS = 6, /* Named under one owner. */
    TN_MOST_NOTES = 20,
};

/* Host memory of the whole tree. The pool holds live + cached + stranded. */
typedef struct tn_split {
    uint64_t time_us;
    uint64_t live_bytes;
    uint64_t cached_bytes;
    uint64_t stranded_bytes;
    uint64_t outside_bytes;
    uint64_t resident_bytes;
} tn_split;

typedef struct tn_holding {
    uint32_t holder; /* A stack or an owner. */
    uint64_t size_bytes;
    uint64_t count;
} tn_holding;

typedef struct tn_owner {
    tn_holding total;
    tn_holding stacks[TN_MOST_OWNER_STACKS]; /* The largest first; there is at least one. */
    uint32_t stack_count;
} tn_owner;

/* Who held the pool's live blocks at one moment. The largest come first. */
typedef struct tn_holders {
    tn_owner owners[TN_MOST_OWNERS];
    uint32_t owner_count;
} tn_holders;

/* The fullest instant of one slice of time. */
typedef struct tn_moment {
    uint64_t record_count; /* The matcher's, at that instant. Zero for a slice with no moment. */
    uint64_t time_us;
    uint64_t live_bytes;
    uint64_t held_bytes; /* These four are the highest in the slice. */
    uint64_t resident_bytes;
    uint64_t device_bytes;
    uint64_t device_object_count;
} tn_moment;

typedef struct tn_block {
    uint64_t address;
    uint64_t size_bytes;
    uint32_t stack;
    uint32_t process;
} tn_block;

typedef struct tn_process {
    const char *command;
    uint32_t pid;
    uint64_t start_us;
    uint64_t end_us;
    uint64_t work;
    uint64_t watched_us; /* See tn_drift_get_watched_us. */
    uint64_t peak_live_bytes;
    uint64_t peak_resident_bytes;
} tn_process;

typedef struct tn_object_totals {
    uint64_t made_count;
    uint64_t peak_count;
    uint64_t peak_bytes;
    uint64_t left_count; /* Live when their processes began to exit, or at the end of the file. */
    uint64_t left_bytes;
} tn_object_totals;

/* Stacks that share the user's lines, summed over processes. */
typedef struct tn_finding {
    uint32_t kind;  /* A tn_object_kind, or TN_KIND_OUTSIDE. */
    uint32_t stack; /* The one with the most, and its process. */
    uint32_t process;
    uint32_t process_count;
    uint64_t route;
    tn_trend trend;
} tn_finding;

typedef TN_VECTOR(tn_finding) tn_findings;

typedef struct tn_report {
    tn_recording *recording;
    tn_sites sites;
    TN_VECTOR(tn_process) processes;
    TN_VECTOR(uint32_t) ranking; /* Of the processes, by peak resident memory. */
    TN_VECTOR(char *) notes;     /* The recording's own, each once. */
    uint64_t duration_us;
    tn_object_totals objects[TN_OBJECT_KIND_COUNT];

    tn_findings growing; /* Each list is in order of importance. */
    tn_findings slight;  /* At most one, outside the pool. */
    tn_findings levelled;
    tn_findings unreleased; /* OpenCL objects that were left. */

    tn_split at_peak;
    tn_split at_end;
    uint64_t peak_record_count;
    tn_holders peak_holders;

    /* These three are only for the page. */
    TN_VECTOR(tn_moment) moments;
    tn_holders *moment_holders;
    TN_VECTOR(tn_block) peak_blocks; /* By process and address. */
} tn_report;

typedef struct tn_report_options {
    bool for_page;
    /* May be NULL. `percent` covers both passes, and never falls. */
    void (*on_progress)(unsigned percent);
} tn_report_options;

/* Borrows `recording`. The caller destroys the result, also after a failure. */
TN_MUST_CHECK tn_status tn_report_make(tn_recording *recording, const tn_report_options *options,
                                       tn_report *out_report);
void tn_report_destroy(tn_report *report);

/* Whether growth passes a bound. Objects with no size pass any, since their cost is unknown. */
bool tn_report_exceeds(const tn_report *report, uint64_t bound_bytes);

/* Objects of other kinds are weighed by their number. */
static inline bool tn_kind_has_size(uint32_t kind) {
    return kind == TN_OBJECT_BLOCK || kind == TN_OBJECT_CL_BUFFER || kind == TN_KIND_OUTSIDE;
}

#endif
