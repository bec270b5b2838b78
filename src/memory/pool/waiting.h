/* Released ranges that a queue may still use. They stay taken, so that nothing moves or frees the
 * pages under them, and only a request for that same queue may have them early. */
#ifndef TN_MEMORY_POOL_WAITING_H
#define TN_MEMORY_POOL_WAITING_H

#include "memory/pool/pool.h"

/* `lock` held. Makes room for one more holder's range, so that a release cannot fail. */
bool tn_waiting_grow(tn_pool *pool);

static inline bool tn_waiting_prepare(tn_pool *pool) {
    return TN_LIKELY(pool->holders + pool->waiting_count < pool->waiting_capacity) ||
           tn_waiting_grow(pool);
}

/* `lock` held. */
void tn_waiting_add(tn_pool *pool, uint32_t id, const tn_point_set *points);

/* No lock held. Frees the ranges that every queue has passed. */
void tn_waiting_collect(tn_space *space);

/* No lock held. Gives the pending point that is likely to complete first, if there is one. */
bool tn_waiting_find_earliest(tn_pool *pool, tn_point *out_point);

/* `lock` held. Looks for a gap, tighter than `place` if that names one, among the ranges that only
 * the request's queue still uses and the free ones beside them. If there is one, frees the part
 * that the request needs, sets `request->inherited` and replaces `place`. Leaves two spare nodes.
 */
bool tn_waiting_reuse(tn_space *space, tn_request *request, tn_place_test is_ready,
                      tn_place *place);

#endif
