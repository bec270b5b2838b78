/* What a kind of device provides. Private: it may change in any release.
 *
 * The core checks arguments and bounds before it calls in. Every entry may be called from any
 * thread, and one that fails sets the message and leaves nothing behind. */
#ifndef TN_MEMORY_DEVICE_BACKEND_H
#define TN_MEMORY_DEVICE_BACKEND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tenure/queue.h"

#define TN_LONGEST_PATTERN_BYTES 16

typedef enum tn_memory_kind {
    TN_MEMORY_DEVICE,
    TN_MEMORY_PINNED_HOST,
} tn_memory_kind;

/* One allocation or address reservation of the driver's. It stays in place while in use. */
typedef struct tn_block {
    uint64_t size_bytes;
    tn_memory_kind kind;
    uint8_t *host_address;        /* NULL unless the host can read and write it. */
    uint64_t device_address;      /* Zero on devices without addresses. */
    void *handle;                 /* The backend's own. */
    void *object;                 /* On a backend with `has_block_objects`; else NULL. */
    uint64_t object_offset_bytes; /* Skipped there, to align a pinned block's address. */
    const tn_device *owner;       /* Set by tn_block_allocate; else NULL. */
} tn_block;

/* One end of a copy, or the target of a fill: host memory or the queue's own device's. */
typedef struct tn_location {
    uint8_t *host_address; /* The first byte, if this is host memory; the rest is then unused. */
    const tn_block *block;
    uint64_t block_offset_bytes; /* The first byte, from the start of the block. */
    void *window;                /* The buffer's window, on backends that have them. */
    uint64_t window_offset_bytes;
    bool is_final; /* A host source whose bytes are already in place. */
} tn_location;

typedef enum tn_move_result {
    TN_MOVE_DONE,
    TN_MOVE_REFUSED, /* Both pages are as they were. */
    TN_MOVE_DROPPED, /* Neither page is backed now. */
    TN_MOVE_LOST,    /* The source is as it was; the target's addresses are no longer ours. */
} tn_move_result;

typedef enum tn_page_use {
    TN_PAGE_UNTOUCHED,
    TN_PAGE_SPARSE,  /* Mostly not resident. */
    TN_PAGE_BLOATED, /* Resident, and mostly zeros. */
    TN_PAGE_DENSE,
} tn_page_use;

/* Address space and the pages under it, kept apart. Offsets and sizes are multiples of the
 * device's page_bytes unless stated. A pool calls these one at a time, and only on pages that no
 * queue uses. */
typedef struct tn_page_calls {
    /* `alignment_bytes` is a power of two, at least a page. */
    tn_status (*reserve)(tn_device *device, uint64_t size_bytes, uint64_t alignment_bytes,
                         tn_block *out_block);
    /* Also frees any page that is still backed. */
    void (*unreserve)(tn_device *device, tn_block *block);
    /* Backs pages of which none is backed: all of them, or on failure none. */
    tn_status (*commit)(tn_device *device, tn_block *block, uint64_t offset_bytes,
                        uint64_t size_bytes, bool huge);
    /* Frees the backed pages of a range. After a failure the pool uses none of them until
     * another decommit succeeds. On the host, this and commit also take small pages. */
    tn_status (*decommit)(tn_device *device, tn_block *block, uint64_t offset_bytes,
                          uint64_t size_bytes);
    /* Moves one backed page to an unbacked place. */
    tn_move_result (*move)(tn_device *device, tn_block *from, uint64_t from_offset_bytes,
                           tn_block *to, uint64_t to_offset_bytes);
    /* The rest is for memory that fills on first touch, and is NULL elsewhere. */
    tn_page_use (*inspect)(tn_device *device, tn_block *block, uint64_t offset_bytes);
    /* Frees part of one backed page, in multiples of the system's small page. It reads as zeros
     * afterwards and stays usable. */
    bool (*punch)(tn_device *device, tn_block *block, uint64_t offset_bytes, uint64_t size_bytes);
    /* Turns huge pages on for backed pages, or turns them off and splits the first page. */
    void (*advise)(tn_device *device, tn_block *block, uint64_t offset_bytes, uint64_t size_bytes,
                   bool huge);
} tn_page_calls;

/* In-order queues. The core serialises the calls that submit (create to gate_close, map, unmap) for
 * each queue; poll and wait may run beside them and beside each other. */
typedef struct tn_queue_calls {
    /* Sets `queue->native`. `adopted` is NULL, or whatever the backend gave tn_queue_adopt. */
    tn_status (*create)(tn_queue *queue, void *adopted);
    /* Waits for what still runs, also on a failed queue, and frees everything. */
    void (*destroy)(tn_queue *queue);
    /* `size_bytes` is not zero and the ends do not overlap. Both ends may be host memory. */
    tn_status (*copy)(tn_queue *queue, const tn_location *to, const tn_location *from,
                      uint64_t size_bytes);
    /* `pattern_bytes` is 1, 2, 4, 8 or 16 and divides `size_bytes`; `to` may have any alignment
     * and is the device's own memory. The pattern is read before the call returns. */
    tn_status (*fill)(tn_queue *queue, const tn_location *to, uint64_t size_bytes,
                      const void *pattern, size_t pattern_bytes);
    /* Queues commands that the program has recorded. May be NULL. */
    tn_status (*run)(tn_queue *queue, void *commands);
    /* Arranges for poll to report `count` once all earlier work is done, and starts that work.
     * Counts rise by one, from any first value. Frees what finished signals hold. */
    tn_status (*signal)(tn_queue *queue, uint64_t count);
    /* Holds back later work until `other`, a queue of the same backend, reaches `count`.
     * TN_UNSUPPORTED makes the core use a gate. May be NULL. */
    tn_status (*follow)(tn_queue *queue, tn_queue *other, uint64_t count);
    /* Holds back later work until gate_open, which the core calls once, from a thread of its own
     * and before destroy. TN_UNSUPPORTED makes the caller's thread wait instead. */
    tn_status (*gate_close)(tn_queue *queue, void **out_gate);
    void (*gate_open)(tn_queue *queue, void *gate);
    /* For a driver that may read a host source as soon as a copy is queued, and NULL elsewhere.
     * `copy` then gets only sources that are ready, and never two host ends. For the rest, the core
     * writes to `*out_address` after the map has run and before the unmap does. */
    tn_status (*map)(tn_queue *queue, const tn_location *to, uint64_t size_bytes,
                     uint8_t **out_address);
    tn_status (*unmap)(tn_queue *queue, const tn_location *to, uint8_t *address);
    /* For a driver that takes no host pointers. Each host end of `copy` is then in a pinned block
     * of the queue's device, and the core takes other host memory through one, at gates. */
    bool copies_only_blocks;
    /* Waits for all work on the queue's device, whoever queued it and wherever. May be NULL. */
    tn_status (*finish_device)(tn_queue *queue);
    /* Gives the highest signalled count that is done, or zero if none is, also when it fails.
     * A failure means that the queue has failed for good. Does not wait. */
    tn_status (*poll)(tn_queue *queue, uint64_t *out_count);
    /* Waits until `count` is done (TN_OK), tn_os_now_ns passes the deadline (TN_TIMED_OUT) or the
     * queue fails. UINT64_MAX is no deadline. */
    tn_status (*wait)(tn_queue *queue, uint64_t count, uint64_t deadline_ns);
} tn_queue_calls;

typedef struct tn_backend {
    const char *name;
    /* TN_UNAVAILABLE, with the reason, when there is no device. */
    tn_status (*count)(uint32_t *out_count);
    /* Fills the backend's fields of `device`. `adopted` is as given to tn_device_create. */
    tn_status (*open)(tn_device *device, uint32_t index, void *adopted);
    void (*close)(tn_device *device);
    /* NULL where the driver cannot say. */
    tn_status (*query_free)(tn_device *device, uint64_t *out_free_bytes);

    /* A whole block, backed at once. `alignment_bytes` is a power of two and applies to whatever
     * address the block has. */
    tn_status (*allocate)(tn_device *device, tn_memory_kind kind, uint64_t size_bytes,
                          uint64_t alignment_bytes, tn_block *out_block);
    void (*free)(tn_device *device, tn_block *block);

    /* A driver object for one buffer's part of a device block: an OpenCL sub-buffer. It may be
     * released while work on it is queued. NULL on backends that need none. */
    tn_status (*window_create)(tn_device *device, const tn_block *block, uint64_t offset_bytes,
                               uint64_t size_bytes, void **out_window);
    void (*window_release)(tn_device *device, void *window);
    /* Checks that a program's own window or block object is this device's and has `size_bytes`.
     * May be NULL. */
    tn_status (*window_check)(tn_device *device, void *window, uint64_t size_bytes);

    /* A block is one driver object, such as a VkBuffer, that programs name with an offset. Tenure
     * then exports a block's `object`, and borrows a program's own as a block that has only that.
     */
    bool has_block_objects;

    const tn_page_calls *pages; /* Used if the device's page_bytes is not zero. */
    const tn_queue_calls *queues;
} tn_backend;

extern const tn_queue_calls tn_host_queue_calls;
extern const tn_backend tn_host_backend;
extern const tn_backend tn_opencl_backend;
extern const tn_backend tn_cuda_backend;
extern const tn_backend tn_vulkan_backend;
extern const tn_backend tn_metal_backend;
extern const tn_backend tn_remote_backend; /* Has no count: it is opened by address. */

#endif
