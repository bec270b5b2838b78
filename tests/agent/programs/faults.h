/* A library to preload after Tenure's, which makes the system beneath it fail.
 *
 * FAULT_CALL=NAME FAULT_FIRST=N [FAULT_PERSISTS=1] fails the Nth call of that function, counting
 * from 1, or that call and all later ones. FAULT_MREMAP stands in for another kernel:
 *   single    refuses a source that spans mappings, after unmapping the destination
 *   refuses   does not know MREMAP_DONTUNMAP
 *   unmaps    fails every other move, after unmapping the destination
 *   squats    the same, and another thread maps the hole before the caller can */
#ifndef TN_TESTS_FAULTS_H
#define TN_TESTS_FAULTS_H

#include "probe.h"

#define FAULTS_EXPORT __attribute__((visibility("default")))

typedef struct fault_counts {
    long injected;
    long moves; /* Calls to mremap with a fixed destination that succeeded. */
} fault_counts;

/* Stops failing calls, and checks that what was mapped into holes is untouched. */
FAULTS_EXPORT fault_counts faults_end(void);

#endif
