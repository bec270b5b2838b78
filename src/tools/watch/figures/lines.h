/* The lines that hold the most, and those that grow, in a recording that is being written. They are
 * named and judged as `tenure report` would. */
#ifndef TN_TOOLS_WATCH_FIGURES_LINES_H
#define TN_TOOLS_WATCH_FIGURES_LINES_H

#include "base/os/thread.h"
#include "formats/live/counters.h"

enum {
    TN_MOST_LINES = 10
};

/* Its texts are escaped, as for a terminal. */
typedef struct tn_line {
    char place[256]; /* "serve.py:42" */
    char function[128];
    const char *device; /* "cuda", "pinned", or NULL for the host. */
    uint64_t size_bytes;
    uint64_t bytes_per_minute; /* Only of one that grows. */
} tn_line;

typedef struct tn_line_list {
    tn_line items[TN_MOST_LINES]; /* No two have the same texts. */
    uint32_t count;
} tn_line_list;

typedef struct tn_lines {
    uint64_t unix_seconds;          /* When the recording was read. Zero before it has been. */
    char problem[TN_MESSAGE_BYTES]; /* Why it could not be, or empty. */
    const char *outcome;            /* As in the report's JSON. */
    char verdict[256];
    tn_line_list largest;
    tn_line_list growing; /* The fastest first. */
} tn_lines;

/* Takes as long as a report. */
void tn_lines_read(const char *path, tn_lines *out_lines);

/* In follow.c. Reads them again and again, on a thread of the lowest priority. It starts zeroed,
 * but for the first two, and lasts as long as the process. */
typedef struct tn_line_follower {
    uint64_t least_interval_ns;
    uint32_t share_divisor; /* It uses at most one part in this many of a core. */
    bool has_started;
    tn_thread thread;
    pthread_mutex_t lock; /* Guards the rest. */
    char path[TN_RECORDING_PATH_BYTES];
    tn_lines lines;
} tn_line_follower;

/* Names the recording, and gives what was last read. Does not wait. */
void tn_lines_follow(tn_line_follower *follower, const char *path, tn_lines *out_lines);

#endif
