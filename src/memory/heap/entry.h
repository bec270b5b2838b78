/* The heap's state, and the guard against re-entry. For this folder. */
#ifndef TN_MEMORY_HEAP_ENTRY_H
#define TN_MEMORY_HEAP_ENTRY_H

#include "memory/heap/heap.h"

#pragma GCC visibility push(hidden)

extern tn_large tn_heap;

/* What this thread is doing with the heap: some of these bits, or none. */
enum {
    /* It holds the heap's locks for a fork. Handlers that were registered before ours run in that
     * time, and may allocate. */
    TN_THREAD_FORKING = 1,
    /* It is in a call to the heap. A signal handler that calls exit or fork comes back in. */
    TN_THREAD_INSIDE = 2
};

extern _Thread_local volatile unsigned tn_thread_doing;

/* Take and drop every lock of the heap. */
void tn_heap_lock(void);
void tn_heap_unlock(void);

/* These bracket every use of the heap that takes a lock. If the first fails, the caller has
 * interrupted its own thread's use and has to do without. Inside a fork, entering drops the locks
 * that the thread holds for it and leaving takes them again. */
static inline bool tn_heap_enter(void) {
    unsigned doing = tn_thread_doing;
    if (TN_UNLIKELY((doing & TN_THREAD_INSIDE) != 0)) {
        return false;
    }
    tn_thread_doing = doing | TN_THREAD_INSIDE;
    atomic_signal_fence(memory_order_seq_cst);
    if (TN_UNLIKELY(doing != 0)) {
        tn_heap_unlock();
    }
    return true;
}

static inline void tn_heap_leave(void) {
    unsigned doing = tn_thread_doing & TN_THREAD_FORKING;
    if (TN_UNLIKELY(doing != 0)) {
        tn_heap_lock();
    }
    atomic_signal_fence(memory_order_seq_cst);
    tn_thread_doing = doing;
}

#define TN_ENTER_OR_FAIL()                                                                         \
    TN_TRY(tn_heap_enter()                                                                         \
               ? TN_OK                                                                             \
               : tn_fail(TN_UNAVAILABLE, "this thread was interrupted inside the default pool"))

/* No lock held. tn_large_show. */
static inline void tn_heap_show(bool must_count) {
    tn_spinlock_lock(&tn_heap.space.lock);
    tn_large_show(&tn_heap, must_count);
    tn_spinlock_unlock(&tn_heap.space.lock);
}

/* Enters the heap, and routes a call within the budget. */
TN_MUST_CHECK tn_status tn_heap_serve(tn_heap_call call, void **out_block);

/* Serves a call in the way that is right for it. */
TN_MUST_CHECK tn_status tn_heap_route(tn_heap_call *call);

#pragma GCC visibility pop

#endif
