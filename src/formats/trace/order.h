/* Putting a table's events in order of time. A spreadsheet may have sorted them by another column,
 * and the clocks of threads may disagree a little. */
#ifndef TN_FORMATS_TRACE_ORDER_H
#define TN_FORMATS_TRACE_ORDER_H

#include "base/containers/vector.h"
#include "formats/trace/trace.h"

typedef struct tn_moment {
    double time_us;
    uint32_t event;
    bool is_ambiguous; /* As 1,234 is. The time is then the smaller reading. */
} tn_moment;

/* Starts zeroed. The owner frees the moments. */
typedef struct tn_timeline {
    TN_VECTOR(tn_moment) moments;
    bool has_fractions;
    /* The first line whose time is before the previous one, or zero: if ambiguous times have a
     * decimal mark, and if they group thousands. */
    uint64_t unordered_lines[2];
} tn_timeline;

/* Adds the next row's time, which is a number that is not negative. */
TN_MUST_CHECK tn_status tn_timeline_add(tn_timeline *timeline, const char *text, uint64_t line);

/* The first line that is out of order, or zero. */
uint64_t tn_timeline_find_disorder(const tn_timeline *timeline);

/* Reorders a trace that has one moment for each event. Equal times keep the file's order, and no
 * free goes before its allocation. Fails if a sort has lost an order that decides the peak. */
TN_MUST_CHECK tn_status tn_timeline_sort(tn_timeline *timeline, tn_trace *trace);

#endif
