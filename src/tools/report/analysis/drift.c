#include "tools/report/analysis/drift.h"

#include <math.h>

enum {
    MAX_POINTS = 512,
    WINDOWS = 8,
    RISING_WINDOWS = 4, /* The last ones, over which memory must climb. */
};

typedef struct stretch {
    const tn_drift_point *points;
    uint32_t count;
} stretch;

static void thin_out(tn_drift *drift) {
    tn_drift_point *points = drift->points.items;
    drift->spacing_us = (points[MAX_POINTS - 1].time_us - points[0].time_us) / (MAX_POINTS / 2) + 1;
    uint32_t kept = 1;
    for (uint32_t i = 1; i < MAX_POINTS; i++) {
        if (points[i].time_us - points[kept - 1].time_us >= drift->spacing_us) {
            points[kept++] = points[i];
        }
    }
    drift->points.count = kept;
}

tn_status tn_drift_add(tn_drift *drift, uint64_t time_us, const tn_sample *sample) {
    if (drift->points.count == MAX_POINTS) {
        thin_out(drift);
    }
    if (drift->points.count == 0) {
        drift->import_us = tn_max(drift->import_us, time_us);
    } else if (time_us - tn_vector_last(&drift->points)->time_us < drift->spacing_us) {
        return TN_OK;
    }
    return tn_vector_push(
        &drift->points,
        (tn_drift_point){.time_us = time_us, .bytes = (double)tn_sample_get_outside(sample)});
}

void tn_drift_note_import(tn_drift *drift, uint64_t time_us) {
    if (drift->points.count > 0 &&
        time_us - drift->import_us > drift->calm_to_us - drift->calm_from_us) {
        drift->calm_from_us = drift->import_us;
        drift->calm_to_us = time_us;
    }
    drift->import_us = time_us;
}

/* What follows the last import, unless that came late, after most of the run had none. */
static stretch working_stretch(const tn_drift *drift) {
    stretch result = {drift->points.items, drift->points.count};
    uint64_t to_us = result.points[result.count - 1].time_us;
    uint64_t from_us = drift->import_us;
    if (drift->calm_to_us - drift->calm_from_us > (to_us - result.points[0].time_us) / 2) {
        from_us = drift->calm_from_us;
        to_us = tn_excess(to_us, drift->import_us) > to_us / 8 ? to_us : drift->calm_to_us;
    }
    while (result.count > 0 && result.points[0].time_us < from_us) {
        result.points++;
        result.count--;
    }
    while (result.count > 0 && result.points[result.count - 1].time_us > to_us) {
        result.count--;
    }
    return result;
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_of(double *values, uint32_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

/* The medians of the times and the bytes in one of `window_count` equal parts. */
static tn_drift_point middle_of(stretch run, uint32_t window, uint32_t window_count) {
    uint32_t from = window * run.count / window_count;
    uint32_t count = (window + 1) * run.count / window_count - from;
    double values[MAX_POINTS];
    for (uint32_t i = 0; i < count; i++) {
        values[i] = run.points[from + i].bytes;
    }
    return (tn_drift_point){
        .time_us =
            (run.points[from + count / 2].time_us + run.points[from + (count - 1) / 2].time_us) / 2,
        .bytes = median_of(values, count)};
}

/* How far a sample usually lies from the line through its neighbours. */
static double noise_of(stretch run) {
    double values[MAX_POINTS];
    for (uint32_t i = 1; i + 1 < run.count; i++) {
        double line = (run.points[i - 1].bytes + run.points[i + 1].bytes) / 2;
        values[i - 1] = fabs(run.points[i].bytes - line);
    }
    return median_of(values, run.count - 2);
}

/* A framework's own caches, such as oneDNN's kernels for each new shape, add a tenth or more to a
 * process in its first minutes. So a climb must gain well over that, or last longer. */
static double least_share(uint64_t duration_us) {
    return 0.2 / fmin(fmax((double)duration_us / 120e6, 1), 10);
}

static tn_trend judge_stretch(stretch run) {
    if (run.count < RISING_WINDOWS) {
        return (tn_trend){0};
    }
    uint32_t count = (uint32_t)tn_min(run.count, WINDOWS);
    tn_drift_point middles[WINDOWS];
    for (uint32_t i = 0; i < count; i++) {
        middles[i] = middle_of(run, i, count);
    }
    const tn_drift_point *from = &middles[count - RISING_WINDOWS];
    const tn_drift_point *last = &middles[count - 1];
    double late = last->bytes - from->bytes;
    double earlier = count == WINDOWS ? from->bytes - middles[1].bytes : 0;
    uint32_t rising_count = 0;
    for (const tn_drift_point *at = from; at < last; at++) {
        rising_count += at[1].bytes - at->bytes >= late / 6;
    }
    if (late < fmax(2.0 * TN_MIB, 2 * noise_of(run)) || late < 0.6 * earlier || rising_count < 2) {
        return (tn_trend){0};
    }
    double per_us = late / (double)tn_max(last->time_us - from->time_us, 1);
    uint64_t end_us = run.points[run.count - 1].time_us;
    double gain = last->bytes - fmin(middles[0].bytes, from->bytes) +
                  per_us * (double)(end_us - last->time_us);
    uint64_t duration_us = end_us - run.points[0].time_us;
    /* Neither a steep start nor a steep end counts for more than it was. */
    double steady_gain = fmin(gain, per_us * (double)duration_us);
    bool is_slight = steady_gain < least_share(duration_us) * last->bytes;
    return (tn_trend){.kind = is_slight ? TN_TREND_SLIGHT : TN_TREND_GROWING,
                      .level = (uint64_t)fmin(gain, 0x1p56),
                      .level_per_minute = per_us * 60e6,
                      .first_us = run.points[0].time_us,
                      .last_us = end_us};
}

/* Leaves out a closing pause or release that takes up to a third of the stretch. */
static stretch until_highest(stretch run) {
    uint32_t highest = run.count * 2 / 3;
    for (uint32_t i = highest; i < run.count; i++) {
        if (run.points[i].bytes > run.points[highest].bytes + (double)(256 * TN_KIB)) {
            highest = i;
        }
    }
    run.count = highest > run.count * 2 / 3 ? highest + 1 : 0;
    return run;
}

tn_trend tn_drift_judge(const tn_drift *drift) {
    if (drift->points.count == 0) {
        return (tn_trend){0};
    }
    stretch run = working_stretch(drift);
    tn_trend whole = judge_stretch(run);
    tn_trend before_pause = judge_stretch(until_highest(run));
    return before_pause.kind >= whole.kind ? before_pause : whole;
}

uint64_t tn_drift_get_watched_us(const tn_drift *drift) {
    stretch run = drift->points.count == 0 ? (stretch){0} : working_stretch(drift);
    return run.count == 0 ? 0 : run.points[run.count - 1].time_us - run.points[0].time_us;
}
