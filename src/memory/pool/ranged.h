/* The calls of every policy that serves ranges from the pool's own space. */
#ifndef TN_MEMORY_POOL_RANGED_H
#define TN_MEMORY_POOL_RANGED_H

#include "memory/pool/pool.h"

tn_status tn_ranged_lease(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                          uint64_t queue_id, tn_lease *out_lease, tn_point *out_inherited);
void tn_ranged_end_lease(tn_pool *pool, const tn_lease *lease, const tn_point_set *points);
tn_status tn_ranged_allocate(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes,
                             void **out_pointer);
bool tn_ranged_free(tn_pool *pool, void *pointer);
tn_status tn_ranged_get_stats(tn_pool *pool, tn_pool_stats *stats);
tn_status tn_ranged_set_limit(tn_pool *pool, uint64_t limit_bytes);
tn_status tn_ranged_trim(tn_pool *pool, uint64_t keep_bytes, uint64_t *out_released_bytes);

#define TN_RANGED_POLICY(calls)                                                                    \
    .lease = tn_ranged_lease, .end_lease = tn_ranged_end_lease, .allocate = tn_ranged_allocate,    \
    .free = tn_ranged_free, .get_stats = tn_ranged_get_stats, .set_limit = tn_ranged_set_limit,    \
    .trim = tn_ranged_trim, .space_calls = &(calls)

/* In serve.c. Serves a request, by every means that the pool's options allow. Call it with no lock
 * held; on success it returns with `lock` held, so that the caller can read the range. */
TN_MUST_CHECK tn_status tn_ranged_serve_and_lock(tn_pool *pool, tn_request *request,
                                                 uint32_t *out_id);

#endif
