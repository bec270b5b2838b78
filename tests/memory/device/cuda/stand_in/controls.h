/* A stand-in for libcuda.so.1 with two devices, for machines without a GPU.
 *
 * Device addresses fault if the host follows them, and are never reused. Streams have no thread:
 * work runs inside later calls, once its stream is more than `lag` events behind, is synchronised,
 * or is polled again and again. A call that breaks a rule prints the rule and aborts.
 * TN_STAND_IN_SLABS=1 in the environment turns the virtual-memory calls off.
 *
 * A test that also runs on a real driver looks these up with dlsym. */
#ifndef TN_TESTS_CUDA_STAND_IN_CONTROLS_H
#define TN_TESTS_CUDA_STAND_IN_CONTROLS_H

#include <stdbool.h>
#include <stdint.h>

#include "tenure/export.h"

/* Context references, memory, reservations, mappings, streams, events and modules. */
TN_API uint64_t tn_spy_live_objects(void);

/* Fails the `nth_call` from now, and every later one if `persistent`; zero disarms. Calls that
 * only let go of something are not counted and do not fail. */
TN_API void tn_spy_fail(uint64_t nth_call, bool persistent);
TN_API bool tn_spy_fired(void);

typedef struct tn_stand_in_settings {
    uint32_t lag;           /* Events that a stream leaves unfinished. Default 8. */
    bool ignores_clock;     /* Else a poll also finishes work that is 20 ms old. */
    bool discards_contents; /* Copies and fills are checked, but move no bytes. */
    bool has_slabs_only;
    bool has_no_sharing; /* The devices support neither GPUDirect RDMA nor shareable handles. */
    uint64_t device_gib; /* Of each device. Zero means 16. */
    bool survives_broken_rules; /* They give an error, and show in `broken_rule`. */
    const char *failing_call;   /* A symbol's name. That call always fails. */
} tn_stand_in_settings;

typedef struct tn_stand_in_counts {
    uint64_t mapping_calls; /* cuMemCreate, Map, SetAccess, Unmap and Release. */
    uint64_t operations;    /* Copies, fills, kernels and host functions queued. */
    uint64_t device_bytes;
    const char *broken_rule; /* The latest since the last reading, or NULL. */
} tn_stand_in_counts;

typedef struct tn_stand_in_controls {
    tn_stand_in_settings (*get_settings)(void);
    void (*set_settings)(tn_stand_in_settings settings);
    tn_stand_in_counts (*get_counts)(void);
    /* As a faulting kernel does: queued work is dropped, and calls give `error` until the last
     * reference to the device's context is released. */
    void (*lose_device)(int device, int error);
} tn_stand_in_controls;

TN_API extern const tn_stand_in_controls tn_stand_in;

#endif
