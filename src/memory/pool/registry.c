#include "memory/pool/registry.h"

#include <pthread.h>

#include "memory/pool/waiting.h"

static tn_mutex lock;
static tn_pool *first;
static bool watching_forks;

static void forget_parents_pools(void) {
    atomic_store(&lock.state, 0);
    first = NULL;
}

tn_status tn_registry_add(tn_pool *pool) {
    tn_mutex_lock(&lock);
    watching_forks = watching_forks || pthread_atfork(NULL, NULL, forget_parents_pools) == 0;
    bool added = watching_forks;
    if (added) {
        pool->next_registered = first;
        first = pool;
    }
    tn_mutex_unlock(&lock);
    return added ? TN_OK : TN_FAIL_BOOKKEEPING();
}

void tn_registry_remove(tn_pool *pool) {
    tn_mutex_lock(&lock);
    for (tn_pool **link = &first; *link != NULL; link = &(*link)->next_registered) {
        if (*link == pool) {
            *link = pool->next_registered;
            break;
        }
    }
    tn_mutex_unlock(&lock);
}

uint64_t tn_registry_trim(const tn_device *device) {
    uint64_t released_bytes = 0;
    tn_mutex_lock(&lock);
    for (tn_pool *pool = first; pool != NULL; pool = pool->next_registered) {
        if (device == NULL || (pool->space.device->backend == device->backend &&
                               pool->space.device->index == device->index)) {
            tn_waiting_collect(&pool->space);
            released_bytes += tn_space_shrink(&pool->space, 0);
        }
    }
    tn_mutex_unlock(&lock);
    return released_bytes;
}
