/* The default host pool. It manages no memory itself: the pool's entries see its `table` and come
 * here, and each block is passed on to the heap behind that table. */
#ifndef TN_MEMORY_POOL_DEFAULT_POOL_H
#define TN_MEMORY_POOL_DEFAULT_POOL_H

#include "memory/heap/host_table.h"
#include "memory/pool/lease.h"

/* Borrows the default pool's table, setting the pool up if need be. */
TN_MUST_CHECK tn_status tn_default_pool_get_table(const tn_host_table **out_table);

/* The pool's calls of the same names, once they have checked their pointers. */
TN_MUST_CHECK tn_status tn_default_pool_allocate(uint64_t size_bytes, uint64_t alignment_bytes,
                                                 void **out_pointer);
TN_MUST_CHECK tn_status tn_default_pool_free(void *pointer);
TN_MUST_CHECK tn_status tn_default_pool_lease(uint64_t size_bytes, uint64_t alignment_bytes,
                                              tn_lease *out_lease);
void tn_default_pool_end_lease(const tn_lease *lease, const tn_point_set *points);
TN_MUST_CHECK tn_status tn_default_pool_get_stats(tn_pool_stats *stats);
TN_MUST_CHECK tn_status tn_default_pool_set_limit(uint64_t limit_bytes);
TN_MUST_CHECK tn_status tn_default_pool_trim(uint64_t keep_bytes, uint64_t *out_released_bytes);

/* Empties its cache, if it is in use, and returns the bytes that went back. */
uint64_t tn_default_pool_clear(void);

#endif
