/* The reader's end of formats/live/counters.h. */
#ifndef TN_TOOLS_COLLECT_SEGMENTS_H
#define TN_TOOLS_COLLECT_SEGMENTS_H

#include "base/containers/vector.h"
#include "formats/live/counters.h"
#include "formats/recording/recording.h"

/* A segment that may be a block of counters. */
typedef struct tn_listed_segment {
    int id;
    uint32_t pid; /* Of its creator. */
    uint64_t size_bytes;
    uint64_t attached_count;
} tn_listed_segment;

typedef TN_VECTOR(tn_listed_segment) tn_segment_list;

/* Replaces the list with those of this IPC namespace. The caller frees the items. */
TN_MUST_CHECK tn_status tn_segments_list(tn_segment_list *segments);

/* Maps a block for reading, which keeps it after its process has gone, until shmdt. TN_UNAVAILABLE
 * if the segment is no block, or not yet. */
TN_MUST_CHECK tn_status tn_segment_attach(const tn_listed_segment *segment,
                                          const tn_counters **out_block);

/* Gives a copy whose texts are ended, with zeros for what an older release's block lacks. */
void tn_counters_copy(const tn_counters *block, uint64_t size_bytes, tn_counters *out_copy);

/* Copies a process's block, from those listed or, given the right to enter it, from the process's
 * own IPC namespace. TN_UNAVAILABLE if there is none. */
TN_MUST_CHECK tn_status tn_counters_read(const tn_segment_list *segments, uint32_t pid,
                                         tn_counters *out_copy);

/* Sets the pool's figures in a sample. */
void tn_counters_divide(const tn_shown_pool *pool, tn_sample *sample);

#endif
