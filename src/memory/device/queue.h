/* The queue object, as backends and higher layers see it. */
#ifndef TN_MEMORY_DEVICE_QUEUE_H
#define TN_MEMORY_DEVICE_QUEUE_H

#include "base/os/lock.h"
#include "memory/device/device.h"
#include "memory/device/point.h"

/* The queue's points from `first_count` on cannot complete unless `point` does. */
typedef struct tn_dependency {
    tn_point point;
    uint64_t first_count;
} tn_dependency;

/* Oldest first. Those before `start` have completed, and those before `stopped` no longer run. */
typedef struct tn_dependencies {
    tn_dependency *entries;
    size_t start;
    size_t stopped;
    size_t end;
    size_t capacity;
} tn_dependencies;

struct tn_queue {
    tn_device *device;
    void *native; /* The backend's own. */
    uint64_t id;  /* Not zero. */
    tn_references references;
    /* State that a higher layer keeps per queue, such as staging memory. Whoever installs it by
     * compare-and-swap provides its release, which runs once the queue has finished. */
    struct tn_queue_attachment *_Atomic attachment;
    /* The program has the native queue, and may add work to it at any time. Never cleared. */
    _Atomic bool is_lent;

    /* The rest is the core's own. */
    _Atomic uint64_t signalled; /* The highest count that the backend has taken. */
    tn_mutex submit_lock;       /* Held across the backend's calls that submit. */
    struct tn_relay *relay;     /* Under submit_lock. NULL until a gate is needed. */
    uint64_t host_writes_count; /* Under submit_lock. Host memory may change until this count. */
    tn_block bounce;     /* Under submit_lock. See `copies_only_blocks`. Empty until needed. */
    tn_mutex state_lock; /* Guards what follows. No other lock is taken under it. */
    tn_dependencies dependencies;
    char failure[256];
};

typedef struct tn_queue_attachment {
    void (*release)(struct tn_queue_attachment *attachment);
} tn_queue_attachment;

/* Like tn_queue_create; `adopted` goes to the backend's create. */
TN_MUST_CHECK tn_status tn_queue_adopt(tn_device *device, void *adopted, tn_queue **out_queue);

/* The last point that the queue gave out. Unlike a mark, it submits nothing and cannot fail. */
tn_point tn_queue_get_latest(const tn_queue *queue);

/* Submit one operation and return its point; see tn_queue_calls for what they take. A failure
 * clears the point only if nothing was queued. Otherwise the queue has failed, and the caller
 * still records the point so that the memory is set aside. Thread-safe; they do not wait. */
TN_MUST_CHECK tn_status tn_queue_submit_copy(tn_queue *queue, const tn_location *to,
                                             const tn_location *from, uint64_t size_bytes,
                                             tn_point *out_point);
TN_MUST_CHECK tn_status tn_queue_submit_fill(tn_queue *queue, const tn_location *to,
                                             uint64_t size_bytes, const void *pattern,
                                             size_t pattern_bytes, tn_point *out_point);
TN_MUST_CHECK tn_status tn_queue_submit_commands(tn_queue *queue, void *commands,
                                                 tn_point *out_point);

/* tn_queue_mark for work that is already on the native queue. It gives a point even when it fails,
 * and then the queue has failed. */
TN_MUST_CHECK tn_status tn_queue_mark_work(tn_queue *queue, tn_point *out_point);

#endif
