#include <inttypes.h>

#include "base/arithmetic.h"
#include "tools/report/gpu.h"
#include "tools/report/kept_by.h"
#include "tools/report/write.h"

enum {
    MOST_DEVICES = 32,
    MOST_WITH_OWNERS = 8,
    MOST_OWNERS = 6
};

static tn_status print_owners(tn_report *report, const tn_gpu *gpu, const tn_gpu_moment *moment,
                              FILE *stream) {
    for (uint32_t i = 0; i < tn_min(moment->holdings.count, MOST_OWNERS); i++) {
        const tn_gpu_holding *held = &moment->holdings.items[i];
        if (i > 0 && held->size_bytes < moment->allocated_bytes / 100) {
            break;
        }
        fprintf(stream, "  %15s %3.0f%%  ", TN_SIZE(held->size_bytes),
                100.0 * (double)held->size_bytes / (double)tn_max(moment->allocated_bytes, 1));
        TN_TRY(tn_report_print_line(report, held->stack, stream));
        tn_kept_by kept = tn_kept_by_gpu_holding(report, gpu, held);
        tn_kept_by_print(&kept, stream, "                        ");
    }
    return TN_OK;
}

tn_status tn_gpu_print_refusal(tn_report *report, FILE *stream) {
    const tn_gpu *gpu = tn_gpu_find_refused(report);
    if (gpu == NULL) {
        return TN_OK;
    }
    fprintf(stream, "\n%s was asked for at ", TN_SIZE(gpu->refusal.request_bytes));
    TN_TRY(tn_report_print_line(report, gpu->refused_stack, stream));
    if (gpu->at_refusal.holdings.count > 0) {
        fprintf(stream, "Who held %s then\n", tn_say_gpu(report, gpu).text);
    }
    return print_owners(report, gpu, &gpu->at_refusal, stream);
}

static void print_row(const tn_report *report, const tn_gpu *gpu, FILE *stream) {
    static const char *const outcomes[] = {[TN_NOT_GROWING] = "not growing",
                                           [TN_GROWING] = "growing",
                                           [TN_CANNOT_TELL] = "cannot tell"};
    fprintf(stream, "  %-26s %9s %9s  %9s %9s  %s%s\n", tn_say_gpu(report, gpu).text,
            TN_SIZE(gpu->at_peak.allocated_bytes), TN_SIZE(gpu->peak_reserved_bytes),
            TN_SIZE(gpu->at_end.allocated_bytes), TN_SIZE(gpu->at_end.reserved_bytes),
            outcomes[tn_gpu_find_outcome(report, gpu)],
            gpu->at_refusal.record_count != 0 ? ", ran out" : "");
}

tn_status tn_gpu_print_devices(tn_report *report, FILE *stream) {
    const tn_gpu *gpus = report->gpu.gpus.items;
    uint32_t count = report->gpu.gpus.count;
    if (count > 0) {
        fprintf(stream, "\n%-28s %19s  %19s\n%-28s %9s %9s  %9s %9s\n", "GPU memory of PyTorch",
                "at most", "at the end", "", "allocated", "reserved", "allocated", "reserved");
    }
    for (uint32_t i = 0; i < tn_min(count, MOST_DEVICES); i++) {
        print_row(report, &gpus[i], stream);
    }
    if (count > MOST_DEVICES) {
        fprintf(stream, "  and %" PRIu32 " more (see --json)\n", count - MOST_DEVICES);
    }
    for (uint32_t i = 0; i < tn_min(count, MOST_WITH_OWNERS); i++) {
        if (gpus[i].at_peak.holdings.count > 0) {
            fprintf(stream, "\nWho held %s at its peak, at %s\n", tn_say_gpu(report, &gpus[i]).text,
                    TN_TIME(gpus[i].at_peak.time_us));
            TN_TRY(print_owners(report, &gpus[i], &gpus[i].at_peak, stream));
        }
    }
    return TN_OK;
}
