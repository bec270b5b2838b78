#include "memory/heap/small/cache.h"

#include <pthread.h>
#include <unistd.h>

#include "base/os/lock.h"
#include "base/os/os.h"
#include "base/os/thread.h"

enum {
    FILL_BYTES = 16 * 1024,
    BATCH_BYTES = 32 * 1024,
    MOST_BATCH_COUNT = 128,
    FIRST_SEARCH_COUNT = 16,
    MOST_LEFT_FILLED = 4
};

static tn_cache unopened = {.is_closed = true};
static tn_cache ended = {.is_closed = true};
_Thread_local tn_cache *tn_own_cache = &unopened;

static pthread_key_t exit_key;
static bool has_fences;
/* Comes before the spans' locks, and guards the two lists and each cache's `thread_id`. */
static tn_mutex lock;
static tn_cache *first_cache;
static tn_cache *first_unowned;
static unsigned cache_count;
static int process_id; /* After a raw clone it is not ours, and the thread ids mean nothing. */

bool tn_caches_start(void (*on_exit)(void *unused)) {
    tn_spans_start();
    process_id = getpid();
    has_fences = tn_os_prepare_fences();
    return pthread_key_create(&exit_key, on_exit) == 0;
}

static uint32_t count_batch(size_t size_class) {
    return (uint32_t)tn_min(tn_max(BATCH_BYTES / tn_class_bytes(size_class), 1), MOST_BATCH_COUNT);
}

static void disown(tn_cache *cache) {
    cache->thread_id = 0;
    cache->next_unowned = first_unowned;
    cache->unowned_count = first_unowned == NULL ? 1 : first_unowned->unowned_count + 1;
    first_unowned = cache;
}

/* A thread that first comes here after its destructors have run ends without telling us, so such
 * threads are looked for whenever the caches have doubled. */
static tn_cache *take_unowned(void) {
    bool searches = first_unowned == NULL && cache_count >= FIRST_SEARCH_COUNT &&
                    tn_is_power_of_two(cache_count) && process_id == getpid();
    for (tn_cache *at = searches ? first_cache : NULL; at != NULL; at = at->next) {
        if (tn_thread_is_gone(process_id, at->thread_id)) {
            disown(at);
        }
    }
    tn_cache *cache = first_unowned;
    first_unowned = cache == NULL ? NULL : cache->next_unowned;
    return cache;
}

static tn_cache *open_own(void) {
    if (TN_LIKELY(tn_own_cache != &unopened)) {
        return tn_own_cache;
    }
    tn_mutex_lock(&lock);
    tn_cache *cache = take_unowned();
    if (cache == NULL && (cache = tn_os_table_allocate(sizeof *cache)) != NULL) {
        for (size_t size_class = 0; size_class < TN_CLASS_COUNT; size_class++) {
            cache->bins[size_class].room = count_batch(size_class);
        }
        cache->next = first_cache;
        first_cache = cache;
        cache_count++;
    }
    if (cache != NULL) {
        cache->thread_id = tn_thread_get_id();
        tn_own_cache = cache;
    }
    tn_mutex_unlock(&lock);
    pthread_setspecific(exit_key, cache);
    return tn_own_cache;
}

static tn_free_object *exchange(tn_cache *cache, size_t size_class, tn_free_object *list) {
    tn_free_object *old = cache->bins[size_class].first;
    cache->bins[size_class] = (tn_bin){list, count_batch(size_class)};
    return old;
}

/* A closed cache hands `list` straight back. */
static tn_free_object *exchange_own(size_t size_class, tn_free_object *list) {
    tn_cache *cache = open_own();
    list = tn_cache_enter(cache) ? exchange(cache, size_class, list) : list;
    tn_cache_leave(cache);
    return list;
}

static void give_all(size_t size_class, tn_free_object *list, tn_surplus *surplus) {
    if (list != NULL) {
        tn_spans_give(size_class, list, UINT32_MAX, surplus);
    }
}

void *tn_cache_refill(size_t size_class, uint8_t *new_span, tn_surplus *surplus) {
    tn_free_object *object =
        new_span != NULL ? tn_spans_add(size_class, new_span)
                         : tn_spans_take(size_class, FILL_BYTES / tn_class_bytes(size_class) + 1);
    if (object != NULL) {
        object->mark = 0;
        give_all(size_class, exchange_own(size_class, object->next), surplus);
    }
    return object;
}

void tn_cache_spill(void *pointer, size_t size_class, tn_surplus *surplus) {
    tn_free_object *object = pointer;
    tn_free_object *list = exchange_own(size_class, NULL);
    *object = (tn_free_object){list, tn_object_mark(pointer)};
    list = tn_spans_give(size_class, object, count_batch(size_class) + 1, surplus);
    give_all(size_class, exchange_own(size_class, list), surplus);
}

static void empty(tn_cache *cache, tn_surplus *surplus) {
    for (size_t size_class = 0; size_class < TN_CLASS_COUNT; size_class++) {
        give_all(size_class, exchange(cache, size_class, NULL), surplus);
    }
}

static void empty_own(tn_surplus *surplus) {
    tn_cache *cache = tn_own_cache;
    if (tn_cache_enter(cache)) {
        empty(cache, surplus);
    }
    tn_cache_leave(cache);
}

/* Threads that come and go would each have to fill a cache again, so a few stay filled. */
void tn_cache_end(tn_surplus *surplus) {
    tn_cache *cache = tn_own_cache;
    tn_own_cache = &ended;
    tn_mutex_lock(&lock);
    if (first_unowned != NULL && first_unowned->unowned_count >= MOST_LEFT_FILLED) {
        empty(cache, surplus);
    }
    disown(cache);
    tn_mutex_unlock(&lock);
}

void tn_caches_empty(tn_surplus *surplus) {
    if (!has_fences) {
        empty_own(surplus);
        return;
    }
    tn_mutex_lock(&lock);
    for (tn_cache *at = first_cache; at != NULL; at = at->next) {
        atomic_store(&at->is_closed, true);
    }
    tn_os_fence_all_threads();
    for (tn_cache *at = first_cache; at != NULL; at = at->next) {
        if (!atomic_load_explicit(&at->is_in_use, memory_order_acquire)) {
            empty(at, surplus);
        }
        atomic_store_explicit(&at->is_closed, false, memory_order_release);
    }
    tn_mutex_unlock(&lock);
}

void tn_caches_lock(void) {
    tn_mutex_lock(&lock);
    tn_spans_lock();
}

void tn_caches_unlock(void) {
    tn_spans_unlock();
    tn_mutex_unlock(&lock);
}

void tn_caches_forget_others(void) {
    first_cache = tn_own_cache == &unopened || tn_own_cache == &ended ? NULL : tn_own_cache;
    process_id = getpid();
    first_unowned = NULL;
    cache_count = first_cache != NULL;
    if (first_cache != NULL) {
        first_cache->next = NULL;
        first_cache->thread_id = tn_thread_get_id();
    }
}
