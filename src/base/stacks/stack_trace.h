/* Stacks that are kept, to be shown later. */
#ifndef TN_BASE_STACKS_STACK_TRACE_H
#define TN_BASE_STACKS_STACK_TRACE_H

#include <stdint.h>

typedef struct tn_stack_trace {
    uint32_t address_count;
    uint32_t python_bytes;
    uintptr_t addresses[]; /* Return addresses, innermost first. A tn_python_text follows them. */
} tn_stack_trace;

/* The calling thread's stack, from the frame with `return_address` unless that is zero. Equal ones
 * are stored once, for good, so they compare by address. NULL if there is no memory. Takes no lock
 * of ours and works in a signal handler. */
const tn_stack_trace *tn_stack_trace_capture_from(uintptr_t return_address);

static inline const tn_stack_trace *tn_stack_trace_capture(void) {
    return tn_stack_trace_capture_from(0);
}

static inline const char *tn_stack_trace_get_python(const tn_stack_trace *trace) {
    return (const char *)(trace->addresses + trace->address_count);
}

#endif
