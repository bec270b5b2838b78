/* Whether a process's memory outside the pool keeps growing, judged from its samples.
 *
 * Samples are noisy in both directions, so the run is cut into windows and their medians are
 * compared. The state has a bounded size. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_DRIFT_H
#define TN_TOOLS_REPORT_ANALYSIS_DRIFT_H

#include "base/arithmetic.h"
#include "formats/recording/recording.h"
#include "tools/report/analysis/floor.h"

typedef struct tn_drift_point {
    uint64_t time_us;
    double bytes;
} tn_drift_point;

/* Starts zeroed. The owner frees `points.items`. */
typedef struct tn_drift {
    TN_VECTOR(tn_drift_point) points;
    uint64_t spacing_us;
    uint64_t import_us;    /* When Python last loaded a module. */
    uint64_t calm_from_us; /* The longest stretch before that in which it loaded none. */
    uint64_t calm_to_us;
} tn_drift;

TN_MUST_CHECK tn_status tn_drift_add(tn_drift *drift, uint64_t time_us, const tn_sample *sample);

/* Loading modules takes memory steadily, and is no leak. */
void tn_drift_note_import(tn_drift *drift, uint64_t time_us);

/* The level is what was gained. The kind is never TN_TREND_LEVELLED. */
tn_trend tn_drift_judge(const tn_drift *drift);

/* How long a stretch the judgement rests on. */
uint64_t tn_drift_get_watched_us(const tn_drift *drift);

/* Anonymous resident memory that is not the pool's. The measured figure may be seconds old, and the
 * fresh difference is too low while the pool has untouched pages. */
static inline uint64_t tn_sample_get_outside(const tn_sample *sample) {
    return tn_max(sample->outside_bytes, tn_excess(sample->anonymous_bytes, sample->held_bytes));
}

#endif
