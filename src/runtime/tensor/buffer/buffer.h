/* The buffer object, as tensors and the backends' public calls see it. */
#ifndef TN_RUNTIME_TENSOR_BUFFER_BUFFER_H
#define TN_RUNTIME_TENSOR_BUFFER_BUFFER_H

#include "base/os/lock.h"
#include "memory/pool/lease.h"
#include "runtime/tensor/buffer/handle.h"
#include "tenure/buffer.h"

/* A use by one more queue than a point set holds. It stays listed while its buffer lives. */
typedef struct tn_extra_use {
    struct tn_extra_use *next;
    tn_point point;
} tn_extra_use;

struct tn_buffer {
    tn_handle handle;
    tn_pool *pool;      /* NULL if borrowed. Retained only when there is no lease to keep it. */
    tn_lease lease;     /* For size zero, only `size_bytes` is set. */
    tn_point inherited; /* Also among the uses. */
    void *_Atomic window;
    tn_spinlock lock; /* Guards the uses: `deferred.points` and `extra_uses`. */
    uint32_t flags;   /* TN_BORROW_* */
    tn_extra_use *extra_uses;
    tn_deferred deferred;
    struct {
        tn_device *device;
        tn_block block;
        tn_release_callback release;
        void *context;
    } borrowed;
};

/* TN_INVALID_ARGUMENT for NULL or a handle that is seen to be released; TN_FORKED in a child. */
TN_MUST_CHECK tn_status tn_buffer_check(const tn_buffer *buffer);

/* Says where the byte at `offset_bytes` of a checked buffer is, creating its window on first use.
 * Host memory, pinned or not, has a `host_address`. Device memory has the buffer's own `window`,
 * or else is `block_offset_bytes` into the block's `object` or from its `device_address`. The block
 * of borrowed memory has no `handle`. Size zero gives all zeros. The result is valid while the
 * buffer lives. Thread-safe; orders nothing, so see tn_buffer_prepare_use. */
TN_MUST_CHECK tn_status tn_buffer_locate(tn_buffer *buffer, uint64_t offset_bytes,
                                         tn_location *out_location);

/* True for host memory, pinned or not. */
bool tn_buffer_is_host(const tn_buffer *buffer);

/* The first byte of host memory; NULL for size zero. Orders nothing. */
static inline uint8_t *tn_buffer_get_host_address(const tn_buffer *buffer) {
    const tn_lease *lease = &buffer->lease;
    return lease->size_bytes != 0 ? lease->block->host_address + lease->offset_bytes : NULL;
}

/* Notes that `point`, which may be all zeros, uses the buffer. */
void tn_buffer_note_use(tn_buffer *buffer, tn_point point);

/* Holds `queue` back until every recorded use has finished. */
TN_MUST_CHECK tn_status tn_buffer_follow_uses(tn_buffer *buffer, tn_queue *queue);

/* Runs a callback that a failed call had taken over, keeping the failure message. Takes NULL. */
void tn_release_after_failure(tn_release_callback release, void *context);

/* tn_buffer_create with checked arguments. On failure `*out_buffer` is untouched. */
TN_MUST_CHECK tn_status tn_buffer_lease(tn_pool *pool, uint64_t size_bytes,
                                        uint64_t alignment_bytes, uint64_t queue_id,
                                        tn_buffer **out_buffer);

/* True while a buffer has had no use and no window. The caller is its only owner. */
static inline bool tn_buffer_is_untouched(const tn_buffer *buffer) {
    return buffer->deferred.points.count == 0 && buffer->extra_uses == NULL &&
           atomic_load_explicit(&buffer->window, memory_order_relaxed) == NULL;
}

/* Checks the two fields that buffers' and tensors' options share. `queue` may be NULL. */
TN_MUST_CHECK tn_status tn_buffer_check_request(const tn_queue *queue, uint64_t alignment_bytes,
                                                uint64_t *out_queue_id);

/* In dlpack.c, for checked mode. NULL once the export's deleter has run. */
const tn_buffer *tn_dlpack_get_exported_buffer(const void *managed);

#endif
