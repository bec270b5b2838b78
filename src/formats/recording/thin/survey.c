/* Finds for how long each record matters. */
#include <string.h>

#include "formats/recording/thin/thinning.h"

/* Replaces one of the terms of a sum. */
static void follow(peak *sum, uint64_t *term_bytes, uint64_t new_bytes, birth now) {
    sum->now_bytes += new_bytes - *term_bytes;
    *term_bytes = new_bytes;
    if (sum->now_bytes > sum->most_bytes) {
        sum->most_bytes = sum->now_bytes;
        sum->index = now.index;
    }
}

static bool spans(birth from, birth to, uint32_t index) {
    return from.index <= index && index < to.index;
}

static uint8_t level_between(const thinning *work, birth from, birth to) {
    bool spans_peak = spans(from, to, work->live.index) || spans(from, to, work->resident.index) ||
                      (work->kill_index != 0 && spans(from, to, work->kill_index)) ||
                      (work->refusal_index != 0 && spans(from, to, work->refusal_index));
    if (to.index == 0) {
        return STILL_LIVE;
    }
    return spans_peak || to.index >= work->recent_index
               ? ALWAYS
               : (uint8_t)tn_floor_log2(((from.time_ns - 1) ^ to.time_ns) | 1);
}

/* For what lasted on a GPU, whose record is `from`. */
static void keep_for_gpu(thinning *work, const gpu *device, birth from, birth to) {
    const uint32_t moments[] = {device->live.index, device->reserved.index, device->refusal_index};
    for (size_t i = 0; i < TN_COUNT_OF(moments); i++) {
        if (spans(from, to, moments[i])) {
            work->levels.items[from.index] =
                (uint8_t)tn_max(work->levels.items[from.index], ALWAYS);
        }
    }
}

static gpu *find_gpu(const thinning *work, tn_key object_key) {
    return tn_object_is_gpus(object_key.space % TN_OBJECT_KIND_COUNT)
               ? tn_map_find(&work->gpus, (tn_key){object_key.space / TN_OBJECT_KIND_COUNT,
                                                   tn_gpu_device_of(object_key.id)})
               : NULL;
}

static tn_status survey_object(thinning *work, const tn_record *record, birth now) {
    process *owner = &work->processes.items[record->process];
    tn_key key = key_of_object(record);
    object *found = tn_map_find(&work->objects, key);
    gpu *device = find_gpu(work, key);
    if (found != NULL) {
        uint8_t level =
            now.index >= work->recent_index ? RECENT : level_between(work, found->born, now);
        work->levels.items[found->born.index] = level;
        if (device != NULL) {
            keep_for_gpu(work, device, found->born, now);
            device->live.now_bytes -= found->counted_bytes;
        } else {
            follow(&work->live, &owner->live_bytes, owner->live_bytes - found->counted_bytes, now);
        }
        work->levels.items[now.index] = work->levels.items[found->born.index];
        tn_map_remove(&work->objects, found);
    }
    if (record->kind == TN_RECORD_ALLOCATE) {
        found = tn_map_reach(&work->objects, key);
        TN_TRY_MEMORY(found);
        bool is_counted = device != NULL || record->object.kind == TN_OBJECT_BLOCK;
        *found = (object){now, is_counted ? record->object.size_bytes : 0};
        if (device != NULL) {
            follow(&device->live, &(uint64_t){0}, found->counted_bytes, now);
        } else {
            follow(&work->live, &owner->live_bytes, owner->live_bytes + found->counted_bytes, now);
        }
    }
    return TN_OK;
}

/* The first process is always kept. */
static void end_process(thinning *work, uint32_t number, birth now) {
    process *ended = &work->processes.items[number];
    ended->ended = now;
    follow(&work->live, &ended->live_bytes, 0, now);
    follow(&work->resident, &ended->proportional_bytes, 0, now);
    uint32_t own[] = {ended->born.index, ended->last_sample.index, ended->last_census.index,
                      ended->teardown_index, now.index};
    for (size_t i = 0; number != 0 && i < TN_COUNT_OF(own); i++) {
        if (own[i] != 0) {
            work->levels.items[own[i]] = level_between(work, ended->born, now);
        }
    }
}

/* A sample, a census or a count of marks stands for the time until the next. */
static void supersede(thinning *work, birth *last, birth now) {
    if (last->index != 0) {
        work->levels.items[last->index] = level_between(work, *last, now);
    }
    *last = now;
}

/* The readings on both sides of the latest kill stay. */
static void survey_cgroup(thinning *work, const tn_record *record, birth now) {
    if (record->cgroup.kill_count > work->kill_count) {
        work->kill_count = record->cgroup.kill_count;
        work->kill_index = now.index == 0 ? 0 : now.index - 1;
    }
    uint32_t last_index = work->last_cgroup.index;
    supersede(work, &work->last_cgroup, now);
    if (work->kill_index != 0 && last_index == work->kill_index + 1) {
        work->levels.items[last_index] = ALWAYS;
    }
}

static tn_status survey_gpu(thinning *work, const tn_record *record, birth now) {
    uint32_t number = 0;
    if (!tn_record_find_gpu(record, &number)) {
        return TN_OK;
    }
    gpu *device = tn_map_reach(&work->gpus, (tn_key){record->process, number});
    TN_TRY_MEMORY(device);
    if (record->kind == TN_RECORD_GPU) {
        birth last = device->last_figures;
        supersede(work, &device->last_figures, now);
        if (last.index != 0) {
            keep_for_gpu(work, device, last, now);
        }
        uint64_t before_bytes = device->reserved.now_bytes;
        follow(&device->reserved, &before_bytes, record->gpu.figures.reserved_bytes, now);
        if (record->gpu.figures.event == TN_GPU_REFUSED) {
            device->refusal_index = (uint32_t)tn_max(device->refusal_index, now.index);
            work->refusal_index = (uint32_t)tn_max(work->refusal_index, now.index);
        }
    }
    return TN_OK;
}

static tn_status survey_record(thinning *work, const tn_record *record, birth now) {
    TN_TRY(tn_vector_extend(&work->levels));
    if (record->process == TN_NO_PROCESS) {
        *tn_vector_last(&work->levels) = ALWAYS;
        if (record->kind == TN_RECORD_CGROUP) {
            survey_cgroup(work, record, now);
        }
        return TN_OK;
    }
    TN_TRY(tn_vector_reach(&work->processes, record->process + UINT64_C(1)));
    process *owner = &work->processes.items[record->process];
    uint8_t *levels = work->levels.items;
    work->last_ns = tn_max(work->last_ns, now.time_ns);
    TN_TRY(survey_gpu(work, record, now));
    if (record->kind == TN_RECORD_ALLOCATE || record->kind == TN_RECORD_FREE) {
        return survey_object(work, record, now);
    }
    levels[now.index] = ALWAYS;
    if (record->kind == TN_RECORD_PROCESS) {
        owner->born = now;
    } else if (record->kind == TN_RECORD_END) {
        end_process(work, record->process, now);
    } else if (record->kind == TN_RECORD_TEARDOWN) {
        owner->teardown_index = now.index;
    } else if (record->kind == TN_RECORD_SAMPLE) {
        supersede(work, &owner->last_sample, now);
        follow(&work->resident, &owner->proportional_bytes, record->sample.proportional_bytes, now);
    } else if (record->kind == TN_RECORD_CENSUS) {
        supersede(work, &owner->last_census, now);
    } else if (record->kind == TN_RECORD_MARK) {
        supersede(work, &owner->last_marks[record->mark.slot], now);
    } else if (record->kind == TN_RECORD_KEPT && record->kept.size_bytes == 0) {
        uint32_t *ends = owner->snapshot_ends;
        memmove(ends, ends + 1, KEPT_SNAPSHOTS * sizeof *ends);
        ends[KEPT_SNAPSHOTS] = now.index;
    }
    return TN_OK;
}

tn_status tn_thinning_survey(thinning *work) {
    tn_recording_rewind(work->old);
    tn_map_clear(&work->objects);
    work->levels.count = 0;
    work->processes.count = 0;
    work->live.now_bytes = 0;
    work->resident.now_bytes = 0;
    work->last_cgroup = (birth){0};
    size_t cursor = 0;
    for (gpu *device; (device = tn_map_next(&work->gpus, &cursor)) != NULL;) {
        device->live.now_bytes = device->reserved.now_bytes = 0;
        device->last_figures = (birth){0};
    }
    for (uint32_t index = 0;; index++) {
        tn_record record;
        TN_TRY(next(work, index, &record));
        if (record.kind == TN_RECORD_NONE) {
            break;
        }
        if (tn_recording_get_position(work->old) + work->recent_bytes <=
            work->writer->info.size_bytes) {
            work->recent_index = (uint32_t)tn_max(work->recent_index, index + 1);
            work->until_ns = tn_max(work->until_ns, record.time_ns + 1);
        }
        TN_TRY(survey_record(work, &record, (birth){record.time_ns, index}));
    }
    cursor = 0;
    for (const object *left; (left = tn_map_next(&work->objects, &cursor)) != NULL;) {
        uint64_t owner = tn_map_key_of(left).space / TN_OBJECT_KIND_COUNT;
        work->levels.items[left->born.index] =
            level_between(work, left->born, work->processes.items[owner].ended);
        const gpu *device = find_gpu(work, tn_map_key_of(left));
        if (device != NULL) {
            keep_for_gpu(work, device, left->born, work->processes.items[owner].ended);
        }
    }
    for (uint32_t index = work->recent_index; index < work->levels.count; index++) {
        work->levels.items[index] = RECENT;
    }
    return TN_OK;
}
