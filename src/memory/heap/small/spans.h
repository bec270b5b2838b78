/* Small objects, in spans that each hold one class. Threads share the spans, under a lock for each
 * class, and take and give objects in lists. A span whose objects have all come back is handed to
 * the caller at once, so its pages can serve anything.
 *
 * A map gives the class of any address without a lock. A free object carries a mark, made from its
 * address and a secret, by which a second free is known wherever the object then lies. */
#ifndef TN_MEMORY_HEAP_SMALL_SPANS_H
#define TN_MEMORY_HEAP_SMALL_SPANS_H

#include <stdatomic.h>

#include "memory/heap/small/classes.h"

#pragma GCC visibility push(hidden)

typedef struct __attribute__((may_alias)) tn_free_object {
    struct tn_free_object *next;
    uintptr_t mark;
} tn_free_object;

/* What giving objects back leaves for the caller. */
typedef struct tn_surplus {
    tn_free_object *empty_spans; /* Linked at their starts. */
    uint64_t given_bytes;
    bool is_damaged; /* A link led astray: the program wrote to an object after freeing it. */
} tn_surplus;

enum {
    TN_LEAF_SHIFT = 30,
    TN_LEAF_COUNT = 1 << (48 - TN_LEAF_SHIFT),
    TN_UNITS_PER_LEAF = 1 << (TN_LEAF_SHIFT - TN_UNIT_SHIFT)
};

/* Zero outside spans. Otherwise one more than the class, plus 256 for each earlier unit of the
 * span.
 */
typedef uint16_t tn_unit;

typedef struct tn_span_map {
    uintptr_t secret;
    uint64_t inverses[TN_CLASS_COUNT]; /* 2^64 over each size, rounded up. */
    uint8_t classes[TN_MOST_SMALL_BYTES / 16 + 1];
    _Atomic tn_unit *_Atomic leaves[TN_LEAF_COUNT];
} tn_span_map;

extern tn_span_map tn_spans;

static inline size_t tn_class_of(size_t size_bytes) {
    return tn_spans.classes[(size_bytes + 15) / 16];
}

static inline size_t tn_unit_of(const void *pointer) {
    uintptr_t address = (uintptr_t)pointer;
    _Atomic tn_unit *leaf = atomic_load_explicit(
        &tn_spans.leaves[(address >> TN_LEAF_SHIFT) % TN_LEAF_COUNT], memory_order_acquire);
    return TN_UNLIKELY(leaf == NULL)
               ? 0
               : atomic_load_explicit(&leaf[(address >> TN_UNIT_SHIFT) % TN_UNITS_PER_LEAF],
                                      memory_order_relaxed);
}

static inline size_t tn_unit_class(size_t unit) {
    return unit % 256 - 1;
}

static inline uintptr_t tn_object_mark(const void *object) {
    return tn_spans.secret ^ (uintptr_t)object;
}

/* Says whether an object starts at `pointer`, which lies in `unit`, and is not free. */
static inline bool tn_object_is_live(const void *pointer, size_t unit) {
    uint64_t offset = (uintptr_t)pointer % TN_UNIT_BYTES + unit / 256 * TN_UNIT_BYTES;
    uint64_t inverse = tn_spans.inverses[tn_unit_class(unit)];
    return TN_LIKELY(offset * inverse < inverse) &&
           ((const tn_free_object *)pointer)->mark != tn_object_mark(pointer);
}

/* Once, before the rest. */
void tn_spans_start(void);

/* Adds tn_class_span_bytes of memory to a class, and takes all of it. The list is empty, and the
 * memory still the caller's, if there is no room for the map. */
tn_free_object *tn_spans_add(size_t size_class, uint8_t *start);

/* About `count` objects, or none if the class needs another span. */
tn_free_object *tn_spans_take(size_t size_class, uint32_t count);

/* Takes back up to `count` objects from the front of a list, and returns the rest. */
tn_free_object *tn_spans_give(size_t size_class, tn_free_object *first, uint32_t count,
                              tn_surplus *surplus);

/* The size of each of the map's leaves, which also hold the address of every span. */
size_t tn_spans_measure_leaf(void);

/* Around a fork. */
void tn_spans_lock(void);
void tn_spans_unlock(void);

#pragma GCC visibility pop

#endif
