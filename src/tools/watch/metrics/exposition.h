/* The metrics, in Prometheus's text format. */
#ifndef TN_TOOLS_WATCH_METRICS_EXPOSITION_H
#define TN_TOOLS_WATCH_METRICS_EXPOSITION_H

#include "tools/watch/figures/lines.h"
#include "tools/watch/figures/members.h"

/* The members have been measured. Gives labels to those that have none. */
void tn_exposition_write(FILE *stream, tn_members *members, const tn_lines *lines,
                         uint64_t signal_count);

#endif
