/* Whether the memory of one call site keeps growing.
 *
 * The floor at a moment is the least that the site holds from then on. Temporaries never raise it,
 * however large, so it is a staircase of lasting gains. A leak's staircase climbs until the work
 * ends. That of weights, or of a cache, stops or flattens while the work goes on.
 *
 * Progress is measured in work as well as in time, so that a program's sleep, its start-up and a
 * loaded machine change little. A site's state has a bounded size. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_FLOOR_H
#define TN_TOOLS_REPORT_ANALYSIS_FLOOR_H

#include <stdbool.h>

#include "base/containers/vector.h"

/* The clocks of one process. */
typedef struct tn_clocks {
    uint64_t time_us;
    uint64_t processor_us; /* As of the latest sample. */
    uint64_t idle_us;      /* Between samples that show next to no use of the processor. */
    uint64_t work;         /* The sum of tn_work_of over its allocations. */
    uint64_t import_work;  /* The part of that which imports did. */
    uint64_t freed_bytes;
    uint64_t live_bytes;
    /* In the thinned part of a recording, levels are true only at some instants, and too low
     * between them. This counts those instants from 1; it is zero where every level is true. */
    uint64_t instant;
} tn_clocks;

typedef struct tn_rise {
    tn_clocks at;
    uint64_t level;         /* Bytes, or objects where they have no size. */
    uint64_t block_count;   /* Live at that level. */
    uint64_t ordinal;       /* Counts the rises below it, also those that were thinned out. */
    uint64_t request_count; /* The site's allocations so far. */
    uint64_t widest_gap;    /* The most work between two rises so far. */
    uint64_t gain;
    double squares_below; /* The sum of the squared gains of the rises that `ordinal` counts. */
} tn_rise;

/* Starts zeroed. The owner frees `rises.items`. */
typedef struct tn_floor {
    TN_VECTOR(tn_rise) rises;
    uint64_t level;
    uint64_t block_count;
    uint64_t request_count;
    uint64_t request_work;   /* At the latest allocation. */
    uint64_t longest_return; /* The most work for which a gain lasted and was then given back. */
    uint64_t latest_return;  /* The same, since the last allocation. It may be tear-down. */
    uint64_t event_work;     /* These two are from the latest allocation or free. */
    uint64_t event_instant;
    bool has_open_free; /* The latest event is a free, which may prove to be half of a resize. */
    /* The site has let go of a lasting gain and not allocated since. If it never does, that was
     * tear-down, and the staircase stands as it was. */
    bool is_releasing;
    tn_clocks freed_at; /* When either of those began. */
} tn_floor;

typedef enum tn_trend_kind {
    TN_TREND_NONE,
    TN_TREND_LEVELLED, /* It gained, then stopped or nearly so. */
    TN_TREND_SLIGHT,   /* Still gaining, but too little to tell from a warm-up. */
    TN_TREND_GROWING,
} tn_trend_kind;

typedef struct tn_trend {
    tn_trend_kind kind;
    uint64_t level;
    uint64_t block_count;
    double level_per_minute;
    double blocks_per_minute;
    uint64_t first_us; /* The first gain and the last. */
    uint64_t last_us;
    bool is_only_idle; /* It levelled off because the program had nothing more to do. */
    bool was_released; /* Most of it went just before the end, which was taken for tear-down. */
} tn_trend;

/* The square root of the size: counting bytes would let one huge block outweigh a whole phase, and
 * counting calls would do the same for a burst of small ones. */
uint64_t tn_work_of(uint64_t size_bytes);

/* `now` is from before the allocation's own work is added. A resize undoes the latest free. */
TN_MUST_CHECK tn_status tn_floor_add(tn_floor *floor, uint64_t amount, uint64_t count,
                                     bool is_resize, const tn_clocks *now);

void tn_floor_remove(tn_floor *floor, uint64_t amount, uint64_t count, const tn_clocks *now);

/* `start_us` and `end` bound the process's life. Fewer than `least_rises` gains show no trend. */
tn_trend tn_floor_judge(tn_floor *floor, uint32_t least_rises, uint64_t start_us,
                        const tn_clocks *end);

#endif
