/* Counts a process's marks. A count is sent only before the next event, or now and then, so no pace
 * of marks can fill the ring. One thread at a time. */
#ifndef TN_AGENT_EVENTS_MARKS_H
#define TN_AGENT_EVENTS_MARKS_H

#include "agent/events/sender.h"

#pragma GCC visibility push(hidden)

/* Starts zeroed. */
typedef struct tn_mark_table {
    uint32_t unsent_slots; /* A bit for each. */
    bool has_overflowed;
    uint64_t sent_ns;
    uint64_t counts[TN_MARK_SLOTS];
    char names[TN_MARK_SLOTS][TN_MOST_MARK_BYTES + 1];
} tn_mark_table;

void tn_marks_count(tn_mark_table *table, tn_sender *sender, const char *name);

/* Sends the counts that have changed. */
void tn_marks_send(tn_mark_table *table, tn_sender *sender);

#pragma GCC visibility pop

#endif
