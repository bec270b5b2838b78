/* Sampling has two stages, and each gives an object a known chance, so the estimates are unbiased.
 *
 * First, one byte is picked at random in each stretch of TN_SAMPLE_GAP_BYTES that a thread
 * allocates. The object that holds it is a candidate, and stands for the whole stretch.
 *
 * A stack takes microseconds, so a busy program cannot afford one for each candidate. Each site has
 * a score, which is positive only while nearly all of its samples die. Past an allowance,
 * candidates are thinned by that score times the debt, and the rest stand for more. So the rate
 * settles at the allowance, and a site whose objects stay, as a leak's do, is never thinned. */
#include "agent/events/sampler.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "agent/events/recorder.h"
#include "base/arithmetic.h"
#include "base/containers/map.h"
#include "base/os/lock.h"
#include "base/os/os.h"
#include "base/stacks/python.h"
#include "memory/heap/figures.h"
#include "memory/heap/heap.h"

#define MOST_ESTIMATE_BYTES (1024 * TN_KIB)
/* The allowance: a sample in each period, which can be saved up for a while. */
#define PERIOD_NS (4 * TN_NS_PER_MS)
#define SAVED_NS (10 * TN_NS_PER_SECOND)
#define MOST_DEBT_NS TN_NS_PER_SECOND
#define PROMISE_BYTES (INT64_C(1) << 60)
#define DEBT_UNIT_NS (MOST_DEBT_NS / 16)

enum {
    SITE_COUNT = 32768,
    SITE_FRAMES = 48,
    EPOCH_SHIFT = 32, /* About four seconds. */
    BIRTH_POINTS = -8,
    DEATH_POINTS = 9,
    /* So that a few early deaths do not thin a site that keeps much of what it makes. */
    FIRST_SCORE = -16,
    LEAST_SCORE = -256,
    MOST_SCORE = 16384
};

typedef struct site_score {
    _Alignas(4) uint16_t epoch;
    int16_t points; /* As of then, less FIRST_SCORE. */
} site_score;

/* The kernel clears this in a child, however it was made. */
typedef struct process_sampler {
    _Atomic uint64_t filter[TN_FILTER_WORDS];
    tn_mutex lock;
    int process_id; /* Zero until the maps are set up. */
    tn_map samples; /* By the complement of the address, and source. */
    tn_map sharers; /* By bit of the filter: how many samples have it, beyond the first. */
    /* Threads race on these two, which changes only the cost. */
    _Atomic uint64_t spent_until_ns;
    _Atomic site_score sites[SITE_COUNT];
} process_sampler;

_Atomic uint64_t *tn_sampler_filter;
_Thread_local int64_t tn_sampler_left_bytes;
static process_sampler *sampler;
static _Thread_local uint64_t random_state;
static _Thread_local uint64_t rest_bytes; /* Of the stretch, after the picked byte. */
static _Thread_local tn_draw promised;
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
    tn_python_frame frames[SITE_FRAMES];
    const void *limit = NULL;
    uint64_t hash = (uintptr_t)frames << 8 | tn_floor_log2(size | 1);
    for (size_t i = tn_python_capture(frames, SITE_FRAMES, &limit); i-- > 0;) {
        hash = hash * 33 + (uintptr_t)frames[i].code + (uint64_t)frames[i].instruction;
    }
    return tn_hash_add(0, hash) % SITE_COUNT;
}

static uint64_t read_coarse_clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * TN_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* With each epoch a high score goes halfway to zero, and a low one halfway to the first. */
static int read_score(uint32_t site, uint64_t now_ns) {
    site_score score = atomic_load_explicit(&sampler->sites[site], memory_order_relaxed);
    uint16_t age = (uint16_t)((now_ns >> EPOCH_SHIFT) - score.epoch);
    int points = score.points + FIRST_SCORE;
    if (age == 0 || (points <= 0 && points >= FIRST_SCORE)) {
        return points;
    }
    int rest = points > 0 ? 0 : FIRST_SCORE;
    return rest + (points - rest) / (1 << tn_min(age, 16));
}

static void add_to_score(uint32_t site, uint64_t now_ns, int points) {
    points += read_score(site, now_ns);
    points = points < LEAST_SCORE ? LEAST_SCORE : points > MOST_SCORE ? MOST_SCORE : points;
    site_score score = {(uint16_t)(now_ns >> EPOCH_SHIFT), (int16_t)(points - FIRST_SCORE)};
    atomic_store_explicit(&sampler->sites[site], score, memory_order_relaxed);
}

void tn_sampler_promise(tn_draw draw) {
    tn_sampler_left_bytes += promised.estimate_bytes != 0 ? PROMISE_BYTES : 0;
    tn_sampler_left_bytes -= draw.estimate_bytes != 0 ? PROMISE_BYTES : 0;
    promised = draw;
}

tn_draw tn_sampler_draw(size_t size) {
    tn_draw draw = promised;
    if (draw.estimate_bytes != 0) {
        tn_sampler_left_bytes += (int64_t)size;
        tn_sampler_promise((tn_draw){0});
        return draw;
    }
    draw.estimate_bytes = count_picked_bytes(size);
    if (draw.estimate_bytes == 0) {
        return draw;
    }
    draw.site = guess_site(size);
    uint64_t now_ns = read_coarse_clock_ns();
    uint64_t spent_ns = atomic_load_explicit(&sampler->spent_until_ns, memory_order_relaxed);
    int score = read_score(draw.site, now_ns);
    if (score > 0) {
        uint64_t factor =
            1 + (uint64_t)score * tn_excess(spent_ns, now_ns + SAVED_NS) / DEBT_UNIT_NS;
        factor = tn_min(factor, tn_max(MOST_ESTIMATE_BYTES / draw.estimate_bytes, 1));
        draw.estimate_bytes *= random_below(factor) == 0 ? factor : 0;
    }
    if (draw.estimate_bytes != 0) {
        spent_ns = tn_min(tn_max(spent_ns, now_ns) + PERIOD_NS, now_ns + SAVED_NS + MOST_DEBT_NS);
        atomic_store_explicit(&sampler->spent_until_ns, spent_ns, memory_order_relaxed);
        add_to_score(draw.site, now_ns, BIRTH_POINTS);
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
            tn_heap_publish(); /* The heap may have grown by small objects alone. */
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
        add_to_score(released.draw.site, read_coarse_clock_ns(), DEATH_POINTS);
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
