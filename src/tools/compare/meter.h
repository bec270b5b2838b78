/* The memory of a process tree over time.
 *
 * Resident sizes cost nothing to read, but count a shared page in each process. Proportional sizes
 * count it once, but the kernel walks the page tables for them, and they leave out what strangers
 * share. So the tree's memory is the larger of two lower bounds: its largest resident size, and the
 * sum of its proportional sizes. The sum is read only for several processes, only when it could be
 * a new peak or the idle figure, and only as often as a small share of a core pays for. */
#ifndef TN_TOOLS_COMPARE_METER_H
#define TN_TOOLS_COMPARE_METER_H

#include "tools/compare/tree.h"

enum {
    TN_METER_HISTORY = 128 /* Enough readings for the shortest pause. */
};

typedef struct tn_reading {
    uint64_t time_ns;
    uint64_t work_ns; /* Since the start. */
} tn_reading;

/* Starts zeroed. */
typedef struct tn_meter {
    uint64_t peak_bytes;
    uint64_t idle_bytes; /* At the end of the latest pause of a second or more; zero if none. */
    uint64_t next_ns;    /* When the next reading is due. */

    tn_reading history[TN_METER_HISTORY];
    uint64_t count;
    uint64_t paused_bytes; /* Becomes the idle figure if the next reading shows no work since. */
    uint64_t survey_ns;
    uint64_t survey_cost_ns;
} tn_meter;

/* Both take a tree that was just updated. `since_processor_ns` is from before that update. */
void tn_meter_read(tn_meter *meter, tn_tree *tree, uint64_t since_processor_ns);

/* The tree's memory now, whatever that costs. Zero if a process ended meanwhile. */
uint64_t tn_meter_survey(tn_meter *meter, tn_tree *tree);

#endif
