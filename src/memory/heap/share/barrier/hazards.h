/* Writers that stopping the threads does not stop: devices, the kernel's asynchronous I/O and other
 * processes. They hold on to a page, and would write to the old one after it was replaced. The
 * kernel does not say which pages those are, so any sign of one rules out the whole process.
 *
 * Each call gives the reason as a phrase that follows the process's name, or NULL. Its answer holds
 * only while the process's threads are stopped. */
#ifndef TN_MEMORY_HEAP_SHARE_BARRIER_HAZARDS_H
#define TN_MEMORY_HEAP_SHARE_BARRIER_HAZARDS_H

#include "memory/heap/share/barrier/proc.h"

/* A program names a tracer (PR_SET_PTRACER) to let another process at its memory. */
void tn_hazard_note_tracer(bool is_named);
bool tn_hazard_has_tracer(void);

/* Looks at the kernel's counts of pinned pages, and at every descriptor. */
const char *tn_hazard_of_process(void);

const char *tn_hazard_of_mapping(const tn_mapping *mapping);

#endif
