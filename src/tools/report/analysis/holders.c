#include "tools/report/analysis/passes.h"

void tn_holders_destroy(tn_holders_pass *pass) {
    free(pass->holdings.items);
    free(pass->positions.items);
    free(pass->owners.items);
}

static uint64_t index_of(uint32_t stack, uint32_t kind) {
    return (uint64_t)stack * TN_OBJECT_KIND_COUNT + kind;
}

uint64_t tn_holders_count(const tn_holders_pass *pass, uint32_t stack, uint32_t kind) {
    uint64_t index = index_of(stack, kind);
    uint32_t position = index < pass->positions.count ? pass->positions.items[index] : 0;
    return position == 0 ? 0 : pass->holdings.items[position - 1].size_bytes;
}

static tn_status count_object(tn_holders_pass *pass, const tn_record *record) {
    uint64_t index = index_of(record->object.stack, record->object.kind);
    TN_TRY(tn_vector_reach(&pass->positions, index + 1));
    uint32_t *position = &pass->positions.items[index];
    if (*position == 0) {
        TN_TRY(tn_vector_push(&pass->holdings, (tn_holding){.holder = record->object.stack,
                                                            .kind = record->object.kind}));
        *position = pass->holdings.count;
    }
    tn_holding *holding = &pass->holdings.items[*position - 1];
    tn_holding_take(holding, record);
    if (holding->size_bytes == 0) {
        *holding = pass->holdings.items[--pass->holdings.count];
        pass->positions.items[index_of(holding->holder, holding->kind)] = *position;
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

static void find_holders(tn_holders_pass *pass, const tn_sites *sites, tn_holders *out_holders) {
    const tn_holding *first = pass->holdings.items;
    for (uint32_t i = 0; i < pass->holdings.count; i++) {
        uint32_t owner = sites->of_stack.items[first[i].holder].owner;
        pass->owners.items[owner].holder = owner;
        pass->owners.items[owner].size_bytes += first[i].size_bytes;
        pass->owners.items[owner].count += first[i].count;
        pass->owners.items[owner].variance += first[i].variance;
    }
    tn_holding totals[TN_MOST_OWNERS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < pass->holdings.count; i++) {
        tn_holding *total = &pass->owners.items[sites->of_stack.items[first[i].holder].owner];
        if (total->size_bytes != 0) {
            rank(totals, &count, TN_MOST_OWNERS, *total);
            *total = (tn_holding){0};
        }
    }
    *out_holders = (tn_holders){.owner_count = count};
    for (uint32_t place = 0; place < count; place++) {
        out_holders->owners[place].total = totals[place];
    }
    for (uint32_t i = 0; i < pass->holdings.count; i++) {
        for (tn_owner *owner = out_holders->owners; owner < out_holders->owners + count; owner++) {
            if (owner->total.holder == sites->of_stack.items[first[i].holder].owner) {
                rank(owner->stacks, &owner->stack_count, TN_MOST_OWNER_STACKS, first[i]);
                owner->total.kind = owner->stacks[0].kind;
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

static tn_status copy_holdings(const tn_holders_pass *pass, tn_holdings *out_holdings) {
    out_holdings->count = 0;
    for (uint32_t i = 0; i < pass->holdings.count; i++) {
        TN_TRY(tn_vector_push(out_holdings, pass->holdings.items[i]));
    }
    return TN_OK;
}

static tn_status take_moment(tn_holders_pass *pass, tn_report *report, const tn_matcher *matcher) {
    uint64_t now = matcher->record_count;
    uint32_t first_moment = pass->next_moment;
    while (report->moment_holders != NULL && pass->next_moment < report->moments.count &&
           report->moments.items[pass->next_moment].record_count <= now) {
        find_holders(pass, &report->sites, &report->moment_holders[pass->next_moment++]);
    }
    bool is_peak = now == report->at_peak.record_count;
    bool is_end = now == report->at_end.record_count;
    if (is_peak) {
        find_holders(pass, &report->sites, &report->peak_holders);
        TN_TRY(copy_holdings(pass, &report->peak_holdings));
        TN_TRY(report->options.for_page ? list_blocks(report, matcher) : TN_OK);
    }
    if (is_end) {
        find_holders(pass, &report->sites, &report->end_holders);
        TN_TRY(tn_sharing_estimate(report, matcher));
        TN_TRY(copy_holdings(pass, &report->end_holdings));
    }
    const tn_report_options *options = &report->options;
    return options->on_holdings != NULL && (is_peak || is_end || pass->next_moment > first_moment)
               ? options->on_holdings(options->context, report, now, pass->holdings.items,
                                      pass->holdings.count)
               : TN_OK;
}

tn_status tn_holders_take(tn_holders_pass *pass, tn_report *report, const tn_matcher *matcher,
                          const tn_record *record) {
    if (pass->owners.count < report->sites.owners.count) {
        TN_TRY(tn_vector_reach(&pass->owners, report->sites.owners.count));
    }
    if (tn_record_is_object(record) && tn_kind_is_host(record->object.kind) &&
        record->object.size_bytes != 0) {
        TN_TRY(count_object(pass, record));
    }
    return take_moment(pass, report, matcher);
}
