#include "tools/report/analysis/keepers.h"

#include <string.h>

#include "base/arithmetic.h"

enum {
    /* A snapshot has to have seen this part of a line's memory, */
    SEEN_DIVISOR = 8,
    /* and a keeper to have this part of what it saw. */
    SHARE_DIVISOR = 5
};

typedef struct run {
    const tn_kept_part *first;
    const tn_kept_part *end;
    uint64_t size_bytes;
    uint64_t late_bytes;
} run;

static int compare_parts(const void *left, const void *right) {
    const tn_kept_part *one = left;
    const tn_kept_part *other = right;
    return one->owner != other->owner         ? tn_order(one->owner, other->owner)
           : one->process != other->process   ? tn_order(one->process, other->process)
           : one->snapshot != other->snapshot ? tn_order(one->snapshot, other->snapshot)
           : one->device_plus_one != other->device_plus_one
               ? tn_order(one->device_plus_one, other->device_plus_one)
               : strcmp(one->chain, other->chain);
}

static tn_status add_part(tn_kept_parts *kept, tn_kept_part part, uint32_t owner) {
    part.owner = part.device_plus_one != 0 ? tn_keepers_on_gpu(owner) : owner;
    if (part.device_plus_one != 0) {
        TN_TRY(tn_vector_push(&kept->parts, part));
        part.device_plus_one = 0;
    }
    return tn_vector_push(&kept->parts, part);
}

tn_status tn_kept_parts_take(tn_kept_parts *kept, tn_sites *sites, const tn_record *record) {
    if (record->kind == TN_RECORD_NONE) {
        tn_vector_sort(&kept->parts, compare_parts);
    }
    if (record->kind != TN_RECORD_KEPT) {
        return TN_OK;
    }
    TN_TRY(tn_vector_reach(&kept->of_process, record->process + UINT64_C(1)));
    tn_snapshots *snapshots = &kept->of_process.items[record->process];
    if (record->kept.size_bytes == 0) {
        *snapshots = (tn_snapshots){snapshots->count + 1, record->kept.text};
        return TN_OK;
    }
    TN_TRY(tn_sites_reach(sites, record->kept.stack));
    const tn_site *site = &sites->of_stack.items[record->kept.stack];
    tn_kept_part part = {.process = record->process,
                         .snapshot = snapshots->count,
                         .device_plus_one = record->kept.device_plus_one,
                         .size_bytes = record->kept.size_bytes,
                         .late_bytes = record->kept.late_bytes,
                         .chain = record->kept.text};
    TN_TRY(add_part(kept, part, site->owner));
    return site->is_cell ? add_part(kept, part, TN_ALL_CELLS) : TN_OK;
}

void tn_kept_parts_destroy(tn_kept_parts *kept) {
    free(kept->parts.items);
    free(kept->of_process.items);
}

static const tn_kept_part *find_owner(const tn_kept_parts *kept, uint32_t owner) {
    uint32_t low = 0;
    for (uint32_t high = kept->parts.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (kept->parts.items[middle].owner < owner) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return kept->parts.items + low;
}

/* Beyond most of a leak, more bytes are the line's temporaries, so then the later one is better. */
static bool is_better(const run *next, const run *earlier, tn_keepers_query query) {
    bool has_most = query.is_growing && next->size_bytes >= query.size_bytes - query.size_bytes / 4;
    return has_most || next->size_bytes > earlier->size_bytes;
}

/* The snapshot that saw most of it. Workers share their code, so one can speak for another. */
static run choose_snapshot(const tn_kept_parts *kept, tn_keepers_query query) {
    run best = {0};
    const tn_kept_part *end = kept->parts.items + kept->parts.count;
    for (const tn_kept_part *at = find_owner(kept, query.owner);
         at < end && at->owner == query.owner;) {
        run next = {at, at, 0, 0};
        for (; at < end && at->owner == query.owner && at->process == next.first->process &&
               at->snapshot == next.first->snapshot &&
               at->device_plus_one == next.first->device_plus_one;
             next.end = ++at) {
            next.size_bytes += at->size_bytes;
            next.late_bytes += at->late_bytes;
        }
        int order = best.first == NULL ? 1
                                       : (next.first->process == query.process) -
                                             (best.first->process == query.process);
        /* Another process may have other numbers for its devices. */
        uint32_t device_plus_one = next.first->process == query.process ? query.device_plus_one : 0;
        if (next.first->device_plus_one == device_plus_one &&
            next.size_bytes >= query.size_bytes / SEEN_DIVISOR &&
            (order > 0 || (order == 0 && is_better(&next, &best, query)))) {
            best = next;
        }
    }
    return best;
}

/* The bytes of a chain's text that name its holder. */
static size_t measure_holder(const char *chain) {
    static const char passed[] = {TN_LINK_ATTRIBUTE, TN_LINK_CLOSURE, TN_LINK_DEFAULT, '\0'};
    const char *end = strchr(chain, '\n');
    while (end != NULL && end[1] != '\0' && strchr(passed, end[1]) != NULL) {
        end = strchr(end + 1, '\n');
    }
    return end == NULL ? strlen(chain) : (size_t)(end - chain);
}

static void insert(tn_keepers *keepers, uint64_t *weights, tn_keeper keeper, uint64_t weight) {
    uint32_t at = keepers->count;
    keepers->count += keepers->count < TN_MOST_KEEPERS;
    for (; at > 0 && weights[at - 1] < weight; at--) {
        if (at < TN_MOST_KEEPERS) {
            keepers->items[at] = keepers->items[at - 1];
            weights[at] = weights[at - 1];
        }
    }
    if (at < TN_MOST_KEEPERS) {
        keepers->items[at] = keeper;
        weights[at] = weight;
    }
}

tn_keepers tn_keepers_find(const tn_kept_parts *kept, tn_keepers_query query) {
    tn_keepers keepers = {0};
    uint64_t weights[TN_MOST_KEEPERS] = {0};
    run seen = kept->parts.count == 0 ? (run){0} : choose_snapshot(kept, query);
    bool counts_late = query.is_growing && seen.late_bytes >= seen.size_bytes / SEEN_DIVISOR;
    uint64_t least = (counts_late ? seen.late_bytes : seen.size_bytes) / SHARE_DIVISOR;
    for (const tn_kept_part *at = seen.first; at != seen.end;) {
        const char *first = at->chain;
        size_t length = measure_holder(first);
        tn_keeper keeper = {0, first};
        uint64_t weight = 0;
        uint64_t most_bytes = 0;
        for (uint64_t alike_bytes = 0;
             at != seen.end && (at->chain == first || (measure_holder(at->chain) == length &&
                                                       strncmp(at->chain, first, length) == 0));
             at++) {
            alike_bytes =
                at->size_bytes + (at != seen.first && at[-1].chain == at->chain ? alike_bytes : 0);
            keeper.chain = alike_bytes > most_bytes ? at->chain : keeper.chain;
            most_bytes = tn_max(most_bytes, alike_bytes);
            keeper.size_bytes += at->size_bytes;
            weight += counts_late ? at->late_bytes : at->size_bytes;
        }
        if (weight >= least) {
            insert(&keepers, weights, keeper, weight);
        }
    }
    return keepers;
}
