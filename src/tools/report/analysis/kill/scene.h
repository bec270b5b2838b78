/* The running processes at one moment of a recording, as kill.c follows them for cause.c. */
#ifndef TN_TOOLS_REPORT_ANALYSIS_KILL_SCENE_H
#define TN_TOOLS_REPORT_ANALYSIS_KILL_SCENE_H

#include "formats/recording/matcher.h"
#include "tools/report/analysis/kill/kill.h"

typedef struct tn_suspect {
    uint64_t owned_bytes;
    uint64_t resident_bytes[2]; /* At its latest samples, the last first. */
    uint64_t sampled_bytes[2];  /* `owned_bytes` then. */

    /* A climb is a series of new highs, each soon after the last. */
    uint64_t high_owned_bytes;
    uint64_t high_resident_bytes;
    uint64_t climbed_us;                          /* Zero before the first. */
    uint64_t climb_serials[TN_OBJECT_KIND_COUNT]; /* Of the latest climb's first objects. */
} tn_suspect;

typedef struct tn_scene {
    tn_report *report;
    tn_matcher matcher;
    TN_VECTOR(tn_suspect) suspects; /* By process. */
} tn_scene;

/* The last sample may have been taken as the kernel emptied the process. */
static inline uint64_t tn_suspect_get_resident(const tn_suspect *suspect) {
    const uint64_t *bytes = suspect->resident_bytes;
    return bytes[0] > bytes[1] ? bytes[0] : bytes[1];
}

/* The kernel can drop the pages of files. */
static inline bool tn_kind_can_kill(uint32_t kind) {
    return tn_kind_is_host(kind) && kind != TN_OBJECT_FILE;
}

/* In cause.c. Takes a kill with its time and figures, and adds the holders and the cause. */
TN_MUST_CHECK tn_status tn_kill_find_cause(const tn_scene *scene, tn_kill *kill);

#endif
