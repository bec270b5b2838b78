/* Host queues: each runs its work on a thread of its own, and never fails by itself. */
#include <stdlib.h>
#include <string.h>

#include "base/os/thread.h"
#include "memory/device/queue.h"

enum {
    FILL_CHUNK_BYTES = 16384 /* Small enough to stay in the cache. */
};

/* A copy if it has `from`, a fill if it has only `to`, and else a gate. */
typedef struct task {
    struct task *next;
    uint8_t *to;
    const uint8_t *from;
    uint64_t size_bytes;
    uint8_t pattern[TN_LONGEST_PATTERN_BYTES];
    size_t pattern_bytes;
    bool closed;
    uint64_t count; /* Reached when this task is done, or zero. */
} task;

typedef struct host_queue {
    tn_thread worker;
    tn_mutex lock;
    task *first; /* A task stays listed while it runs. */
    task *last;
    bool stopping;
    tn_condition changed;
    _Atomic uint64_t reached;
} host_queue;

static void perform(const task *work) {
    if (work->from != NULL) {
        memcpy(work->to, work->from, work->size_bytes);
    } else if (work->pattern_bytes == 1) {
        memset(work->to, work->pattern[0], work->size_bytes);
    } else if (work->size_bytes > 0) {
        memcpy(work->to, work->pattern, work->pattern_bytes);
        for (uint64_t filled = work->pattern_bytes; filled < work->size_bytes;) {
            uint64_t step = tn_min(tn_min(filled, FILL_CHUNK_BYTES), work->size_bytes - filled);
            memcpy(work->to + filled, work->to, step);
            filled += step;
        }
    }
}

static void run_tasks(void *context) {
    host_queue *host = context;
    tn_mutex_lock(&host->lock);
    while (host->first != NULL || !host->stopping) {
        task *work = host->first;
        if (work == NULL || work->closed) {
            tn_condition_wait(&host->changed, &host->lock, UINT64_MAX);
            continue;
        }
        tn_mutex_unlock(&host->lock);
        perform(work);
        tn_mutex_lock(&host->lock);
        host->first = work->next;
        uint64_t count = work->count;
        free(work);
        if (count != 0) {
            atomic_store(&host->reached, count);
            tn_condition_wake(&host->changed);
        }
    }
    tn_mutex_unlock(&host->lock);
}

static tn_status create(tn_queue *queue, void *adopted) {
    (void)adopted;
    host_queue *host = calloc(1, sizeof *host);
    TN_REQUIRE_MEMORY(host, "no host memory for a host queue");
    tn_status status = tn_thread_start(&host->worker, "tenure-queue", run_tasks, host);
    if (status != TN_OK) {
        free(host);
        return status;
    }
    queue->native = host;
    return TN_OK;
}

static void destroy(tn_queue *queue) {
    host_queue *host = queue->native;
    tn_mutex_lock(&host->lock);
    host->stopping = true;
    tn_condition_wake(&host->changed);
    tn_mutex_unlock(&host->lock);
    tn_thread_join(&host->worker);
    free(host);
}

/* `out_listed` may be NULL. */
static tn_status append(host_queue *host, const task *work, void **out_listed) {
    task *listed = malloc(sizeof *listed);
    TN_REQUIRE_MEMORY(listed, "no host memory to put work on a host queue");
    *listed = *work;
    if (out_listed != NULL) {
        *out_listed = listed;
    }
    tn_mutex_lock(&host->lock);
    if (host->first == NULL) {
        host->first = listed;
        tn_condition_wake(&host->changed);
    } else {
        host->last->next = listed;
    }
    host->last = listed;
    tn_mutex_unlock(&host->lock);
    return TN_OK;
}

static tn_status copy(tn_queue *queue, const tn_location *to, const tn_location *from,
                      uint64_t size_bytes) {
    task work = {.to = to->host_address, .from = from->host_address, .size_bytes = size_bytes};
    return append(queue->native, &work, NULL);
}

static tn_status fill(tn_queue *queue, const tn_location *to, uint64_t size_bytes,
                      const void *pattern, size_t pattern_bytes) {
    task work = {.to = to->host_address, .size_bytes = size_bytes, .pattern_bytes = pattern_bytes};
    memcpy(work.pattern, pattern, pattern_bytes);
    return append(queue->native, &work, NULL);
}

static tn_status signal_count(tn_queue *queue, uint64_t count) {
    host_queue *host = queue->native;
    tn_mutex_lock(&host->lock);
    if (host->first == NULL) {
        atomic_store(&host->reached, count);
    } else {
        host->last->count = count;
    }
    tn_mutex_unlock(&host->lock);
    return TN_OK;
}

static tn_status gate_close(tn_queue *queue, void **out_gate) {
    return append(queue->native, &(task){.closed = true}, out_gate);
}

static void gate_open(tn_queue *queue, void *gate) {
    host_queue *host = queue->native;
    tn_mutex_lock(&host->lock);
    ((task *)gate)->closed = false;
    tn_condition_wake(&host->changed);
    tn_mutex_unlock(&host->lock);
}

static tn_status poll_count(tn_queue *queue, uint64_t *out_count) {
    host_queue *host = queue->native;
    *out_count = atomic_load(&host->reached);
    return TN_OK;
}

static tn_status wait_for_count(tn_queue *queue, uint64_t count, uint64_t deadline_ns) {
    host_queue *host = queue->native;
    tn_mutex_lock(&host->lock);
    while (atomic_load(&host->reached) < count &&
           tn_condition_wait(&host->changed, &host->lock, deadline_ns)) {
    }
    tn_mutex_unlock(&host->lock);
    return atomic_load(&host->reached) >= count ? TN_OK : TN_TIMED_OUT;
}

const tn_queue_calls tn_host_queue_calls = {
    .create = create,
    .destroy = destroy,
    .copy = copy,
    .fill = fill,
    .signal = signal_count,
    .gate_close = gate_close,
    .gate_open = gate_open,
    .poll = poll_count,
    .wait = wait_for_count,
};
