/* The parts that read records for a report. Each takes every record of a matcher in turn, the final
 * TN_RECORD_NONE too, and then has filled in its share of the report. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_PASSES_H
#define TN_TOOLS_REPORT_ANALYSIS_PASSES_H

#include "formats/recording/matcher.h"
#include "tools/report/analysis/drift.h"
#include "tools/report/analysis/report.h"

/* Keeps a copy, unless `note` is NULL or known. */
TN_MUST_CHECK tn_status tn_report_add_note(tn_report *report, const char *note);

/* Processes, totals, the two splits and the moments. Comes first for each record. */

typedef struct tn_tally_process {
    uint64_t live_bytes;
    uint64_t shared_bytes;   /* Resident here, but counted for another process. */
    tn_split sampled;        /* Its part of the tree's. */
    tn_split tree_lately[4]; /* At its last samples before tear-down, the latest first. */
    bool is_forked;
    bool was_sampled;
    bool is_tearing_down;
} tn_tally_process;

/* Starts zeroed. The owner frees `processes.items`. */
typedef struct tn_tally {
    TN_VECTOR(tn_tally_process) processes;
    tn_split sampled; /* The sum of each running process's latest sample. */
    tn_holding live[TN_OBJECT_KIND_COUNT];
    uint32_t running_count;
    tn_split near_peak;
    uint32_t peak_process;
    bool awaits_peak_sample;
    tn_moment latest;
    unsigned slice_shift; /* A slice of the timeline lasts 2^this microseconds. */
} tn_tally;

TN_MUST_CHECK tn_status tn_tally_take(tn_tally *tally, tn_report *report, const tn_matcher *matcher,
                                      const tn_record *record);

/* The findings. Starts zeroed. */

typedef struct tn_growth {
    TN_VECTOR(struct tn_watch *) watches; /* By process; NULL once it has been judged. */
} tn_growth;

TN_MUST_CHECK tn_status tn_growth_take(tn_growth *growth, tn_report *report,
                                       const tn_record *record);
void tn_growth_destroy(tn_growth *growth);

/* Drops the findings of passing processes, merges the rest by route, and ranks them. */
void tn_findings_settle(tn_report *report);

/* The holders at the peak and at the moments. This is the second pass. Starts zeroed. */

typedef struct tn_census {
    TN_VECTOR(tn_holding) holdings; /* Of the stacks that hold something. */
    TN_VECTOR(uint32_t) positions;  /* By stack: where it is in `holdings`, plus one. */
    TN_VECTOR(tn_holding) owners;   /* Zero between moments. */
    uint32_t next_moment;
} tn_census;

TN_MUST_CHECK tn_status tn_census_take(tn_census *census, tn_report *report,
                                       const tn_matcher *matcher, const tn_record *record);
void tn_census_destroy(tn_census *census);

#endif
