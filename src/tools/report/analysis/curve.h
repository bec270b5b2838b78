/* The rule of the verdict: whether a level keeps rising along a clock. It knows nothing of what the
 * level measures, or the clock. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_CURVE_H
#define TN_TOOLS_REPORT_ANALYSIS_CURVE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    TN_WINDOW_COUNT = 96
};

typedef struct tn_point {
    uint64_t level;
    uint64_t count;      /* Of objects. */
    uint64_t time_us;    /* When it came to that level, */
    uint64_t mark_count; /* and how many marks its process had given by then. */
} tn_point;

/* The lowest point in each of a number of equal windows, so temporaries never show. Starts zeroed
 * but for the two readings. */
typedef struct tn_curve {
    uint64_t first_reading;
    uint64_t last_reading;
    uint32_t filled_count;
    tn_point lows[TN_WINDOW_COUNT + 1]; /* The last is the point at the very end. */
} tn_curve;

/* Says that the level has been at `point` from the previous call until `reading`. */
void tn_curve_hold(tn_curve *curve, tn_point point, uint64_t reading);

/* Says that it stayed at `point` to the end. */
void tn_curve_close(tn_curve *curve, tn_point point);

/* Lowers a closed curve to the ground, and returns the point that it took away. */
tn_point tn_curve_lower(tn_curve *curve);

typedef enum tn_shape {
    TN_SHAPE_LEVEL,   /* It does not rise any more, if it ever did. */
    TN_SHAPE_UNCLEAR, /* It rose of late, but not at a steady pace. */
    TN_SHAPE_RISING,
} tn_shape;

typedef struct tn_climb {
    tn_shape shape;
    tn_point from; /* The floor at the ends of the stretch that gives the pace. */
    tn_point to;
    bool has_fallen;   /* By a third as much as it gained. */
    bool was_released; /* Most of it went just before the end, as a main function's locals do. */
} tn_climb;

typedef struct tn_scale {
    uint64_t least_gain; /* Less than this in the last third is none. */
    /* A climb has not clearly stopped until this share of the curve has passed, or a third. */
    double least_pause;
    uint64_t least_step; /* A lone step that is smaller may be only the measurement's grain. */
} tn_scale;

/* Of a closed curve. */
tn_climb tn_curve_judge(const tn_curve *curve, tn_scale scale);

/* Whether a closed curve climbed steadily until it stopped. If so its shape is rising, and it has
 * stopped by `out_reading`. */
tn_climb tn_curve_judge_phase(const tn_curve *curve, uint64_t least_gain, uint64_t *out_reading);

/* How fast a closed curve rose or fell of late, along the clock. Zero if it did both. */
double tn_curve_find_drift(const tn_curve *curve);

#endif
