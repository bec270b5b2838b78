/* The parts that read records for a report. Each takes every record of a matcher in turn, the final
 * TN_RECORD_NONE too, and then has filled in its share of the report. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_PASSES_H
#define TN_TOOLS_REPORT_ANALYSIS_PASSES_H

#include "base/arithmetic.h"
#include "formats/recording/matcher.h"
#include "tools/report/analysis/report.h"

enum {
    TN_LEAST_WORK_US = 500000 /* Less shows nothing to have stopped growing. */
};

/* Keeps a copy, unless `note` is NULL or known. */
TN_MUST_CHECK tn_status tn_report_add_note(tn_report *report, const char *note);

static inline bool tn_record_is_object(const tn_record *record) {
    return record->kind == TN_RECORD_ALLOCATE || record->kind == TN_RECORD_FREE;
}

/* Adds the object of an allocation, or takes that of a free away. */
void tn_holding_take(tn_holding *holding, const tn_record *record);

/* Moves a process's clock on by one of its records. */
void tn_report_advance(const tn_report *report, tn_clock *clock, const tn_record *record);

/* Anonymous resident memory that is not the pool's. The measured figure may be seconds old, and the
 * fresh difference is too low while the pool has untouched pages. */
static inline uint64_t tn_sample_get_outside(const tn_sample *sample) {
    return tn_max(sample->outside_bytes, tn_excess(sample->anonymous_bytes, sample->held_bytes));
}

/* The first pass: processes, totals and the moments. Starts zeroed. */

typedef struct tn_tally {
    TN_VECTOR(struct tn_tally_process) processes;
    tn_holding live[TN_OBJECT_KIND_COUNT];
    uint64_t owned_bytes; /* The sum of the host's kinds. */
    tn_moment latest;
    unsigned slice_shift; /* A slice of the timeline lasts 2^this microseconds. */
    struct tn_splitter *splitter;
} tn_tally;

TN_MUST_CHECK tn_status tn_tally_take(tn_tally *tally, tn_report *report, const tn_matcher *matcher,
                                      const tn_record *record);
void tn_tally_destroy(tn_tally *tally);

/* The splits at the peak and at the end. The tally passes each record on to this. */

TN_MUST_CHECK tn_status tn_splitter_take(tn_tally *tally, tn_report *report, uint64_t record_count,
                                         const tn_record *record);
void tn_splitter_destroy(struct tn_splitter *splitter); /* Takes NULL. */

/* Without the rows: the sum of the latest samples, or one process's term of that. */
const tn_split *tn_splitter_get_tree(const struct tn_splitter *splitter);
const tn_split *tn_splitter_get_process(const struct tn_splitter *splitter, uint32_t process);

/* The second pass: the holders at the peak, at the end and at the moments. Starts zeroed. */

typedef struct tn_holders_pass {
    TN_VECTOR(tn_holding) holdings; /* Of the stacks that hold something, by kind. */
    TN_VECTOR(uint32_t) positions;  /* By stack and kind: where it is in `holdings`, plus one. */
    TN_VECTOR(tn_holding) owners;   /* Zero between moments. */
    uint32_t next_moment;
} tn_holders_pass;

TN_MUST_CHECK tn_status tn_holders_take(tn_holders_pass *pass, tn_report *report,
                                        const tn_matcher *matcher, const tn_record *record);
void tn_holders_destroy(tn_holders_pass *pass);

/* The host bytes that a stack holds now, in all processes. */
uint64_t tn_holders_count(const tn_holders_pass *pass, uint32_t stack, uint32_t kind);

/* At the end's record, sets the report's `shareable_bytes`. */
TN_MUST_CHECK tn_status tn_sharing_estimate(tn_report *report, const tn_matcher *matcher);

/* The findings. Takes each record before the holders do. Starts zeroed. */

typedef struct tn_growth {
    TN_VECTOR(struct tn_watch *) watches; /* By process; NULL once it has been judged. */
    const tn_matcher *matcher;            /* That gives the records. */
} tn_growth;

TN_MUST_CHECK tn_status tn_growth_take(tn_growth *growth, tn_report *report,
                                       const tn_holders_pass *holders, const tn_record *record);
void tn_growth_destroy(tn_growth *growth);

/* Gives each GPU its owners and its findings. Comes before those are merged. */
TN_MUST_CHECK tn_status tn_gpus_settle(tn_report *report);

/* Until this, `growing` has the doubtful findings too. Merges them by line, ranks them, and gives
 * the outcome. */
TN_MUST_CHECK tn_status tn_findings_settle(tn_report *report);

#endif
