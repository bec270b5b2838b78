#include "tools/report/against/changes.h"

#include <math.h>

enum {
    UNEXPLAINED_DIVISOR = 50
};

static const tn_holding *high_of(const tn_line *line) {
    static const tn_holding nothing = {0};
    return line == NULL ? &nothing : &line->high;
}

static tn_change change_of(const tn_line *before, const tn_line *after) {
    return (tn_change){before, after, after != NULL ? after : before,
                       (int64_t)(high_of(after)->size_bytes - high_of(before)->size_bytes),
                       high_of(after)->variance + high_of(before)->variance};
}

/* What no line explains is known only at censuses, which catch different moments in each run. */
static bool is_census_noise(const tn_changes *changes, const tn_line *line, int64_t change_bytes) {
    return line->stack == 0 && line->side == TN_SIDE_HOST &&
           (uint64_t)llabs(change_bytes) <
               changes->after.totals[TN_SIDE_HOST].high.size_bytes / UNEXPLAINED_DIVISOR;
}

static tn_status consider(tn_changes *changes, const tn_line *before, const tn_line *after) {
    tn_change change = change_of(before, after);
    if (!tn_highs_differ(high_of(before), high_of(after)) ||
        is_census_noise(changes, change.line, change.change_bytes)) {
        return TN_OK;
    }
    return change.change_bytes > 0 ? tn_vector_push(&changes->more, change)
                                   : tn_vector_push(&changes->less, change);
}

static int compare_changes(const void *left, const void *right) {
    int64_t a = ((const tn_change *)left)->change_bytes;
    int64_t b = ((const tn_change *)right)->change_bytes;
    return a > 0 ? tn_order((uint64_t)b, (uint64_t)a) : tn_order((uint64_t)a, (uint64_t)b);
}

tn_status tn_changes_find(tn_changes *changes) {
    TN_TRY(tn_highs_match(&changes->before, &changes->after));
    for (size_t side = 0; side < TN_SIDE_COUNT; side++) {
        changes->totals[side] =
            change_of(&changes->before.totals[side], &changes->after.totals[side]);
    }
    for (uint32_t i = 0; i < changes->after.lines.count; i++) {
        const tn_line *line = &changes->after.lines.items[i];
        TN_TRY(consider(changes, line->match, line));
    }
    for (uint32_t i = 0; i < changes->before.lines.count; i++) {
        const tn_line *line = &changes->before.lines.items[i];
        TN_TRY(line->match == NULL ? consider(changes, line, NULL) : TN_OK);
    }
    tn_vector_sort(&changes->more, compare_changes);
    tn_vector_sort(&changes->less, compare_changes);
    return TN_OK;
}

void tn_changes_destroy(tn_changes *changes) {
    tn_highs_destroy(&changes->before);
    tn_highs_destroy(&changes->after);
    free(changes->more.items);
    free(changes->less.items);
}

/* What the later run lacks can only add to a rise, and what the earlier lacks only take from it. */
tn_outcome tn_changes_gate(const tn_changes *changes, uint64_t bound_bytes) {
    bool is_in_doubt = changes->before.has_gaps || changes->after.has_gaps;
    for (size_t side = 0; side < TN_SIDE_COUNT; side++) {
        const tn_change *total = &changes->totals[side];
        double excess_bytes = (double)total->change_bytes - (double)bound_bytes;
        if (excess_bytes > 2 * sqrt(total->variance) && !changes->before.has_gaps) {
            return TN_GROWING;
        }
        is_in_doubt |= excess_bytes > 0;
    }
    return is_in_doubt ? TN_CANNOT_TELL : TN_NOT_GROWING;
}
