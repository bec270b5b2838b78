/* A queue on Metal: an MTLCommandQueue, with one command buffer for each point that has work. */
#ifndef TN_MEMORY_DEVICE_METAL_QUEUE_H
#define TN_MEMORY_DEVICE_METAL_QUEUE_H

#include "memory/device/common/steps.h"
#include "memory/device/metal/device.h"

/* Metal blocks whoever asks for more command buffers than the queue has. If those behind a gate
 * took them all, the gate's opener would block for ever. So these leave some over, for the ones
 * that a program is still encoding. */
enum {
    TN_METAL_COMMAND_BUFFERS = 1024,
    TN_METAL_MOST_PENDING = 512, /* Committed, and not yet seen to have ended. */
    TN_METAL_MOST_AHEAD = 256    /* How many points a program's own may be ahead of the GPU. */
};

/* A queue's `native`. */
typedef struct tn_metal_queue {
    tn_steps steps;
    tn_id device;
    tn_id object;
    tn_id event; /* Holds a count, only for waits with a deadline. NULL if a sandbox forbids it. */
    _Atomic bool is_handed_out; /* The program has `object`, and so may commit work of its own. */

    /* The backlog's lock guards these two. */
    tn_id work;  /* What the next signal commits, or NULL. */
    tn_id mover; /* The pipeline of mover.h, or NULL until a transfer needs it. */

    tn_mutex lock;        /* Guards the rest. That of `steps` may be taken under it. */
    uint64_t ended_count; /* All up to this have stopped running, */
    uint64_t done_count;  /* and all up to this have succeeded. */
    /* For each later count that is issued, at its remainder: a command buffer, or NULL. */
    tn_id pending[TN_METAL_MOST_PENDING];
} tn_metal_queue;

extern const tn_queue_calls tn_metal_queue_calls;

/* TN_INVALID_ARGUMENT unless a program's command buffer can be committed on the queue. */
tn_status tn_metal_check_commands(const tn_metal_queue *queue, tn_id commands);

/* In commands.c. Makes an autoreleased command buffer that does a copy or fill. */
tn_status tn_metal_encode(tn_metal_queue *queue, const tn_step *step, tn_id *out_commands);

#endif
