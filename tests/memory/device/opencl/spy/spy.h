/* A loader layer that watches and upsets the OpenCL calls of a process that names it in
 * OPENCL_LAYERS. It aborts on the release of an object that is not held, and refuses commands on a
 * buffer that has sub-buffers. Everything here is thread-safe. */
#ifndef TN_TESTS_OPENCL_SPY_H
#define TN_TESTS_OPENCL_SPY_H

#include <stdbool.h>
#include <stdint.h>

#include "tenure/export.h"

typedef enum tn_spy_kind {
    TN_SPY_DEVICE,
    TN_SPY_CONTEXT,
    TN_SPY_QUEUE,
    TN_SPY_BUFFER,
    TN_SPY_SUB_BUFFER,
    TN_SPY_MAPPING,
    TN_SPY_EVENT,
    TN_SPY_KIND_COUNT
} tn_spy_kind;

/* Figures that the driver reports and enforces. */
typedef struct tn_spy_limits {
    uint64_t total_bytes; /* Only reported, as by drivers that overcommit. */
    uint64_t max_allocation_bytes;
    uint64_t alignment_bytes;
    uint64_t device_work_group_size;
    uint64_t kernel_work_group_size;
    uint64_t last_axis_size;
    bool reads_at_enqueue; /* A write takes its source when it is queued, not when it runs. */
} tn_spy_limits;

/* The objects to which the process holds a reference, of all kinds or of one. */
TN_API uint64_t tn_spy_live_objects(void);
TN_API uint64_t tn_spy_live(tn_spy_kind kind);

/* The objects of a kind that were ever created. */
TN_API uint64_t tn_spy_created(tn_spy_kind kind);

/* Calls so far, apart from releases, and those of them that tried to queue a command. */
TN_API uint64_t tn_spy_calls(void);
TN_API uint64_t tn_spy_commands(void);

/* Fails the `nth_call` from now, counted from 1, and if `persistent` every later one. Zero disarms.
 * Releases, unmapping and completing a user event are never failed. */
TN_API void tn_spy_fail(uint64_t nth_call, bool persistent);

/* Whether a call has been failed since the spy was last armed. */
TN_API bool tn_spy_fired(void);

/* Replaces the driver's figures, except where a field is zero. Call it while no other thread uses
 * OpenCL. */
TN_API void tn_spy_set_limits(tn_spy_limits limits);

#endif
