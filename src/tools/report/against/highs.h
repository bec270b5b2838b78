/* The most that each line of a recording held at once. Unlike the owners at one moment, that does
 * not depend on where in a loop a sample happened to fall. */
#ifndef TN_TOOLS_REPORT_AGAINST_HIGHS_H
#define TN_TOOLS_REPORT_AGAINST_HIGHS_H

#include "tools/report/analysis/report.h"

enum {
    TN_SIDE_HOST,
    TN_SIDE_DEVICE,
    TN_SIDE_COUNT
};

/* What one of the user's lines holds on one side, summed over the processes. */
typedef struct tn_line {
    tn_holding high;
    tn_holding now;
    uint32_t side;
    uint32_t stack; /* Of its largest request. */
    uint64_t request_bytes;
    tn_place place;  /* With empty texts for memory that has no line. */
    uint64_t callee; /* A hash of what the line called, with no line numbers or folders in it. */
    const struct tn_line *match; /* In the other recording, or NULL. */
} tn_line;

typedef struct tn_highs {
    tn_sites sites;
    TN_VECTOR(tn_line) lines;
    tn_line totals[TN_SIDE_COUNT];
    bool has_gaps;
} tn_highs;

/* Mapped files are left out, and what no line explains counts as a line with no place. Borrows
 * `recording`. The caller destroys the result, also after a failure. */
TN_MUST_CHECK tn_status tn_highs_find(tn_recording *recording, bool is_exact_only,
                                      tn_highs *out_highs);
void tn_highs_destroy(tn_highs *highs);

/* Whether two figures differ by more than chance and trifles explain. */
bool tn_highs_differ(const tn_holding *a, const tn_holding *b);

/* In match.c. Sorts the lines of both, and sets their matches. */
TN_MUST_CHECK tn_status tn_highs_match(tn_highs *before, tn_highs *after);

#endif
