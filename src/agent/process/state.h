/* The process's one heap: its start, and its passage through fork. */
#ifndef TN_AGENT_PROCESS_STATE_H
#define TN_AGENT_PROCESS_STATE_H

#include "formats/live/settings.h"
#include "memory/heap/large/large.h"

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
    tn_heap heap;
} tn_process_state;

extern tn_process_state tn_state;

/* What this thread is doing with the heap: some of these bits, or none. */
enum {
    /* It holds the heap's locks for a fork. Handlers that were registered before ours run in that
     * time, and may allocate. */
    TN_THREAD_FORKING = 1,
    /* It is in a call to the heap. A signal handler that calls exit or fork comes back in. */
    TN_THREAD_INSIDE = 2
};

extern _Thread_local volatile unsigned tn_thread_doing;

/* Starts the heap if nothing has yet. Libraries' constructors may allocate before ours runs. */
void tn_state_start(void);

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

/* These bracket every use of the heap that takes a lock. If the first fails, the caller has
 * interrupted its own thread's use and has to do without. */
static inline bool tn_state_enter(void) {
    unsigned doing = tn_thread_doing;
    if (TN_UNLIKELY((doing & TN_THREAD_INSIDE) != 0)) {
        return false;
    }
    tn_thread_doing = doing | TN_THREAD_INSIDE;
    atomic_signal_fence(memory_order_seq_cst);
    if (TN_UNLIKELY(doing != 0)) {
        tn_heap_unlock(&tn_state.heap);
    }
    return true;
}

static inline void tn_state_leave(void) {
    unsigned doing = tn_thread_doing & TN_THREAD_FORKING;
    if (TN_UNLIKELY(doing != 0)) {
        tn_heap_lock(&tn_state.heap);
    }
    atomic_signal_fence(memory_order_seq_cst);
    tn_thread_doing = doing;
}

static inline bool tn_state_is_forking(void) {
    return (tn_thread_doing & TN_THREAD_FORKING) != 0;
}

#pragma GCC visibility pop

#endif
