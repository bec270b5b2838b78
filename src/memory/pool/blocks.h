/* What the policies share whose segments are whole blocks of the device's, backed at once. */
#ifndef TN_MEMORY_POOL_BLOCKS_H
#define TN_MEMORY_POOL_BLOCKS_H

#include "memory/pool/pool.h"

/* `device_lock` held. Gets a block of `size_bytes` and places the request at its start. First
 * drops as much of the cache as the limit calls for. */
TN_MUST_CHECK tn_status tn_blocks_grow(tn_space *space, tn_request *request, uint64_t size_bytes,
                                       uint32_t *out_id);

/* Called with both locks held. The pool's `held_bytes` leaves out the blocks chosen so far. */
typedef bool (*tn_eviction_test)(tn_space *space, tn_segment *segment, void *context);

/* `device_lock` held. Offers each wholly free block, newest first, and frees those chosen. */
void tn_blocks_evict(tn_space *space, tn_eviction_test should_evict, void *context);

extern const tn_space_calls tn_slab_calls;
extern const tn_space_calls tn_naive_calls;
extern const tn_space_calls tn_exact_calls;
extern const tn_space_calls tn_rounded_calls;

/* Their entries. */
void tn_blocks_put(tn_space *space, uint32_t id);
uint64_t tn_blocks_count_cached(tn_space *space);
void tn_blocks_trim(tn_space *space, uint64_t keep_bytes);
bool tn_blocks_age(tn_space *space);
void tn_blocks_destroy(tn_space *space);
void tn_blocks_check(tn_space *space);

#endif
