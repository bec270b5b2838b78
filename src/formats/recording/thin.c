/* Thinning a recording.
 *
 * Each record gets a level: the largest k for which it matters at some multiple of 2^k ns. For an
 * object that is the highest bit in which the times of its birth and its death differ. Keeping the
 * records of level k and above thus keeps exactly what was live at those moments, and since the
 * multiples of a larger step are among those of a smaller one, a file can be thinned again.
 *
 * The most recent records are all kept. If no level leaves room for them, older objects are merged.
 */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/containers/map.h"
#include "base/containers/vector.h"
#include "formats/recording/writer.h"

enum {
    /* Levels above any step. */
    ALWAYS = 63,
    STILL_LIVE,
    RECENT, /* Never merged. */
    MERGE_FACTOR = 4,
    KEPT_SNAPSHOTS = 4, /* The latest of each process. */
    KEEP_UP_RECORDS = 16384,
    USUAL_RECORD_BYTES = 14
};

/* Where an object or a process began. */
typedef struct birth {
    uint64_t time_ns;
    uint32_t index;
} birth;

typedef struct object {
    birth born;
    uint64_t counted_bytes;
} object;

typedef struct process {
    birth born;
    birth ended; /* All zeros while it runs. */
    uint64_t live_bytes;
    uint64_t proportional_bytes;
    birth last_sample;
    birth last_census;
    birth last_marks[TN_MARK_SLOTS];
    uint32_t snapshot_ends[KEPT_SNAPSHOTS + 1]; /* Indices of records, the earliest first. */
    uint32_t teardown_index;
    uint32_t new_number; /* Of itself if it is kept, or else of its nearest ancestor that is. */
} process;

/* Objects of one process, kind, stack and rough size, which may be merged. */
typedef struct family {
    uint64_t left_count; /* Of its records, in this pass. */
    uint64_t gathered_count;
    uint64_t gathered_bytes;
    double gathered_error_bytes;
} family;

/* What one attempt keeps. */
typedef struct plan {
    unsigned level;
    uint64_t merge_count; /* Objects to a record, or zero to merge none. */
    bool drops_stacks;    /* Of the objects that may be merged. */
} plan;

/* A sum over the processes, and the record at which it was highest. */
typedef struct peak {
    uint64_t now_bytes;
    uint64_t most_bytes;
    uint32_t index;
} peak;

/* One device of one process. Its own peak and its latest refusal are kept as they were. */
typedef struct gpu {
    peak live;
    peak reserved;
    birth last_figures;
    uint32_t refusal_index;
} gpu;

typedef struct thinning {
    tn_writer *writer;
    tn_recording *old;
    TN_VECTOR(uint8_t) levels;
    TN_VECTOR(process) processes;
    TN_VECTOR(uint32_t) new_stacks;
    tn_map objects;
    tn_map families;
    tn_map gpus;
    uint32_t refusal_index; /* The latest of any. */
    uint64_t target_bytes;
    uint64_t recent_bytes; /* The end of the file, whose records are the recent ones. */
    uint32_t recent_index;
    uint64_t until_ns;
    peak live;
    peak resident;
    birth last_cgroup;
    uint64_t kill_count;
    uint32_t kill_index; /* Of the record before the cgroup's latest kill. */
    uint64_t last_ns;
} thinning;

static tn_status next(thinning *work, uint32_t index, tn_record *out_record) {
    if (index % KEEP_UP_RECORDS == 0 && work->writer->keep_up != NULL) {
        work->writer->keep_up(work->writer->keep_up_context);
    }
    return tn_recording_next(work->old, out_record);
}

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

static tn_key key_of_object(const tn_record *record) {
    return (tn_key){record->object.id,
                    (uint64_t)record->process * TN_OBJECT_KIND_COUNT + record->object.kind};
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

/* The levels are right once the peak and the recent records are known, which is after a first
 * survey. */
static tn_status survey(thinning *work) {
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

/* Gives the number of objects in the largest. */
static tn_status count_families(thinning *work, const plan *how, uint64_t *out_most_count) {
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

static tn_status copy_records(thinning *work, const plan *how, tn_writer *copy) {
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

/* The smallest level that may fit, going by the number of records alone. */
static unsigned guess_level(const thinning *work) {
    uint64_t counts[RECENT + 1] = {0};
    for (uint32_t index = 0; index < work->levels.count; index++) {
        counts[work->levels.items[index]]++;
    }
    unsigned level = tn_floor_log2(work->last_ns | 1) + 1;
    uint64_t kept_count = 0;
    for (unsigned i = level; i <= RECENT; i++) {
        kept_count += counts[i];
    }
    unsigned least = tn_floor_log2(work->writer->info.thinning.step_ns | 2);
    for (; level > least; level--) {
        kept_count += counts[level - 1];
        if (kept_count * USUAL_RECORD_BYTES > work->target_bytes) {
            break;
        }
    }
    return (unsigned)tn_max(level, least);
}

static tn_status try_plan(thinning *work, const plan *how) {
    tn_draft draft;
    tn_status status = tn_draft_begin(work->writer, &draft);
    status = status == TN_OK ? copy_records(work, how, draft.writer) : status;
    return tn_draft_end(&draft, work->writer, status);
}

/* Ever coarser steps, and then ever larger groups. */
static tn_status try_plans(thinning *work, bool drops_stacks) {
    plan how = {.level = guess_level(work), .drops_stacks = drops_stacks};
    tn_status status = try_plan(work, &how);
    while (status == TN_LIMIT_EXCEEDED && (work->last_ns >> how.level) != 0) {
        how.level++;
        status = try_plan(work, &how);
    }
    uint64_t most_count = UINT64_MAX;
    while (status == TN_LIMIT_EXCEEDED && how.merge_count < most_count) {
        how.merge_count = MERGE_FACTOR * tn_max(how.merge_count, 1);
        TN_TRY(count_families(work, &how, &most_count));
        status = try_plan(work, &how);
    }
    return status;
}

static tn_status thin(thinning *work) {
    /* The later ones are for a file that is too small for the program's stacks. */
    const struct {
        uint64_t recent_bytes;
        bool drops_stacks;
    } stages[] = {{work->target_bytes / 8, false},
                  {work->target_bytes / 128, false},
                  {work->target_bytes / 128, true},
                  {0, true}};
    TN_TRY(tn_writer_flush(work->writer, TN_RECORDING_OPEN));
    TN_TRY(tn_recording_adopt(fcntl(work->writer->file, F_DUPFD_CLOEXEC, 0), &work->old));
    tn_status status = TN_LIMIT_EXCEEDED;
    for (size_t i = 0; status == TN_LIMIT_EXCEEDED && i < TN_COUNT_OF(stages); i++) {
        work->recent_bytes = stages[i].recent_bytes;
        TN_TRY(survey(work));
        TN_TRY(survey(work));
        status = try_plans(work, stages[i].drops_stacks);
    }
    return status;
}

tn_status tn_writer_thin(tn_writer *writer, uint64_t target_bytes, uint32_t *processes,
                         size_t process_count) {
    thinning work = {.writer = writer,
                     .objects = TN_MAP_OF(object),
                     .families = TN_MAP_OF(family),
                     .gpus = TN_MAP_OF(gpu),
                     .target_bytes = target_bytes,
                     .until_ns = writer->info.thinning.until_ns};
    tn_status status = thin(&work);
    int error = errno;
    for (size_t i = 0; status == TN_OK && i < process_count; i++) {
        if (processes[i] < work.processes.count) {
            processes[i] = work.processes.items[processes[i]].new_number;
        }
    }
    tn_recording_close(work.old);
    tn_map_clear(&work.objects);
    tn_map_clear(&work.families);
    tn_map_clear(&work.gpus);
    free(work.levels.items);
    free(work.processes.items);
    free(work.new_stacks.items);
    errno = error;
    return status;
}
