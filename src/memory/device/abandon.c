/* Deciding when a failed queue's memory and slot are free again.
 *
 * A point stands for those that its queue waited for. So a failed queue's points are abandoned only
 * once it is gone, and so is every failed queue that it waited for, directly or not. Queues may
 * have waited for each other, so this starts from all that are gone and strikes out the blocked. */
#include <stdlib.h>

#include "memory/device/point_slot.h"

/* Its holder's fork generation plus one, so that a forked child finds it free. */
static _Atomic uint32_t sweep_lock;

static void lock_sweep(void) {
    uint32_t held = tn_os_fork_generation + 1;
    while (atomic_exchange(&sweep_lock, held) == held) {
        tn_os_wait(&sweep_lock, held, UINT64_MAX);
    }
}

static void unlock_sweep(void) {
    atomic_store(&sweep_lock, 0);
    tn_os_wake(&sweep_lock);
}

static bool is_candidate(const tn_slot *slot) {
    return slot->is_destroyed && !slot->is_blocked && !tn_slot_is_forked(slot);
}

static bool has_blocker(const tn_slot *slot) {
    for (size_t i = slot->blockers.start; i < slot->blockers.end; i++) {
        tn_point point = slot->blockers.entries[i].point;
        if (tn_point_peek(point) == TN_POINT_FAILED && !is_candidate(tn_slot_of(point.queue_id))) {
            return true;
        }
    }
    return false;
}

static void abandon(tn_slot *slot) {
    free(slot->blockers.entries);
    slot->blockers = (tn_dependencies){0};
    slot->is_destroyed = false;
    atomic_fetch_or(&slot->progress, TN_PROGRESS_ABANDONED);
    atomic_store(&slot->taken, false);
}

static void sweep(void) {
    tn_slot *end = tn_slots + atomic_load(&tn_slots_used);
    for (bool changed = true; changed;) {
        changed = false;
        for (tn_slot *slot = tn_slots; slot < end; slot++) {
            if (is_candidate(slot) && has_blocker(slot)) {
                slot->is_blocked = true;
                changed = true;
            }
        }
    }
    for (tn_slot *slot = tn_slots; slot < end; slot++) {
        if (is_candidate(slot)) {
            abandon(slot);
        }
        slot->is_blocked = false;
    }
}

void tn_slot_abandon(tn_slot *slot, tn_dependencies *dependencies) {
    lock_sweep();
    slot->blockers = *dependencies;
    *dependencies = (tn_dependencies){0};
    slot->is_destroyed = true;
    sweep();
    unlock_sweep();
}
