/* A queue's life, its submissions and its points. The GPU is never given a wait, since a watchdog
 * may kill one. A command buffer's status decides its point: one that fails may never signal. */
#include "memory/device/metal/queue.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    /* How long a wait with a deadline may overlook a command buffer that has failed. */
    SLICE_MS = 10,
    /* The event is signalled a little before the status changes. */
    STATUS_LAG_NS = 20000,
    /* Between two looks at the status, where there is no event. */
    NAP_NS = 250000
};

static tn_metal_queue *queue_of(const tn_queue *base) {
    return base->native;
}

static tn_id *entry_of(tn_metal_queue *queue, uint64_t count) {
    return &queue->pending[count % TN_METAL_MOST_PENDING];
}

/* Drops the command buffers that have ended, oldest first. The lock is held. */
static void retire(tn_metal_queue *queue) {
    uint64_t issued_count = tn_steps_get_issued(&queue->steps);
    while (queue->ended_count < issued_count) {
        tn_id commands = *entry_of(queue, queue->ended_count + 1);
        uint64_t status =
            commands != NULL ? TN_SEND(commands, status) : tn_MTLCommandBufferStatusCompleted;
        if (status == tn_MTLCommandBufferStatusError) {
            char reason[TN_MESSAGE_BYTES];
            (void)snprintf(reason, sizeof reason, "a Metal command buffer failed: %s",
                           tn_metal_describe_error(TN_SEND(commands, error)));
            tn_steps_fail(&queue->steps, reason);
        } else if (status != tn_MTLCommandBufferStatusCompleted) {
            return;
        } else if (queue->done_count == queue->ended_count) {
            queue->done_count++;
        }
        queue->ended_count++;
        TN_SEND(commands, release);
    }
}

/* Waits for the oldest command buffer up to `count`, which is issued. False if none still runs. */
static bool await_oldest(tn_metal_queue *queue, uint64_t count, uint64_t deadline_ns) {
    TN_METAL_POOL();
    tn_mutex_lock(&queue->lock);
    retire(queue);
    uint64_t oldest = queue->ended_count + 1;
    tn_id commands = oldest <= count ? TN_SEND(*entry_of(queue, oldest), retain) : NULL;
    tn_mutex_unlock(&queue->lock);
    if (commands == NULL) {
        return false;
    }
    uint64_t left_ms = tn_excess(deadline_ns, tn_os_now_ns()) / TN_NS_PER_MS + 1;
    if (deadline_ns == UINT64_MAX) {
        TN_SEND(commands, await_end);
    } else if (queue->event == NULL) {
        tn_os_sleep_ns(NAP_NS);
    } else if (TN_SEND(queue->event, await_value, oldest, tn_min(left_ms, SLICE_MS))) {
        tn_os_sleep_ns(STATUS_LAG_NS);
    }
    TN_SEND(commands, release);
    return true;
}

/* Waits until nothing that is issued up to `count` runs. False if the deadline passes first. */
static bool await_end(tn_metal_queue *queue, uint64_t count, uint64_t deadline_ns) {
    count = tn_min(count, tn_steps_get_issued(&queue->steps));
    while (await_oldest(queue, count, deadline_ns)) {
        if (tn_os_now_ns() >= deadline_ns) {
            return false;
        }
    }
    return true;
}

static tn_status commit(tn_metal_queue *queue, uint64_t count) {
    await_end(queue, tn_excess(count, TN_METAL_MOST_PENDING), UINT64_MAX);
    if (queue->work == NULL && atomic_load(&queue->is_handed_out)) {
        /* An empty one, which ends after whatever the program has committed itself. */
        TN_TRY(tn_metal_take(TN_SEND(TN_SEND(queue->object, make_commands), retain),
                             "a command buffer", &queue->work));
    }
    tn_mutex_lock(&queue->lock);
    /* Checked under the lock, so that nothing starts once a failure has been reported. */
    tn_status status = tn_steps_check(&queue->steps);
    if (status == TN_OK) {
        if (queue->event != NULL) {
            TN_SEND(queue->work, signal, queue->event, count);
        }
        TN_SEND(queue->work, commit);
        *entry_of(queue, count) = queue->work;
        queue->work = NULL;
        tn_steps_note_issued(&queue->steps, count);
    }
    tn_mutex_unlock(&queue->lock);
    return status;
}

tn_status tn_metal_check_commands(const tn_metal_queue *queue, tn_id commands) {
    TN_METAL_POOL();
    if (TN_SEND(commands, queue) != queue->object) {
        return tn_fail(TN_INVALID_ARGUMENT, "the command buffer is of another MTLCommandQueue: "
                                            "make it from tn_metal_queue_get_native's");
    }
    if (TN_SEND(commands, status) != tn_MTLCommandBufferStatusNotEnqueued) {
        return tn_fail(TN_INVALID_ARGUMENT, "the command buffer is already enqueued or committed");
    }
    return TN_OK;
}

static tn_status issue(tn_queue *base, const void *kept) {
    TN_METAL_POOL();
    tn_metal_queue *queue = queue_of(base);
    const tn_step *step = kept;
    if (step->kind == TN_STEP_SIGNAL) {
        return commit(queue, step->count);
    }
    TN_TRY(tn_steps_check(&queue->steps));
    tn_id commands = step->commands;
    TN_TRY(step->kind == TN_STEP_RUN ? tn_metal_check_commands(queue, commands)
                                     : tn_metal_encode(queue, step, &commands));
    queue->work = TN_SEND(commands, retain);
    return TN_OK;
}

static void fail(tn_queue *base) {
    await_end(queue_of(base), UINT64_MAX, UINT64_MAX);
    tn_steps_fail(&queue_of(base)->steps, tn_status_message());
}

/* A program may release its command buffer as soon as it has submitted it. */
static void note_held(const void *kept, bool is_held) {
    TN_METAL_POOL();
    tn_id commands = ((const tn_step *)kept)->commands;
    if (is_held) {
        TN_SEND(commands, retain);
    } else {
        TN_SEND(commands, release);
    }
}

static const tn_backlog_calls backlog_calls = {sizeof(tn_step), issue, fail, note_held};

static void free_queue(tn_metal_queue *queue) {
    TN_METAL_POOL();
    TN_SEND(queue->work, release);
    TN_SEND(queue->mover, release);
    TN_SEND(queue->event, release);
    TN_SEND(queue->object, release);
    free(queue);
}

static tn_status make_objects(tn_metal_queue *queue) {
    TN_METAL_POOL();
    tn_id device = queue->device;
    TN_TRY(tn_metal_take(TN_SEND(device, new_queue, TN_METAL_COMMAND_BUFFERS), "a command queue",
                         &queue->object));
    queue->event = TN_SEND(device, new_event);
    return TN_OK;
}

static tn_status create(tn_queue *base, void *adopted) {
    (void)adopted;
    tn_metal_queue *queue = calloc(1, sizeof *queue);
    TN_REQUIRE_MEMORY(queue, "no host memory for a queue on %s", base->device->name);
    tn_steps_initialize(&queue->steps, base, &backlog_calls);
    queue->device = base->device->native;
    queue->done_count = queue->ended_count = queue->steps.issued_count;
    tn_status status = make_objects(queue);
    if (status != TN_OK) {
        free_queue(queue);
        return status;
    }
    base->native = queue;
    return TN_OK;
}

static void destroy(tn_queue *base) {
    await_end(queue_of(base), UINT64_MAX, UINT64_MAX);
    free_queue(queue_of(base));
}

static tn_status poll_count(tn_queue *base, uint64_t *out_count) {
    TN_METAL_POOL();
    tn_metal_queue *queue = queue_of(base);
    tn_mutex_lock(&queue->lock);
    retire(queue);
    *out_count = queue->done_count;
    tn_status status = tn_steps_check(&queue->steps);
    tn_mutex_unlock(&queue->lock);
    return status;
}

/* Command buffers after one that failed still run, so a failure also waits for those. */
static tn_status wait_for_count(tn_queue *base, uint64_t count, uint64_t deadline_ns) {
    tn_metal_queue *queue = queue_of(base);
    if (tn_steps_await_issue(&queue->steps, count, deadline_ns) == TN_TIMED_OUT ||
        !await_end(queue, count, deadline_ns)) {
        return TN_TIMED_OUT;
    }
    uint64_t done_count = 0;
    tn_status status = poll_count(base, &done_count);
    return done_count >= count ? TN_OK : status;
}

const tn_queue_calls tn_metal_queue_calls = {
    .create = create,
    .destroy = destroy,
    .copy = tn_steps_copy,
    .fill = tn_steps_fill,
    .run = tn_steps_run,
    .signal = tn_steps_signal,
    .gate_close = tn_steps_close_gate,
    .gate_open = tn_steps_open_gate,
    .copies_only_blocks = true,
    .poll = poll_count,
    .wait = wait_for_count,
};
