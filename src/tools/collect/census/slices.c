#include "tools/collect/census/slices.h"

#include <math.h>

#include "base/containers/vector.h"

typedef struct amount {
    uint64_t size_bytes;
    double variance;
} amount;

typedef struct slice {
    uint64_t id;
    amount so_far; /* With all slices below it. */
} slice;

typedef struct pile {
    TN_VECTOR(slice) slices;
    amount measured;
} pile;

tn_status tn_slices_count(tn_slices *slices, tn_object_kind kind, uint32_t stack,
                          uint64_t size_bytes, double variance) {
    if (slices->piles.slot_words == 0) {
        slices->piles = TN_MAP_OF(pile);
    }
    pile *found = tn_map_reach(&slices->piles, (tn_key){stack, kind});
    TN_TRY_MEMORY(found);
    found->measured.size_bytes += size_bytes;
    found->measured.variance += variance;
    return TN_OK;
}

static amount height_of(const pile *each) {
    return each->slices.count == 0 ? (amount){0} : tn_vector_last(&each->slices)->so_far;
}

static tn_status settle(tn_slices *slices, pile *each, tn_record_taker take, void *context) {
    tn_key key = tn_map_key_of(each);
    tn_record record = {.kind = TN_RECORD_FREE, .object.kind = (tn_object_kind)key.space};
    amount wanted = each->measured;
    each->measured = (amount){0};
    while (height_of(each).size_bytes > wanted.size_bytes) {
        record.object.id = each->slices.items[--each->slices.count].id;
        take(context, record);
    }
    amount below = height_of(each);
    if (below.size_bytes == wanted.size_bytes) {
        return TN_OK;
    }
    wanted.variance = fmax(wanted.variance, below.variance);
    TN_TRY(tn_vector_push(&each->slices, (slice){++slices->last_id, wanted}));
    record.kind = TN_RECORD_ALLOCATE;
    record.object.id = slices->last_id;
    record.object.stack = (uint32_t)key.id;
    record.object.size_bytes = wanted.size_bytes - below.size_bytes;
    record.object.error_bytes = (uint64_t)sqrt(wanted.variance - below.variance);
    take(context, record);
    return TN_OK;
}

tn_status tn_slices_settle(tn_slices *slices, tn_record_taker take, void *context) {
    size_t cursor = 0;
    for (pile *each; (each = tn_map_next(&slices->piles, &cursor)) != NULL;) {
        TN_TRY(settle(slices, each, take, context));
    }
    return TN_OK;
}

void tn_slices_abandon(tn_slices *slices) {
    size_t cursor = 0;
    for (pile *each; (each = tn_map_next(&slices->piles, &cursor)) != NULL;) {
        each->measured = (amount){0};
    }
}

tn_status tn_slices_drop_empty(tn_slices *slices) {
    TN_VECTOR(tn_key) empty = {0};
    tn_status status = TN_OK;
    size_t cursor = 0;
    for (pile *each; status == TN_OK && (each = tn_map_next(&slices->piles, &cursor)) != NULL;) {
        status = each->slices.count == 0 ? tn_vector_push(&empty, tn_map_key_of(each)) : TN_OK;
    }
    for (uint32_t i = 0; i < empty.count; i++) {
        pile *each = tn_map_find(&slices->piles, empty.items[i]);
        free(each->slices.items);
        tn_map_remove(&slices->piles, each);
    }
    free(empty.items);
    return status;
}

void tn_slices_clear(tn_slices *slices) {
    size_t cursor = 0;
    for (pile *each; (each = tn_map_next(&slices->piles, &cursor)) != NULL;) {
        free(each->slices.items);
    }
    tn_map_clear(&slices->piles);
}
