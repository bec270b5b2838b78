/* From the findings in single processes to the lists that a reader sees, and the outcome. */
#include "tools/report/analysis/passes.h"

/* A driver for the CPU takes an object's memory from the heap. That is one leak and not two, and
 * the object has the right line. */
static void drop_storage_of_objects(tn_findings *list, const tn_report *report) {
    bool has_objects = false;
    for (uint32_t i = 0; i < report->growing.count; i++) {
        has_objects |= tn_kind_is_opencl(report->growing.items[i].kind);
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        if (!has_objects || !tn_kind_is_host(list->items[i].kind) ||
            !report->sites.of_stack.items[list->items[i].stack].is_in_driver) {
            list->items[kept++] = list->items[i];
        }
    }
    list->count = kept;
}

/* By kind and line, and the largest first. */
static int compare_lines(const void *left, const void *right) {
    const tn_finding *a = left;
    const tn_finding *b = right;
    if (a->kind != b->kind) {
        return tn_order(a->kind, b->kind);
    }
    if (a->owner != b->owner) {
        return tn_order(a->owner, b->owner);
    }
    return a->level != b->level ? tn_order(b->level, a->level) : tn_order(a->process, b->process);
}

/* Workers that took each other's place never held their memory at once, so only those that ran
 * halfway through the life of the largest are added to it. */
static tn_finding merge(const tn_report *report, const tn_finding *findings, uint32_t count) {
    tn_finding sum = findings[0];
    const tn_process *largest = &report->processes.items[sum.process];
    uint64_t middle_us = largest->start_us + (largest->end_us - largest->start_us) / 2;
    for (const tn_finding *next = findings + 1; next < findings + count; next++) {
        /* A line that clearly grows in one process is taken to in the others. */
        sum.doubt = next->doubt == TN_DOUBT_NONE ? TN_DOUBT_NONE : sum.doubt;
        sum.has_stopped &= next->has_stopped;
        const tn_process *process = &report->processes.items[next->process];
        if (process->start_us > middle_us || process->end_us < middle_us) {
            sum.other_process_count++;
            continue;
        }
        /* One process may do the same on several devices. */
        const tn_finding *same = tn_object_is_gpus(sum.kind) ? findings : next;
        while (same->process != next->process) {
            same++;
        }
        sum.process_count += same == next;
        sum.spans_devices |= next->device != sum.device;
        sum.level += next->level;
        sum.count += next->count;
        sum.variance += next->variance;
        sum.level_per_minute += next->level_per_minute;
        sum.count_per_minute += next->count_per_minute;
        sum.mark = sum.mark == next->mark ? sum.mark : NULL;
        sum.marks_per_minute += next->marks_per_minute;
        sum.first_us = tn_min(sum.first_us, next->first_us);
        sum.last_us = tn_max(sum.last_us, next->last_us);
    }
    return sum;
}

/* What has a line to look at comes before what has none. */
static unsigned class_of(const tn_finding *finding) {
    return finding->kind == TN_KIND_OUTSIDE ? 2 : !tn_kind_has_size(finding->kind);
}

static int compare_importance(const void *left, const void *right) {
    const tn_finding *a = left;
    const tn_finding *b = right;
    if (class_of(a) != class_of(b)) {
        return tn_order(class_of(a), class_of(b));
    }
    return a->level != b->level ? tn_order(b->level, a->level) : tn_order(a->stack, b->stack);
}

static void merge_and_rank(tn_findings *list, const tn_report *report) {
    for (uint32_t i = 0; i < list->count; i++) {
        list->items[i].owner = report->sites.of_stack.items[list->items[i].stack].owner;
    }
    tn_vector_sort(list, compare_lines);
    uint32_t kept = 0;
    for (uint32_t from = 0, to = 0; from < list->count; from = to) {
        const tn_finding *first = &list->items[from];
        while (to < list->count && list->items[to].kind == first->kind &&
               list->items[to].owner == first->owner) {
            to++;
        }
        list->items[kept++] = merge(report, first, to - from);
    }
    list->count = kept;
    tn_vector_sort(list, compare_importance);
}

/* Nobody loads memory to hold it in these ways. */
static bool is_kept_by_mistake(const tn_keeper *keeper) {
    tn_chain chain;
    tn_chain_read(keeper->chain, &chain);
    bool is_mistake = false;
    for (const tn_step *step = chain.steps; step < chain.steps + chain.count; step++) {
        is_mistake |= step->cause == TN_CAUSE_GRAPH || step->cause == TN_CAUSE_EXCEPTION ||
                      step->cause == TN_CAUSE_LOST;
    }
    return is_mistake;
}

/* Garbage may go at the next collection, or be all that a main function left as it returned. */
static void weigh_keepers(tn_report *report) {
    for (uint32_t i = 0; i < report->growing.count; i++) {
        tn_finding *finding = &report->growing.items[i];
        tn_keepers keepers = {0};
        if (finding->kind == TN_OBJECT_BLOCK || finding->kind == TN_OBJECT_SMALL ||
            finding->kind == TN_OBJECT_CUDA) {
            keepers = tn_keepers_find(&report->kept,
                                      tn_finding_make_query(report, finding, finding->level, true));
        }
        if (keepers.count == 1 && keepers.items[0].chain[0] == TN_LINK_GARBAGE) {
            finding->doubt = TN_DOUBT_GARBAGE;
        } else if (finding->has_stopped && keepers.count > 0 && is_kept_by_mistake(keepers.items)) {
            finding->doubt = TN_DOUBT_NONE;
        }
    }
}

static bool has_levelled_elsewhere(const tn_report *report, const tn_finding *finding) {
    const tn_site *sites = report->sites.of_stack.items;
    uint64_t worked_us = report->processes.items[finding->process].clock.worked_us;
    for (uint32_t i = 0; i < report->levelled.count; i++) {
        const tn_finding *other = &report->levelled.items[i];
        if (other->kind == finding->kind && other->level >= finding->level - finding->level / 8 &&
            sites[other->stack].owner == sites[finding->stack].owner &&
            report->processes.items[other->process].clock.worked_us > worked_us) {
            return true;
        }
    }
    return false;
}

/* A young worker has had no time to show that a line levels off. An older one may have shown it. */
static void drop_warm_ups(tn_report *report) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < report->growing.count; i++) {
        const tn_finding *finding = &report->growing.items[i];
        bool is_young = finding->doubt == TN_DOUBT_UNSTEADY || finding->doubt == TN_DOUBT_LOADING;
        if (!is_young || !has_levelled_elsewhere(report, finding)) {
            report->growing.items[kept++] = *finding;
        }
    }
    report->growing.count = kept;
}

/* A program that still runs is judged as far as it has come. */
static tn_doubt find_doubt(const tn_report *report) {
    const tn_recording_info *info = tn_recording_get_info(report->recording);
    if (info->has_gaps || info->is_truncated || info->is_abandoned ||
        info->state > TN_RECORDING_COMPLETE) {
        return TN_DOUBT_GAPS;
    }
    if (report->gpu.unseen.count > 0) {
        return TN_DOUBT_GPU;
    }
    tn_doubt first = report->doubtful.count > 0 ? report->doubtful.items->doubt : TN_DOUBT_NONE;
    return report->worked_us < TN_LEAST_WORK_US && first != TN_DOUBT_LOADING ? TN_DOUBT_SHORT
                                                                             : first;
}

static tn_status set_doubtful_apart(tn_report *report) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < report->growing.count; i++) {
        if (report->growing.items[i].doubt == TN_DOUBT_NONE) {
            report->growing.items[kept++] = report->growing.items[i];
        } else {
            TN_TRY(tn_vector_push(&report->doubtful, report->growing.items[i]));
        }
    }
    report->growing.count = kept;
    return TN_OK;
}

/* Each cell's own share has stopped, but it is a part of what grows. */
static void drop_levelled_cells(tn_report *report) {
    for (uint32_t i = 0; i < report->growing.count; i++) {
        const tn_finding *whole = &report->growing.items[i];
        uint32_t kept = 0;
        for (uint32_t j = 0; j < report->levelled.count; j++) {
            const tn_finding *part = &report->levelled.items[j];
            if (!whole->spans_cells || part->process != whole->process ||
                part->kind != whole->kind || !report->sites.of_stack.items[part->stack].is_cell) {
                report->levelled.items[kept++] = *part;
            }
        }
        report->levelled.count = kept;
    }
}

tn_status tn_findings_settle(tn_report *report) {
    weigh_keepers(report);
    drop_warm_ups(report);
    drop_levelled_cells(report);
    TN_TRY(tn_gpus_settle(report));
    tn_findings *lists[] = {&report->levelled, &report->growing};
    for (size_t i = 0; i < TN_COUNT_OF(lists); i++) {
        drop_storage_of_objects(lists[i], report);
        merge_and_rank(lists[i], report);
    }
    merge_and_rank(&report->unreleased, report);
    TN_TRY(set_doubtful_apart(report));
    report->doubt = find_doubt(report);
    report->outcome = report->growing.count > 0        ? TN_GROWING
                      : report->doubt != TN_DOUBT_NONE ? TN_CANNOT_TELL
                                                       : TN_NOT_GROWING;
    /* Each process has a page or two that it has only begun to use. */
    const tn_split *end = &report->at_end;
    uint64_t stranded_bytes =
        tn_excess(end->row_bytes[TN_ROW_STRANDED], 2 * TN_MIB * end->process_count);
    report->is_fragmented = stranded_bytes >= tn_max(16 * TN_MIB, end->live_bytes / 3) &&
                            stranded_bytes >= report->at_peak.resident_bytes / 20;
    return TN_OK;
}

static bool passes_bound(const tn_findings *list, uint64_t bound_bytes, uint64_t *sum_bytes) {
    for (uint32_t i = 0; i < list->count; i++) {
        if (!tn_kind_has_size(list->items[i].kind) ||
            !tn_checked_add(*sum_bytes, list->items[i].level, sum_bytes)) {
            return true;
        }
    }
    return *sum_bytes > bound_bytes;
}

tn_outcome tn_report_gate(const tn_report *report, uint64_t bound_bytes) {
    uint64_t sum_bytes = 0;
    if (passes_bound(&report->growing, bound_bytes, &sum_bytes)) {
        return TN_GROWING;
    }
    return report->outcome == TN_CANNOT_TELL || report->doubt == TN_DOUBT_GAPS ||
                   report->doubt == TN_DOUBT_GPU ||
                   passes_bound(&report->doubtful, bound_bytes, &sum_bytes)
               ? TN_CANNOT_TELL
               : TN_NOT_GROWING;
}
