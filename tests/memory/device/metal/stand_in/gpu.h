/* The stand-in's Metal objects. */
#ifndef TN_TESTS_METAL_STAND_IN_GPU_H
#define TN_TESTS_METAL_STAND_IN_GPU_H

#include "objects.h"

/* A queue, event, buffer, library, function or pipeline starts with this. */
typedef struct child {
    object base;
    tn_id device;
} child;

typedef struct buffer {
    child base;
    uint8_t *bytes;
    uint64_t length;
    uint64_t options;
} buffer;

typedef struct pipeline {
    child base;
    uint64_t group_threads;
} pipeline;

extern void *buffer_class;
extern void *pipeline_class;

/* Methods of a device, in queue.c. */
tn_id new_queue(SELF, uint64_t most_commands);
tn_id new_event(SELF);

typedef struct operation operation;

typedef struct commands {
    child base;
    struct queue *queue;
    struct commands *next; /* In the queue, once it is committed. */
    uint64_t status;
    unsigned glances;
    bool has_encoder;
    bool is_doomed;
    operation *first;
    operation **end;
    struct event *event;
    uint64_t value;
} commands;

/* Methods of a command buffer, in encoders.c. */
tn_id make_blit(SELF);
tn_id make_compute(SELF);

/* Aborts unless the command buffer is uncommitted, and has no open encoder. */
void require_idle(const commands *self);

/* Runs what is encoded, if `runs`, and drops it. */
void finish_operations(commands *self, bool runs);

#endif
