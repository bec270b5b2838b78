#include "memory/device/point_slot.h"

#include <stdio.h>
#include <stdlib.h>

#define DETACH_RECHECK_NS (10 * TN_NS_PER_MS)

tn_slot tn_slots[TN_SLOT_CAPACITY];
_Atomic uint32_t tn_slots_used;

/* The parent's other threads may have been in the middle of anything. */
static void forget_parent(tn_slot *slot) {
    atomic_store(&slot->pins, 0);
    atomic_store(&slot->deferred_lock.state, 0);
    slot->deferred = NULL;
    atomic_store(&slot->collected_count, 0);
    atomic_store(&slot->fork_generation, tn_os_fork_generation);
}

uint64_t tn_slot_get_past_count(const tn_slot *slot, uint64_t generation) {
    const tn_slot_history *chunk = atomic_load(&slot->history);
    while (chunk->first_generation > generation) {
        chunk = chunk->older;
    }
    return chunk->completed_counts[generation - chunk->first_generation];
}

/* A reader loads the progress and then the generation, so it never takes the new generation's
 * progress for the old one's. */
static bool start_generation(tn_slot *slot) {
    uint64_t ended = atomic_load(&slot->generation);
    tn_slot_history *chunk = atomic_load(&slot->history);
    if (tn_is_power_of_two(ended + 1)) {
        chunk = malloc(sizeof *chunk + (ended + 1) * sizeof *chunk->completed_counts);
        if (chunk == NULL) {
            return false;
        }
        chunk->older = atomic_load(&slot->history);
        chunk->first_generation = ended;
        atomic_store(&slot->history, chunk);
    }
    chunk->completed_counts[ended - chunk->first_generation] =
        atomic_load(&slot->progress) / TN_PROGRESS_STEP;
    atomic_store(&slot->generation, ended + 1);
    /* A count is skipped, so that the progress rises although it loses its flags. */
    atomic_store(&slot->progress, (atomic_fetch_add(&slot->submitted, 1) + 1) * TN_PROGRESS_STEP);
    return true;
}

tn_status tn_slot_claim(uint64_t *out_queue_id) {
    for (uint32_t index = 0; index < TN_SLOT_CAPACITY; index++) {
        tn_slot *slot = &tn_slots[index];
        if (atomic_load(&slot->taken) || atomic_exchange(&slot->taken, true)) {
            continue;
        }
        if (tn_slot_is_forked(slot)) {
            forget_parent(slot);
        }
        if ((atomic_load(&slot->progress) & TN_PROGRESS_ABANDONED) != 0 &&
            !start_generation(slot)) {
            atomic_store(&slot->taken, false);
            return tn_fail(TN_OUT_OF_MEMORY, "no host memory for the table of queues");
        }
        uint32_t used = atomic_load(&tn_slots_used);
        while (used <= index && !atomic_compare_exchange_weak(&tn_slots_used, &used, index + 1)) {
        }
        *out_queue_id = tn_slot_get_queue_id(slot);
        return TN_OK;
    }
    return tn_fail(TN_OUT_OF_MEMORY, "cannot create a queue: a process may have %d at once",
                   TN_SLOT_CAPACITY);
}

tn_queue *tn_slot_pin(tn_slot *slot) {
    if (atomic_load(&slot->queue) == NULL || tn_slot_is_forked(slot)) {
        return NULL;
    }
    atomic_fetch_add(&slot->pins, 1);
    tn_queue *queue = atomic_load(&slot->queue);
    if (queue == NULL) {
        tn_slot_unpin(slot);
    }
    return queue;
}

void tn_slot_unpin(tn_slot *slot) {
    if (atomic_fetch_sub(&slot->pins, 1) == 1 && atomic_load(&slot->queue) == NULL) {
        tn_os_wake(&slot->pins);
    }
}

void tn_slot_detach(tn_slot *slot) {
    atomic_store(&slot->queue, NULL);
    for (uint32_t pins = atomic_load(&slot->pins); pins != 0; pins = atomic_load(&slot->pins)) {
        tn_os_wait(&slot->pins, pins, DETACH_RECHECK_NS);
    }
}

void tn_slot_advance(tn_slot *slot, uint64_t count) {
    uint64_t wanted = count * TN_PROGRESS_STEP;
    uint64_t progress = atomic_load(&slot->progress);
    while (progress < wanted && (progress & TN_PROGRESS_FAILED) == 0 &&
           !atomic_compare_exchange_weak(&slot->progress, &progress, wanted)) {
    }
}

void tn_queue_fail(tn_queue *queue, const char *reason) {
    tn_mutex_lock(&queue->state_lock);
    uint64_t before = atomic_fetch_or(&tn_slot_of(queue->id)->progress, TN_PROGRESS_FAILED);
    if ((before & TN_PROGRESS_FAILED) == 0) {
        (void)snprintf(queue->failure, sizeof queue->failure, "%.*s",
                       (int)sizeof queue->failure - 1, reason);
    }
    tn_mutex_unlock(&queue->state_lock);
}

tn_status tn_queue_check_failure(tn_queue *queue) {
    if ((atomic_load(&tn_slot_of(queue->id)->progress) & TN_PROGRESS_FAILED) == 0) {
        return TN_OK;
    }
    tn_mutex_lock(&queue->state_lock);
    tn_status_set_message("a queue on %s has failed: %s", queue->device->name, queue->failure);
    tn_mutex_unlock(&queue->state_lock);
    return TN_DEVICE_LOST;
}
