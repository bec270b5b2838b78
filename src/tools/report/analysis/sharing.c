/* What `tenure run --share` would probably save.
 *
 * A recording holds no contents. But workers that have loaded the same model hold the same number
 * of blocks of each size from the same line, which leaks and passing blocks seldom do. */
#include "tools/report/analysis/passes.h"

/* One process's blocks of one line and size. */
typedef struct lot {
    uint32_t owner;
    uint64_t size_bytes;
    uint64_t count;
} lot;

typedef TN_VECTOR(lot) lot_list;

static int compare_lots(const void *left, const void *right) {
    const lot *a = left;
    const lot *b = right;
    return a->owner != b->owner             ? tn_order(a->owner, b->owner)
           : a->size_bytes != b->size_bytes ? tn_order(a->size_bytes, b->size_bytes)
                                            : tn_order(a->count, b->count);
}

static tn_status add_lots(const tn_sites *sites, const tn_map *objects, lot_list *blocks,
                          lot_list *lots) {
    blocks->count = 0;
    size_t cursor = 0;
    for (const tn_live_object *each; (each = tn_map_next(objects, &cursor)) != NULL;) {
        if (tn_map_key_of(each).space == TN_OBJECT_BLOCK) {
            TN_TRY(tn_vector_push(
                blocks, (lot){sites->of_stack.items[each->stack].owner, each->size_bytes, 1}));
        }
    }
    tn_vector_sort(blocks, compare_lots);
    for (uint32_t i = 0; i < blocks->count; i++) {
        if (i > 0 && compare_lots(&blocks->items[i - 1], &blocks->items[i]) == 0) {
            tn_vector_last(lots)->count++;
        } else {
            TN_TRY(tn_vector_push(lots, blocks->items[i]));
        }
    }
    return TN_OK;
}

tn_status tn_sharing_estimate(tn_report *report, const tn_matcher *matcher) {
    lot_list blocks = {0};
    lot_list lots = {0};
    tn_status status = TN_OK;
    for (uint32_t i = 0; i < matcher->processes.count && status == TN_OK; i++) {
        status =
            report->processes.count < 2
                ? TN_OK
                : add_lots(&report->sites, &matcher->processes.items[i].objects, &blocks, &lots);
    }
    tn_vector_sort(&lots, compare_lots);
    uint64_t repeated_bytes = 0;
    for (uint32_t i = 1; i < lots.count; i++) {
        if (compare_lots(&lots.items[i - 1], &lots.items[i]) == 0) {
            repeated_bytes += lots.items[i].size_bytes * lots.items[i].count;
        }
    }
    /* A block that was never touched has nothing to save. */
    report->shareable_bytes = tn_min(repeated_bytes, report->at_end.row_bytes[TN_ROW_BLOCKS]);
    free(blocks.items);
    free(lots.items);
    return status;
}
