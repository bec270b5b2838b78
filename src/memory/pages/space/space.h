/* A space: segments from one device, divided into ranges, with a count of what is held and live.
 * The heap and every pool have one. Its calls decide which segments and pages it holds.
 *
 * Two locks guard it. `lock` covers all bookkeeping and is never held across a call to the device,
 * so a warm request takes only that. `device_lock` comes first and puts growing and shrinking in
 * order. Each function says which of them its caller holds. Nothing here calls malloc. */
#ifndef TN_MEMORY_PAGES_SPACE_SPACE_H
#define TN_MEMORY_PAGES_SPACE_SPACE_H

#include "memory/device/device.h"
#include "memory/device/point.h"
#include "memory/pages/space/idle.h"
#include "memory/range/ranges.h"
#include "tenure/pool.h"

enum {
    TN_PARKED_CLASS_COUNT = 256,
    TN_SPAN_LANE = 2
};

/* What a taken range is. Its `value` is the bytes that the statistics count for it. */
typedef enum tn_range_state {
    TN_RANGE_LIVE,
    TN_RANGE_RESETS,  /* Live in a heap, which resets its protection when it is freed. */
    TN_RANGE_WATCHED, /* The same, and seen by the heap's sharing. */
    TN_RANGE_SHARED, /* Live in a heap, perhaps on a shared copy: mapped afresh when it is freed. */
    TN_RANGE_SPAN,   /* Live in a heap, and divided into small objects. */
    TN_RANGE_PARKED, /* Free but not yet merged; `next` links those of its size. */
    TN_RANGE_WAITING, /* `previous` is its place in a pool's waiting list. */
    TN_RANGE_RETIRED, /* Never to be used again. */
} tn_range_state;

typedef struct tn_segment {
    tn_block block;
    uint64_t origin; /* The offset of its first range: its address, if it has one. */
    uint32_t first_range;
    uint32_t idle_ticks;
    struct tn_page_table *table; /* Only where there are pages. */
    struct tn_segment *newer;
    struct tn_segment *older;
} tn_segment;

typedef struct tn_request {
    uint64_t size_bytes;
    uint64_t alignment_bytes;
    uint64_t queue_id;
    /* If the space would have to grow by more, the request fails with `needed_bytes` set. */
    uint64_t growth_allowance_bytes;
    /* These five are for host pages. */
    bool is_span;
    uint64_t room_bytes; /* Free addresses wanted on both sides, for blocks that will grow. */
    uint32_t extends;    /* A live range that this one has to follow directly. */
    bool zeroed;         /* The caller will clear it, so it is no use to move pages there. */
    bool wants_fresh;    /* Cached pages under it are dropped: faults cost less than clearing. */

    uint64_t span_bytes; /* The size as the space rounds it. */
    uint64_t needed_bytes;
    bool is_retry; /* It has waited for a queue, so it has already counted as a repeat. */
    tn_point inherited;
} tn_request;

/* Where a request would go: it starts in range `id` and may run on through later ones. */
typedef struct tn_place {
    uint32_t id;
    uint64_t offset;
    uint64_t gap_bytes; /* The size of the whole gap, for comparing fits. */
} tn_place;

/* Says whether the memory at a place can be used without a call to the device. */
typedef bool (*tn_place_test)(tn_space *space, const tn_request *request, const tn_place *place);

typedef struct tn_space_calls {
    uint64_t (*round)(const tn_space *space, uint64_t size_bytes); /* NULL: to the granule. */
    /* `lock` held. Places the request in memory that is ready, or gives TN_RANGE_NONE. */
    uint32_t (*take)(tn_space *space, tn_request *request);
    /* `lock` held. Frees a taken range. */
    void (*put)(tn_space *space, uint32_t id);
    /* `lock` held. */
    uint64_t (*count_cached)(tn_space *space);
    /* `device_lock` held. Places the request, with memory from the device. */
    tn_status (*grow)(tn_space *space, tn_request *request, uint32_t *out_id);
    /* `device_lock` held. */
    void (*trim)(tn_space *space, uint64_t keep_bytes);
    /* `device_lock` held. One tick of the idle clock; true while more may go back later. */
    bool (*age)(tn_space *space);
    /* No lock: the space has no other user. Returns every segment. */
    void (*destroy)(tn_space *space);
    /* `lock` held. Aborts unless the invariants of this kind hold. NULL for no check at all. */
    void (*check)(tn_space *space);
} tn_space_calls;

struct tn_space {
    /* Guarded by `lock`. */
    tn_spinlock lock;
    uint64_t limit_bytes;
    uint64_t live_bytes;
    uint64_t waiting_bytes;
    uint64_t promised_bytes; /* To the request that is growing the space. */
    uint64_t peak_live_bytes;
    uint64_t allocation_count;
    uint64_t parked_bytes;
    uint64_t freed_bytes; /* Since the idle clock last ticked. */
    uint64_t wake_bytes;  /* When `freed_bytes` gets here, there is something to do. */
    uint64_t held_bytes;
    uint64_t peak_held_bytes;
    uint64_t device_allocation_count;
    uint64_t moved_bytes;
    uint64_t span_bytes;         /* The part of `live_bytes` that is spans. */
    uint64_t stated_limit_bytes; /* The user's, from which an owner may set `limit_bytes` apart. */
    uint64_t outside_bytes;      /* Live, and counted here, but in no segment. */

    /* Fixed before the space is shared. */
    tn_device *device;
    const tn_space_calls *calls;
    struct tn_pages *pages; /* NULL where segments are whole blocks. */
    tn_memory_kind kind;
    uint64_t reserve_bytes;
    uint64_t granule_bytes;
    unsigned granule_shift;
    uint64_t parked_limit_bytes;  /* Zero where nothing is parked. */
    uint64_t small_lane_bytes;    /* Smaller ranges get segments of their own. */
    uint64_t large_granule_bytes; /* The step of sizes from `small_lane_bytes` up. */
    bool poisons;
    bool trims_on_free;
    /* From an owner whose released ranges can wait for queues: see memory/pool/waiting.h. */
    void (*collect)(tn_space *space);
    bool (*reuse)(tn_space *space, tn_request *request, tn_place_test is_ready, tn_place *place);

    /* Changed with both locks held, so either is enough to read them. */
    tn_mutex device_lock;
    tn_segment *newest_segment;
    /* Guarded by `device_lock`. */
    tn_segment *spare_segments;
    struct tn_segment_store *segment_stores;

    tn_idle idle;

    /* Guarded by `lock`. */
    tn_segment *released_segments; /* Of guarded blocks, linked by `newer`. */
    uint64_t parked_classes[TN_PARKED_CLASS_COUNT / 64];
    uint32_t parked[TN_PARKED_CLASS_COUNT];
    tn_ranges ranges;
};

/* Sets up zeroed storage, all but its `calls`. It does not retain `device`. `granule_bytes` is the
 * smallest step of sizes and places, and a limit of zero is none. */
void tn_space_initialize(tn_space *space, tn_device *device, uint64_t granule_bytes,
                         uint64_t limit_bytes);

/* No lock held, for these four. The first trims, and returns the bytes that went back; the second
 * collects, and drops the cache that the space may not keep. */
uint64_t tn_space_shrink(tn_space *space, uint64_t keep_bytes);
void tn_space_settle(tn_space *space);
void tn_space_set_limit(tn_space *space, uint64_t limit_bytes);
TN_MUST_CHECK tn_status tn_space_get_stats(tn_space *space, tn_pool_stats *stats);

/* No lock held. Frees the ranges that every queue has passed. */
static inline void tn_space_collect(tn_space *space) {
    if (space->collect != NULL) {
        space->collect(space);
    }
}

/* `lock` held. Records memory taken from the device. */
static inline void tn_space_add_held(tn_space *space, uint64_t size_bytes) {
    space->held_bytes += size_bytes;
    space->peak_held_bytes = tn_max(space->peak_held_bytes, space->held_bytes);
}

/* `lock` held. Changes what is counted for something live. */
static inline void tn_space_recount(tn_space *space, uint64_t *counted_bytes, uint64_t size_bytes) {
    space->live_bytes += size_bytes - *counted_bytes;
    space->peak_live_bytes = tn_max(space->peak_live_bytes, space->live_bytes);
    *counted_bytes = size_bytes;
}

static inline unsigned tn_request_lane(const tn_space *space, const tn_request *request) {
    return request->is_span ? TN_SPAN_LANE : request->span_bytes < space->small_lane_bytes;
}

static inline tn_range *tn_space_range(const tn_space *space, uint32_t id) {
    return &space->ranges.nodes[id];
}

/* `lock` held. Aborts unless the invariants hold, and returns the number of live ranges. */
uint64_t tn_space_check(tn_space *space);

/* Debug builds check them after every operation. */
#ifdef NDEBUG
#define TN_DEBUG_CHECK(call) ((void)0)
#else
#define TN_DEBUG_CHECK(call) ((void)(call))
#endif

#define TN_FAIL_BOOKKEEPING() tn_fail(TN_OUT_OF_MEMORY, "no host memory for the pool's tables")

#endif
