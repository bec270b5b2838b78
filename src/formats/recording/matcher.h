/* Reads a recording and matches frees to allocations: every free is of a live object and repeats
 * its size and stack, and a process frees all that it has between its tear-down and its end. Memory
 * is bounded by the live objects. */
#ifndef TN_FORMATS_RECORDING_MATCHER_H
#define TN_FORMATS_RECORDING_MATCHER_H

#include "base/containers/map.h"
#include "base/containers/vector.h"
#include "formats/recording/recording.h"

typedef struct tn_live_object {
    uint64_t size_bytes;
    uint64_t error_bytes;
    uint64_t serial; /* Objects of one kind are numbered from 0 as they are allocated. */
    uint32_t stack;
    uint32_t merged_count;
} tn_live_object;

typedef struct tn_matcher_process {
    tn_map objects; /* tn_live_object by id and kind. */
    bool is_tearing_down;
    bool has_ended;
} tn_matcher_process;

typedef struct tn_matcher {
    tn_recording *recording;
    bool gives_all;    /* Set it to get censuses too, and the objects that are not exact. */
    bool gives_cgroup; /* Set it to get TN_RECORD_CGROUP. */
    TN_VECTOR(tn_matcher_process) processes;
    uint64_t serial;       /* Of the object in the latest record. */
    uint64_t record_count; /* Given so far. */
    uint64_t allocation_counts[TN_OBJECT_KIND_COUNT];
    uint64_t live_bytes;
    tn_record held_back; /* Waits for the frees that must come before it. */
    size_t cursor;
} tn_matcher;

/* Rewinds and borrows `recording`. */
tn_matcher tn_matcher_start(tn_recording *recording);

/* As tn_recording_next. Frees of what a process inherited by fork are left out. */
TN_MUST_CHECK tn_status tn_matcher_next(tn_matcher *matcher, tn_record *out_record);

void tn_matcher_destroy(tn_matcher *matcher);

#endif
