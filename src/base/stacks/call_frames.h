/* How to step from an x86-64 or AArch64 frame to its caller's, according to DWARF call frame
 * information. Only what compilers emit for ordinary functions is understood. */
#ifndef TN_BASE_STACKS_CALL_FRAMES_H
#define TN_BASE_STACKS_CALL_FRAMES_H

#include <stdint.h>

/* A frame's top is the stack pointer before the call that made it. */
typedef enum tn_frame_step_kind {
    TN_FRAME_STEP_UNUSUAL, /* It takes a full unwinder, as a signal's frame does. */
    TN_FRAME_STEP_LAST,
    TN_FRAME_STEP_FROM_SP, /* The top is `top_bytes` above the stack pointer, */
    TN_FRAME_STEP_FROM_FP, /* or above the frame pointer: rbp or x29. */
    /* The function has aligned its stack, as MKL's do. The top is stored `top_bytes` below the
     * frame pointer, and the caller's frame pointer at it. */
    TN_FRAME_STEP_REALIGNED,
} tn_frame_step_kind;

typedef struct tn_frame_step {
    tn_frame_step_kind kind;
    uint64_t top_bytes;
    uint64_t return_bytes; /* The return address is this far below the top. */
    uint64_t fp_bytes;     /* And so is the caller's frame pointer; zero if it is unchanged. */
} tn_frame_step;

tn_frame_step tn_frame_step_find(uintptr_t return_address);

#endif
