/* Writes the records that a plan keeps, merging like objects where it says so. */
#include <math.h>

#include "formats/recording/thin/thinning.h"

static tn_status copy_stack(thinning *work, tn_writer *copy, uint32_t *stack) {
    TN_TRY(tn_vector_reach(&work->new_stacks, *stack + UINT64_C(1)));
    uint32_t *known = &work->new_stacks.items[*stack];
    if (*known == 0) {
        tn_frame_list list = tn_recording_get_stack(work->old, *stack);
        uint32_t frames[TN_RECORDING_MOST_FRAMES];
        for (uint32_t i = 0; i < list.count; i++) {
            tn_frame frame = tn_recording_get_frame(work->old, list.frames[i]);
            TN_TRY(tn_writer_add_frame(copy, &frame, &frames[i]));
        }
        TN_TRY(tn_writer_add_stack(copy, frames, list.count, known));
    }
    *stack = *known;
    return TN_OK;
}

static bool is_kept(const thinning *work, const plan *how, uint32_t index,
                    const tn_record *record) {
    const uint8_t *levels = work->levels.items;
    if (record->kind == TN_RECORD_KEPT &&
        (how->drops_stacks || index <= work->processes.items[record->process].snapshot_ends[0])) {
        return false;
    }
    return levels[index] >= how->level &&
           (record->process == TN_NO_PROCESS ||
            levels[work->processes.items[record->process].born.index] >= how->level);
}

static bool may_merge(const thinning *work, const plan *how, uint32_t index,
                      const tn_record *record) {
    return how->merge_count != 0 && work->levels.items[index] != RECENT &&
           (record->kind == TN_RECORD_ALLOCATE || record->kind == TN_RECORD_FREE);
}

/* What is still live is merged apart from the rest, so its sum stays exact. */
static family *reach_family(thinning *work, const plan *how, uint32_t index,
                            const tn_record *record) {
    uint64_t each_bytes = record->object.size_bytes / tn_record_count_objects(record);
    tn_key key = key_of_object(record);
    key.id = (how->drops_stacks
                  ? 0
                  : (uint64_t)record->object.stack << 8 | tn_floor_log2(each_bytes | 1) << 1) |
             (work->levels.items[index] == STILL_LIVE);
    key.id |= tn_object_is_gpus(record->object.kind)
                  ? tn_gpu_make_id(tn_gpu_device_of(record->object.id), 0)
                  : 0;
    return tn_map_reach(&work->families, key);
}

tn_status tn_thinning_count_families(thinning *work, const plan *how, uint64_t *out_most_count) {
    tn_recording_rewind(work->old);
    tn_map_clear(&work->families);
    *out_most_count = 0;
    for (uint32_t index = 0; index < work->recent_index; index++) {
        tn_record record;
        TN_TRY(next(work, index, &record));
        if (record.kind == TN_RECORD_ALLOCATE && is_kept(work, how, index, &record) &&
            may_merge(work, how, index, &record)) {
            family *like = reach_family(work, how, index, &record);
            TN_TRY_MEMORY(like);
            like->left_count++;
            like->gathered_count += tn_record_count_objects(&record);
            *out_most_count = tn_max(*out_most_count, like->gathered_count);
        }
    }
    size_t cursor = 0;
    for (family *like; (like = tn_map_next(&work->families, &cursor)) != NULL;) {
        like->gathered_count = 0;
    }
    return TN_OK;
}

/* The last of each group is kept, and stands for it. `objects` holds those until they are freed. */
static tn_status merge(thinning *work, const plan *how, uint32_t index, tn_record *record,
                       bool *out_is_kept) {
    if (record->kind == TN_RECORD_FREE) {
        object *kept = tn_map_find(&work->objects, key_of_object(record));
        *out_is_kept = kept != NULL;
        if (kept != NULL) {
            tn_map_remove(&work->objects, kept);
        }
        return TN_OK;
    }
    family *like = reach_family(work, how, index, record);
    TN_TRY_MEMORY(like);
    like->gathered_count += tn_record_count_objects(record);
    like->gathered_bytes += record->object.size_bytes;
    like->gathered_error_bytes =
        hypot(like->gathered_error_bytes, (double)record->object.error_bytes);
    *out_is_kept = --like->left_count == 0 || like->gathered_count >= how->merge_count;
    if (!*out_is_kept) {
        return TN_OK;
    }
    record->object.merged_count = (uint32_t)tn_min(like->gathered_count - 1, UINT32_MAX);
    record->object.size_bytes = like->gathered_bytes;
    record->object.error_bytes = (uint64_t)like->gathered_error_bytes;
    record->object.stack = how->drops_stacks ? 0 : record->object.stack;
    *like = (family){.left_count = like->left_count};
    return tn_map_reach(&work->objects, key_of_object(record)) != NULL ? TN_OK : TN_OUT_OF_MEMORY;
}

static tn_status copy_record(thinning *work, const plan *how, uint32_t index, tn_writer *copy) {
    tn_record record;
    TN_TRY(next(work, index, &record));
    bool keeps = is_kept(work, how, index, &record);
    if (keeps && may_merge(work, how, index, &record)) {
        TN_TRY(merge(work, how, index, &record, &keeps));
    }
    process *processes = work->processes.items;
    if (record.kind == TN_RECORD_PROCESS) {
        if (record.start.parent != TN_NO_PROCESS) {
            record.start.parent = processes[record.start.parent].new_number;
        }
        processes[record.process].new_number = keeps ? copy->process_count : record.start.parent;
    }
    if (!keeps) {
        copy->info.thinning.dropped_count += record.kind == TN_RECORD_ALLOCATE;
        return TN_OK;
    }
    if (record.kind == TN_RECORD_ALLOCATE) {
        TN_TRY(copy_stack(work, copy, &record.object.stack));
    } else if (record.kind == TN_RECORD_GPU) {
        TN_TRY(copy_stack(work, copy, &record.gpu.stack));
    } else if (record.kind == TN_RECORD_KEPT) {
        TN_TRY(copy_stack(work, copy, &record.kept.stack));
    }
    if (record.process != TN_NO_PROCESS) {
        record.process = processes[record.process].new_number;
    }
    return tn_writer_write(copy, &record);
}

tn_status tn_thinning_copy(thinning *work, const plan *how, tn_writer *copy) {
    tn_recording_rewind(work->old);
    tn_map_clear(&work->objects);
    work->new_stacks.count = 0;
    copy->most_bytes = work->target_bytes;
    copy->info.thinning.until_ns = work->until_ns;
    copy->info.thinning.step_ns = UINT64_C(1) << how->level;
    copy->info.thinning.has_merged |= how->merge_count != 0;
    for (uint32_t index = 0; index < work->levels.count; index++) {
        TN_TRY(copy_record(work, how, index, copy));
    }
    return tn_writer_flush(copy, TN_RECORDING_OPEN);
}
