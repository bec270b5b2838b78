/* Which lines hold more or less than in an earlier recording. */
#ifndef TN_TOOLS_REPORT_AGAINST_CHANGES_H
#define TN_TOOLS_REPORT_AGAINST_CHANGES_H

#include <stdio.h>

#include "tools/report/against/highs.h"

typedef struct tn_change {
    const tn_line *before; /* NULL for a new line, */
    const tn_line *after;  /* and for one that has gone. */
    const tn_line *line;   /* The later of those that there are. */
    int64_t change_bytes;
    double variance;
} tn_change;

/* The caller finds the two highs, and tn_changes_find does the rest. */
typedef struct tn_changes {
    tn_highs before;
    tn_highs after;
    bool is_exact_only;
    tn_change totals[TN_SIDE_COUNT];
    TN_VECTOR(tn_change) more; /* The largest change first. */
    TN_VECTOR(tn_change) less;
} tn_changes;

TN_MUST_CHECK tn_status tn_changes_find(tn_changes *changes);
void tn_changes_destroy(tn_changes *changes);

/* TN_GROWING if either total has surely risen by more than the bound. */
tn_outcome tn_changes_gate(const tn_changes *changes, uint64_t bound_bytes);

/* In write.c. The caller checks the stream for errors. */
void tn_changes_write_text(const tn_changes *changes, FILE *stream);
void tn_changes_write_json(const tn_changes *changes, FILE *stream);

#endif
