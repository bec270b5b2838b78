/* From the ledger and the findings to each GPU's owners, verdict and reason for running out. */
#include "tools/report/analysis/passes.h"

enum {
    /* A cause has to account for these parts of the device's bytes. */
    RISING_DIVISOR = 4,
    LEAST_LEAK_DIVISOR = 20,
    STRANDED_DIVISOR = 8,
    /* One step keeps few tensors of one line. */
    LEAST_RISING_COUNT = 16
};

#define LEAST_IDLE_BYTES (128 * TN_MIB)

static int compare_stacks(const void *left, const void *right) {
    const tn_gpu_holding *a = left;
    const tn_gpu_holding *b = right;
    return a->owner != b->owner ? tn_order(a->owner, b->owner) : tn_order(a->stack, b->stack);
}

static int compare_sizes(const void *left, const void *right) {
    const tn_gpu_holding *a = left;
    const tn_gpu_holding *b = right;
    return a->size_bytes != b->size_bytes ? tn_order(b->size_bytes, a->size_bytes)
                                          : tn_order(a->owner, b->owner);
}

/* Leaves one holding for each owner, with its largest stack, and the largest first. */
static void group_by_owner(const tn_sites *sites, tn_gpu_moment *moment) {
    tn_gpu_holding *items = moment->holdings.items;
    for (uint32_t i = 0; i < moment->holdings.count; i++) {
        items[i].owner = sites->of_stack.items[items[i].stack].owner;
    }
    tn_vector_sort(&moment->holdings, compare_stacks);
    uint32_t kept = 0;
    for (uint32_t at = 0; at < moment->holdings.count;) {
        tn_gpu_holding sum = {items[at].stack, items[at].owner, 0, 0};
        uint64_t most_bytes = 0;
        for (uint64_t stack_bytes = 0; at < moment->holdings.count && items[at].owner == sum.owner;
             at++) {
            bool goes_on = sum.count > 0 && items[at - 1].stack == items[at].stack;
            stack_bytes = items[at].size_bytes + (goes_on ? stack_bytes : 0);
            sum.stack = stack_bytes > most_bytes ? items[at].stack : sum.stack;
            most_bytes = tn_max(most_bytes, stack_bytes);
            sum.size_bytes += items[at].size_bytes;
            sum.count += items[at].count;
        }
        items[kept++] = sum;
    }
    moment->holdings.count = kept;
    tn_vector_sort(&moment->holdings, compare_sizes);
}

static int larger_first(const void *left, const void *right) {
    return tn_order(((const tn_finding *)right)->level, ((const tn_finding *)left)->level);
}

tn_status tn_gpus_settle(tn_report *report) {
    for (uint32_t i = 0; i < report->gpu.gpus.count; i++) {
        tn_gpu *gpu = &report->gpu.gpus.items[i];
        TN_TRY(tn_sites_reach(&report->sites, gpu->refused_stack));
        group_by_owner(&report->sites, &gpu->at_peak);
        group_by_owner(&report->sites, &gpu->at_end);
        group_by_owner(&report->sites, &gpu->at_refusal);
    }
    for (uint32_t i = 0; i < report->growing.count; i++) {
        tn_finding finding = report->growing.items[i];
        finding.owner = report->sites.of_stack.items[finding.stack].owner;
        if (tn_object_is_gpus(finding.kind)) {
            TN_TRY(tn_vector_push(&report->gpu_findings, finding));
        }
    }
    tn_vector_sort(&report->gpu_findings, larger_first);
    return TN_OK;
}

tn_outcome tn_gpu_find_outcome(const tn_report *report, const tn_gpu *gpu) {
    bool has_doubt = report->doubt == TN_DOUBT_GAPS || report->doubt == TN_DOUBT_SHORT ||
                     report->processes.items[gpu->process].clock.worked_us < TN_LEAST_WORK_US;
    for (uint32_t i = 0; i < report->gpu.unseen.count; i++) {
        has_doubt |= report->gpu.unseen.items[i].process == gpu->process;
    }
    for (uint32_t i = 0; i < report->gpu_findings.count; i++) {
        const tn_finding *finding = &report->gpu_findings.items[i];
        if (tn_finding_is_on(finding, gpu) && finding->doubt == TN_DOUBT_NONE) {
            return TN_GROWING;
        }
        has_doubt |= tn_finding_is_on(finding, gpu);
    }
    return has_doubt ? TN_CANNOT_TELL : TN_NOT_GROWING;
}

const tn_gpu *tn_gpu_find_refused(const tn_report *report) {
    const tn_gpu *latest = NULL;
    for (uint32_t i = 0; i < report->gpu.gpus.count; i++) {
        const tn_gpu *gpu = &report->gpu.gpus.items[i];
        if (gpu->at_refusal.record_count > (latest == NULL ? 0 : latest->at_refusal.record_count)) {
            latest = gpu;
        }
    }
    return latest;
}

/* What the lines that grow, or those that only may, held at the refusal. */
static uint64_t measure_rising(const tn_report *report, const tn_gpu *gpu, bool is_sure) {
    uint64_t sum_bytes = 0;
    for (uint32_t i = 0; i < report->gpu_findings.count; i++) {
        const tn_finding *finding = &report->gpu_findings.items[i];
        if (!tn_finding_is_on(finding, gpu) || (finding->doubt == TN_DOUBT_NONE) != is_sure ||
            finding->doubt == TN_DOUBT_LOADING) {
            continue;
        }
        for (uint32_t at = 0; at < gpu->at_refusal.holdings.count; at++) {
            const tn_gpu_holding *held = &gpu->at_refusal.holdings.items[at];
            if (held->owner == finding->owner && (is_sure || held->count >= LEAST_RISING_COUNT)) {
                sum_bytes += tn_min(held->size_bytes, finding->level);
            }
        }
    }
    return sum_bytes;
}

tn_shortage tn_gpu_explain_refusal(const tn_report *report, const tn_gpu *gpu) {
    const tn_gpu_figures *asked = &gpu->refusal;
    uint64_t allocated_bytes = gpu->at_refusal.allocated_bytes;
    uint64_t reserved_bytes = gpu->at_refusal.reserved_bytes;
    uint64_t leaked_bytes = measure_rising(report, gpu, true);
    uint64_t missing_bytes = tn_excess(asked->request_bytes, asked->free_bytes);
    if (leaked_bytes > allocated_bytes / LEAST_LEAK_DIVISOR && leaked_bytes >= missing_bytes) {
        return (tn_shortage){TN_SHORT_BY_LEAK, leaked_bytes};
    }
    uint64_t idle_bytes = reserved_bytes - allocated_bytes;
    if (idle_bytes >= reserved_bytes / STRANDED_DIVISOR &&
        idle_bytes >= (missing_bytes != 0 ? missing_bytes : asked->request_bytes)) {
        return (tn_shortage){TN_SHORT_BY_FRAGMENTATION, idle_bytes};
    }
    uint64_t others_bytes =
        tn_excess(tn_excess(asked->capacity_bytes, asked->free_bytes), reserved_bytes);
    if (others_bytes > reserved_bytes && missing_bytes != 0 && others_bytes >= missing_bytes) {
        return (tn_shortage){TN_SHORT_BY_OTHERS, others_bytes};
    }
    uint64_t rising_bytes = measure_rising(report, gpu, false);
    if (rising_bytes > allocated_bytes / RISING_DIVISOR && rising_bytes >= missing_bytes) {
        return (tn_shortage){TN_SHORT_BY_UNKNOWN, rising_bytes};
    }
    return (tn_shortage){TN_SHORT_BY_STEP,
                         allocated_bytes + tn_min(asked->request_bytes, INT64_MAX)};
}

bool tn_gpu_would_gain_by_expanding(const tn_report *report, const tn_gpu *gpu) {
    uint64_t idle_bytes = gpu->peak_reserved_bytes - gpu->at_peak.allocated_bytes;
    return gpu->latest.is_expandable == 0 &&
           (idle_bytes >= tn_max(LEAST_IDLE_BYTES, gpu->peak_reserved_bytes / 4) ||
            (gpu->at_refusal.record_count != 0 &&
             tn_gpu_explain_refusal(report, gpu).cause == TN_SHORT_BY_FRAGMENTATION));
}
