/* Giving idle memory back: the thread, its clock, and how long to wait.
 *
 * The thread starts on a free that leaves enough to give back and ends when nothing is left. It
 * ticks TN_IDLE_TICKS times per idle period, and memory goes back after that many unused ticks.
 *
 * An adaptive pool waits longer in two cases where giving back would only buy page faults: while
 * it keeps using a good share of its memory, and once what it gave back in a pause between bursts
 * of work has been wanted again soon after (a refault), twice running. Then it waits for twice
 * the pause, until one longer silence. */
#ifndef TN_MEMORY_PAGES_SPACE_IDLE_H
#define TN_MEMORY_PAGES_SPACE_IDLE_H

#include "base/os/lock.h"
#include "base/os/thread.h"

typedef struct tn_space tn_space;

enum {
    TN_IDLE_TICKS = 4
};

typedef struct tn_idle {
    uint64_t tick_ns; /* Zero if there is never a thread. */
    uint64_t threshold_bytes;
    bool is_adaptive;
    /* Called on the thread, with no lock held, before and after each tick. */
    void (*before_tick)(void);
    void (*on_tick)(bool is_last);

    bool is_running; /* Guarded by the space's `lock`. */
    bool trim_is_due;
    bool tick_is_due;

    tn_mutex thread_lock; /* Comes before the space's locks, and guards the next four. */
    int process_id;
    tn_thread thread;
    bool needs_join;
    uint32_t pause_count;
    _Atomic uint32_t stop;

    /* Guarded by the space's `device_lock`. */
    uint32_t patience_ticks;
    uint32_t quiet_ticks;
    uint32_t refault_count;
    bool process_sleeps;
    uint64_t given_back_bytes;
    uint64_t given_back_ns;
    uint64_t pause_began_ns;
    uint64_t regrown_bytes;
} tn_idle;

/* Before the pool is shared. `idle_ms` zero is never; the thread starts only for `threshold_bytes`
 * or more. */
void tn_idle_configure(tn_space *space, uint64_t idle_ms, uint64_t threshold_bytes,
                       bool is_adaptive);

/* `lock` held, and dropped for a time. Starts the thread or trims, whichever a release made due. */
void tn_idle_wake(tn_space *space);

/* `lock` held. Asks for a trim when the present release ends. */
void tn_idle_request_trim(tn_space *space);

/* `lock` held. Asks for the thread then, however little there is to give back. */
void tn_idle_request_tick(tn_space *space);

/* No lock held. Ends the thread; until the matching resume, what it would do is done at once. */
void tn_idle_pause(tn_space *space);
void tn_idle_resume(tn_space *space);

/* From now on the calling thread starts no idle thread. If it is the last, it runs the exit
 * handlers, and the end of a new thread would call exit again. */
void tn_idle_note_thread_end(void);

/* In a forked child, which has no thread and no history. */
void tn_idle_reset(tn_space *space);

/* For the policy, with `device_lock` held. The first starts a tick and returns how many unused
 * ticks send a page back; the others report what went back in it, and growth at any time. */
uint32_t tn_idle_choose_ticks(tn_idle *idle, uint64_t active_bytes, uint64_t cached_bytes);
void tn_idle_note_given_back(tn_idle *idle, uint64_t size_bytes);
void tn_idle_note_growth(tn_idle *idle, uint64_t size_bytes);

#endif
