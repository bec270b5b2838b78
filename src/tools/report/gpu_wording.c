#include <inttypes.h>

#include "base/text.h"
#include "tools/report/gpu.h"

const char *const tn_key_of_shortage[] = {
    [TN_SHORT_BY_LEAK] = "leak",
    [TN_SHORT_BY_STEP] = "step",
    [TN_SHORT_BY_FRAGMENTATION] = "fragmentation",
    [TN_SHORT_BY_OTHERS] = "others",
    [TN_SHORT_BY_UNKNOWN] = "leak_or_step",
};

const char *const tn_key_of_unseen[] = {
    [TN_GPU_SILENT] = "allocator_silent",     [TN_GPU_WITHOUT_TORCH] = "not_pytorch",
    [TN_GPU_WITHOUT_SYMBOLS] = "no_symbols",  [TN_GPU_ASYNC] = "cuda_malloc_async",
    [TN_GPU_OTHER_LIBRARY] = "other_library",
};

tn_size_text tn_say_device(uint32_t device) {
    tn_size_text name = {"pinned"};
    if (device != TN_GPU_PINNED) {
        (void)snprintf(name.text, sizeof name.text, "cuda:%u", (uint8_t)device);
    }
    return name;
}

tn_phrase tn_say_gpu(const tn_report *report, const tn_gpu *gpu) {
    tn_size_text device = tn_say_device(gpu->device);
    if (gpu->latest.rank_plus_one != 0) {
        return tn_say_phrase("%s of rank %" PRIu64, device.text, gpu->latest.rank_plus_one - 1);
    }
    const tn_gpu *gpus = report->gpu.gpus.items;
    for (uint32_t i = 0; i < report->gpu.gpus.count; i++) {
        if (gpus[i].process != gpu->process) {
            return tn_say_phrase("%s of process %" PRIu32, device.text,
                                 report->processes.items[gpu->process].pid);
        }
    }
    return tn_say_phrase("%s", device.text);
}

tn_phrase tn_say_unseen(const tn_report *report, const tn_unseen_gpu *unseen) {
    static const char *const reasons[TN_GPU_EVENT_COUNT] = {
        [TN_GPU_SILENT] = "uses a GPU, but PyTorch's allocator reported nothing, as when it is "
                          "replaced or its cache is off",
        [TN_GPU_WITHOUT_TORCH] = "uses a GPU other than through PyTorch's CUDA allocator",
        [TN_GPU_WITHOUT_SYMBOLS] = "has a PyTorch without the functions that Tenure watches",
        [TN_GPU_ASYNC] = "uses cudaMallocAsync, which reports nothing. Record with PyTorch's "
                         "native backend",
        [TN_GPU_OTHER_LIBRARY] = "uses a GPU, and Tenure does not see the allocator of ",
    };
    char library[32];
    return tn_say_phrase("Cannot tell for the GPU: process %" PRIu32 " %s%s.",
                         report->processes.items[unseen->process].pid, reasons[unseen->why],
                         tn_text_escape(unseen->library, library, sizeof library));
}

static tn_phrase say_shortage(tn_shortage shortage) {
    static const char *const words[TN_SHORT_CAUSE_COUNT][2] = {
        [TN_SHORT_BY_LEAK] = {"A leak did it: lines that kept growing held", ""},
        [TN_SHORT_BY_STEP] = {"One large step did it: it needed at least", " at once"},
        [TN_SHORT_BY_FRAGMENTATION] = {"Fragmentation did it:",
                                       " was reserved and free, in pieces too small"},
        [TN_SHORT_BY_OTHERS] = {"Others did it:", " was held by other processes, or by this one "
                                                  "outside PyTorch's allocator"},
        [TN_SHORT_BY_UNKNOWN] = {"A leak or one large step did it: lines that held",
                                 " had risen, too briefly or unsteadily to tell which"},
    };
    return tn_say_phrase("%s %s%s.", words[shortage.cause][0], TN_SIZE(shortage.size_bytes),
                         words[shortage.cause][1]);
}

void tn_say_gpu_refusal(const tn_report *report, tn_verdict *verdict) {
    const tn_gpu *gpu = tn_gpu_find_refused(report);
    if (gpu == NULL) {
        return;
    }
    const tn_gpu_figures *asked = &gpu->refusal;
    tn_phrase room = tn_say_phrase(" The device had %s free of %s.", TN_SIZE(asked->free_bytes),
                                   TN_SIZE(asked->capacity_bytes));
    verdict->sentences[verdict->count++] = tn_say_phrase(
        "Out of GPU memory at %s: %s was asked for %s, with %s allocated and %s "
        "reserved.%s%s",
        TN_TIME(gpu->at_refusal.time_us), tn_say_gpu(report, gpu).text,
        TN_SIZE(asked->request_bytes), TN_SIZE(gpu->at_refusal.allocated_bytes),
        TN_SIZE(gpu->at_refusal.reserved_bytes), asked->capacity_bytes == 0 ? "" : room.text,
        gpu->made_count > gpu->made_before_count ? " The program went on." : "");
    verdict->sentences[verdict->count++] = say_shortage(tn_gpu_explain_refusal(report, gpu));
}

void tn_say_gpu_remarks(const tn_report *report, tn_verdict *verdict) {
    bool was_said = report->outcome == TN_CANNOT_TELL && report->doubt == TN_DOUBT_GPU;
    if (report->gpu.unseen.count > 0 && !was_said) {
        verdict->sentences[verdict->count++] = tn_say_unseen(report, report->gpu.unseen.items);
    }
    for (uint32_t i = 0; i < report->gpu.gpus.count; i++) {
        const tn_gpu *gpu = &report->gpu.gpus.items[i];
        if (tn_gpu_would_gain_by_expanding(report, gpu)) {
            verdict->sentences[verdict->count++] =
                tn_say_phrase("%s reserved up to %s for at most %s of tensors. Try "
                              "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
                              tn_say_gpu(report, gpu).text, TN_SIZE(gpu->peak_reserved_bytes),
                              TN_SIZE(gpu->at_peak.allocated_bytes));
            return;
        }
    }
}
