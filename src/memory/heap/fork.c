/* Taking the heap through fork. */
#include "memory/heap/budget.h"
#include "memory/heap/entry.h"
#include "memory/heap/small/cache.h"
#include "memory/heap/small/glibc.h"
#include "memory/heap/walk.h"

/* glibc's recursive lock on its list of streams. fork takes it after our handler has run, and its
 * holder may be waiting for a thread that allocates, so it has to come before the heap's locks. But
 * only where stdio allocates from this heap: a library's handler is added late, and would hold it
 * while the program's handlers wait for their own locks. */
static bool takes_streams_lock;

/* Calls of lock_before_fork that left the heap as it was: one before its start, a second set of our
 * handlers, or a fork from a signal handler that interrupted this thread in the heap. */
static _Thread_local unsigned interrupting_count;

void tn_heap_lock(void) {
    tn_mutex_lock(&tn_heap.space.idle.thread_lock);
    tn_caches_lock();
    tn_mutex_lock(&tn_heap.space.device_lock);
    tn_spinlock_lock(&tn_heap.space.lock);
}

void tn_heap_unlock(void) {
    tn_spinlock_unlock(&tn_heap.space.lock);
    tn_mutex_unlock(&tn_heap.space.device_lock);
    tn_caches_unlock();
    tn_mutex_unlock(&tn_heap.space.idle.thread_lock);
}

/* The pause drops the cache, which a child would pin and the parent would copy, a small page at a
 * time, on its next use. */
static void lock_before_fork(void) {
    if (tn_heap.space.calls == NULL || tn_heap_is_forking() || !tn_heap_pause()) {
        interrupting_count++;
        return;
    }
    if (takes_streams_lock) {
        tn_small_lock_streams();
    }
    tn_heap_lock();
    tn_thread_doing = TN_THREAD_FORKING;
}

/* Live pages are shared now, and writing to them splits them. Fresh ones are cheaper. */
static void note_sharing(tn_space *space) {
    for (tn_segment *segment = space->newest_segment; segment != NULL; segment = segment->older) {
        for (uint64_t index = 0; index < segment->table->word_count; index++) {
            tn_page_word *word = &segment->table->words[index];
            word->stale = word->backed;
            word->ready &= word->used;
        }
    }
}

static void after_fork(bool is_child) {
    tn_space *space = &tn_heap.space;
    if (interrupting_count > 0) {
        interrupting_count--;
        return;
    }
    tn_thread_doing = TN_THREAD_INSIDE;
    note_sharing(space);
    if (takes_streams_lock) {
        tn_small_unlock_streams(is_child);
    }
    if (is_child) {
        tn_budget_reset();
        tn_caches_forget_others();
        space->peak_live_bytes = space->live_bytes;
        space->peak_held_bytes = space->held_bytes;
        tn_idle_reset(space);
        tn_large_show_at(&tn_heap, NULL, NULL);
        tn_heap_unlock();
        if (tn_share_is_on) {
            tn_share_resume();
        }
        tn_heap_leave();
    } else {
        tn_heap_unlock();
        tn_heap_resume();
    }
}

static void after_fork_in_parent(void) {
    after_fork(false);
}

static void after_fork_in_child(void) {
    after_fork(true);
}

bool tn_heap_freeze(void) {
    if (tn_heap_is_forking() || !tn_heap_enter()) {
        return false;
    }
    tn_heap_lock();
    return true;
}

void tn_heap_thaw(void) {
    note_sharing(&tn_heap.space);
    tn_heap_unlock();
    tn_heap_leave();
}

bool tn_heap_watch_forks(bool serves_malloc) {
    takes_streams_lock = serves_malloc;
    return pthread_atfork(lock_before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}
