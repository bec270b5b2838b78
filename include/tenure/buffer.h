/* A buffer is a counted run of bytes on one device. It remembers the latest point of each queue
 * that uses it, so it may be released at any time: its memory is reused only after those points.
 * Tenure orders reuse, not reads against writes; order two queues with tn_queue_wait_point.
 *
 * Every call here is thread-safe, and none waits unless it says so. */
#ifndef TENURE_BUFFER_H
#define TENURE_BUFFER_H

#include <stdint.h>

#include "tenure/pool.h"
#include "tenure/queue.h"

TN_BEGIN_DECLS

typedef struct tn_buffer tn_buffer;

typedef void (*tn_release_callback)(void *context);

/* Zero means the default in every field. */
typedef struct tn_buffer_options {
    uint64_t struct_size; /* sizeof(tn_buffer_options) */
    /* The queue that will use the buffer first; it is not retained. The pool may then hand out
     * memory that only this queue still uses, and the buffer inherits that point. */
    tn_queue *queue;
    uint64_t alignment_bytes; /* A power of two. Default: the device's. */
} tn_buffer_options;

/* Allocates from `pool`, which the buffer keeps alive. The bytes are not initialised. Size zero
 * takes no memory. `options` may be NULL. The caller owns the result. May wait, as the pool's
 * `wait_ms` says. */
TN_API TN_MUST_CHECK tn_status tn_buffer_create(tn_pool *pool, uint64_t size_bytes,
                                                const tn_buffer_options *options,
                                                tn_buffer **out_buffer);

/* Tenure refuses to write to the memory. */
#define TN_BORROW_READ_ONLY 0x1u
/* `data` is host memory that is pinned for the device, in place of device memory. */
#define TN_BORROW_PINNED_HOST 0x2u

/* Wraps the caller's memory and retains `device`. `data` is a pointer on the host, a cl_mem of the
 * device's context on OpenCL, a device pointer on CUDA, a VkBuffer on Vulkan, and a hazard-tracked
 * MTLBuffer on Metal. The caller owns the result.
 *
 * `release` may be NULL. Otherwise it runs exactly once: at once if this call fails, and else when
 * the last reference is gone and every recorded use has finished, inside that release or a later
 * call that collects; see tn_collect. */
TN_API TN_MUST_CHECK tn_status tn_buffer_borrow(tn_device *device, void *data, uint64_t size_bytes,
                                                uint32_t flags, tn_release_callback release,
                                                void *context, tn_buffer **out_buffer);

/* Adds a reference and returns `buffer`. Takes NULL. */
TN_API tn_buffer *tn_buffer_retain(tn_buffer *buffer);

/* Drops a reference. Takes NULL. */
TN_API void tn_buffer_release(tn_buffer *buffer);

/* Borrows the buffer's device. For pinned host memory it is the device that pinned it. Takes NULL.
 */
TN_API tn_device *tn_buffer_get_device(const tn_buffer *buffer);

/* Returns the size in bytes, as it was asked for; zero for NULL. */
TN_API uint64_t tn_buffer_get_size(const tn_buffer *buffer);

/* Waits for every recorded and inherited use, as tn_point_wait does. */
TN_API TN_MUST_CHECK tn_status tn_buffer_wait(tn_buffer *buffer, uint64_t timeout_ms);

/* Waits as tn_buffer_wait does, then gives the address of host memory, pinned or not. It is NULL
 * for size zero, and valid while the buffer lives. TN_UNSUPPORTED for device memory. */
TN_API TN_MUST_CHECK tn_status tn_buffer_get_pointer(tn_buffer *buffer, uint64_t timeout_ms,
                                                     void **out_pointer);

/* Call before putting work of your own that uses the buffer on `queue`. It holds the queue back
 * until the memory's previous user has finished with it. */
TN_API TN_MUST_CHECK tn_status tn_buffer_prepare_use(tn_buffer *buffer, tn_queue *queue);

/* Call after that work, with a point from tn_queue_mark: the memory is not reused until `point`
 * has completed. If the host has no memory left to note the point, this waits for it. */
TN_API TN_MUST_CHECK tn_status tn_buffer_record_use(tn_buffer *buffer, tn_point point);

/* The calls below run in the order of `queue`, which may be of any device, and record their use
 * of each buffer. `out_point` may be NULL. With a NULL queue they take host memory only: they
 * wait as tn_buffer_wait does and then do the work on the calling thread.
 *
 * Staging memory is pooled per queue. A call that needs some waits while that queue has more than
 * about 64 MiB of it in flight; tn_pool_clear_all empties its cache. To reach another device, a
 * queue opens one there, which keeps that device open until `queue` is released. After a failure
 * the target may be partly written. */

/* Copies between any two devices. The two ranges must not overlap. */
TN_API TN_MUST_CHECK tn_status tn_buffer_copy(tn_queue *queue, tn_buffer *to,
                                              uint64_t to_offset_bytes, tn_buffer *from,
                                              uint64_t from_offset_bytes, uint64_t size_bytes,
                                              tn_point *out_point);

/* Repeats a pattern of 1, 2, 4, 8 or 16 bytes, whose size divides `size_bytes`. The pattern is
 * read before the call returns. */
TN_API TN_MUST_CHECK tn_status tn_buffer_fill(tn_queue *queue, tn_buffer *to, uint64_t offset_bytes,
                                              uint64_t size_bytes, const void *pattern,
                                              uint64_t pattern_bytes, tn_point *out_point);

/* Copies from plain host memory through staging, so `from` may be reused as soon as this returns.
 */
TN_API TN_MUST_CHECK tn_status tn_buffer_write(tn_queue *queue, tn_buffer *to,
                                               uint64_t offset_bytes, const void *from,
                                               uint64_t size_bytes, tn_point *out_point);

/* Copies to plain host memory, and waits until the bytes are there. */
TN_API TN_MUST_CHECK tn_status tn_buffer_read(tn_queue *queue, void *to, tn_buffer *from,
                                              uint64_t offset_bytes, uint64_t size_bytes);

TN_END_DECLS

#endif
