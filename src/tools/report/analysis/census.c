#include "tools/report/analysis/passes.h"

void tn_census_destroy(tn_census *census) {
    free(census->holdings.items);
    free(census->positions.items);
    free(census->owners.items);
}

static tn_status count_block(tn_census *census, const tn_record *record) {
    TN_TRY(tn_vector_reach(&census->positions, record->object.stack + UINT64_C(1)));
    uint32_t *position = &census->positions.items[record->object.stack];
    if (*position == 0) {
        TN_TRY(tn_vector_extend(&census->holdings));
        tn_vector_last(&census->holdings)->holder = record->object.stack;
        *position = census->holdings.count;
    }
    tn_holding *holding = &census->holdings.items[*position - 1];
    if (record->kind == TN_RECORD_ALLOCATE) {
        holding->size_bytes += record->object.size_bytes;
        holding->count += tn_record_count_objects(record);
        return TN_OK;
    }
    holding->size_bytes -= record->object.size_bytes;
    holding->count -= tn_record_count_objects(record);
    if (holding->count == 0) {
        *holding = census->holdings.items[--census->holdings.count];
        census->positions.items[holding->holder] = *position;
        *position = 0;
    }
    return TN_OK;
}

/* Puts `next` into a list of the largest, if it belongs there. */
static void rank(tn_holding *list, uint32_t *count, uint32_t capacity, tn_holding next) {
    uint32_t at = *count < capacity ? (*count)++ : capacity;
    for (; at > 0 && list[at - 1].size_bytes < next.size_bytes; at--) {
        if (at < capacity) {
            list[at] = list[at - 1];
        }
    }
    if (at < capacity) {
        list[at] = next;
    }
}

static void find_holders(tn_census *census, const tn_sites *sites, tn_holders *out_holders) {
    const tn_holding *first = census->holdings.items;
    for (uint32_t i = 0; i < census->holdings.count; i++) {
        uint32_t owner = sites->of_stack.items[first[i].holder].owner;
        census->owners.items[owner].holder = owner;
        census->owners.items[owner].size_bytes += first[i].size_bytes;
        census->owners.items[owner].count += first[i].count;
    }
    tn_holding totals[TN_MOST_OWNERS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < census->holdings.count; i++) {
        tn_holding *total = &census->owners.items[sites->of_stack.items[first[i].holder].owner];
        if (total->count != 0) {
            rank(totals, &count, TN_MOST_OWNERS, *total);
            *total = (tn_holding){0};
        }
    }
    *out_holders = (tn_holders){.owner_count = count};
    for (uint32_t place = 0; place < count; place++) {
        out_holders->owners[place].total = totals[place];
    }
    for (uint32_t i = 0; i < census->holdings.count; i++) {
        for (tn_owner *owner = out_holders->owners; owner < out_holders->owners + count; owner++) {
            if (owner->total.holder == sites->of_stack.items[first[i].holder].owner) {
                rank(owner->stacks, &owner->stack_count, TN_MOST_OWNER_STACKS, first[i]);
                break;
            }
        }
    }
}

static int compare_blocks(const void *left, const void *right) {
    const tn_block *a = left;
    const tn_block *b = right;
    return a->process != b->process ? tn_order(a->process, b->process)
                                    : tn_order(a->address, b->address);
}

static tn_status list_blocks(tn_report *report, const tn_matcher *matcher) {
    for (uint32_t process = 0; process < matcher->processes.count; process++) {
        const tn_map *objects = &matcher->processes.items[process].objects;
        size_t cursor = 0;
        for (const tn_live_object *each; (each = tn_map_next(objects, &cursor)) != NULL;) {
            tn_key key = tn_map_key_of(each);
            if (key.space == TN_OBJECT_BLOCK) {
                TN_TRY(tn_vector_push(&report->peak_blocks,
                                      (tn_block){key.id, each->size_bytes, each->stack, process}));
            }
        }
    }
    tn_vector_sort(&report->peak_blocks, compare_blocks);
    return TN_OK;
}

tn_status tn_census_take(tn_census *census, tn_report *report, const tn_matcher *matcher,
                         const tn_record *record) {
    if ((record->kind == TN_RECORD_ALLOCATE || record->kind == TN_RECORD_FREE) &&
        record->object.kind == TN_OBJECT_BLOCK) {
        TN_TRY(tn_sites_reach(&report->sites, record->object.stack));
        if (census->owners.count < report->sites.owners.count) {
            TN_TRY(tn_vector_reach(&census->owners, report->sites.owners.count));
        }
        TN_TRY(count_block(census, record));
    }
    bool for_page = report->moment_holders != NULL;
    while (for_page && census->next_moment < report->moments.count &&
           report->moments.items[census->next_moment].record_count <= matcher->record_count) {
        find_holders(census, &report->sites, &report->moment_holders[census->next_moment++]);
    }
    if (matcher->record_count != report->peak_record_count) {
        return TN_OK;
    }
    find_holders(census, &report->sites, &report->peak_holders);
    return for_page ? list_blocks(report, matcher) : TN_OK;
}
