/* Allocation traces: tables with the columns time_us, event, id and bytes. */
#ifndef TN_FORMATS_TRACE_TRACE_H
#define TN_FORMATS_TRACE_TRACE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "formats/recording/recording.h"

enum {
    TN_TRACE_MAX_EVENTS = 10000000
};

typedef struct tn_trace_event {
    uint64_t size_bytes; /* May be zero. */
    uint64_t line;       /* In the file, from 1. */
    uint32_t allocation; /* Allocations are numbered from 0, in order; a free names its own. */
    bool is_free;
} tn_trace_event;

/* In order of time. Every free follows its allocation and has its size. Some allocations may never
 * be freed. */
typedef struct tn_trace {
    tn_trace_event *events;
    uint32_t event_count; /* Not zero. */
    uint32_t allocation_count;
    uint64_t unordered_line; /* The first whose time is before the previous row's; else zero. */
    const char *warning;     /* Why a recording lacks some events, or NULL. Static storage. */
    uint64_t *ids;           /* A table's, by allocation; they may repeat. NULL for a recording. */
} tn_trace;

/* Says whether `path` is a regular file that starts as a recording does. */
bool tn_trace_is_recording(const char *path);

/* Reads and checks a whole table or recording; "-" is a table on standard input. The caller passes
 * the result to tn_trace_destroy. A message starts with the line, where there is one, and omits the
 * path. */
TN_MUST_CHECK tn_status tn_trace_load(const char *path, tn_trace *out_trace);

/* The same for a table in a stream, which stays open. */
TN_MUST_CHECK tn_status tn_trace_read(FILE *stream, uint32_t max_events, tn_trace *out_trace);

/* Also takes the cleared result of a failed read. */
void tn_trace_destroy(tn_trace *trace);

/* A recording as a trace: the pool's blocks of every process, as if one pool had served them all.
 * A process's end frees its blocks, unless nothing is allocated afterwards. An event's line is that
 * of its row in the exported table. */
TN_MUST_CHECK tn_status tn_trace_from_recording(tn_recording *recording, uint32_t max_events,
                                                tn_trace *out_trace);

/* Writes the table that tn_trace_read takes. The caller checks `stream` for errors. */
TN_MUST_CHECK tn_status tn_trace_export(tn_recording *recording, FILE *stream);

/* Why the trace lacks some of the run's events, or NULL. Static storage. */
const char *tn_trace_get_gaps(const tn_recording *recording);

#endif
