/* From the verdicts on single stacks in single processes to the lists that a reader sees. */
#include "base/arithmetic.h"
#include "tools/report/analysis/passes.h"

enum {
    MINUTE_US = 60000000
};

/* A helper that comes, builds its result and goes, keeps nothing growing. */
static void drop_passing(tn_findings *list, const tn_report *report, uint64_t tree_work) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        const tn_process *process = &report->processes.items[list->items[i].process];
        uint64_t life_us = process->end_us - process->start_us;
        if (life_us >= tn_min(report->duration_us / 8, MINUTE_US) ||
            process->work > tree_work / 8) {
            list->items[kept++] = list->items[i];
        }
    }
    list->count = kept;
}

/* A driver for the CPU takes a buffer's memory from the pool. That is one leak and not two, and the
 * buffer has the right line. */
static void drop_storage_of_buffers(tn_findings *list, const tn_report *report) {
    bool has_buffers = false;
    for (uint32_t i = 0; i < list->count; i++) {
        has_buffers |= list->items[i].kind == TN_OBJECT_CL_BUFFER;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        if (!has_buffers || list->items[i].kind != TN_OBJECT_BLOCK ||
            !report->sites.of_stack.items[list->items[i].stack].is_in_driver) {
            list->items[kept++] = list->items[i];
        }
    }
    list->count = kept;
}

static int compare_routes(const void *left, const void *right) {
    const tn_finding *a = left;
    const tn_finding *b = right;
    if (a->kind != b->kind) {
        return tn_order(a->kind, b->kind);
    }
    if (a->route != b->route) {
        return tn_order(a->route, b->route);
    }
    return a->process != b->process ? tn_order(a->process, b->process)
                                    : tn_order(a->stack, b->stack);
}

static tn_finding merge(const tn_finding *findings, uint32_t count) {
    tn_finding sum = findings[0];
    uint64_t largest = sum.trend.level;
    for (const tn_finding *next = findings + 1; next < findings + count; next++) {
        if (next->trend.level > largest) {
            largest = next->trend.level;
            sum.stack = next->stack;
            sum.process = next->process;
        }
        sum.process_count += next->process != next[-1].process;
        sum.trend.level += next->trend.level;
        sum.trend.block_count += next->trend.block_count;
        sum.trend.level_per_minute += next->trend.level_per_minute;
        sum.trend.blocks_per_minute += next->trend.blocks_per_minute;
        sum.trend.first_us = tn_min(sum.trend.first_us, next->trend.first_us);
        sum.trend.last_us = tn_max(sum.trend.last_us, next->trend.last_us);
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
    return a->trend.level != b->trend.level ? tn_order(b->trend.level, a->trend.level)
                                            : tn_order(a->stack, b->stack);
}

static void merge_and_rank(tn_findings *list) {
    tn_vector_sort(list, compare_routes);
    uint32_t kept = 0;
    for (uint32_t from = 0, to = 0; from < list->count; from = to) {
        const tn_finding *first = &list->items[from];
        while (to < list->count && list->items[to].kind == first->kind &&
               list->items[to].route == first->route) {
            to++;
        }
        list->items[kept++] = merge(first, to - from);
    }
    list->count = kept;
    tn_vector_sort(list, compare_importance);
}

void tn_findings_settle(tn_report *report) {
    uint64_t tree_work = 0;
    for (uint32_t i = 0; i < report->processes.count; i++) {
        tree_work += report->processes.items[i].work;
    }
    tn_findings *trends[] = {&report->growing, &report->slight, &report->levelled};
    for (size_t i = 0; i < TN_COUNT_OF(trends); i++) {
        drop_passing(trends[i], report, tree_work);
        drop_storage_of_buffers(trends[i], report);
        merge_and_rank(trends[i]);
    }
    merge_and_rank(&report->unreleased);
}

bool tn_report_exceeds(const tn_report *report, uint64_t bound_bytes) {
    uint64_t sum_bytes = 0;
    for (uint32_t i = 0; i < report->growing.count; i++) {
        const tn_finding *finding = &report->growing.items[i];
        if (!tn_kind_has_size(finding->kind) ||
            !tn_checked_add(sum_bytes, finding->trend.level, &sum_bytes)) {
            return true;
        }
    }
    return sum_bytes > bound_bytes;
}
