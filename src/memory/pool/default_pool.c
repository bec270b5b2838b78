#include "memory/pool/default_pool.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/sized.h"
#include "memory/check/switch.h"
#include "memory/heap/heap.h"
#include "memory/pool/request.h"

/* One leased block. The heap knows nothing of queues, so a released block that one still uses is
 * held back here. */
typedef struct loan {
    tn_block block;
    tn_deferred deferred;
} loan;

static tn_device device;
static tn_pool pool;
static atomic_bool is_ready;
static _Atomic uint64_t waiting_bytes;

static const tn_host_table *find_table(void) {
    const tn_host_table *shared = dlsym(RTLD_DEFAULT, TN_HOST_TABLE_SYMBOL);
    if (shared == NULL) {
        (void)dlerror(); /* Or the program's next call of it would report our look-up. */
    } else if (shared->version == TN_HOST_TABLE_VERSION && shared->struct_size >= sizeof *shared &&
               shared->start()) {
        return shared;
    }
    return tn_own_heap_table.start() ? &tn_own_heap_table : NULL;
}

static void adopt_in_child(void) {
    device.fork_generation = tn_os_fork_generation;
    pool.lock = (tn_spinlock){0};
}

static void set_up(void) {
    tn_check_consult_environment();
    if (!tn_os_watch_forks() || pthread_atfork(NULL, NULL, adopt_in_child) != 0 ||
        tn_device_initialize(&device, &tn_host_backend, 0, NULL) != TN_OK) {
        return;
    }
    pool.device = &device;
    pool.kind = TN_MEMORY_DEVICE;
    pool.granule_bytes = device.alignment_bytes;
    pool.has_pointers = true;
    pool.limit_bytes = UINT64_MAX;
    pool.wake_bytes = UINT64_MAX;
    /* A release too many must not end what the whole process shares. */
    pool.holders = UINT64_MAX / 2;
    atomic_store(&device.references, UINT64_MAX / 2);
    pool.table = find_table();
    atomic_store(&is_ready, pool.table != NULL);
}

tn_status tn_pool_get_default(tn_pool **out_pool) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    TN_REQUIRE(out_pool);
    pthread_once(&once, set_up);
    *out_pool = atomic_load(&is_ready) ? &pool : NULL;
    return *out_pool != NULL ? TN_OK : TN_FAIL_BOOKKEEPING();
}

tn_status tn_default_pool_get_table(const tn_host_table **out_table) {
    tn_pool *ready = NULL;
    TN_TRY(tn_pool_get_default(&ready));
    *out_table = ready->table;
    return TN_OK;
}

static tn_status take_message(tn_status status) {
    return status == TN_OK ? TN_OK : tn_fail(status, "%s", pool.table->get_message());
}

static void collect(void) {
    if (atomic_load_explicit(&waiting_bytes, memory_order_relaxed) != 0) {
        tn_collect();
    }
}

tn_status tn_default_pool_allocate(uint64_t size_bytes, uint64_t alignment_bytes,
                                   void **out_pointer) {
    TN_TRY(tn_request_check(&pool, size_bytes, alignment_bytes));
    collect();
    return take_message(pool.table->allocate(
        size_bytes, tn_max(alignment_bytes, pool.granule_bytes), 0, out_pointer));
}

tn_status tn_default_pool_free(void *pointer) {
    if (!pool.table->release(pointer)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "%p is not a live allocation of the default pool: was it freed twice?",
                       pointer);
    }
    return TN_OK;
}

tn_status tn_default_pool_lease(uint64_t size_bytes, uint64_t alignment_bytes,
                                tn_lease *out_lease) {
    loan *lent = malloc(sizeof *lent);
    if (lent == NULL) {
        return TN_FAIL_BOOKKEEPING();
    }
    void *start = NULL;
    tn_status status = tn_default_pool_allocate(size_bytes, alignment_bytes, &start);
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
    (void)pool.table->release(lent->block.host_address);
    free(lent);
}

static void repay_late(tn_deferred *deferred) {
    loan *lent = (loan *)((char *)deferred - offsetof(loan, deferred));
    atomic_fetch_sub(&waiting_bytes, lent->block.size_bytes);
    repay(lent);
}

void tn_default_pool_end_lease(const tn_lease *lease, const tn_point_set *points) {
    loan *lent = (loan *)lease->block;
    if (points == NULL || points->count == 0) {
        repay(lent);
        return;
    }
    atomic_fetch_add(&waiting_bytes, lent->block.size_bytes);
    lent->deferred = (tn_deferred){.points = *points, .run = repay_late};
    tn_defer(&lent->deferred);
}

tn_status tn_default_pool_get_stats(tn_pool_stats *stats) {
    collect();
    tn_pool_stats ours = {.struct_size = sizeof ours};
    TN_TRY(take_message(pool.table->get_stats(&ours)));
    ours.waiting_bytes = tn_min(atomic_load(&waiting_bytes), ours.live_bytes);
    ours.live_bytes -= ours.waiting_bytes;
    return tn_sized_write("tn_pool_stats", stats, &ours, sizeof ours);
}

tn_status tn_default_pool_set_limit(uint64_t limit_bytes) {
    return take_message(pool.table->set_limit(limit_bytes));
}

tn_status tn_default_pool_trim(uint64_t keep_bytes, uint64_t *out_released_bytes) {
    collect();
    return take_message(pool.table->trim(keep_bytes, out_released_bytes));
}

uint64_t tn_default_pool_clear(void) {
    uint64_t released_bytes = 0;
    if (atomic_load(&is_ready)) {
        tn_ignore(pool.table->trim(0, &released_bytes));
    }
    return released_bytes;
}
