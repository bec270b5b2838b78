#include "runtime/tensor/buffer/staging.h"

#include "memory/device/queue.h"
#include "runtime/tensor/buffer/buffer.h"

/* A producer may run this far past the latest checkpoint before it waits for the one before. */
#define CHECKPOINT_BYTES (32 * TN_MIB)
/* What the smallest piece counts as, for its rounding and the queue's own records. */
#define LEAST_CHARGE_BYTES (4 * TN_KIB)

typedef struct deputy {
    struct deputy *next;
    tn_queue *queue;
} deputy;

typedef struct staging {
    tn_queue_attachment attachment;
    tn_pool *pool;
    uint64_t chunk_bytes;
    uint64_t checkpoint_bytes;
    deputy *_Atomic deputies;
    tn_spinlock lock; /* Guards the rest. */
    uint64_t bytes_since_checkpoint;
    tn_point checkpoint;
} staging;

static void release_staging(tn_queue_attachment *attachment) {
    staging *state = (staging *)attachment;
    for (deputy *entry = state->deputies, *next = NULL; entry != NULL; entry = next) {
        next = entry->next;
        tn_queue_release(entry->queue);
        free(entry);
    }
    tn_pool_release(state->pool);
    free(state);
}

static tn_status get_staging(tn_queue *queue, staging **out_state) {
    tn_queue_attachment *installed = queue->attachment;
    if (installed == NULL) {
        staging *state = calloc(1, sizeof *state);
        TN_REQUIRE_MEMORY(state, "no host memory for a queue's staging");
        state->attachment.release = release_staging;
        state->chunk_bytes = TN_STAGING_CHUNK_BYTES;
        state->checkpoint_bytes = CHECKPOINT_BYTES;
        tn_pool_options options = {.struct_size = sizeof options,
                                   .flags = queue->device->is_host ? 0 : TN_POOL_PINNED_HOST};
        tn_status status = tn_pool_create(queue->device, &options, &state->pool);
        if (status == TN_OK &&
            atomic_compare_exchange_strong(&queue->attachment, &installed, &state->attachment)) {
            installed = &state->attachment;
        } else {
            release_staging(&state->attachment);
            TN_TRY(status);
        }
    }
    *out_state = (staging *)installed;
    return TN_OK;
}

tn_status tn_staging_use_pool(tn_queue *queue, tn_pool *pool, uint64_t chunk_bytes) {
    staging *state = NULL;
    TN_TRY(get_staging(queue, &state));
    tn_pool_release(state->pool);
    state->pool = tn_pool_retain(pool);
    state->chunk_bytes = state->checkpoint_bytes = chunk_bytes;
    return TN_OK;
}

uint64_t tn_staging_get_chunk_bytes(const tn_queue *queue) {
    const staging *state = (const staging *)queue->attachment;
    return state != NULL ? state->chunk_bytes : TN_STAGING_CHUNK_BYTES;
}

static tn_status throttle(staging *state, tn_queue *queue, uint64_t size_bytes) {
    tn_spinlock_lock(&state->lock);
    state->bytes_since_checkpoint += size_bytes;
    bool is_due = state->bytes_since_checkpoint > state->checkpoint_bytes;
    tn_point previous = state->checkpoint;
    tn_spinlock_unlock(&state->lock);
    if (!is_due) {
        return TN_OK;
    }
    tn_point next;
    TN_TRY(tn_queue_mark(queue, &next));
    TN_TRY(tn_point_wait(previous, TN_WAIT_FOREVER));
    tn_spinlock_lock(&state->lock);
    state->bytes_since_checkpoint = size_bytes;
    state->checkpoint = next;
    tn_spinlock_unlock(&state->lock);
    return TN_OK;
}

tn_status tn_staging_acquire(tn_queue *queue, uint64_t size_bytes, tn_buffer **out_buffer) {
    *out_buffer = NULL;
    staging *state = NULL;
    TN_TRY(get_staging(queue, &state));
    TN_TRY(throttle(state, queue, tn_max(size_bytes, LEAST_CHARGE_BYTES)));
    tn_status status = tn_buffer_lease(state->pool, size_bytes, 0, 0, out_buffer);
    return status == TN_OK ? TN_OK
                           : tn_fail(status, "cannot stage a copy: %s", tn_status_message());
}

tn_status tn_staging_get_deputy(tn_queue *queue, tn_device *device, tn_queue **out_deputy) {
    staging *state = NULL;
    TN_TRY(get_staging(queue, &state));
    deputy *entry = state->deputies;
    while (entry != NULL && entry->queue->device != device) {
        entry = entry->next;
    }
    if (entry == NULL) {
        /* Two threads may each add one for the same device, which does no harm. */
        entry = malloc(sizeof *entry);
        TN_REQUIRE_MEMORY(entry, "no host memory for a queue on %s", device->name);
        tn_status status = tn_queue_create(device, &entry->queue);
        if (status != TN_OK) {
            free(entry);
            return status;
        }
        entry->next = state->deputies;
        while (!atomic_compare_exchange_weak(&state->deputies, &entry->next, entry)) {
        }
    }
    *out_deputy = entry->queue;
    return TN_OK;
}

tn_status tn_staging_get_pool(tn_queue *queue, tn_pool **out_pool) {
    staging *state = NULL;
    TN_TRY(get_staging(queue, &state));
    *out_pool = state->pool;
    return TN_OK;
}
