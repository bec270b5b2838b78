/* How far a process has come with its work. The verdict is read off this clock, so that imports and
 * idle time, however long, neither hide a leak nor make one. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_CLOCK_H
#define TN_TOOLS_REPORT_ANALYSIS_CLOCK_H

#include "tools/report/analysis/sites.h"

/* Starts zeroed. */
typedef struct tn_clock {
    uint64_t reading; /* In any unit. It never falls. */
    uint64_t worked_us;
    uint64_t waited_us; /* Within that, asleep between one piece of work and the next. */
    uint64_t freed_bytes;
    uint64_t taken_bytes;
    uint64_t loaded_bytes; /* The part of that which loaders and constructors took. */
    uint64_t import_count; /* Allocations by imports. */

    uint64_t idle_processor_us; /* Used since the latest sign of work. */
    uint64_t counted_us;        /* The time up to here has been counted or passed over. */
    uint64_t credit_us;         /* Recent use of the processor, beyond an idle server's. */
    uint64_t held_bytes;
    uint64_t high_bytes; /* To hold more than this is a sign of work. */
    struct {
        uint64_t time_us;
        uint64_t processor_us;
        uint64_t worked_us;
        uint64_t import_count;
        uint64_t small_bytes; /* Since then. */
    } sampled;
} tn_clock;

/* Takes each record of one process, with its site if it is an allocation. Leaves `reading` alone.
 */
void tn_clock_take(tn_clock *clock, const tn_record *record, const tn_site *site);

/* Gives the reading after a record that `clock` has just taken. Each pass over a recording must get
 * the same readings. */
typedef uint64_t (*tn_clock_reader)(const tn_clock *clock, const tn_record *record);

/* The default reader. */
uint64_t tn_clock_read_work(const tn_clock *clock, const tn_record *record);

#endif
