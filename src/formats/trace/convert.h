/* A recording as a trace: the pool's blocks of every process, as if one pool had served them all.
 * A process's end frees its blocks, unless nothing is allocated afterwards. */
#ifndef TN_FORMATS_TRACE_CONVERT_H
#define TN_FORMATS_TRACE_CONVERT_H

#include "formats/recording/recording.h"
#include "formats/trace/trace.h"

/* An event's line is that of its row in the exported table. */
TN_MUST_CHECK tn_status tn_trace_from_recording(tn_recording *recording, uint32_t max_events,
                                                tn_trace *out_trace);

/* Writes the table that tn_trace_read takes. The caller checks `stream` for errors. */
TN_MUST_CHECK tn_status tn_trace_export(tn_recording *recording, FILE *stream);

/* Why the trace lacks some of the run's events, or NULL. Static storage. */
const char *tn_trace_get_gaps(const tn_recording *recording);

#endif
