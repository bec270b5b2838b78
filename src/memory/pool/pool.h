/* The pool object and what its parts share.
 *
 * A pool takes segments from its device and places ranges in them; a policy decides which segments
 * and pages it holds. Two locks guard it. `lock` covers all bookkeeping and is never held across a
 * call to the device, so a warm request takes only that. `device_lock` comes first and puts
 * growing and shrinking in order. Each function says which of them its caller holds. */
#ifndef TN_MEMORY_POOL_POOL_H
#define TN_MEMORY_POOL_POOL_H

#include "base/os/lock.h"
#include "memory/pages/idle.h"
#include "memory/pool/lease.h"
#include "memory/range/ranges.h"

enum {
    TN_PARKED_CLASS_COUNT = 256
};

/* What a taken range is. Its `value` is the bytes that the statistics count for it. */
typedef enum tn_range_state {
    TN_RANGE_LIVE,
    TN_RANGE_RESETS,  /* Live in a heap, which resets its protection when it is freed. */
    TN_RANGE_PARKED,  /* Free but not yet merged; `next` links those of its size. */
    TN_RANGE_WAITING, /* `previous` is its place in the waiting list. */
} tn_range_state;

typedef struct tn_segment {
    tn_block block;
    uint64_t origin; /* The offset of its first range: its address, if it has one. */
    uint32_t first_range;
    uint32_t idle_ticks;
    struct tn_page_table *pages; /* Only under the paged policy. */
    struct tn_segment *newer;
    struct tn_segment *older;
} tn_segment;

typedef struct tn_request {
    uint64_t size_bytes;
    uint64_t alignment_bytes;
    uint64_t queue_id;
    /* If the pool would have to grow by more, the request fails with `needed_bytes` set. */
    uint64_t growth_allowance_bytes;
    /* These four are for the host's paged policy. */
    uint64_t room_bytes; /* Free addresses wanted on both sides, for blocks that will grow. */
    uint32_t extends;    /* A live range that this one has to follow directly. */
    bool zeroed;         /* The caller will clear it, so it is no use to move pages there. */
    bool wants_fresh;    /* Cached pages under it are dropped: faults cost less than clearing. */

    uint64_t span_bytes; /* The size as the policy rounds it. */
    uint64_t needed_bytes;
    bool is_retry; /* It has waited for a queue, so it has already counted as a repeat. */
    tn_point inherited;
} tn_request;

typedef struct tn_policy {
    uint64_t (*round)(const tn_pool *pool, uint64_t size_bytes); /* NULL: to the granule. */
    /* `lock` held. Places the request in memory that is ready, or gives TN_RANGE_NONE. */
    uint32_t (*take)(tn_pool *pool, tn_request *request);
    /* `lock` held. Frees a taken range. */
    void (*put)(tn_pool *pool, uint32_t id);
    /* `lock` held. */
    uint64_t (*count_cached)(tn_pool *pool);
    /* `device_lock` held. Places the request, with memory from the device. */
    tn_status (*grow)(tn_pool *pool, tn_request *request, uint32_t *out_id);
    /* `device_lock` held. */
    void (*trim)(tn_pool *pool, uint64_t keep_bytes);
    /* `device_lock` held. One tick of the idle clock; true while more may go back later. */
    bool (*age)(tn_pool *pool);
    /* No lock: the pool has no other user. Returns every segment. */
    void (*destroy)(tn_pool *pool);
    /* `lock` held. Aborts unless the policy's invariants hold. May be NULL. */
    void (*check)(const tn_pool *pool);
} tn_policy;

extern const tn_policy tn_paged_policy;
extern const tn_policy tn_slab_policy;
extern const tn_policy tn_naive_policy;
extern const tn_policy tn_exact_policy;
extern const tn_policy tn_rounded_policy;
extern const tn_policy tn_guarded_policy;

/* `lock` held. Tells the guarded policy of a release that will reach it only after a wait. */
void tn_guarded_note_release(tn_pool *pool, uint32_t id);

typedef struct tn_waiting {
    uint32_t id;
    bool set_aside; /* Its queue has failed. */
    tn_point_set points;
} tn_waiting;

struct tn_pool {
    /* Guarded by `lock`. */
    tn_spinlock lock;
    uint32_t waiting_count;
    uint64_t holders; /* References and live ranges. */
    uint64_t limit_bytes;
    uint64_t live_bytes;
    uint64_t waiting_bytes;
    uint64_t promised_bytes; /* To the request that is growing the pool. */
    uint64_t peak_live_bytes;
    uint64_t allocation_count;
    uint64_t parked_bytes;
    uint64_t freed_bytes; /* Since the idle clock last ticked. */
    uint64_t wake_bytes;  /* When `freed_bytes` gets here, the pool has something to do. */
    uint64_t held_bytes;
    uint64_t peak_held_bytes;
    uint64_t device_allocation_count;
    uint64_t moved_bytes;
    uint64_t collected_epoch;
    uint64_t waiting_capacity; /* Never below the ranges that are live or waiting. */
    tn_waiting *waiting;

    /* Fixed at creation. */
    tn_device *device;
    const tn_policy *policy;
    tn_pool_options options;
    tn_memory_kind kind;
    uint64_t granule_bytes;
    unsigned granule_shift;
    uint64_t parked_limit_bytes;  /* Zero where nothing is parked. */
    uint64_t small_lane_bytes;    /* Smaller ranges get segments of their own. */
    uint64_t large_granule_bytes; /* The step of sizes from `small_lane_bytes` up. */
    bool has_pointers;
    bool poisons;
    bool trims_on_free;
    bool is_guarded; /* It was made on the host in checked mode. */
    struct tn_paged *paged;
    const struct tn_host_table *table; /* Only the default pool has one, and it has no policy. */

    /* Changed with both locks held, so either is enough to read them. */
    tn_mutex device_lock;
    tn_segment *newest_segment;
    /* Guarded by `device_lock`. */
    tn_segment *spare_segments;
    struct tn_segment_store *segment_stores;
    uint64_t largest_evicted_bytes; /* Of the slabs that went back for being too large. */

    tn_idle idle;
    tn_deferred teardown;
    tn_pool *next_registered;

    /* Guarded by `lock`. */
    tn_segment *released_segments; /* The guarded policy's, linked by `newer`. */
    uint64_t parked_classes[TN_PARKED_CLASS_COUNT / 64];
    uint32_t parked[TN_PARKED_CLASS_COUNT];
    tn_ranges ranges;
};

/* Sets up a pool in zeroed storage, without malloc. It is in no registry and does not retain
 * `device`. `granule_bytes` is the smallest step of sizes and places. */
TN_MUST_CHECK tn_status tn_pool_initialize(tn_pool *pool, tn_device *device,
                                           const tn_pool_options *options, uint64_t granule_bytes);

/* No lock held. Ends a pool whose last holder has gone. */
void tn_pool_finish(tn_pool *pool);

/* No lock held. Trims without collecting, and returns the bytes that went back. */
uint64_t tn_pool_shrink(tn_pool *pool, uint64_t keep_bytes);

/* No lock held. Collects, and drops the cache that the policy or the limit does not allow. */
void tn_pool_settle(tn_pool *pool);

/* `lock` held. Records memory taken from the device. */
static inline void tn_pool_add_held(tn_pool *pool, uint64_t size_bytes) {
    pool->held_bytes += size_bytes;
    pool->peak_held_bytes = tn_max(pool->peak_held_bytes, pool->held_bytes);
}

/* `device_lock` held. Checks that the pool may grow by `growth_bytes` for this request. */
TN_MUST_CHECK tn_status tn_pool_admit(tn_pool *pool, tn_request *request, uint64_t growth_bytes);

static inline unsigned tn_request_lane(const tn_pool *pool, const tn_request *request) {
    return request->span_bytes < pool->small_lane_bytes;
}

static inline tn_range *tn_pool_range(const tn_pool *pool, uint32_t id) {
    return &pool->ranges.nodes[id];
}

/* `lock` held. Debug builds check the invariants after every operation. */
static inline void tn_pool_debug_check(const tn_pool *pool) {
#ifdef NDEBUG
    (void)pool;
#else
    if (pool->policy != NULL && pool->policy->check != NULL) {
        pool->policy->check(pool);
    }
#endif
}

#define TN_FAIL_BOOKKEEPING() tn_fail(TN_OUT_OF_MEMORY, "no host memory for the pool's tables")

#endif
