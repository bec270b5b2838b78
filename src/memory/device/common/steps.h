/* The front of a queue, for a backend with `has_block_objects` that never gives its driver a wait.
 * It turns each submission into a step, passes that through a backlog, and knows how far the driver
 * has been fed. Thread-safe. */
#ifndef TN_MEMORY_DEVICE_COMMON_STEPS_H
#define TN_MEMORY_DEVICE_COMMON_STEPS_H

#include "memory/device/common/backlog.h"
#include "memory/device/common/pattern.h"

/* A byte of a driver's buffer object. */
typedef struct tn_object_place {
    void *object;
    uint64_t offset_bytes;
} tn_object_place;

static inline tn_object_place tn_object_place_find(const tn_block *block, uint64_t offset_bytes) {
    return (tn_object_place){block->object, block->object_offset_bytes + offset_bytes};
}

static inline tn_object_place tn_object_place_advance(tn_object_place place, uint64_t by_bytes) {
    return (tn_object_place){place.object, place.offset_bytes + by_bytes};
}

typedef enum tn_step_kind {
    TN_STEP_COPY,
    TN_STEP_FILL,
    TN_STEP_RUN,
    TN_STEP_SIGNAL,
} tn_step_kind;

/* One submission, with all that it needs to reach the driver later. */
typedef struct tn_step {
    tn_step_kind kind;
    tn_object_place to;
    tn_object_place from;
    uint64_t size_bytes;
    tn_pattern pattern;
    void *commands;
    uint64_t count;
} tn_step;

/* The first member of a queue's `native`. */
typedef struct tn_steps {
    tn_backlog backlog;
    tn_mutex lock; /* Guards the rest. It may be taken under the backlog's. */
    tn_condition changed;
    uint64_t issued_count; /* The highest whose signal the driver has. */
    bool has_failed;
    char failure[TN_MESSAGE_BYTES];
} tn_steps;

void tn_steps_initialize(tn_steps *steps, tn_queue *queue, const tn_backlog_calls *calls);

void tn_steps_note_issued(tn_steps *steps, uint64_t count);
uint64_t tn_steps_get_issued(tn_steps *steps);

/* Ends the queue. The first reason stays. */
void tn_steps_fail(tn_steps *steps, const char *reason);

/* TN_DEVICE_LOST, with that reason, once the queue has ended. */
TN_MUST_CHECK tn_status tn_steps_check(tn_steps *steps);

/* Waits until the driver has the signal of `count`. Otherwise as `wait` of tn_queue_calls. */
TN_MUST_CHECK tn_status tn_steps_await_issue(tn_steps *steps, uint64_t count, uint64_t deadline_ns);

/* Entries of tn_queue_calls. */
tn_status tn_steps_copy(tn_queue *queue, const tn_location *to, const tn_location *from,
                        uint64_t size_bytes);
tn_status tn_steps_fill(tn_queue *queue, const tn_location *to, uint64_t size_bytes,
                        const void *pattern, size_t pattern_bytes);
tn_status tn_steps_run(tn_queue *queue, void *commands);
tn_status tn_steps_signal(tn_queue *queue, uint64_t count);
tn_status tn_steps_close_gate(tn_queue *queue, void **out_gate);
void tn_steps_open_gate(tn_queue *queue, void *gate);

#endif
