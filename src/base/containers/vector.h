/* Arrays that grow. The pool never uses them, since they call malloc. */
#ifndef TN_BASE_CONTAINERS_VECTOR_H
#define TN_BASE_CONTAINERS_VECTOR_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"

/* Starts zeroed. The owner frees `items`. */
#define TN_VECTOR(type)                                                                            \
    struct {                                                                                       \
        type *items;                                                                               \
        uint32_t count;                                                                            \
        uint32_t capacity;                                                                         \
    }

/* Makes `count` at least `wanted`; new items are zeroed. Items may move. Gives a status. */
#define tn_vector_reach(vector, wanted)                                                            \
    tn_vector_grow(&(vector)->items, &(vector)->count, &(vector)->capacity,                        \
                   sizeof *(vector)->items, (wanted))

/* Adds one zeroed item, which is then tn_vector_last. */
#define tn_vector_extend(vector) tn_vector_reach(vector, (vector)->count + UINT64_C(1))

#define tn_vector_last(vector) (&(vector)->items[(vector)->count - 1])

/* Adds an item at the end. Gives a status. The value is worked out after `count` has risen. */
#define tn_vector_push(vector, ...)                                                                \
    (tn_vector_extend(vector) == TN_OK ? (*tn_vector_last(vector) = (__VA_ARGS__), TN_OK)          \
                                       : TN_OUT_OF_MEMORY)

#define tn_vector_sort(vector, compare)                                                            \
    ((vector)->count > 1                                                                           \
         ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, (compare))             \
         : (void)0)

/* `items_field` is the address of a pointer to any type. */
TN_MUST_CHECK tn_status tn_vector_grow(void *items_field, uint32_t *count, uint32_t *capacity,
                                       size_t item_bytes, uint64_t wanted);

/* For comparison functions: -1, 0 or 1. */
static inline int tn_order(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

#endif
