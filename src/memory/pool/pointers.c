/* Host memory by pointer. */
#include "memory/check/watch.h"
#include "memory/pool/pool.h"

static tn_status check_pointers(const tn_pool *pool) {
    if (!pool->has_pointers) {
        return tn_fail(TN_UNSUPPORTED,
                       "memory on %s has no host address: use a buffer, or TN_POOL_PINNED_HOST",
                       pool->space.device->name);
    }
    return tn_device_check(pool->space.device);
}

tn_status tn_pool_allocate(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                           void **out_pointer) {
    TN_REQUIRE(out_pointer);
    *out_pointer = NULL;
    TN_REQUIRE(pool);
    TN_TRY(check_pointers(pool));
    if (size_bytes == 0) {
        return tn_request_check(&pool->space, size_bytes, alignment_bytes);
    }
    TN_TRY(pool->policy->allocate(pool, size_bytes, alignment_bytes, out_pointer));
    if (TN_UNLIKELY(tn_check_is_on())) {
        tn_watch_note(TN_WATCH_POINTER, *out_pointer, size_bytes);
    }
    return TN_OK;
}

static inline tn_status release(tn_pool *pool, void *pointer) {
    if (!pool->policy->free(pool, pointer)) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "%p is not a live allocation of this pool: was it freed twice?", pointer);
    }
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
