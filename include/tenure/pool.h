/* A pool hands out a device's memory and keeps what is freed for reuse. Every call here is
 * thread-safe, and none waits for a queue unless it says so. */
#ifndef TENURE_POOL_H
#define TENURE_POOL_H

#include <stdint.h>

#include "tenure/device.h"

TN_BEGIN_DECLS

typedef struct tn_pool tn_pool;

typedef enum tn_pool_policy {
    TN_POLICY_DEFAULT = 0, /* Best fit, moving free pages; over slabs where pages cannot move. */
    TN_POLICY_NAIVE = 1,   /* No cache: every request goes to the device. */
    TN_POLICY_EXACT = 2,   /* Reuses only blocks of the same size, rounded up to 4 KiB. */
    TN_POLICY_ROUNDED = 3, /* The same with powers of two to 16 MiB, then multiples of 16 MiB. */
} tn_pool_policy;

/* Host memory that the device can copy to and from directly, in place of device memory. */
#define TN_POOL_PINNED_HOST 0x1u
/* Never ask for transparent huge pages. */
#define TN_POOL_NO_HUGE_PAGES 0x2u

/* Called when a request still does not fit after the pool has collected and trimmed. It may
 * release buffers; the request is then tried again. It runs on the allocating thread with no lock
 * of Tenure's held, at most once for a request. */
typedef void (*tn_pressure_callback)(void *context, tn_pool *pool, uint64_t size_bytes);

/* Zero means the default in every field. */
typedef struct tn_pool_options {
    uint64_t struct_size; /* sizeof(tn_pool_options) */
    uint32_t policy;      /* A tn_pool_policy. */
    uint32_t flags;       /* TN_POOL_* */
    /* Bounds the requested bytes that are live or waiting on a queue. The pool drops its cache
     * before it would hold more than this. Default: no limit. */
    uint64_t limit_bytes;
    /* The pool does not grow where that would leave the device less free memory than this. */
    uint64_t reserve_bytes;
    /* Cached memory unused for this long goes back to the device, from a thread that exists only
     * while there is some. Default: only tn_pool_trim gives back, and there is no thread. */
    uint64_t idle_ms;
    /* How long a request may wait for queues to finish with released memory: before it fails,
     * and on CUDA also before the pool grows. Default: it fails at once, and waits at most 100 ms,
     * and only where growth would take it well past the most that has been live. */
    uint64_t wait_ms;
    tn_pressure_callback on_pressure;
    void *pressure_context;
} tn_pool_options;

/* held_bytes = live_bytes + waiting_bytes + cached_bytes + stranded_bytes. */
typedef struct tn_pool_stats {
    uint64_t struct_size;    /* Set to sizeof(tn_pool_stats) before the call. */
    uint64_t held_bytes;     /* Taken from the device. */
    uint64_t live_bytes;     /* Requested and not yet released. */
    uint64_t waiting_bytes;  /* Released, but a queue may still use them. */
    uint64_t cached_bytes;   /* Whole free pages and blocks: a trim returns them. */
    uint64_t stranded_bytes; /* Rounding, gaps beside live data, and a failed queue's ranges. */
    uint64_t peak_held_bytes;
    uint64_t peak_live_bytes;
    uint64_t allocation_count;        /* Requests served. */
    uint64_t device_allocation_count; /* Times that the pool took new memory from the device. */
    uint64_t moved_bytes;             /* Free pages moved to where they were needed. */
} tn_pool_stats;

/* Creates a pool, which retains `device`. `options` may be NULL. The caller owns the result. */
TN_API TN_MUST_CHECK tn_status tn_pool_create(tn_device *device, const tn_pool_options *options,
                                              tn_pool **out_pool);

/* Borrows the default host pool, which lasts as long as the process and, with its device and its
 * buffers, stays usable in a forked child. Under `tenure run` it is the pool that serves malloc, so
 * its limit and statistics cover every library. Otherwise it has no limit at first, and gives back
 * memory that is idle for about a second, as with `idle_ms`. Each allocation takes whole pages of
 * the system, and none waits for a queue. */
TN_API TN_MUST_CHECK tn_status tn_pool_get_default(tn_pool **out_pool);

/* Adds a reference and returns `pool`. Takes NULL. */
TN_API tn_pool *tn_pool_retain(tn_pool *pool);

/* Drops a reference. Takes NULL. The pool lasts until its last allocation is released and every
 * queue has passed it. */
TN_API void tn_pool_release(tn_pool *pool);

/* Borrows the pool's device. */
TN_API tn_device *tn_pool_get_device(const tn_pool *pool);

/* Fills the first `stats->struct_size` bytes of `stats` with one consistent view. */
TN_API TN_MUST_CHECK tn_status tn_pool_get_stats(tn_pool *pool, tn_pool_stats *stats);

/* Says how full the pool's budget is: what counts against its limit, as a share of that. Requests
 * are refused as it nears 1. For the default pool it is the larger of that and the share of its
 * limit that the process's cgroup uses, which takes reading a few files. Zero with no limit. */
TN_API TN_MUST_CHECK tn_status tn_pool_get_pressure(tn_pool *pool, double *out_pressure);

/* Replaces the limit; zero removes it. Live allocations are untouched even if they exceed it. */
TN_API TN_MUST_CHECK tn_status tn_pool_set_limit(tn_pool *pool, uint64_t limit_bytes);

/* Returns cached memory to the device until at most `keep_bytes` stay cached. Live buffers, and
 * ranges a queue still uses, are untouched. `out_released_bytes` may be NULL. */
TN_API TN_MUST_CHECK tn_status tn_pool_trim(tn_pool *pool, uint64_t keep_bytes,
                                            uint64_t *out_released_bytes);

/* Trims every pool of the process, on every device, to nothing. Pools and live buffers stay
 * valid. `out_released_bytes` may be NULL. */
TN_API TN_MUST_CHECK tn_status tn_pool_clear_all(uint64_t *out_released_bytes);

/* Allocates from a pool of host memory, pinned or not. `alignment_bytes` is a power of two, or
 * zero for the device's. Size zero gives NULL. The pointer keeps the pool alive until it is passed
 * to tn_pool_free. May wait, up to the pool's `wait_ms`. */
TN_API TN_MUST_CHECK tn_status tn_pool_allocate(tn_pool *pool, uint64_t size_bytes,
                                                uint64_t alignment_bytes, void **out_pointer);

/* Frees a pointer from tn_pool_allocate. Takes NULL. TN_INVALID_ARGUMENT if it is not a live
 * allocation of this pool, as after a second free. */
TN_API TN_MUST_CHECK tn_status tn_pool_free(tn_pool *pool, void *pointer);

TN_END_DECLS

#endif
