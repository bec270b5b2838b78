#include "memory/heap/fork.h"

#include <unistd.h>

#include "agent/process/state.h"
#include "memory/heap/budget.h"

/* glibc's recursive lock on its list of streams. fork takes it after our handler has run, and its
 * holder may be waiting for a thread that allocates, so it has to come before the heap's locks. */
void lock_streams(void) __asm__("_IO_list_lock");
void unlock_streams(void) __asm__("_IO_list_unlock");
void reset_streams_lock(void) __asm__("_IO_list_resetlock");

/* Calls of before_fork that left the heap as it was: a second set of our handlers, or a fork from a
 * signal handler that interrupted this thread in the heap. */
static _Thread_local unsigned interrupting_count;

static void before_fork(void) {
    if (tn_thread_doing != 0) {
        interrupting_count++;
        return;
    }
    tn_thread_doing = TN_THREAD_INSIDE;
    tn_heap_pause(&tn_state.heap);
    lock_streams();
    tn_heap_lock(&tn_state.heap);
    tn_thread_doing = TN_THREAD_FORKING;
}

static void after_fork(bool is_child) {
    if (interrupting_count > 0) {
        interrupting_count--;
        if (is_child) {
            tn_state.heap.pool.idle.needs_join = false;
        }
        return;
    }
    tn_thread_doing = TN_THREAD_INSIDE;
    if (is_child) {
        reset_streams_lock();
        tn_state.process_id = getpid();
        tn_budget_reset();
    } else {
        unlock_streams();
    }
    tn_heap_after_fork(&tn_state.heap, is_child);
    tn_thread_doing = 0;
}

static void after_fork_in_parent(void) {
    after_fork(false);
}

static void after_fork_in_child(void) {
    after_fork(true);
}

bool tn_fork_watch(void) {
    return pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}
