/* The same stacks as tn_stack_capture, many times faster on x86-64, since the way out of each frame
 * is remembered. Thread-safe; takes no lock and never allocates. */
#ifndef TN_AGENT_EVENTS_UNWIND_H
#define TN_AGENT_EVENTS_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False if this stack takes tn_stack_capture. */
bool tn_unwind_quickly(uintptr_t *addresses, size_t capacity, const void *limit, size_t *out_count);

/* These bracket the unloading of a library, whose addresses another may come to have. */
void tn_unwind_begin_unload(void);
void tn_unwind_end_unload(void);

/* Changes when what is known about addresses may have become wrong. */
uint32_t tn_unwind_count_unloads(void);

#endif
