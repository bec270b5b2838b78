/* A queue on CUDA: a stream, with one event for each point that has not been seen to finish. */
#ifndef TN_MEMORY_DEVICE_CUDA_QUEUE_H
#define TN_MEMORY_DEVICE_CUDA_QUEUE_H

#include "memory/device/common/backlog.h"
#include "memory/device/common/pattern.h"
#include "memory/device/cuda/context.h"

/* A memcpy that the stream runs in its turn. The driver skips host functions once the context has
 * failed, so the queue frees these, never the function. */
typedef struct tn_cuda_host_copy {
    struct tn_cuda_host_copy *next;
    tn_mutex *running;
    uint8_t *to;
    const uint8_t *from;
    uint64_t size_bytes;
} tn_cuda_host_copy;

enum {
    TN_CUDA_BOUNCE_BYTES = 2 << 20
};

typedef enum tn_cuda_step_kind {
    TN_CUDA_COPY,
    TN_CUDA_FILL,
    TN_CUDA_SIGNAL,
} tn_cuda_step_kind;

/* One end of a copy or fill. */
typedef struct tn_cuda_end {
    uint8_t *host; /* NULL for device memory. */
    CUdeviceptr device;
} tn_cuda_end;

/* One submission, with all that it needs to reach the stream later. */
typedef struct tn_cuda_step {
    tn_cuda_step_kind kind;
    tn_cuda_end to;
    tn_cuda_end from;
    uint64_t size_bytes;
    tn_pattern pattern;
    uint64_t count;
} tn_cuda_step;

typedef struct tn_cuda_queue {
    const tn_cuda_context *context;
    CUstream stream;
    bool owns_stream;
    tn_block bounce; /* Pinned. */
    tn_mutex host_copy_running;

    /* Its lock is held across whatever adds to the stream, and guards the next two. */
    tn_backlog backlog;
    tn_cuda_host_copy *host_copies; /* Queued since the latest signal. */
    uint64_t operation_count;       /* Put on the stream by copies and fills. */

    /* Guards the rest. Never held across a call that adds to a stream, which waits if that is full.
     */
    tn_mutex lock;
    struct tn_cuda_signal *oldest;
    struct tn_cuda_signal *newest;
    uint64_t done_count;
    tn_status failure;
    char failure_message[TN_MESSAGE_BYTES];
} tn_cuda_queue;

/* `create` takes a pointer to the CUstream as `adopted`, since the default stream is NULL. */
extern const tn_queue_calls tn_cuda_queue_calls;

/* Enters the context to add to the stream. Work captured into a graph runs at times that no point
 * could describe, so a capturing stream is refused. tn_cuda_leave follows a success. */
tn_status tn_cuda_begin(tn_cuda_queue *queue);

/* Waits for the stream, then fails the queue for the reason in the thread's message. */
void tn_cuda_fail(tn_queue *base);

/* Entries of tn_cuda_queue_calls. */
tn_status tn_cuda_follow(tn_queue *base, tn_queue *other, uint64_t count);
tn_status tn_cuda_poll(tn_queue *base, uint64_t *out_count);
tn_status tn_cuda_wait(tn_queue *base, uint64_t count, uint64_t deadline_ns);

/* Frees every event and host copy, once the stream has stopped. The context is current. */
void tn_cuda_drop_signals(tn_cuda_queue *queue);

/* The context is current. Copies and fills count their driver calls in `operation_count`. */
tn_status tn_cuda_enqueue_copy(tn_cuda_queue *queue, const tn_cuda_step *copy);
tn_status tn_cuda_enqueue_fill(tn_cuda_queue *queue, const tn_cuda_step *fill);
tn_status tn_cuda_enqueue_signal(tn_cuda_queue *queue, uint64_t count);

#endif
