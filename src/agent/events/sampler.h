/* Chooses small objects by their bytes, and follows the chosen ones until they are freed.
 * Everything here is thread-safe, keeps errno and calls no malloc. */
#ifndef TN_AGENT_EVENTS_SAMPLER_H
#define TN_AGENT_EVENTS_SAMPLER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Call once, in a process that is recorded. False if there is no memory. */
bool tn_sampler_start(void);

enum {
    TN_SAMPLE_GAP_BYTES = 16 * 1024
};

extern _Thread_local int64_t tn_sampler_left_bytes;

/* Counts a request that a machine could serve. If this is true, tn_sampler_draw must follow. */
static inline bool tn_sampler_is_due(size_t size) {
    return (tn_sampler_left_bytes -= (int64_t)size) < 0 || size >= TN_SAMPLE_GAP_BYTES;
}

typedef struct tn_draw {
    uint64_t estimate_bytes; /* What the object stands for. Zero if it is not chosen after all. */
    uint32_t site;
} tn_draw;

tn_draw tn_sampler_draw(size_t size);

/* The calling thread's next request is due, and gets this draw. A draw of zeros takes that back. */
void tn_sampler_promise(tn_draw draw);

/* CPython's allocator passes some objects on to malloc, and each lets go only of its own samples.
 */
typedef enum tn_sample_source {
    TN_SAMPLED_MALLOC,
    TN_SAMPLED_PYTHON
} tn_sample_source;

/* Records a chosen object. */
void tn_sampler_keep(tn_sample_source source, void *object, size_t size, tn_draw draw);

enum {
    TN_FILTER_WORDS = 1 << 17
};

/* A bit for each 16 bytes, which addresses 128 MiB apart share. NULL until the start. */
extern _Atomic uint64_t *tn_sampler_filter;

static inline size_t tn_sampler_bit_of(const void *object) {
    return (uintptr_t)object / 16 % ((size_t)TN_FILTER_WORDS * 64);
}

/* After the start. Rules out nearly every object that was not chosen. */
static inline bool tn_sampler_may_hold(const void *object) {
    size_t bit = tn_sampler_bit_of(object);
    return (atomic_load_explicit(&tn_sampler_filter[bit / 64], memory_order_relaxed) >> bit % 64 &
            1) != 0;
}

typedef struct tn_chosen {
    size_t size;
    tn_draw draw;
} tn_chosen;

/* Call before an object is freed, whether or not sampling has started. Zeros unless it was chosen.
 */
tn_chosen tn_sampler_release(tn_sample_source source, void *object);

/* Visits the chosen objects that are live, with a lock held: `visit` must not allocate. A forked
 * child has none, and the sampler's own memory holds no plain address. */
void tn_sampler_visit(void (*visit)(void *context, void *object, size_t size), void *context);

#pragma GCC visibility pop

#endif
