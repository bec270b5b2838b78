/* Thinning a recording.
 *
 * Each record gets a level: the largest k for which it matters at some multiple of 2^k ns. For an
 * object that is the highest bit in which the times of its birth and its death differ. Keeping the
 * records of level k and above thus keeps exactly what was live at those moments, and since the
 * multiples of a larger step are among those of a smaller one, a file can be thinned again.
 *
 * The most recent records are all kept. If no level leaves room for them, older objects are merged.
 */
#ifndef TN_FORMATS_RECORDING_THIN_THINNING_H
#define TN_FORMATS_RECORDING_THIN_THINNING_H

#include "base/arithmetic.h"
#include "base/containers/map.h"
#include "base/containers/vector.h"
#include "formats/recording/writer.h"

enum {
    /* Levels above any step. */
    ALWAYS = 63,
    STILL_LIVE,
    RECENT,             /* Never merged. */
    KEPT_SNAPSHOTS = 4, /* The latest of each process. */
    KEEP_UP_RECORDS = 16384
};

/* Where an object or a process began. */
typedef struct birth {
    uint64_t time_ns;
    uint32_t index;
} birth;

typedef struct object {
    birth born;
    uint64_t counted_bytes;
} object;

typedef struct process {
    birth born;
    birth ended; /* All zeros while it runs. */
    uint64_t live_bytes;
    uint64_t proportional_bytes;
    birth last_sample;
    birth last_census;
    birth last_marks[TN_MARK_SLOTS];
    uint32_t snapshot_ends[KEPT_SNAPSHOTS + 1]; /* Indices of records, the earliest first. */
    uint32_t teardown_index;
    uint32_t new_number; /* Of itself if it is kept, or else of its nearest ancestor that is. */
} process;

/* Objects of one process, kind, stack and rough size, which may be merged. */
typedef struct family {
    uint64_t left_count; /* Of its records, in this pass. */
    uint64_t gathered_count;
    uint64_t gathered_bytes;
    double gathered_error_bytes;
} family;

/* What one attempt keeps. */
typedef struct plan {
    unsigned level;
    uint64_t merge_count; /* Objects to a record, or zero to merge none. */
    bool drops_stacks;    /* Of the objects that may be merged. */
} plan;

/* A sum over the processes, and the record at which it was highest. */
typedef struct peak {
    uint64_t now_bytes;
    uint64_t most_bytes;
    uint32_t index;
} peak;

/* One device of one process. Its own peak and its latest refusal are kept as they were. */
typedef struct gpu {
    peak live;
    peak reserved;
    birth last_figures;
    uint32_t refusal_index;
} gpu;

typedef struct thinning {
    tn_writer *writer;
    tn_recording *old;
    TN_VECTOR(uint8_t) levels;
    TN_VECTOR(process) processes;
    TN_VECTOR(uint32_t) new_stacks;
    tn_map objects;
    tn_map families;
    tn_map gpus;
    uint32_t refusal_index; /* The latest of any. */
    uint64_t target_bytes;
    uint64_t recent_bytes; /* The end of the file, whose records are the recent ones. */
    uint32_t recent_index;
    uint64_t until_ns;
    peak live;
    peak resident;
    birth last_cgroup;
    uint64_t kill_count;
    uint32_t kill_index; /* Of the record before the cgroup's latest kill. */
    uint64_t last_ns;
} thinning;

static inline tn_status next(thinning *work, uint32_t index, tn_record *out_record) {
    if (index % KEEP_UP_RECORDS == 0 && work->writer->keep_up != NULL) {
        work->writer->keep_up(work->writer->keep_up_context);
    }
    return tn_recording_next(work->old, out_record);
}

static inline tn_key key_of_object(const tn_record *record) {
    return (tn_key){record->object.id,
                    (uint64_t)record->process * TN_OBJECT_KIND_COUNT + record->object.kind};
}

/* Gives each record its level. The levels are right once the peak and the recent records are known,
 * which is after a first survey. */
TN_MUST_CHECK tn_status tn_thinning_survey(thinning *work);

/* Prepares a copy that merges, and gives the number of objects in the largest family. */
TN_MUST_CHECK tn_status tn_thinning_count_families(thinning *work, const plan *how,
                                                   uint64_t *out_most_count);

/* TN_LIMIT_EXCEEDED if what the plan keeps does not fit in the target. */
TN_MUST_CHECK tn_status tn_thinning_copy(thinning *work, const plan *how, tn_writer *copy);

#endif
