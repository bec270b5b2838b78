/* Small requests while recording. The usual fast paths are then closed. What tn_sampled_take does
 * not settle goes on to the next allocator, and this takes that one's place: it counts the request,
 * and serves it from the heap or the real next allocator. A process that is not recorded pays
 * nothing. */
#ifndef TN_AGENT_HOOKS_SAMPLED_H
#define TN_AGENT_HOOKS_SAMPLED_H

#include <stdbool.h>
#include <stddef.h>

#include "agent/events/sampler.h"
#include "memory/heap/small/cache.h"

enum {
    /* Up to this size, realloc moves an object, and so counts it afresh. Some of CPython's objects
     * are with us only because they were chosen, and must fare as the rest do. */
    TN_SAMPLED_MOVES_BYTES = 1024
};

/* Says whether the process is recorded, and its small requests reach us. */
bool tn_sampled_is_wanted(void);

/* Call once, after the heap's small objects have started if they will. False if it is not wanted.
 */
bool tn_sampled_start(void);

/* Zero unless the heap serves small objects, and they are sampled. */
extern _Atomic size_t tn_sampled_below_bytes __attribute__((visibility("hidden")));

/* The fast path while recording. NULL, with nothing counted, if the request may be chosen or the
 * thread's cache cannot settle it. */
static inline void *tn_sampled_take(size_t size) {
    if (size >= atomic_load_explicit(&tn_sampled_below_bytes, memory_order_acquire) ||
        TN_UNLIKELY(tn_sampler_left_bytes < (int64_t)size)) {
        return NULL;
    }
    void *object = tn_cache_take(tn_class_of(size));
    if (TN_LIKELY(object != NULL)) {
        tn_sampler_left_bytes -= (int64_t)size;
    }
    return object;
}

/* A chosen object in the heap starts inside its slot, so the fast path of free turns it away. For a
 * pointer in `unit`, this gives that slot, or NULL if it is no such object. */
void *tn_sampled_find_slot(const void *pointer, size_t unit);

/* Ends such an object, and gives its slot. Gives any other pointer back. */
void *tn_sampled_release(void *pointer, size_t unit);

#endif
