/* When a process listens for `tenure why`, and when a recorded one notes what keeps its memory.
 * These calls keep errno. */
#ifndef TN_AGENT_SNAPSHOT_WHY_H
#define TN_AGENT_SNAPSHOT_WHY_H

#include <stdatomic.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* Once, from the library's constructor, if the heap is on. */
void tn_why_start(void);

extern atomic_bool tn_why_awaits_python;
void tn_why_look_for_python(void);

/* Call after a request that took a lock. An interpreter makes many as it starts. */
static inline void tn_why_note_request(void) {
    if (atomic_load_explicit(&tn_why_awaits_python, memory_order_relaxed)) {
        tn_why_look_for_python();
    }
}

/* Call as the process begins to end, in whatever way. Only the first call waits for a snapshot. */
void tn_why_end(void);

#pragma GCC visibility pop

#endif
