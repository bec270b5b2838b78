/* Each thread's free objects: a list for each class. It is filled with about a span's worth, and
 * may then grow by a batch. Beyond that the latest batch goes back, while the processor still has
 * it in its cache.
 *
 * A thread takes and puts with plain stores, between raising and lowering a flag. Another can still
 * empty its cache: it closes the cache, fences every thread, and then reads the flag, so at least
 * one of the two sees the other. A thread that finds its cache closed goes to the spans. */
#ifndef TN_MEMORY_HEAP_SMALL_CACHE_H
#define TN_MEMORY_HEAP_SMALL_CACHE_H

#include "memory/heap/small/spans.h"

#pragma GCC visibility push(hidden)

typedef struct tn_bin {
    tn_free_object *first;
    size_t room; /* How many more it takes. */
} tn_bin;

/* The flags are whole words, since bytes cost a bare loop 7%. */
typedef struct tn_cache {
    atomic_size_t is_in_use;
    atomic_size_t is_closed;
    tn_bin bins[TN_CLASS_COUNT];
    struct tn_cache *next;
    struct tn_cache *next_unowned;
    unsigned unowned_count; /* From here on in that list. */
    int thread_id;          /* Zero if it has no thread. */
} tn_cache;

/* A closed one, until the thread has its own and after its end. */
extern _Thread_local tn_cache *tn_own_cache;

static inline void tn_cache_leave(tn_cache *cache) {
    atomic_store_explicit(&cache->is_in_use, false, memory_order_release);
}

/* Whatever this says, leaving follows. */
static inline bool tn_cache_enter(tn_cache *cache) {
    atomic_store_explicit(&cache->is_in_use, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return !atomic_load_explicit(&cache->is_closed, memory_order_acquire);
}

/* NULL if it takes tn_cache_refill. */
static inline void *tn_cache_take(size_t size_class) {
    tn_cache *cache = tn_own_cache;
    tn_bin *bin = &cache->bins[size_class];
    tn_free_object *object = TN_LIKELY(tn_cache_enter(cache)) ? bin->first : NULL;
    if (TN_LIKELY(object != NULL)) {
        tn_free_object *next = object->next;
        __builtin_prefetch(next);
        *bin = (tn_bin){next, bin->room + 1};
        object->mark = 0;
    }
    tn_cache_leave(cache);
    return object;
}

/* A write after a free can wipe out the mark, but not who is at the head of the list. */
static inline bool tn_cache_took_last(const void *pointer, size_t unit) {
    tn_cache *cache = tn_own_cache;
    bool is_first = tn_cache_enter(cache) && cache->bins[tn_unit_class(unit)].first == pointer;
    tn_cache_leave(cache);
    return is_first;
}

/* False if the object is not live, or if it takes tn_cache_spill. */
static inline bool tn_cache_put(void *pointer, size_t unit) {
    if (TN_UNLIKELY(!tn_object_is_live(pointer, unit))) {
        return false;
    }
    tn_cache *cache = tn_own_cache;
    tn_bin *bin = &cache->bins[tn_unit_class(unit)];
    bool has_room =
        TN_LIKELY(tn_cache_enter(cache)) && bin->room > 0 && TN_LIKELY(bin->first != pointer);
    if (TN_LIKELY(has_room)) {
        *(tn_free_object *)pointer = (tn_free_object){bin->first, tn_object_mark(pointer)};
        bin->first = pointer;
        bin->room--;
    }
    tn_cache_leave(cache);
    return has_room;
}

/* Once, before the rest. `on_exit` runs as a thread that has a cache ends. */
bool tn_caches_start(void (*on_exit)(void *unused));

/* An object from the spans, or from `new_span` if that is not NULL. */
void *tn_cache_refill(size_t size_class, uint8_t *new_span, tn_surplus *surplus);

/* Frees a live object. */
void tn_cache_spill(void *pointer, size_t size_class, tn_surplus *surplus);

/* Gives up the calling thread's cache for good. */
void tn_cache_end(tn_surplus *surplus);

/* Empties every cache that is not in use at this moment. */
void tn_caches_empty(tn_surplus *surplus);

/* Around a fork. The child forgets other threads' caches, which may be half changed. */
void tn_caches_lock(void);
void tn_caches_unlock(void);
void tn_caches_forget_others(void);

#pragma GCC visibility pop

#endif
