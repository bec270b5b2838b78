/* What a process under `tenure run` has been told, and how far it has started. */
#ifndef TN_AGENT_PROCESS_STATE_H
#define TN_AGENT_PROCESS_STATE_H

#include "formats/live/settings.h"
#include "memory/heap/figures.h"
#include "memory/heap/heap.h"

#pragma GCC visibility push(hidden)

typedef enum tn_phase {
    TN_PHASE_NEW,
    TN_PHASE_STARTING,
    TN_PHASE_OFF, /* Everything goes to the next allocator. */
    TN_PHASE_ON,
    TN_PHASE_WATCHED, /* On, and the recorder or a watcher is told of each block. */
} tn_phase;

typedef struct tn_process_state {
    _Atomic tn_phase phase;
    int process_id;
    const char *off_reason;
    tn_settings settings;
} tn_process_state;

extern tn_process_state tn_state;

/* The value of an environment variable; NULL if it is unset or empty. */
const char *tn_state_variable(const char *name);

static inline bool tn_state_is_on(void) {
    return atomic_load_explicit(&tn_state.phase, memory_order_acquire) >= TN_PHASE_ON;
}

/* The fast paths ask this in place of the above, so being able to watch costs them nothing. */
static inline bool tn_state_is_unwatched(void) {
    return atomic_load_explicit(&tn_state.phase, memory_order_acquire) == TN_PHASE_ON;
}

/* For good. Does nothing unless the heap is on. */
static inline void tn_state_begin_watching(void) {
    atomic_compare_exchange_strong(&tn_state.phase, &(tn_phase){TN_PHASE_ON}, TN_PHASE_WATCHED);
}

/* False in a child of vfork or of a raw clone, where no fork handler has run. */
bool tn_state_is_own_process(void);

#pragma GCC visibility pop

#endif
