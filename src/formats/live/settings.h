/* The TENURE_* variables, which `tenure run` checks and sets and the interposer reads. A new
 * one is also listed in variables.c. */
#ifndef TN_FORMATS_LIVE_SETTINGS_H
#define TN_FORMATS_LIVE_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

#define TN_LIMIT_VARIABLE "TENURE_LIMIT"
#define TN_KEEP_VARIABLE "TENURE_KEEP"
#define TN_HUGE_PAGES_VARIABLE "TENURE_HUGE_PAGES"
#define TN_QUIET_VARIABLE "TENURE_QUIET"
#define TN_SMALL_VARIABLE "TENURE_SMALL"
#define TN_WHY_VARIABLE "TENURE_WHY"
#define TN_SHARE_VARIABLE "TENURE_SHARE"
/* Read by agent/hooks/libraries/ort.py. */
#define TN_ORT_ARENA_VARIABLE "TENURE_ORT_ARENA"
#define TN_CGROUP_VARIABLE "TENURE_CGROUP"
#define TN_RECORD_VARIABLE "TENURE_RECORD"
#define TN_RECORD_MAX_VARIABLE "TENURE_RECORD_MAX"
#define TN_METRICS_VARIABLE "TENURE_METRICS"
#define TN_SOFT_LIMIT_VARIABLE "TENURE_SOFT_LIMIT"
#define TN_SOFT_SIGNAL_VARIABLE "TENURE_SOFT_SIGNAL"
/* Private: the id of the process that prints the summary, and later a colon and that of its tree.
 */
#define TN_TOP_PROCESS_VARIABLE "TENURE_PRIVATE_TOP"
/* Private: names the tree to the process that watches it. */
#define TN_WATCH_VARIABLE "TENURE_PRIVATE_WATCH"
/* Private: the absolute path of the recording. */
#define TN_RECORDING_VARIABLE "TENURE_PRIVATE_RECORDING"
/* Private: names the run within which blocks are shared. */
#define TN_SHARE_RUN_VARIABLE "TENURE_PRIVATE_SHARE"
#define TN_PRELOAD_NAME "libtenure-preload.so"
/* The private subcommand that starts a preloaded program's recorder and watcher, and the process
 * that adopts them where the program would have to. */
#define TN_BESIDE_COMMAND "beside"
#define TN_KEEPER_NAME "tenure-keep"

typedef enum tn_why_setting {
    TN_WHY_USUAL, /* Only Python listens for `tenure why`. */
    TN_WHY_OFF,   /* No snapshot is taken, not even for a recording. */
    TN_WHY_ON
} tn_why_setting;

typedef enum tn_sharing {
    TN_SHARING_OFF,
    TN_SHARING_ON,
    TN_SHARING_MANUAL, /* Only when the program asks. */
} tn_sharing;

typedef struct tn_settings {
    uint64_t limit_bytes; /* Zero for none. */
    bool limit_is_auto;
    uint64_t keep_ms; /* UINT64_MAX is for ever. */
    bool keep_adapts;
    bool huge_pages;
    bool quiet;
    bool small_objects;
    tn_why_setting why;
    tn_sharing sharing;
} tn_settings;

#define TN_DEFAULT_SETTINGS                                                                        \
    ((tn_settings){.keep_ms = 1000, .keep_adapts = true, .huge_pages = true, .small_objects = true})

/* Applies the text of one of the first seven variables. A failure changes nothing. */
TN_MUST_CHECK tn_status tn_settings_apply(tn_settings *settings, const char *variable,
                                          const char *text);

#endif
