#include "churn.h"

#include <errno.h>
#include <stdlib.h>

static void empty(churn_slot *slot) {
    CHECK(has_stamp(slot->block, slot->size_bytes, slot->tag));
    free(slot->block);
    *slot = (churn_slot){0};
}

/* Puts a block of another size in the slot. NULL if refused; the slot is then empty or as it was.
 */
static void *replace(churn_slot *slot, size_t size_bytes, size_t method) {
    if (method == 0) {
        size_t kept_bytes = size_bytes < slot->size_bytes ? size_bytes : slot->size_bytes;
        void *block = realloc(slot->block, size_bytes);
        CHECK(block == NULL || has_stamp(block, kept_bytes, slot->tag));
        return block;
    }
    empty(slot);
    if (method == 1) {
        void *block = calloc(1, size_bytes);
        CHECK(block == NULL || is_zero(block, size_bytes));
        return block;
    }
    return malloc(size_bytes);
}

void churn_run(churn *state, unsigned step_count) {
    for (unsigned step = 0; step < step_count; step++) {
        uint64_t *seed = &state->seed;
        churn_slot *slot = &state->slots[random_between(seed, 0, COUNT_OF(state->slots) - 1)];
        /* One size in three is near the size at which the pool takes over. */
        size_t high_bytes = random_between(seed, 0, 2) == 0 ? 128 * KIB : state->largest_bytes;
        size_t size_bytes = random_between(seed, 1, high_bytes);
        errno = 0;
        void *block = replace(slot, size_bytes, random_between(seed, 0, 4));
        if (block == NULL) {
            CHECK(errno == ENOMEM);
            state->refusal_count++;
            continue;
        }
        *slot = (churn_slot){block, size_bytes, (unsigned)random_between(seed, 0, 250)};
        stamp(block, size_bytes, slot->tag);
    }
}

void churn_finish(churn *state) {
    for (size_t at = 0; at < COUNT_OF(state->slots); at++) {
        empty(&state->slots[at]);
    }
}
