/* The pool object: a space, with what lets programs and queues share it. */
#ifndef TN_MEMORY_POOL_POOL_H
#define TN_MEMORY_POOL_POOL_H

#include "memory/pages/pages.h"
#include "memory/pages/space/request.h"
#include "memory/pool/lease.h"

/* A policy has the pool's calls of the same names, once they have checked their arguments. */
typedef struct tn_policy {
    tn_status (*lease)(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                       uint64_t queue_id, tn_lease *out_lease, tn_point *out_inherited);
    void (*end_lease)(tn_pool *pool, const tn_lease *lease, const tn_point_set *points);
    tn_status (*allocate)(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                          void **out_pointer);
    bool (*free)(tn_pool *pool, void *pointer); /* False if it is not live. */
    tn_status (*get_stats)(tn_pool *pool, tn_pool_stats *stats);
    tn_status (*get_pressure)(double *out_pressure); /* NULL where the space tells it. */
    tn_status (*set_limit)(tn_pool *pool, uint64_t limit_bytes);
    tn_status (*trim)(tn_pool *pool, uint64_t keep_bytes, uint64_t *out_released_bytes);
    /* `lock` held. Is told of a release that has to wait for a queue. May be NULL. */
    void (*note_release)(tn_space *space, uint32_t id);
    const tn_space_calls *space_calls;
} tn_policy;

typedef struct tn_waiting {
    uint32_t id;
    bool set_aside; /* Its queue has failed. */
    tn_point_set points;
} tn_waiting;

struct tn_pool {
    /* Guarded by the space's `lock`. */
    uint64_t holders; /* References, live ranges and requests under way. */
    uint32_t waiting_count;
    uint64_t waiting_capacity; /* Never below the ranges that are live or waiting. */
    tn_waiting *waiting;
    uint64_t collected_epoch;
    tn_point stalled; /* The latest that the pool gave up waiting for before it grew. */

    const tn_policy *policy;
    tn_space space;
    tn_pages pages; /* Only under the paged policy. */
    tn_pool_options options;
    bool has_pointers;
    uint64_t largest_evicted_bytes; /* Of the slabs that went back for being too large. */
    tn_deferred teardown;
    tn_pool *next_registered;
};

static inline tn_pool *tn_pool_of(tn_space *space) {
    return (tn_pool *)((char *)space - offsetof(tn_pool, space));
}

/* `lock` held. Aborts unless the invariants hold. */
void tn_pool_check(tn_pool *pool);

void tn_pool_follow_up_and_unlock(tn_pool *pool);

/* Drops `lock` after a holder has gone, and does what that has made due. */
static inline void tn_pool_unlock_after_release(tn_pool *pool) {
    TN_DEBUG_CHECK(tn_pool_check(pool));
    if (TN_UNLIKELY(tn_release_is_due(&pool->space) || pool->holders == 0)) {
        tn_pool_follow_up_and_unlock(pool);
    } else {
        tn_spinlock_unlock(&pool->space.lock);
    }
}

#endif
