/* A queue on CUDA: a stream, with one event for each point that has not been seen to finish. */
#ifndef TN_MEMORY_DEVICE_CUDA_QUEUE_H
#define TN_MEMORY_DEVICE_CUDA_QUEUE_H

#include "memory/device/cuda/context.h"
#include "memory/device/queue.h"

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
    TN_CUDA_CLOSED_GATE,
    TN_CUDA_OPEN_GATE,
} tn_cuda_step_kind;

/* One end of a copy or fill. */
typedef struct tn_cuda_end {
    uint8_t *host; /* NULL for device memory. */
    CUdeviceptr device;
} tn_cuda_end;

/* One submission, with all that it needs to reach the stream later. */
typedef struct tn_cuda_step {
    struct tn_cuda_step *next;
    tn_cuda_step_kind kind;
    tn_cuda_end to;
    tn_cuda_end from;
    uint64_t size_bytes;
    uint8_t pattern[16];
    size_t pattern_bytes;
    uint64_t count;
} tn_cuda_step;

typedef struct tn_cuda_queue {
    const tn_cuda_context *context;
    CUstream stream;
    bool owns_stream;
    tn_block bounce; /* Pinned. */
    tn_mutex host_copy_running;

    /* Held across whatever adds to the stream, and guards the next six. */
    tn_mutex stream_lock;
    tn_cuda_host_copy *host_copies; /* Queued since the latest signal. */
    uint64_t operation_count;       /* Put on the stream by copies and fills. */
    tn_cuda_step *first_held;       /* NULL, or a closed gate. */
    tn_cuda_step *last_held;
    bool drops_held;          /* The driver has refused a held step. */
    _Atomic uint32_t is_held; /* Whether there is a first_held. Read without the lock. */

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

/* Issues a copy, fill or signal, or keeps it if it is behind a gate. */
tn_status tn_cuda_submit(tn_cuda_queue *queue, const tn_cuda_step *step);

/* Puts one on the stream. The stream_lock is held. */
tn_status tn_cuda_issue(tn_cuda_queue *queue, const tn_cuda_step *step);

/* Waits for the stream, then fails the queue for the reason in the thread's message. */
void tn_cuda_fail(tn_cuda_queue *queue);

/* Gives the stream to the program, once all that is held back has reached it. */
CUstream tn_cuda_lend(tn_queue *base);

/* Entries of tn_cuda_queue_calls. */
tn_status tn_cuda_follow(tn_queue *base, tn_queue *other, uint64_t count);
tn_status tn_cuda_poll(tn_queue *base, uint64_t *out_count);
tn_status tn_cuda_wait(tn_queue *base, uint64_t count, uint64_t deadline_ns);
tn_status tn_cuda_gate_close(tn_queue *base, void **out_gate);
void tn_cuda_gate_open(tn_queue *base, void *gate);

/* Frees every event and host copy, once the stream has stopped. The context is current. */
void tn_cuda_drop_signals(tn_cuda_queue *queue);

/* The context is current. Copies and fills count their driver calls in `operation_count`. */
tn_status tn_cuda_enqueue_copy(tn_cuda_queue *queue, const tn_cuda_step *copy);
tn_status tn_cuda_enqueue_fill(tn_cuda_queue *queue, const tn_cuda_step *fill);
tn_status tn_cuda_enqueue_signal(tn_cuda_queue *queue, uint64_t count);

#endif
