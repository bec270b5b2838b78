/* These keys are public. */
#include "base/arithmetic.h"
#include "tools/report/gpu.h"
#include "tools/report/kept_by.h"
#include "tools/report/write.h"

static const char *key_of_kind(const tn_gpu *gpu) {
    return tn_words_of_kind[gpu->device == TN_GPU_PINNED ? TN_OBJECT_PINNED : TN_OBJECT_CUDA].key;
}

/* Leaves the object open. */
static tn_status begin_moment(tn_report *report, tn_json *json, const char *key, const tn_gpu *gpu,
                              const tn_gpu_moment *moment) {
    tn_json_object(json, key);
    tn_json_seconds(json, "seconds", moment->time_us);
    tn_json_whole(json, "allocated_bytes", moment->allocated_bytes);
    tn_json_whole(json, "reserved_bytes", moment->reserved_bytes);
    tn_json_array(json, "owners");
    for (uint32_t i = 0; i < tn_min(moment->holdings.count, TN_MOST_OWNERS); i++) {
        const tn_gpu_holding *held = &moment->holdings.items[i];
        tn_json_object(json, NULL);
        tn_json_text(json, "kind", key_of_kind(gpu));
        tn_json_whole(json, "bytes", held->size_bytes);
        tn_json_whole(json, "count", held->count);
        tn_kept_by kept = tn_kept_by_gpu_holding(report, gpu, held);
        tn_kept_by_write(&kept, json);
        TN_TRY(tn_report_write_stack(json, &report->sites, held->stack));
        tn_json_end(json);
    }
    tn_json_end(json);
    return TN_OK;
}

static tn_status write_refusal(tn_report *report, tn_json *json, const tn_gpu *gpu) {
    if (gpu->at_refusal.record_count == 0) {
        tn_json_null(json, "out_of_memory");
        return TN_OK;
    }
    tn_shortage shortage = tn_gpu_explain_refusal(report, gpu);
    TN_TRY(begin_moment(report, json, "out_of_memory", gpu, &gpu->at_refusal));
    tn_json_whole(json, "requested_bytes", gpu->refusal.request_bytes);
    tn_json_whole(json, "device_free_bytes", gpu->refusal.free_bytes);
    tn_json_whole(json, "device_bytes", gpu->refusal.capacity_bytes);
    tn_json_text(json, "cause", tn_key_of_shortage[shortage.cause]);
    tn_json_whole(json, "cause_bytes", shortage.size_bytes);
    tn_json_bool(json, "went_on", gpu->made_count > gpu->made_before_count);
    TN_TRY(tn_report_write_stack(json, &report->sites, gpu->refused_stack));
    tn_json_end(json);
    return TN_OK;
}

static tn_status write_findings(tn_report *report, tn_json *json, const tn_gpu *gpu, bool is_sure) {
    tn_json_array(json, is_sure ? "growing" : "doubtful");
    for (uint32_t i = 0; i < report->gpu_findings.count; i++) {
        const tn_finding *finding = &report->gpu_findings.items[i];
        if (!tn_finding_is_on(finding, gpu) || (finding->doubt == TN_DOUBT_NONE) != is_sure) {
            continue;
        }
        tn_json_object(json, NULL);
        tn_json_text(json, "kind", key_of_kind(gpu));
        tn_json_whole(json, "bytes", finding->level);
        tn_json_whole(json, "count", finding->count);
        tn_json_whole(json, "bytes_per_minute", tn_round_rate(finding->level_per_minute));
        tn_kept_by kept = tn_kept_by_finding(report, finding, true);
        tn_kept_by_write(&kept, json);
        TN_TRY(tn_report_write_stack(json, &report->sites, finding->stack));
        tn_json_end(json);
    }
    tn_json_end(json);
    return TN_OK;
}

static tn_status write_gpu(tn_report *report, tn_json *json, const tn_gpu *gpu) {
    tn_json_object(json, NULL);
    tn_json_text(json, "device", tn_say_device(gpu->device).text);
    tn_json_whole(json, "pid", report->processes.items[gpu->process].pid);
    if (gpu->latest.rank_plus_one == 0) {
        tn_json_null(json, "rank");
    } else {
        tn_json_whole(json, "rank", gpu->latest.rank_plus_one - 1);
    }
    tn_json_text(json, "outcome", tn_key_of_outcome[tn_gpu_find_outcome(report, gpu)]);
    tn_json_whole(json, "peak_reserved_bytes", gpu->peak_reserved_bytes);
    tn_json_bool(json, "try_expandable_segments", tn_gpu_would_gain_by_expanding(report, gpu));
    TN_TRY(write_refusal(report, json, gpu));
    TN_TRY(write_findings(report, json, gpu, true));
    TN_TRY(write_findings(report, json, gpu, false));
    TN_TRY(begin_moment(report, json, "peak", gpu, &gpu->at_peak));
    tn_json_end(json);
    TN_TRY(begin_moment(report, json, "end", gpu, &gpu->at_end));
    tn_json_end(json);
    tn_json_end(json);
    return TN_OK;
}

tn_status tn_gpu_write_json(tn_report *report, tn_json *json) {
    tn_json_array(json, "gpus");
    for (uint32_t i = 0; i < report->gpu.gpus.count; i++) {
        TN_TRY(write_gpu(report, json, &report->gpu.gpus.items[i]));
    }
    tn_json_end(json);
    tn_json_array(json, "unseen_gpus");
    for (uint32_t i = 0; i < report->gpu.unseen.count; i++) {
        const tn_unseen_gpu *unseen = &report->gpu.unseen.items[i];
        tn_json_object(json, NULL);
        tn_json_whole(json, "pid", report->processes.items[unseen->process].pid);
        tn_json_text(json, "reason", tn_key_of_unseen[unseen->why]);
        tn_json_text(json, "text", tn_say_unseen(report, unseen).text);
        tn_json_end(json);
    }
    tn_json_end(json);
    return TN_OK;
}
