#include "tools/report/analysis/gpu/ledger.h"

#include "base/arithmetic.h"

typedef struct tn_gpu_user {
    tn_unseen_gpu unseen;
    bool has_tensors;
    bool has_opencl;
    bool has_stopped;
    uint64_t latest_us;
} tn_gpu_user;

void tn_gpu_ledger_destroy(tn_gpu_ledger *ledger) {
    for (uint32_t i = 0; i < ledger->gpus.count; i++) {
        free(ledger->gpus.items[i].at_peak.holdings.items);
        free(ledger->gpus.items[i].at_end.holdings.items);
        free(ledger->gpus.items[i].at_refusal.holdings.items);
    }
    free(ledger->gpus.items);
    free(ledger->unseen.items);
    free(ledger->users.items);
    tn_map_clear(&ledger->positions);
}

static tn_status reach(tn_gpu_ledger *ledger, uint32_t process, uint32_t device, tn_gpu **out_gpu) {
    if (ledger->gpus.count == 0) {
        ledger->positions = TN_MAP_OF(uint32_t);
    }
    uint32_t *position = tn_map_reach(&ledger->positions, (tn_key){process, device});
    TN_TRY_MEMORY(position);
    if (*position == 0) {
        TN_TRY(tn_vector_push(&ledger->gpus, (tn_gpu){.process = process, .device = device}));
        *position = ledger->gpus.count;
    }
    *out_gpu = &ledger->gpus.items[*position - 1];
    return TN_OK;
}

static tn_gpu_moment describe(const tn_gpu *gpu, const tn_matcher *matcher, uint64_t time_us) {
    return (tn_gpu_moment){.record_count = matcher->record_count,
                           .time_us = time_us,
                           .allocated_bytes = gpu->allocated_bytes,
                           .reserved_bytes =
                               tn_max(gpu->latest.reserved_bytes, gpu->allocated_bytes)};
}

static void count_on(tn_gpu *gpu, const tn_matcher *matcher, const tn_record *record) {
    if (record->kind == TN_RECORD_GPU) {
        gpu->latest = record->gpu.figures;
    } else if (record->kind == TN_RECORD_FREE) {
        gpu->allocated_bytes -= record->object.size_bytes;
    } else {
        gpu->allocated_bytes += record->object.size_bytes;
        gpu->made_count += tn_record_count_objects(record);
    }
    tn_gpu_moment now = describe(gpu, matcher, record->time_ns / 1000);
    gpu->peak_reserved_bytes = tn_max(gpu->peak_reserved_bytes, now.reserved_bytes);
    if (now.allocated_bytes > gpu->at_peak.allocated_bytes) {
        gpu->at_peak = now;
    }
    if (record->kind == TN_RECORD_GPU && gpu->latest.event == TN_GPU_REFUSED) {
        gpu->at_refusal = now;
        gpu->refusal = gpu->latest;
        gpu->refused_stack = record->gpu.stack;
        gpu->made_before_count = gpu->made_count;
    }
}

static tn_status stop(tn_gpu_ledger *ledger, const tn_matcher *matcher, uint32_t process) {
    tn_gpu_user *user = &ledger->users.items[process];
    if (user->has_stopped) {
        return TN_OK;
    }
    user->has_stopped = true;
    for (uint32_t i = 0; i < ledger->gpus.count; i++) {
        tn_gpu *gpu = &ledger->gpus.items[i];
        if (gpu->process == process) {
            gpu->at_end = describe(gpu, matcher, user->latest_us);
        }
    }
    tn_gpu_event why = user->unseen.why;
    bool is_seen = why < TN_GPU_SILENT || (why == TN_GPU_SILENT && user->has_tensors) ||
                   (why <= TN_GPU_WITHOUT_TORCH && user->has_opencl);
    return is_seen ? TN_OK : tn_vector_push(&ledger->unseen, user->unseen);
}

tn_status tn_gpu_ledger_count(tn_gpu_ledger *ledger, const tn_matcher *matcher,
                              const tn_record *record) {
    for (uint32_t i = 0; record->kind == TN_RECORD_NONE && i < ledger->users.count; i++) {
        TN_TRY(stop(ledger, matcher, i));
    }
    if (record->kind == TN_RECORD_PROCESS) {
        return tn_vector_extend(&ledger->users);
    }
    if (record->kind == TN_RECORD_NONE || record->process >= ledger->users.count ||
        ledger->users.items[record->process].has_stopped) {
        return TN_OK;
    }
    tn_gpu_user *user = &ledger->users.items[record->process];
    user->latest_us = record->time_ns / 1000;
    uint32_t device = 0;
    if (tn_record_find_gpu(record, &device)) {
        tn_gpu *gpu = NULL;
        TN_TRY(reach(ledger, record->process, device, &gpu));
        user->has_tensors |= device != TN_GPU_PINNED;
        count_on(gpu, matcher, record);
    } else if (record->kind == TN_RECORD_GPU && record->gpu.figures.event > user->unseen.why) {
        user->unseen = (tn_unseen_gpu){record->process, (tn_gpu_event)record->gpu.figures.event,
                                       record->gpu.library};
    } else if (record->kind == TN_RECORD_ALLOCATE) {
        user->has_opencl |= record->object.kind == TN_OBJECT_CL_QUEUE;
    }
    return record->kind == TN_RECORD_TEARDOWN ? stop(ledger, matcher, record->process) : TN_OK;
}

static tn_status list_if_due(const tn_gpu *gpu, const tn_matcher *matcher, tn_gpu_moment *moment) {
    if (moment->record_count != matcher->record_count) {
        return TN_OK;
    }
    const tn_map *objects = &matcher->processes.items[gpu->process].objects;
    size_t cursor = 0;
    for (const tn_live_object *each; (each = tn_map_next(objects, &cursor)) != NULL;) {
        tn_key key = tn_map_key_of(each);
        if (tn_object_is_gpus(key.space) && tn_gpu_device_of(key.id) == gpu->device) {
            TN_TRY(tn_vector_push(&moment->holdings,
                                  (tn_gpu_holding){each->stack, 0, each->size_bytes,
                                                   each->merged_count + UINT64_C(1)}));
        }
    }
    return TN_OK;
}

tn_status tn_gpu_ledger_find_holdings(tn_gpu_ledger *ledger, const tn_matcher *matcher,
                                      const tn_record *record) {
    bool is_end = record->kind == TN_RECORD_NONE || record->kind == TN_RECORD_TEARDOWN;
    for (uint32_t i = 0; is_end && i < ledger->gpus.count; i++) {
        TN_TRY(list_if_due(&ledger->gpus.items[i], matcher, &ledger->gpus.items[i].at_end));
    }
    uint32_t device = 0;
    const uint32_t *position =
        ledger->gpus.count > 0 && tn_record_find_gpu(record, &device)
            ? tn_map_find(&ledger->positions, (tn_key){record->process, device})
            : NULL;
    if (position == NULL) {
        return TN_OK;
    }
    tn_gpu *gpu = &ledger->gpus.items[*position - 1];
    TN_TRY(list_if_due(gpu, matcher, &gpu->at_peak));
    return list_if_due(gpu, matcher, &gpu->at_refusal);
}
