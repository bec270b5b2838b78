#include "memory/device/common/steps.h"

#include <stdio.h>

void tn_steps_initialize(tn_steps *steps, tn_queue *queue, const tn_backlog_calls *calls) {
    *steps = (tn_steps){.backlog = {.calls = calls, .queue = queue},
                        .issued_count = tn_queue_get_latest(queue).count};
}

void tn_steps_note_issued(tn_steps *steps, uint64_t count) {
    tn_mutex_lock(&steps->lock);
    steps->issued_count = count;
    tn_condition_wake(&steps->changed);
    tn_mutex_unlock(&steps->lock);
}

uint64_t tn_steps_get_issued(tn_steps *steps) {
    tn_mutex_lock(&steps->lock);
    uint64_t count = steps->issued_count;
    tn_mutex_unlock(&steps->lock);
    return count;
}

void tn_steps_fail(tn_steps *steps, const char *reason) {
    tn_mutex_lock(&steps->lock);
    if (!steps->has_failed) {
        (void)snprintf(steps->failure, sizeof steps->failure, "%s", reason);
        steps->has_failed = true;
        tn_condition_wake(&steps->changed);
    }
    tn_mutex_unlock(&steps->lock);
}

tn_status tn_steps_check(tn_steps *steps) {
    tn_mutex_lock(&steps->lock);
    bool has_failed = steps->has_failed;
    tn_mutex_unlock(&steps->lock);
    return has_failed ? tn_fail(TN_DEVICE_LOST, "%s", steps->failure) : TN_OK;
}

tn_status tn_steps_await_issue(tn_steps *steps, uint64_t count, uint64_t deadline_ns) {
    tn_mutex_lock(&steps->lock);
    while (steps->issued_count < count && !steps->has_failed &&
           tn_condition_wait(&steps->changed, &steps->lock, deadline_ns)) {
    }
    bool is_issued = steps->issued_count >= count;
    tn_mutex_unlock(&steps->lock);
    if (is_issued) {
        return TN_OK;
    }
    TN_TRY(tn_steps_check(steps));
    return TN_TIMED_OUT;
}

static tn_backlog *backlog_of(const tn_queue *queue) {
    return &((tn_steps *)queue->native)->backlog;
}

static tn_object_place place_of(const tn_location *location) {
    return tn_object_place_find(location->block, location->block_offset_bytes);
}

tn_status tn_steps_copy(tn_queue *queue, const tn_location *to, const tn_location *from,
                        uint64_t size_bytes) {
    tn_step step = {TN_STEP_COPY, .to = place_of(to), .from = place_of(from),
                    .size_bytes = size_bytes};
    return tn_backlog_submit(backlog_of(queue), &step);
}

tn_status tn_steps_fill(tn_queue *queue, const tn_location *to, uint64_t size_bytes,
                        const void *pattern, size_t pattern_bytes) {
    tn_step step = {TN_STEP_FILL, .to = place_of(to), .size_bytes = size_bytes,
                    .pattern = tn_pattern_make(pattern, pattern_bytes)};
    return tn_backlog_submit(backlog_of(queue), &step);
}

tn_status tn_steps_run(tn_queue *queue, void *commands) {
    return tn_backlog_submit(backlog_of(queue), &(tn_step){TN_STEP_RUN, .commands = commands});
}

tn_status tn_steps_signal(tn_queue *queue, uint64_t count) {
    return tn_backlog_submit(backlog_of(queue), &(tn_step){TN_STEP_SIGNAL, .count = count});
}

tn_status tn_steps_close_gate(tn_queue *queue, void **out_gate) {
    return tn_backlog_close_gate(backlog_of(queue), out_gate);
}

void tn_steps_open_gate(tn_queue *queue, void *gate) {
    tn_backlog_open_gate(backlog_of(queue), gate);
}
