/* The list of the process's pools, for trimming them together. Callers hold no lock. */
#ifndef TN_MEMORY_POOL_REGISTRY_H
#define TN_MEMORY_POOL_REGISTRY_H

#include "memory/pool/pool.h"

TN_MUST_CHECK tn_status tn_registry_add(tn_pool *pool);
void tn_registry_remove(tn_pool *pool);

/* Empties the cache of every pool on the same hardware as `device`, or of all if that is NULL.
 * Returns the bytes that went back. */
uint64_t tn_registry_trim(const tn_device *device);

#endif
