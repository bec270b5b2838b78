/* A libMetal.so: Metal's classes, and the few of Foundation's that go with them, on GCC's
 * Objective-C runtime. It
 *   - aborts on what Metal's validation layer refuses on a Mac, and on a message to a dead object;
 *   - runs committed work only once it is waited for, or asked about several times;
 *   - counts objects, takes every message to autorelease one, and fails the Nth call.
 * The first of its two devices has unified memory. Thread-safe. */
#ifndef TN_TESTS_METAL_STAND_IN_CONTROLS_H
#define TN_TESTS_METAL_STAND_IN_CONTROLS_H

#include <stdbool.h>
#include <stdint.h>

#include "tenure/export.h"

/* For support/fixture.c. A failed call gives nil; a failed commit ends in an error, unsignalled. */
TN_API uint64_t tn_spy_live_objects(void);
TN_API void tn_spy_fail(uint64_t nth_call, bool persistent);
TN_API bool tn_spy_fired(void);

typedef struct tn_spy_settings {
    uint64_t budget_bytes;  /* Zero for 4 GiB. */
    uint64_t group_threads; /* The limit of each pipeline. Zero for 512; the devices' is 1024. */
    uint64_t longest_blit_bytes; /* Zero for 2 GiB, which is the most that is known to work. */
    bool is_sandboxed;           /* There are no shared events. */
    bool is_stalled;             /* Only waitUntilCompleted makes work run. */
    bool lists_no_devices;
} tn_spy_settings;

/* Call it while no other thread uses Metal. */
TN_API void tn_spy_configure(tn_spy_settings settings);

#endif
