/* Sampling has two stages, and each gives an object a known chance, so the estimates are unbiased.
 *
 * First, one byte is picked at random in each stretch of TN_SAMPLE_GAP_BYTES that a thread
 * allocates. The object that holds it is a candidate, and stands for the whole stretch.
 *
 * A stack takes microseconds, so a busy program cannot afford one for each candidate. Past an
 * allowance, candidates are thinned at the sites whose samples have lately been dying, and the rest
 * there stand for more. A site whose objects stay, as a leak's do, is never thinned. */
#include "agent/events/sampler.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/events/recorder.h"
#include "base/arithmetic.h"
#include "base/containers/map.h"
#include "base/os/lock.h"
#include "base/os/os.h"
#include "base/stacks/python.h"
#include "memory/heap/heap.h"

#define MOST_ESTIMATE_BYTES (1024 * TN_KIB)
/* The allowance: a sample in each period, which can be saved up for a while. */
#define PERIOD_NS (TN_NS_PER_MS)
#define SAVED_NS (10 * TN_NS_PER_SECOND)

enum {
    SITE_COUNT = 32768,
    EPOCH_SHIFT = 30, /* About a second. */
    DEATH_BITS = 16,
    MOST_DEATHS = (1 << DEATH_BITS) - 1
};

/* The kernel clears this in a child, however it was made. */
typedef struct process_sampler {
    _Atomic uint64_t filter[TN_FILTER_WORDS];
    tn_mutex lock;
    int process_id; /* Zero until the maps are set up. */
    tn_map samples; /* By the complement of the address, and source. */
    tn_map sharers; /* By bit of the filter: how many samples have it, beyond the first. */
    /* Threads race on these two, which changes only the cost. */
    _Atomic uint64_t spent_until_ns;
    _Atomic uint32_t sites[SITE_COUNT]; /* An epoch, and the deaths as of then. */
} process_sampler;

_Atomic uint64_t *tn_sampler_filter;
_Thread_local int64_t tn_sampler_left_bytes;
static process_sampler *sampler;
static _Thread_local uint64_t random_state;
static _Thread_local uint64_t rest_bytes; /* Of the stretch, after the picked byte. */
/* Set while this thread has the lock, which a signal handler must not wait for. */
static _Thread_local volatile bool is_inside;

static uint64_t random_below(uint64_t bound) {
    if (random_state == 0) {
        random_state = tn_hash_add(tn_os_now_ns(), (uintptr_t)&random_state);
    }
    return (tn_hash_add(0, ++random_state) >> 32) * bound >> 32;
}

static void pick_next(void) {
    uint64_t offset_bytes = random_below(TN_SAMPLE_GAP_BYTES);
    tn_sampler_left_bytes += (int64_t)(rest_bytes + offset_bytes);
    rest_bytes = TN_SAMPLE_GAP_BYTES - offset_bytes;
}

/* The first stage. An object as long as a stretch stands for itself, and is not counted. */
static uint64_t count_picked_bytes(size_t size) {
    if (rest_bytes == 0) {
        pick_next();
    }
    if (size >= TN_SAMPLE_GAP_BYTES) {
        tn_sampler_left_bytes += (int64_t)size;
        return size;
    }
    uint64_t estimate_bytes = 0;
    for (; tn_sampler_left_bytes < 0; estimate_bytes += TN_SAMPLE_GAP_BYTES) {
        pick_next();
    }
    return estimate_bytes;
}

/* Tells places in the program apart well enough, at a fraction of the cost of a stack. */
static uint32_t guess_site(size_t size) {
    tn_python_frame frame = {0};
    const void *limit = NULL;
    tn_python_capture(&frame, 1, &limit);
    uint64_t hash = tn_hash_add((uintptr_t)frame.code, (uint64_t)frame.instruction << 48);
    return tn_hash_add(hash, (uintptr_t)&frame << 8 | tn_floor_log2(size | 1)) % SITE_COUNT;
}

/* They halve with each epoch. */
static uint32_t count_deaths(uint32_t site, uint64_t now_ns) {
    uint32_t state = atomic_load_explicit(&sampler->sites[site], memory_order_relaxed);
    uint16_t age = (uint16_t)((now_ns >> EPOCH_SHIFT) - (state >> DEATH_BITS));
    return (state & MOST_DEATHS) >> tn_min(age, DEATH_BITS);
}

static void note_death(uint32_t site) {
    uint64_t now_ns = tn_os_now_ns();
    uint64_t count = tn_min(count_deaths(site, now_ns) + 1, MOST_DEATHS);
    atomic_store_explicit(&sampler->sites[site],
                          (uint32_t)(now_ns >> EPOCH_SHIFT << DEATH_BITS | count),
                          memory_order_relaxed);
}

tn_draw tn_sampler_draw(size_t size) {
    tn_draw draw = {.estimate_bytes = count_picked_bytes(size)};
    if (draw.estimate_bytes == 0) {
        return draw;
    }
    draw.site = guess_site(size);
    uint64_t now_ns = tn_os_now_ns();
    uint64_t spent_ns = atomic_load_explicit(&sampler->spent_until_ns, memory_order_relaxed);
    if (spent_ns > now_ns + SAVED_NS) {
        uint64_t factor = tn_min(1 + count_deaths(draw.site, now_ns),
                                 tn_max(MOST_ESTIMATE_BYTES / draw.estimate_bytes, 1));
        draw.estimate_bytes *= random_below(factor) == 0 ? factor : 0;
    }
    if (draw.estimate_bytes != 0) {
        spent_ns = tn_min(tn_max(spent_ns, now_ns), now_ns + SAVED_NS + 8 * PERIOD_NS) + PERIOD_NS;
        atomic_store_explicit(&sampler->spent_until_ns, spent_ns, memory_order_relaxed);
    }
    return draw;
}

static bool lock(void) {
    if (is_inside) {
        return false;
    }
    is_inside = true;
    tn_mutex_lock(&sampler->lock);
    if (sampler->process_id == 0) {
        sampler->process_id = getpid();
        sampler->samples = (tn_map)TN_PAGE_MAP_OF(tn_chosen);
        sampler->sharers = (tn_map)TN_PAGE_MAP_OF(uint32_t);
    }
    return true;
}

static void unlock(void) {
    tn_mutex_unlock(&sampler->lock);
    is_inside = false;
}

static bool add_to_filter(const void *object) {
    size_t bit = tn_sampler_bit_of(object);
    if (!tn_sampler_may_hold(object)) {
        sampler->filter[bit / 64] |= UINT64_C(1) << bit % 64;
        return true;
    }
    uint32_t *count = tn_map_reach(&sampler->sharers, (tn_key){bit, 0});
    return count != NULL && ++*count != 0;
}

static void remove_from_filter(const void *object) {
    size_t bit = tn_sampler_bit_of(object);
    uint32_t *count = tn_map_find(&sampler->sharers, (tn_key){bit, 0});
    if (count == NULL) {
        sampler->filter[bit / 64] &= ~(UINT64_C(1) << bit % 64);
    } else if (--*count == 0) {
        tn_map_remove(&sampler->sharers, count);
    }
}

/* The address is known already if its free was not seen. */
static bool add(tn_sample_source source, void *object, tn_chosen chosen) {
    size_t old_count = sampler->samples.count;
    tn_chosen *place = tn_map_reach(&sampler->samples, (tn_key){~(uintptr_t)object, source});
    if (place == NULL) {
        return false;
    }
    *place = chosen;
    if (sampler->samples.count == old_count || add_to_filter(object)) {
        return true;
    }
    tn_map_remove(&sampler->samples, place);
    return false;
}

void tn_sampler_keep(tn_sample_source source, void *object, size_t size, tn_draw draw) {
    int saved_errno = errno;
    if (object != NULL && draw.estimate_bytes != 0 && !tn_heap_is_interrupted() && lock()) {
        bool is_added = add(source, object, (tn_chosen){size, draw});
        unlock();
        if (is_added) {
            tn_recorder_sample_made((uintptr_t)object, size, draw.estimate_bytes);
        }
    }
    errno = saved_errno;
}

tn_chosen tn_sampler_release(tn_sample_source source, void *object) {
    tn_chosen released = {0};
    if (sampler == NULL || !tn_sampler_may_hold(object) || !lock()) {
        return released;
    }
    int saved_errno = errno;
    tn_chosen *found = tn_map_find(&sampler->samples, (tn_key){~(uintptr_t)object, source});
    if (found != NULL) {
        released = *found;
        tn_map_remove(&sampler->samples, found);
        remove_from_filter(object);
    }
    unlock();
    if (found != NULL) {
        note_death(released.draw.site);
        tn_recorder_object_released(TN_OBJECT_SMALL, (uintptr_t)object);
    }
    errno = saved_errno;
    return released;
}

void tn_sampler_visit(void (*visit)(void *context, void *object, size_t size), void *context) {
    if (sampler == NULL || !lock()) {
        return;
    }
    size_t cursor = 0;
    for (const tn_chosen *each; (each = tn_map_next(&sampler->samples, &cursor)) != NULL;) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the table holds addresses as numbers. */
        visit(context, (void *)~tn_map_key_of(each).id, each->size);
    }
    unlock();
}

static void after_fork_in_child(void) {
    /* Emulators may accept MADV_WIPEONFORK and ignore it. */
    if (sampler->process_id != 0 && sampler->process_id != getpid()) {
        memset(sampler, 0, sizeof *sampler);
    }
    random_state = 0;
}

bool tn_sampler_start(void) {
    process_sampler *made = tn_os_table_allocate(sizeof *made);
    if (made == NULL) {
        return false;
    }
    madvise(made, sizeof *made, MADV_WIPEONFORK);
    tn_sampler_filter = made->filter;
    sampler = made;
    pthread_atfork(NULL, NULL, after_fork_in_child);
    return true;
}
