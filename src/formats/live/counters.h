/* The block of counters that each process publishes, so that others can read it with no right to
 * trace the process, and while it is busy, idle or stuck.
 *
 * It is a System V segment that only its user can read, marked for removal as soon as it is made.
 * So it takes no descriptor and no file, and goes with the process's memory, on exec or however the
 * process ends. The kernel lists it under the id of its creator, which cannot be forged, even where
 * it hides the process's own files, as it does after a change of user.
 *
 * The reader may be of another release. New fields take spare words or go at the end, and zero in
 * them means "unknown". `version` changes only if an old field has to. A reader trusts nothing. */
#ifndef TN_FORMATS_LIVE_COUNTERS_H
#define TN_FORMATS_LIVE_COUNTERS_H

#include <stddef.h>

#include "memory/heap/large/shown.h"

#define TN_COUNTERS_MAGIC UINT64_C(0x74632d6572756e74) /* "tnure-ct" */

enum {
    TN_COUNTERS_VERSION = 1,
    TN_MOST_COUNTED_DEVICES = 9,
    TN_DEVICE_NAME_BYTES = 16,
    TN_WATCH_KEY_BYTES = 24,
    TN_RECORDING_PATH_BYTES = 1024
};

typedef struct tn_device_counters {
    char name[TN_DEVICE_NAME_BYTES]; /* Empty in an unused entry. */
    tn_shown_pool pool;
} tn_device_counters;

typedef struct tn_counters {
    _Atomic uint64_t magic; /* Written last. */
    uint32_t version;
    uint32_t is_forked;
    uint64_t start_unix_ns;
    char watch_key[TN_WATCH_KEY_BYTES]; /* From TN_WATCH_VARIABLE. */
    uint64_t spare[10];
    tn_device_counters devices[TN_MOST_COUNTED_DEVICES]; /* The first is "host". */
    tn_shown_range ranges[TN_MOST_SHOWN_RANGES];         /* The addresses of the host's pool. */
    char recording[TN_RECORDING_PATH_BYTES];             /* From TN_RECORDING_VARIABLE. */
} tn_counters;

/* Every release's block has at least this much, laid out alike. */
#define TN_LEAST_COUNTERS_BYTES 3840
_Static_assert(offsetof(tn_counters, devices) == 128 && offsetof(tn_counters, ranges) == 1280 &&
                   offsetof(tn_counters, recording) == 2816 &&
                   sizeof(tn_counters) >= TN_LEAST_COUNTERS_BYTES,
               "other releases read this block");

#endif
