#include "memory/plan/model/pile.h"

#include <stdlib.h>

struct tn_pile_block {
    struct tn_pile_block *older;
    max_align_t data[];
};

void *tn_pile_take(tn_pile *pile, size_t count, size_t element_bytes) {
    struct tn_pile_block *block = calloc(1, sizeof *block + count * element_bytes);
    if (block == NULL) {
        pile->has_failed = true;
        return NULL;
    }
    block->older = pile->newest;
    pile->newest = block;
    return block->data;
}

tn_status tn_pile_check(const tn_pile *pile) {
    return pile->has_failed ? tn_fail_for_plan_memory() : TN_OK;
}

void tn_pile_free(tn_pile *pile) {
    while (pile->newest != NULL) {
        struct tn_pile_block *block = pile->newest;
        pile->newest = block->older;
        free(block);
    }
    pile->has_failed = false;
}
