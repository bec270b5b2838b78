#include "memory/heap/small/spans.h"

#include <string.h>

#include "base/os/lock.h"
#include "base/os/os.h"

/* Guarded by its class's lock. */
typedef struct span {
    struct span *next; /* These two link the spans that have objects to give. */
    struct span *previous;
    uint8_t *start;
    tn_free_object *first;
    tn_free_object *last;
    uint16_t free_count;
    uint16_t capacity;
} span;

typedef struct leaf {
    _Atomic tn_unit units[TN_UNITS_PER_LEAF];
    span spans[TN_UNITS_PER_LEAF]; /* At each span's first unit. */
} leaf;

/* A span joins at the end, so that it has time to come free altogether. */
typedef struct shared_class {
    _Alignas(64) tn_spinlock lock;
    span *first;
    span *last;
} shared_class;

tn_span_map tn_spans;
static shared_class classes[TN_CLASS_COUNT];

void tn_spans_start(void) {
    /* The kernel's random bytes are also the stack guard's, so they are used only folded. */
    uint64_t random[2];
    tn_os_get_random(random);
    tn_spans.secret = ((random[0] ^ tn_os_now_ns()) * (random[1] | 1)) | UINT64_C(1) << 62;
    for (size_t size_class = 0; size_class < TN_CLASS_COUNT; size_class++) {
        tn_spans.inverses[size_class] = UINT64_MAX / tn_class_bytes(size_class) + 1;
    }
    for (size_t i = 0; i < TN_COUNT_OF(tn_spans.classes); i++) {
        tn_spans.classes[i] = (uint8_t)tn_class_compute(i * 16);
    }
}

static _Atomic tn_unit *_Atomic *place_of_leaf(uintptr_t address) {
    return &tn_spans.leaves[(address >> TN_LEAF_SHIFT) % TN_LEAF_COUNT];
}

static leaf *leaf_of(uintptr_t address) {
    return (leaf *)atomic_load_explicit(place_of_leaf(address), memory_order_acquire);
}

static size_t index_of(uintptr_t address) {
    return (address >> TN_UNIT_SHIFT) % TN_UNITS_PER_LEAF;
}

static bool make_leaf(uintptr_t address) {
    leaf *made = leaf_of(address) == NULL ? tn_os_table_allocate(sizeof *made) : NULL;
    if (made != NULL && !atomic_compare_exchange_strong(place_of_leaf(address),
                                                        &(_Atomic tn_unit *){NULL}, made->units)) {
        tn_os_table_free(made, sizeof *made);
    }
    return leaf_of(address) != NULL;
}

static void map_units(const span *self, size_t size_class, bool is_present) {
    uint32_t unit_count = tn_class_span_bytes(size_class) / TN_UNIT_BYTES;
    for (size_t i = 0; i < unit_count; i++) {
        uintptr_t address = (uintptr_t)self->start + i * TN_UNIT_BYTES;
        atomic_store_explicit(&leaf_of(address)->units[index_of(address)],
                              is_present ? (tn_unit)(size_class + 1 + 256 * i) : 0,
                              memory_order_relaxed);
    }
}

static void join(shared_class *shared, span *self) {
    self->next = NULL;
    self->previous = shared->last;
    *(shared->last == NULL ? &shared->first : &shared->last->next) = self;
    shared->last = self;
}

static void leave(shared_class *shared, span *self) {
    *(self->previous == NULL ? &shared->first : &self->previous->next) = self->next;
    *(self->next == NULL ? &shared->last : &self->next->previous) = self->previous;
}

tn_free_object *tn_spans_add(size_t size_class, uint8_t *start) {
    uintptr_t address = (uintptr_t)start;
    uint32_t size_bytes = tn_class_bytes(size_class);
    uint32_t span_bytes = tn_class_span_bytes(size_class);
    if (!make_leaf(address) || !make_leaf(address + span_bytes - 1)) {
        return NULL;
    }
    span *self = &leaf_of(address)->spans[index_of(address)];
    *self = (span){.start = start, .capacity = (uint16_t)(span_bytes / size_bytes)};
    map_units(self, size_class, true);
    /* What is left at the end gets a mark too, so that it cannot be freed. */
    for (uint32_t at = 0; at < span_bytes; at += size_bytes) {
        bool has_next = at + 2 * size_bytes <= span_bytes;
        *(tn_free_object *)(start + at) = (tn_free_object){
            has_next ? (void *)(start + at + size_bytes) : NULL, tn_object_mark(start + at)};
    }
    return (void *)start;
}

tn_free_object *tn_spans_take(size_t size_class, uint32_t count) {
    shared_class *shared = &classes[size_class];
    tn_free_object *list = NULL;
    tn_spinlock_lock(&shared->lock);
    for (span *self = shared->first; self != NULL && count > 0; self = shared->first) {
        self->last->next = list;
        list = self->first;
        count -= tn_min(count, self->free_count);
        self->free_count = 0;
        leave(shared, self);
    }
    tn_spinlock_unlock(&shared->lock);
    return list;
}

tn_free_object *tn_spans_give(size_t size_class, tn_free_object *first, uint32_t count,
                              tn_surplus *surplus) {
    shared_class *shared = &classes[size_class];
    uint32_t left = count;
    tn_spinlock_lock(&shared->lock);
    while (first != NULL && left > 0) {
        size_t unit = tn_unit_of(first);
        if (unit == 0 || tn_unit_class(unit) != size_class) {
            surplus->is_damaged = true;
            first = NULL;
            break;
        }
        uintptr_t start =
            tn_round_down((uintptr_t)first, TN_UNIT_BYTES) - unit / 256 * TN_UNIT_BYTES;
        span *self = &leaf_of(start)->spans[index_of(start)];
        /* Neighbours in a list often share a span. */
        tn_free_object *last = first;
        uint32_t run = 1;
        uint32_t longest = tn_min(left, self->capacity);
        for (; ((uintptr_t)last->next ^ (uintptr_t)first) < TN_UNIT_BYTES && run < longest; run++) {
            last = last->next;
        }
        tn_free_object *rest = last->next;
        if (self->free_count == 0) {
            join(shared, self);
        }
        last->next = self->free_count == 0 ? NULL : self->first;
        self->last = self->free_count == 0 ? last : self->last;
        self->first = first;
        self->free_count += run;
        left -= run;
        if (self->free_count == self->capacity) {
            leave(shared, self);
            map_units(self, size_class, false);
            tn_free_object *head = (void *)self->start;
            head->next = surplus->empty_spans;
            surplus->empty_spans = head;
        }
        first = rest;
    }
    tn_spinlock_unlock(&shared->lock);
    surplus->given_bytes += (uint64_t)(count - left) * tn_class_bytes(size_class);
    return first;
}

size_t tn_spans_measure_leaf(void) {
    return sizeof(leaf);
}

void tn_spans_lock(void) {
    for (size_t size_class = 0; size_class < TN_CLASS_COUNT; size_class++) {
        tn_spinlock_lock(&classes[size_class].lock);
    }
}

void tn_spans_unlock(void) {
    for (size_t size_class = 0; size_class < TN_CLASS_COUNT; size_class++) {
        tn_spinlock_unlock(&classes[size_class].lock);
    }
}
