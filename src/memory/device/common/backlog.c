#include "memory/device/common/backlog.h"

#include <stdlib.h>
#include <string.h>

typedef enum entry_kind {
    STEP,
    CLOSED_GATE,
    OPEN_GATE,
} entry_kind;

typedef struct tn_backlog_entry {
    struct tn_backlog_entry *next;
    entry_kind kind;
    uint64_t step[];
} entry;

static void note_held(const tn_backlog *backlog, const entry *kept, bool is_held) {
    if (kept->kind == STEP && backlog->calls->note_held != NULL) {
        backlog->calls->note_held(kept->step, is_held);
    }
}

/* A NULL `step` is a gate. The lock is held. */
static tn_status keep(tn_backlog *backlog, const void *step) {
    size_t step_bytes = step != NULL ? backlog->calls->step_bytes : 0;
    entry *kept = malloc(sizeof *kept + step_bytes);
    TN_REQUIRE_MEMORY(kept, "no host memory to hold work back");
    *kept = (entry){.kind = step != NULL ? STEP : CLOSED_GATE};
    if (step != NULL) {
        memcpy(kept->step, step, step_bytes);
    }
    note_held(backlog, kept, true);
    *(backlog->first == NULL ? &backlog->first : &backlog->last->next) = kept;
    backlog->last = kept;
    atomic_store(&backlog->is_held, 1);
    return TN_OK;
}

tn_status tn_backlog_submit(tn_backlog *backlog, const void *step) {
    tn_mutex_lock(&backlog->lock);
    tn_status status = TN_OK;
    if (backlog->has_failed) {
        status = tn_fail(TN_DEVICE_LOST, "the driver refused earlier work");
    } else if (backlog->first != NULL) {
        status = keep(backlog, step);
    } else {
        status = backlog->calls->issue(backlog->queue, step);
    }
    tn_mutex_unlock(&backlog->lock);
    return status;
}

tn_status tn_backlog_close_gate(tn_backlog *backlog, void **out_gate) {
    tn_mutex_lock(&backlog->lock);
    tn_status status = atomic_load(&backlog->queue->is_lent)
                           ? tn_fail(TN_UNSUPPORTED, "the program's own work cannot be held back")
                           : keep(backlog, NULL);
    *out_gate = backlog->last;
    tn_mutex_unlock(&backlog->lock);
    return status;
}

void tn_backlog_open_gate(tn_backlog *backlog, void *gate) {
    tn_mutex_lock(&backlog->lock);
    ((entry *)gate)->kind = OPEN_GATE;
    while (backlog->first != NULL && backlog->first->kind != CLOSED_GATE) {
        entry *next = backlog->first;
        backlog->first = next->next;
        if (next->kind == STEP && !backlog->has_failed &&
            backlog->calls->issue(backlog->queue, next->step) != TN_OK) {
            backlog->has_failed = true;
            backlog->calls->fail(backlog->queue);
        }
        note_held(backlog, next, false);
        free(next);
    }
    atomic_store(&backlog->is_held, backlog->first != NULL);
    tn_mutex_unlock(&backlog->lock);
    tn_os_wake(&backlog->is_held);
}

void tn_backlog_lend(tn_backlog *backlog) {
    tn_mutex_lock(&backlog->lock);
    atomic_store(&backlog->queue->is_lent, true);
    tn_mutex_unlock(&backlog->lock);
    while (atomic_load(&backlog->is_held) != 0) {
        tn_os_wait(&backlog->is_held, 1, UINT64_MAX);
    }
}
