#include "memory/pool/default.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/sized.h"
#include "memory/check/switch.h"
#include "memory/heap/heap.h"
#include "memory/pool/registry.h"
#include "tenure/share.h"

enum {
    KEEP_MS = 1000
};

/* One leased block. The heap knows nothing of queues, so a released block that one still uses is
 * held back here. */
typedef struct loan {
    tn_block block;
    tn_deferred deferred;
} loan;

static tn_device device;
static tn_pool default_pool;
static const tn_host_table *_Atomic table; /* NULL until the pool is ready. */
static _Atomic uint64_t waiting_bytes;

static tn_status take_message(tn_status status) {
    return status == TN_OK ? TN_OK : tn_fail(status, "%s", table->get_message());
}

static void collect(void) {
    if (atomic_load_explicit(&waiting_bytes, memory_order_relaxed) != 0) {
        tn_collect();
    }
}

static tn_status allocate(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                          void **out_pointer) {
    TN_TRY(tn_request_check(&pool->space, size_bytes, alignment_bytes));
    collect();
    alignment_bytes = tn_max(alignment_bytes, device.alignment_bytes);
    tn_status status = table->allocate(size_bytes, alignment_bytes, 0, out_pointer);
    if (status == TN_OUT_OF_MEMORY) {
        tn_registry_trim(&device);
    }
    if (status == TN_OUT_OF_MEMORY || status == TN_LIMIT_EXCEEDED) {
        tn_collect();
        status = table->allocate(size_bytes, alignment_bytes, 0, out_pointer);
    }
    return take_message(status);
}

static bool release(tn_pool *pool, void *pointer) {
    (void)pool;
    return table->release(pointer);
}

static tn_status lease(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                       uint64_t queue_id, tn_lease *out_lease, tn_point *out_inherited) {
    (void)queue_id;
    *out_lease = (tn_lease){0};
    *out_inherited = (tn_point){0};
    loan *lent = malloc(sizeof *lent);
    if (lent == NULL) {
        return TN_FAIL_BOOKKEEPING();
    }
    void *start = NULL;
    tn_status status = allocate(pool, size_bytes, alignment_bytes, &start);
    if (status != TN_OK) {
        free(lent);
        return status;
    }
    lent->block = (tn_block){.size_bytes = size_bytes,
                             .kind = TN_MEMORY_DEVICE,
                             .host_address = start,
                             .device_address = (uintptr_t)start};
    *out_lease = (tn_lease){.block = &lent->block, .size_bytes = size_bytes};
    return TN_OK;
}

static void repay(loan *lent) {
    (void)table->release(lent->block.host_address);
    free(lent);
}

static void repay_late(tn_deferred *deferred) {
    loan *lent = (loan *)((char *)deferred - offsetof(loan, deferred));
    atomic_fetch_sub(&waiting_bytes, lent->block.size_bytes);
    repay(lent);
}

static void end_lease(tn_pool *pool, const tn_lease *lease, const tn_point_set *points) {
    (void)pool;
    loan *lent = (loan *)lease->block;
    if (points == NULL || points->count == 0) {
        repay(lent);
        return;
    }
    atomic_fetch_add(&waiting_bytes, lent->block.size_bytes);
    lent->deferred = (tn_deferred){.points = *points, .run = repay_late};
    tn_defer(&lent->deferred);
}

static tn_status get_stats(tn_pool *pool, tn_pool_stats *stats) {
    (void)pool;
    collect();
    tn_pool_stats ours = {.struct_size = sizeof ours};
    TN_TRY(take_message(table->get_stats(&ours)));
    ours.waiting_bytes = tn_min(atomic_load(&waiting_bytes), ours.live_bytes);
    ours.live_bytes -= ours.waiting_bytes;
    return tn_sized_write("tn_pool_stats", stats, &ours, sizeof ours);
}

static tn_status set_limit(tn_pool *pool, uint64_t limit_bytes) {
    (void)pool;
    return take_message(table->set_limit(limit_bytes));
}

static tn_status get_pressure(double *out_pressure) {
    if (table->struct_size <= offsetof(tn_host_table, get_pressure)) {
        return tn_fail(TN_UNSUPPORTED, "the preloaded Tenure is too old to tell the pressure");
    }
    collect();
    return take_message(table->get_pressure(out_pressure));
}

static tn_status trim(tn_pool *pool, uint64_t keep_bytes, uint64_t *out_released_bytes) {
    (void)pool;
    collect();
    return take_message(table->trim(keep_bytes, out_released_bytes));
}

static const tn_policy policy = {.lease = lease,
                                 .end_lease = end_lease,
                                 .allocate = allocate,
                                 .free = release,
                                 .get_stats = get_stats,
                                 .get_pressure = get_pressure,
                                 .set_limit = set_limit,
                                 .trim = trim};

static bool start_own_heap(void) {
    return tn_heap_watch_forks(false) &&
           tn_heap_start(&(tn_heap_options){.large = {.keep_ms = KEEP_MS, .keep_adapts = true}});
}

static const tn_host_table *find_table(void) {
    static const tn_host_table own =
        TN_HEAP_TABLE(.start = start_own_heap, .allocate = tn_heap_allocate,
                      .resize = tn_heap_resize, .release = tn_heap_release);
    const tn_host_table *shared = dlsym(RTLD_DEFAULT, TN_HOST_TABLE_SYMBOL);
    if (shared == NULL) {
        (void)dlerror(); /* Or the program's next call of it would report our look-up. */
    } else if (shared->version != TN_HOST_TABLE_VERSION ||
               shared->struct_size < offsetof(tn_host_table, get_pressure)) {
        (void)fputs("tenure: this library and the preloaded Tenure are of releases that cannot "
                    "share a heap, so each keeps its own limit and figures\n",
                    stderr);
    } else if (shared->start()) {
        return shared;
    }
    return own.start() ? &own : NULL;
}

static void adopt_in_child(void) {
    device.fork_generation = tn_os_fork_generation;
    default_pool.space.lock = (tn_spinlock){0};
}

static void set_up(void) {
    tn_check_consult_environment();
    if (!tn_os_watch_forks() || pthread_atfork(NULL, NULL, adopt_in_child) != 0 ||
        tn_device_initialize(&device, &tn_host_backend, 0, NULL) != TN_OK) {
        return;
    }
    tn_space_initialize(&default_pool.space, &device, device.alignment_bytes, 0);
    default_pool.policy = &policy;
    default_pool.has_pointers = true;
    /* A release too many must not end what the whole process shares. */
    default_pool.holders = UINT64_MAX / 2;
    atomic_store(&device.references, UINT64_MAX / 2);
    table = find_table();
}

tn_status tn_pool_get_default(tn_pool **out_pool) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    TN_REQUIRE(out_pool);
    pthread_once(&once, set_up);
    *out_pool = table != NULL ? &default_pool : NULL;
    return *out_pool != NULL ? TN_OK : TN_FAIL_BOOKKEEPING();
}

tn_status tn_default_pool_get_table(const tn_host_table **out_table) {
    tn_pool *ready = NULL;
    TN_TRY(tn_pool_get_default(&ready));
    *out_table = table;
    return TN_OK;
}

tn_status tn_heap_share(uint64_t *out_shared_bytes) {
    uint64_t shared_bytes = 0;
    const tn_host_table *heap = NULL;
    tn_status status = tn_default_pool_get_table(&heap);
    if (status == TN_OK && heap->struct_size <= offsetof(tn_host_table, share)) {
        status = tn_fail(TN_UNSUPPORTED, "the preloaded Tenure is too old to share");
    }
    status = status == TN_OK ? take_message(heap->share(&shared_bytes)) : status;
    if (out_shared_bytes != NULL) {
        *out_shared_bytes = shared_bytes;
    }
    return status;
}

tn_status tn_pool_clear_all(uint64_t *out_released_bytes) {
    tn_collect();
    uint64_t released_bytes = 0;
    if (table != NULL) {
        tn_ignore(table->trim(0, &released_bytes));
    }
    released_bytes += tn_registry_trim(NULL);
    if (out_released_bytes != NULL) {
        *out_released_bytes = released_bytes;
    }
    return TN_OK;
}
