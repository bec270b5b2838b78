/* The table behind points. Private to the queue core.
 *
 * A queue's id names a slot, and slots last as long as the process, so a point can be looked up
 * without a lock after its queue is gone. The next queue in a slot counts on from the last, which
 * keeps older points complete. After a failed queue, the slot starts a new generation, which is
 * part of the id, and notes how far the old one got, which keeps the points after that failed.
 * A forked child leaves alone the slots that its parent was using. */
#ifndef TN_MEMORY_DEVICE_POINT_SLOT_H
#define TN_MEMORY_DEVICE_POINT_SLOT_H

#include "memory/device/queue.h"

/* The interposer has no queues, and is built with a table too small to draw a huge page. */
#ifndef TN_SLOT_CAPACITY
#define TN_SLOT_CAPACITY 16384
#endif

/* A slot's progress is its completed count times TN_PROGRESS_STEP, plus flags. It only rises, and
 * the count stops from the queue's failure until the next generation. */
enum {
    TN_PROGRESS_FAILED = 1,
    TN_PROGRESS_ABANDONED = 2,
    TN_PROGRESS_STEP = 4
};

/* The completed counts of a slot's past generations, in chunks that double and never move. */
typedef struct tn_slot_history {
    const struct tn_slot_history *older;
    uint64_t first_generation;
    uint64_t completed_counts[];
} tn_slot_history;

typedef struct tn_slot {
    _Atomic uint64_t progress;
    _Atomic uint64_t generation;
    tn_slot_history *_Atomic history;
    _Atomic uint64_t submitted; /* The highest count given out. */
    tn_queue *_Atomic queue;    /* Not NULL while any of its points is pending. */
    _Atomic uint32_t pins;      /* Threads that are using `queue` without a reference. */
    _Atomic uint32_t fork_generation;
    tn_deferred *deferred;            /* A heap by count of what waits for this slot's points. */
    _Atomic uint32_t collected_count; /* Taken from `deferred`, and not yet run or filed again. */
    tn_mutex deferred_lock;
    atomic_bool taken;
    /* The rest is abandon.c's: a failed queue that is destroyed and not yet abandoned. */
    bool is_destroyed;
    bool is_blocked;
    tn_dependencies blockers;
} tn_slot;

extern tn_slot tn_slots[TN_SLOT_CAPACITY];
extern _Atomic uint32_t tn_slots_used; /* No slot from here on has ever been taken. */

static inline tn_slot *tn_slot_of(uint64_t queue_id) {
    return &tn_slots[(queue_id - 1) % TN_SLOT_CAPACITY];
}

static inline uint64_t tn_generation_of(uint64_t queue_id) {
    return (queue_id - 1) / TN_SLOT_CAPACITY;
}

static inline uint64_t tn_slot_get_queue_id(const tn_slot *slot) {
    return atomic_load(&slot->generation) * TN_SLOT_CAPACITY + (uint64_t)(slot - tn_slots) + 1;
}

/* The count at which a past generation failed. */
uint64_t tn_slot_get_past_count(const tn_slot *slot, uint64_t generation);

static inline bool tn_slot_is_forked(const tn_slot *slot) {
    return atomic_load(&slot->fork_generation) != tn_os_fork_generation;
}

/* Takes a free slot and gives the queue id that names it. */
TN_MUST_CHECK tn_status tn_slot_claim(uint64_t *out_queue_id);

/* Keeps the slot's queue from being destroyed, and returns it. NULL, with nothing to unpin, if it
 * is gone or the parent process's. */
tn_queue *tn_slot_pin(tn_slot *slot);
void tn_slot_unpin(tn_slot *slot);

/* Refuses new pins and waits for the others to end. */
void tn_slot_detach(tn_slot *slot);

/* Completes the points up to `count`, unless the queue has failed. */
void tn_slot_advance(tn_slot *slot, uint64_t count);

/* As tn_point_await_stop. The caller keeps `queue` alive. */
void tn_queue_await_stop(tn_queue *queue, uint64_t count);

/* Records that a failed queue has been destroyed, and frees the slots that are then abandoned.
 * Takes over the dependencies, none of which is pending, and leaves the caller's list empty. */
void tn_slot_abandon(tn_slot *slot, tn_dependencies *dependencies);

/* Fails every point of `queue` that has not completed. The first reason is kept. */
void tn_queue_fail(tn_queue *queue, const char *reason);

/* TN_DEVICE_LOST, with the reason, if `queue` is known to have failed. */
TN_MUST_CHECK tn_status tn_queue_check_failure(tn_queue *queue);

#endif
