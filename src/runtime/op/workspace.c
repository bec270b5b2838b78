/* A sequence's arenas. One arena serves every schedule that fits in it, so there are no more of
 * them than there were runs at once, and none stays larger than the largest kept schedule needs. */
#include "memory/device/queue.h"
#include "runtime/op/sequence.h"

static void discard(tn_sequence *sequence, tn_workspace *workspace) {
    tn_mutex_lock(&sequence->lock);
    sequence->workspace_bytes -= tn_buffer_get_size(workspace->buffer);
    sequence->workspace_count--;
    tn_mutex_unlock(&sequence->lock);
    tn_buffer_release(workspace->buffer);
    free(workspace);
}

static void discard_all(tn_sequence *sequence, tn_workspace *list) {
    while (list != NULL) {
        tn_workspace *next = list->next;
        discard(sequence, list);
        list = next;
    }
}

void tn_sequence_trim(tn_sequence *sequence) {
    if (sequence == NULL || tn_device_is_forked(sequence->device)) {
        return;
    }
    tn_mutex_lock(&sequence->lock);
    tn_workspace *idle = sequence->idle_workspaces;
    sequence->idle_workspaces = NULL;
    tn_mutex_unlock(&sequence->lock);
    discard_all(sequence, idle);
}

static bool fits(const tn_workspace *workspace, const tn_schedule *schedule) {
    return tn_buffer_get_size(workspace->buffer) >= schedule->arena_bytes &&
           workspace->alignment_bytes >= schedule->alignment_bytes;
}

/* Takes an idle arena that is free for the queue and fits, or gives NULL. It discards those that no
 * run can use any more, and the free ones that it finds too small on the way. */
static tn_workspace *take_idle(tn_sequence *sequence, const tn_schedule *schedule,
                               uint64_t queue_id, bool *out_saw_busy) {
    tn_workspace *taken = NULL;
    tn_workspace *unwanted = NULL;
    tn_mutex_lock(&sequence->lock);
    uint64_t largest_bytes = schedule->arena_bytes;
    for (size_t index = 0; index < TN_KEPT_SCHEDULES && sequence->schedules[index] != NULL;
         index++) {
        largest_bytes = tn_max(largest_bytes, sequence->schedules[index]->arena_bytes);
    }
    for (tn_workspace **place = &sequence->idle_workspaces; *place != NULL;) {
        tn_workspace *workspace = *place;
        tn_point_state state = tn_point_peek(workspace->last_use);
        bool is_busy = state == TN_POINT_PENDING && workspace->last_use.queue_id != queue_id;
        bool is_useless = state == TN_POINT_FAILED || state == TN_POINT_ABANDONED ||
                          tn_buffer_get_size(workspace->buffer) > largest_bytes;
        *out_saw_busy |= is_busy;
        if (!is_useless && (is_busy || taken != NULL || schedule->arena_bytes == 0)) {
            place = &workspace->next;
            continue;
        }
        *place = workspace->next;
        if (!is_useless && fits(workspace, schedule)) {
            taken = workspace;
        } else {
            workspace->next = unwanted;
            unwanted = workspace;
        }
    }
    tn_mutex_unlock(&sequence->lock);
    discard_all(sequence, unwanted);
    return taken;
}

tn_status tn_workspace_take(tn_sequence *sequence, const tn_schedule *schedule, tn_queue *queue,
                            tn_workspace **out_workspace) {
    uint64_t queue_id = queue != NULL ? queue->id : 0;
    bool saw_busy = false;
    *out_workspace = take_idle(sequence, schedule, queue_id, &saw_busy);
    if (*out_workspace == NULL && saw_busy) {
        (void)tn_points_refresh();
        *out_workspace = take_idle(sequence, schedule, queue_id, &saw_busy);
    }
    if (*out_workspace != NULL || schedule->arena_bytes == 0) {
        return TN_OK;
    }
    tn_workspace *workspace = tn_items_allocate(1, sizeof *workspace);
    TN_TRY_MEMORY(workspace);
    workspace->alignment_bytes = schedule->alignment_bytes;
    tn_status status = tn_buffer_lease(sequence->pool, schedule->arena_bytes,
                                       schedule->alignment_bytes, queue_id, &workspace->buffer);
    if (status != TN_OK) {
        free(workspace);
        return status;
    }
    tn_mutex_lock(&sequence->lock);
    sequence->workspace_bytes += schedule->arena_bytes;
    sequence->workspace_count++;
    tn_mutex_unlock(&sequence->lock);
    *out_workspace = workspace;
    return TN_OK;
}

void tn_workspace_return(tn_sequence *sequence, tn_workspace *workspace, tn_point last_use) {
    if (workspace == NULL) {
        return;
    }
    tn_buffer_note_use(workspace->buffer, last_use);
    workspace->last_use = last_use;
    tn_mutex_lock(&sequence->lock);
    workspace->next = sequence->idle_workspaces;
    sequence->idle_workspaces = workspace;
    tn_mutex_unlock(&sequence->lock);
}
