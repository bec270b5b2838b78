/* Arrays that are allocated one by one, checked once, and freed together. */
#ifndef TN_MEMORY_PLAN_MODEL_PILE_H
#define TN_MEMORY_PLAN_MODEL_PILE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

typedef struct tn_pile {
    struct tn_pile_block *newest;
    bool has_failed;
} tn_pile;

/* Zeroed memory, or NULL; call tn_pile_check before using any of it. */
void *tn_pile_take(tn_pile *pile, size_t count, size_t element_bytes);

#define TN_TAKE(pile, pointer, count) ((pointer) = tn_pile_take(pile, count, sizeof *(pointer)))

TN_MUST_CHECK tn_status tn_pile_check(const tn_pile *pile);

/* Leaves an empty pile. */
void tn_pile_free(tn_pile *pile);

/* Declares a pile that is freed on every way out of its block. */
#define TN_LOCAL_PILE(name) __attribute__((cleanup(tn_pile_free))) tn_pile name = {0}

#define tn_fail_for_plan_memory() tn_fail(TN_OUT_OF_MEMORY, "no host memory to plan the buffers")

#endif
