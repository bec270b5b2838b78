/* Points, for the layers that decide when memory may be reused. Thread-safe unless stated. */
#ifndef TN_MEMORY_DEVICE_POINT_H
#define TN_MEMORY_DEVICE_POINT_H

#include "base/status.h"
#include "tenure/queue.h"

typedef enum tn_point_state {
    TN_POINT_COMPLETE,
    TN_POINT_PENDING,
    TN_POINT_FAILED,    /* Its queue has failed, and the device may still touch the memory. */
    TN_POINT_ABANDONED, /* Its queue failed and is gone, so nothing touches the memory. */
} tn_point_state;

/* What the latest poll found. Takes no lock and calls no driver. */
tn_point_state tn_point_peek(tn_point point);

/* TN_INVALID_ARGUMENT unless a queue returned `point` or it is all zeros. Check every point that
 * comes from a user: the calls here that give no status trust theirs. Calls no driver. */
TN_MUST_CHECK tn_status tn_point_check(tn_point point);

/* Like tn_point_peek, but first polls the point's queue if it is pending. Does not wait. */
tn_point_state tn_point_update(tn_point point);

/* Polls every queue that has work outstanding. The result changes whenever any point has changed
 * state since an earlier call. Does not wait. Call it with no spinlock held. */
uint64_t tn_points_refresh(void);

/* Like tn_point_wait, but runs no callbacks. */
TN_MUST_CHECK tn_status tn_point_await(tn_point point, uint64_t deadline_ns);

/* A point fails at once, but the work before it may go on, and some of that may be a healthy
 * queue's. This waits until it has completed or failed and none of that work runs, as far as the
 * drivers can tell. */
void tn_point_await_stop(tn_point point);

enum {
    TN_POINT_SET_CAPACITY = 4
};

/* The latest point of each queue that uses some memory. Empty when `count` is zero. The owner
 * guards it. */
typedef struct tn_point_set {
    uint32_t count;
    tn_point points[TN_POINT_SET_CAPACITY];
} tn_point_set;

/* Drops the points that are known to be complete. Returns TN_POINT_COMPLETE if none is left,
 * else FAILED if any is, else PENDING if any is, else ABANDONED. Only peeks. */
tn_point_state tn_point_set_prune(tn_point_set *set);

/* Keeps the later of `point` and the set's point on the same queue. False, with the set
 * unchanged, if it is full of other queues' unfinished points: make the new queue wait for one of
 * those, which the new point then stands for. Only peeks. */
bool tn_point_set_add(tn_point_set *set, tn_point point);

/* A release that is put off until its points are complete or abandoned. The owner provides the
 * storage, so putting it off cannot fail. */
typedef struct tn_deferred {
    struct tn_deferred *next; /* This and `other` are tn_defer's own. */
    struct tn_deferred *other;
    tn_point_set points;
    void (*run)(struct tn_deferred *deferred);
} tn_deferred;

/* Runs `deferred` now if its points allow, else from a later tn_collect. Call with no lock held. */
void tn_defer(tn_deferred *deferred);

/* tn_collect, at no cost while nothing is deferred. For the calls that take more memory, so that
 * releases do not pile up in a program that never waits. */
void tn_deferred_collect_if_any(void);

/* Gives a point that some deferred release waits for, unless every such point has failed. While
 * another thread is running releases that it has collected, that may be the zero point. */
bool tn_deferred_find_pending(tn_point *out_point);

#endif
