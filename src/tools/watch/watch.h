/* The process that serves a tree's metrics and keeps its soft limit. It only reads what the program
 * and the collector publish, so it can slow neither, and either may fail without the other. */
#ifndef TN_TOOLS_WATCH_WATCH_H
#define TN_TOOLS_WATCH_WATCH_H

#include "base/status.h"
#include "formats/live/counters.h"

/* A user's setting, which is NULL if it was not given, and its name for a message. */
typedef struct tn_watch_setting {
    const char *name;
    const char *text;
} tn_watch_setting;

typedef struct tn_watch_settings {
    tn_watch_setting metrics;
    tn_watch_setting soft_limit;
    tn_watch_setting soft_signal;
} tn_watch_settings;

/* From the variables; none in a tree that is watched already. */
tn_watch_settings tn_watch_read_settings(void);

/* Is told the name of a part that is left out, while tn_status_message says why. */
typedef void tn_go_without(const char *part);

/* Starts a watcher for the process `top_pid` and its descendants, and gives the value for
 * TN_WATCH_VARIABLE, which is empty if the settings ask for none. A failure's message names the
 * setting, and its status is TN_INVALID_ARGUMENT if the text was bad. With `go_without`, a bad
 * setting costs only its own part and is no failure. */
TN_MUST_CHECK tn_status tn_watch_launch(const tn_watch_settings *settings, uint32_t top_pid,
                                        tn_go_without *go_without,
                                        char out_key[TN_WATCH_KEY_BYTES]);

#endif
