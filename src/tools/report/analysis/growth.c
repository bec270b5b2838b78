/* Follows a curve for each line of each process, and one for the process as a whole. They are
 * judged when it begins to exit, so that its tear-down changes nothing. */
#include "tools/report/analysis/watch.h"

enum {
    LEAST_CLOCK_MARKS = 16
};

static void destroy_watch(tn_watch *process) {
    if (process == NULL) {
        return;
    }
    size_t cursor = 0;
    for (tn_series *each; (each = tn_map_next(&process->lines, &cursor)) != NULL;) {
        free(each->curve);
        free(each->by_marks);
    }
    tn_map_clear(&process->lines);
    tn_map_clear(&process->on_gpus);
    free(process->whole.curve);
    free(process);
}

void tn_growth_destroy(tn_growth *growth) {
    for (uint32_t i = 0; i < growth->watches.count; i++) {
        destroy_watch(growth->watches.items[i]);
    }
    free(growth->watches.items);
}

static tn_status start_series(tn_series *line, const tn_clock *clock, const tn_process *about) {
    line->curve = calloc(1, sizeof *line->curve);
    TN_REQUIRE_MEMORY(line->curve, "no host memory to follow another line");
    line->curve->first_reading = clock->reading;
    line->curve->last_reading = about->clock.reading;
    line->born = *clock;
    return TN_OK;
}

static tn_status start_by_marks(tn_series *line, uint64_t mark_count, const tn_process *about) {
    uint64_t last_count = about->marks[about->unit_slot].count;
    if (about->unit_slot != TN_WARM_SLOT &&
        tn_excess(last_count, mark_count) >= LEAST_CLOCK_MARKS) {
        line->by_marks = calloc(1, sizeof *line->by_marks);
        TN_REQUIRE_MEMORY(line->by_marks, "no host memory to follow another line");
        line->by_marks->first_reading = mark_count;
        line->by_marks->last_reading = last_count;
    }
    return TN_OK;
}

/* Whether a level that began at `since_us` and ends with this record was ever true. */
static bool was_true(const tn_report *report, uint64_t since_us, const tn_record *record) {
    const tn_thinning *thinning = &tn_recording_get_info(report->recording)->thinning;
    if (record->time_ns < thinning->until_ns) {
        uint64_t step_ns = tn_max(thinning->step_ns, 1);
        return tn_excess(since_us * 1000, 1) / step_ns != record->time_ns / step_ns;
    }
    /* A measurement that falls is several frees and an allocation, all at one time. */
    return tn_object_is_exact(record->object.kind) || record->object.kind == TN_OBJECT_SMALL ||
           since_us != record->time_ns / 1000;
}

static void count_turnover(tn_turnover *turnover, const tn_record *record, uint64_t amount,
                           const tn_watch *process) {
    uint64_t age =
        process->matcher->allocation_counts[record->object.kind] - turnover->first_serial;
    if (record->kind == TN_RECORD_FREE) {
        bool is_old = process->matcher->serial < turnover->first_serial + age / 2;
        turnover->freed_level += is_old ? amount : 0;
    } else if (turnover->freed_level > 0) {
        turnover->replaced_level += turnover->freed_level;
        turnover->freed_level = 0;
        turnover->reading = process->clock.reading;
    }
}

static void follow(tn_series *line, const tn_record *record, bool is_true, bool is_resize,
                   const tn_watch *process) {
    uint64_t count = tn_record_count_objects(record);
    uint64_t amount = tn_kind_has_size(record->object.kind) ? record->object.size_bytes : count;
    double variance = (double)record->object.error_bytes * (double)record->object.error_bytes;
    tn_point before = line->now;
    if (record->kind == TN_RECORD_FREE) {
        line->freed = before;
        line->now = (tn_point){before.level - amount, before.count - count, record->time_ns / 1000,
                               process->mark_count};
        line->variance -= variance;
    } else {
        line->now = (tn_point){before.level + amount, before.count + count, record->time_ns / 1000,
                               process->mark_count};
        line->variance += variance;
        line->taken = line->now;
        line->taken_id = record->object.id;
        line->taken_variance = line->variance;
        before = is_resize && line->now.level > line->freed.level ? line->freed : before;
    }
    count_turnover(&line->turnover, record, amount, process);
    if (line->now.level > line->high_level) {
        line->high_level = line->now.level;
        line->highest = process->clock;
    }
    if (is_true) {
        tn_curve_hold(line->curve, before, process->clock.reading);
    }
    if (is_true && line->by_marks != NULL) {
        tn_curve_hold(line->by_marks, before, process->mark_count);
    }
}

static uint64_t space_of(const tn_record *record) {
    uint32_t kind = record->object.kind;
    uint64_t device = tn_object_is_gpus(kind) ? tn_gpu_device_of(record->object.id) : 0;
    return device << 32 | kind;
}

/* What `stack` held before this record, of its kind and on its device. */
static uint64_t count_held(const tn_watch *process, const tn_holders_pass *holders,
                           const tn_record *record, uint32_t stack) {
    if (!tn_object_is_gpus(record->object.kind)) {
        return tn_holders_count(holders, stack, record->object.kind);
    }
    const uint64_t *held_bytes = tn_map_find(&process->on_gpus, (tn_key){stack, space_of(record)});
    return held_bytes == NULL ? 0 : *held_bytes;
}

static tn_status count_on_gpu(tn_watch *process, const tn_record *record) {
    uint64_t *held_bytes =
        tn_map_reach(&process->on_gpus, (tn_key){record->object.stack, space_of(record)});
    TN_TRY_MEMORY(held_bytes);
    uint64_t size_bytes = record->object.size_bytes;
    *held_bytes += record->kind == TN_RECORD_FREE ? -size_bytes : size_bytes;
    return TN_OK;
}

static tn_status take_for_owner(tn_watch *process, const tn_report *report,
                                const tn_holders_pass *holders, const tn_record *record,
                                uint32_t owner) {
    uint32_t kind = record->object.kind;
    tn_series *line = tn_map_reach(&process->lines, (tn_key){owner, space_of(record)});
    TN_TRY_MEMORY(line);
    if (line->curve == NULL) {
        const tn_process *about = &report->processes.items[record->process];
        TN_TRY(start_series(line, &process->clock, about));
        TN_TRY(start_by_marks(line, process->mark_count, about));
        line->stack = record->object.stack;
        line->turnover.first_serial = process->matcher->serial;
    }
    /* No later allocation of a cell's would bring this one into the comparison. */
    uint64_t new_bytes = owner == TN_ALL_CELLS ? record->object.size_bytes + 1 : 0;
    if (record->kind == TN_RECORD_ALLOCATE && record->object.stack != line->stack &&
        count_held(process, holders, record, record->object.stack) + new_bytes >
            count_held(process, holders, record, line->stack)) {
        line->stack = record->object.stack;
    }
    /* A resize is a free and an allocation, and the gap between them is no fall. */
    uint32_t *just_freed = &process->just_freed[record->object.thread % TN_THREAD_SLOTS];
    bool is_resize = false;
    if (owner != TN_ALL_CELLS && kind == TN_OBJECT_BLOCK) {
        is_resize = *just_freed == owner + 1;
        bool is_latest = record->kind == TN_RECORD_FREE && record->object.id == line->taken_id;
        *just_freed = is_latest ? owner + 1 : 0;
    }
    follow(line, record, was_true(report, line->now.time_us, record), is_resize, process);
    return TN_OK;
}

static tn_status take_object(tn_watch *process, const tn_report *report,
                             const tn_holders_pass *holders, const tn_record *record) {
    uint32_t kind = record->object.kind;
    const tn_site *site = &report->sites.of_stack.items[record->object.stack];
    if (kind == TN_OBJECT_FILE || (site->is_import && tn_kind_is_host(kind))) {
        return TN_OK;
    }
    if (kind == TN_OBJECT_BLOCK || kind == TN_OBJECT_SHARED || kind == TN_OBJECT_COPIED) {
        uint64_t size_bytes = record->object.size_bytes;
        uint64_t *total = kind == TN_OBJECT_BLOCK ? &process->block_bytes : &process->shared_bytes;
        *total += record->kind == TN_RECORD_FREE ? -size_bytes : size_bytes;
        process->block_low_bytes = tn_min(process->block_low_bytes, process->block_bytes);
    }
    TN_TRY(take_for_owner(process, report, holders, record, site->owner));
    if (site->is_cell) {
        TN_TRY(take_for_owner(process, report, holders, record, TN_ALL_CELLS));
    }
    if (tn_object_is_gpus(kind)) {
        TN_TRY(take_for_owner(process, report, holders, record, TN_WHOLE_DEVICE));
        TN_TRY(count_on_gpu(process, record));
    }
    return TN_OK;
}

/* The whole is everything but files, the pool's free and untouched pages, and what came during
 * imports. */
static void take_sample(tn_watch *process, const tn_record *record, bool has_imported) {
    uint64_t outside_bytes = tn_min(tn_sample_get_outside(&record->sample), INT64_MAX / 4);
    if (has_imported || process->awaits_census) {
        process->imported_bytes += (int64_t)outside_bytes - (int64_t)process->outside_bytes;
        process->imported_bytes = process->imported_bytes < 0 ? 0 : process->imported_bytes;
    }
    process->awaits_census =
        has_imported ||
        (process->awaits_census && process->counted_bytes == record->sample.outside_bytes);
    process->counted_bytes = record->sample.outside_bytes;
    process->outside_bytes = outside_bytes;
    tn_series *whole = &process->whole;
    if (whole->now.time_us != 0) {
        tn_curve_hold(whole->curve, whole->now, process->clock.reading);
    }
    uint64_t touched_bytes =
        tn_min(process->block_low_bytes, tn_excess(record->sample.anonymous_bytes, outside_bytes));
    whole->now.level = tn_excess(touched_bytes + process->shared_bytes + outside_bytes,
                                 (uint64_t)process->imported_bytes);
    whole->now.time_us = record->time_ns / 1000;
    whole->now.mark_count = process->mark_count;
    whole->taken = whole->now;
    process->block_low_bytes = process->block_bytes;
}

static void restart_series(tn_series *line, const tn_clock *clock, uint64_t mark_count,
                           uint64_t now_us) {
    line->curve->first_reading = clock->reading;
    line->curve->filled_count = 0;
    if (line->by_marks != NULL) {
        line->by_marks->first_reading = mark_count;
        line->by_marks->filled_count = 0;
    }
    line->born = line->highest = *clock;
    line->now.time_us = line->now.time_us == 0 ? 0 : now_us;
    line->now.mark_count = mark_count;
    line->taken = line->freed = line->now;
}

/* The end of a warm-up starts every curve afresh, from the level that it has reached. */
static void take_mark(tn_watch *process, const tn_process *about, const tn_record *record) {
    if (record->mark.slot != TN_WARM_SLOT) {
        process->mark_count =
            record->mark.slot == about->unit_slot ? record->mark.count : process->mark_count;
    } else if (!process->is_warm && tn_process_is_warmed(about)) {
        process->is_warm = true;
        process->warm_worked_us = process->clock.worked_us;
        size_t cursor = 0;
        for (tn_series *line = &process->whole; line != NULL;
             line = tn_map_next(&process->lines, &cursor)) {
            restart_series(line, &process->clock, process->mark_count, about->warm_us);
        }
    }
}

static tn_status close_watch(tn_growth *growth, tn_report *report, uint32_t number) {
    tn_watch *process = growth->watches.items[number];
    tn_status status = process == NULL ? TN_OK : tn_watch_judge(process, report, number);
    destroy_watch(process);
    growth->watches.items[number] = NULL;
    return status;
}

static tn_status open_watch(tn_growth *growth, const tn_process *about) {
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
    TN_TRY(tn_vector_extend(&growth->watches));
    tn_watch *process = calloc(1, sizeof *process);
    TN_REQUIRE_MEMORY(process, "no host memory to follow another process");
    *tn_vector_last(&growth->watches) = process;
    process->matcher = growth->matcher;
    process->lines = TN_MAP_OF(tn_series);
    process->on_gpus = TN_MAP_OF(uint64_t);
    return start_series(&process->whole, &(tn_clock){.counted_us = about->start_us}, about);
}

tn_status tn_growth_take(tn_growth *growth, tn_report *report, const tn_holders_pass *holders,
                         const tn_record *record) {
    if (record->kind == TN_RECORD_NONE) {
        for (uint32_t number = 0; number < growth->watches.count; number++) {
            TN_TRY(close_watch(growth, report, number));
        }
        return TN_OK;
    }
    if (record->kind == TN_RECORD_PROCESS) {
        TN_TRY(open_watch(growth, &report->processes.items[record->process]));
    }
    tn_watch *process =
        record->kind == TN_RECORD_NOTE ? NULL : growth->watches.items[record->process];
    if (process == NULL) {
        return TN_OK;
    }
    if (record->kind == TN_RECORD_TEARDOWN) {
        return close_watch(growth, report, record->process);
    }
    bool has_imported = process->clock.import_count != process->clock.sampled.import_count;
    tn_report_advance(report, &process->clock, record);
    if (record->kind == TN_RECORD_SAMPLE) {
        take_sample(process, record, has_imported);
    } else if (record->kind == TN_RECORD_MARK) {
        take_mark(process, &report->processes.items[record->process], record);
    }
    return tn_record_is_object(record) ? take_object(process, report, holders, record) : TN_OK;
}
