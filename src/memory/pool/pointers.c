/* Host memory by pointer. */
#include "memory/check/damage.h"
#include "memory/check/watch.h"
#include "memory/pool/default_pool.h"
#include "memory/pool/request.h"

static tn_status check_pointers(const tn_pool *pool) {
    if (!pool->has_pointers) {
        return tn_fail(TN_UNSUPPORTED,
                       "memory on %s has no host address: use a buffer, or TN_POOL_PINNED_HOST",
                       pool->device->name);
    }
    return tn_device_check(pool->device);
}

static tn_status allocate(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                          void **out_pointer) {
    if (pool->table != NULL) {
        return tn_default_pool_allocate(size_bytes, alignment_bytes, out_pointer);
    }
    tn_lease lease;
    tn_point inherited;
    TN_TRY(tn_lease_acquire(pool, size_bytes, alignment_bytes, 0, &lease, &inherited));
    tn_spinlock_lock(&pool->lock);
    tn_ranges_index(&pool->ranges, lease.id);
    tn_spinlock_unlock(&pool->lock);
    *out_pointer = lease.block->host_address + lease.offset_bytes;
    return TN_OK;
}

tn_status tn_pool_allocate(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                           void **out_pointer) {
    TN_REQUIRE(out_pointer);
    *out_pointer = NULL;
    TN_REQUIRE(pool);
    TN_TRY(check_pointers(pool));
    if (size_bytes == 0) {
        return tn_request_check(pool, size_bytes, alignment_bytes);
    }
    TN_TRY(allocate(pool, size_bytes, alignment_bytes, out_pointer));
    if (TN_UNLIKELY(tn_check_is_on())) {
        tn_watch_note(TN_WATCH_POINTER, *out_pointer, size_bytes);
    }
    return TN_OK;
}

static inline tn_status release(tn_pool *pool, void *pointer) {
    if (pool->table != NULL) {
        return tn_default_pool_free(pointer);
    }
    tn_spinlock_lock(&pool->lock);
    uint32_t *link = tn_ranges_look_up(&pool->ranges, (uintptr_t)pointer);
    if (link == NULL) {
        tn_spinlock_unlock(&pool->lock);
        tn_damage_explain_release("tn_pool_free", pointer);
        return tn_fail(TN_INVALID_ARGUMENT,
                       "%p is not a live allocation of this pool: was it freed twice?", pointer);
    }
    tn_release_now(pool, tn_ranges_unindex(&pool->ranges, link));
    tn_release_unlock(pool);
    return TN_OK;
}

/* The pointer leaves the list first: pinned memory has no quarantine, so another thread may be
 * given the same address at once. */
__attribute__((noinline)) static tn_status release_watched(tn_pool *pool, void *pointer) {
    tn_ledger_entry entry = tn_watch_forget(pointer);
    tn_status status = release(pool, pointer);
    if (status != TN_OK && entry.object != NULL) {
        tn_watch_restore(&entry);
    }
    return status;
}

tn_status tn_pool_free(tn_pool *pool, void *pointer) {
    if (pointer == NULL) {
        return TN_OK;
    }
    TN_REQUIRE(pool);
    TN_TRY(check_pointers(pool));
    return TN_UNLIKELY(tn_check_is_on()) ? release_watched(pool, pointer) : release(pool, pointer);
}
