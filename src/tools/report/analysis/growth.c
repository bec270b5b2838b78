/* Follows a curve for each line of each process, and one for the process as a whole. They are
 * judged when it begins to exit, so that its tear-down changes nothing. */
#include <math.h>

#include "base/arithmetic.h"
#include "tools/report/analysis/curve.h"
#include "tools/report/analysis/passes.h"

enum {
    /* The least gains that count, in the last third. */
    LEAST_BYTES = 128 * 1024,
    LEAST_WHOLE_BYTES = 1024 * 1024,
    LEAST_OBJECTS = 2,
    BRIEF_US = 250000,
    SECOND_US = 1000000,
    MINUTE_US = 60000000,
    THREAD_SLOTS = 64,
    LEAST_MARKS = 4, /* To take a pace from. */
};

/* What one of the user's lines holds of one kind. */
typedef struct series {
    tn_curve *curve;
    tn_clock born;
    tn_point now;
    tn_point taken; /* At its latest allocation. */
    tn_point freed; /* Before its latest free. */
    tn_point base;  /* What it kept from a warm-up. Known once it is closed. */
    uint64_t taken_id;
    double variance;
    double taken_variance;
    uint32_t stack; /* The one that holds the most. */
} series;

typedef struct tn_watch {
    tn_clock clock;
    uint64_t mark_count; /* Of its most frequent mark. */
    bool is_warm;
    uint64_t warm_worked_us;
    tn_map lines; /* Series by owner and kind. */
    /* By thread: the owner, plus one, whose latest object it has only just freed. */
    uint32_t just_freed[THREAD_SLOTS];
    series whole;
    tn_climb whole_climb;
    uint64_t own_bytes;     /* What a sample does not count as outside the pool. */
    uint64_t own_low_bytes; /* The least of that since the latest sample. */
    uint64_t outside_bytes;
    uint64_t counted_bytes; /* The same at the latest census. */
    bool awaits_census;     /* To show what imports took. */
    int64_t imported_bytes;
} watch;

static void destroy_watch(watch *process) {
    if (process == NULL) {
        return;
    }
    size_t cursor = 0;
    for (series *each; (each = tn_map_next(&process->lines, &cursor)) != NULL;) {
        free(each->curve);
    }
    tn_map_clear(&process->lines);
    free(process->whole.curve);
    free(process);
}

void tn_growth_destroy(tn_growth *growth) {
    for (uint32_t i = 0; i < growth->watches.count; i++) {
        destroy_watch(growth->watches.items[i]);
    }
    free(growth->watches.items);
}

static tn_status start_series(series *line, const tn_clock *clock, const tn_process *about) {
    line->curve = calloc(1, sizeof *line->curve);
    TN_REQUIRE_MEMORY(line->curve, "no host memory to follow another line");
    line->curve->first_reading = clock->reading;
    line->curve->last_reading = about->clock.reading;
    line->born = *clock;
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
    return record->object.kind <= TN_OBJECT_SMALL || since_us != record->time_ns / 1000;
}

static void follow(series *line, const tn_record *record, bool is_true, bool is_resize,
                   const watch *process) {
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
    if (is_true) {
        tn_curve_hold(line->curve, before, process->clock.reading);
    }
}

static tn_status take_for_owner(watch *process, const tn_report *report,
                                const tn_holders_pass *holders, const tn_record *record,
                                uint32_t owner) {
    uint32_t kind = record->object.kind;
    series *line = tn_map_reach(&process->lines, (tn_key){owner, kind});
    TN_TRY_MEMORY(line);
    if (line->curve == NULL) {
        TN_TRY(start_series(line, &process->clock, &report->processes.items[record->process]));
        line->stack = record->object.stack;
    }
    /* No later allocation of a cell's would bring this one into the comparison. */
    uint64_t new_bytes = owner == TN_ALL_CELLS ? record->object.size_bytes + 1 : 0;
    if (record->kind == TN_RECORD_ALLOCATE && record->object.stack != line->stack &&
        tn_holders_count(holders, record->object.stack, kind) + new_bytes >
            tn_holders_count(holders, line->stack, kind)) {
        line->stack = record->object.stack;
    }
    /* A resize is a free and an allocation, and the gap between them is no fall. */
    uint32_t *just_freed = &process->just_freed[record->object.thread % THREAD_SLOTS];
    bool is_resize = false;
    if (owner != TN_ALL_CELLS && kind == TN_OBJECT_BLOCK) {
        is_resize = *just_freed == owner + 1;
        bool is_latest = record->kind == TN_RECORD_FREE && record->object.id == line->taken_id;
        *just_freed = is_latest ? owner + 1 : 0;
    }
    follow(line, record, was_true(report, line->now.time_us, record), is_resize, process);
    return TN_OK;
}

static tn_status take_object(watch *process, const tn_report *report,
                             const tn_holders_pass *holders, const tn_record *record) {
    uint32_t kind = record->object.kind;
    const tn_site *site = &report->sites.of_stack.items[record->object.stack];
    if (kind == TN_OBJECT_FILE || (site->is_import && tn_kind_is_host(kind))) {
        return TN_OK;
    }
    if (kind == TN_OBJECT_BLOCK || kind == TN_OBJECT_SHARED || kind == TN_OBJECT_COPIED) {
        uint64_t size_bytes = record->object.size_bytes;
        process->own_bytes += record->kind == TN_RECORD_FREE ? -size_bytes : size_bytes;
        process->own_low_bytes = tn_min(process->own_low_bytes, process->own_bytes);
    }
    TN_TRY(take_for_owner(process, report, holders, record, site->owner));
    return site->is_cell ? take_for_owner(process, report, holders, record, TN_ALL_CELLS) : TN_OK;
}

/* The whole is everything but files, the pool's free pages, and what came during imports. */
static void take_sample(watch *process, const tn_record *record, bool has_imported) {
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
    series *whole = &process->whole;
    if (whole->now.time_us != 0) {
        tn_curve_hold(whole->curve, whole->now, process->clock.reading);
    }
    whole->now.level =
        tn_excess(process->own_low_bytes + outside_bytes, (uint64_t)process->imported_bytes);
    whole->now.time_us = record->time_ns / 1000;
    whole->now.mark_count = process->mark_count;
    whole->taken = whole->now;
    process->own_low_bytes = process->own_bytes;
}

static void restart_series(series *line, const tn_clock *clock, uint64_t mark_count,
                           uint64_t now_us) {
    line->curve->first_reading = clock->reading;
    line->curve->filled_count = 0;
    line->born = *clock;
    line->now.time_us = line->now.time_us == 0 ? 0 : now_us;
    line->now.mark_count = mark_count;
    line->taken = line->freed = line->now;
}

/* The end of a warm-up starts every curve afresh, from the level that it has reached. */
static void take_mark(watch *process, const tn_process *about, const tn_record *record) {
    if (record->mark.slot != TN_WARM_SLOT) {
        process->mark_count =
            record->mark.slot == about->unit_slot ? record->mark.count : process->mark_count;
    } else if (!process->is_warm && tn_process_is_warmed(about)) {
        process->is_warm = true;
        process->warm_worked_us = process->clock.worked_us;
        size_t cursor = 0;
        for (series *line = &process->whole; line != NULL;
             line = tn_map_next(&process->lines, &cursor)) {
            restart_series(line, &process->clock, process->mark_count, about->warm_us);
        }
    }
}

static void close_series(const watch *process, series *line) {
    tn_curve_close(line->curve, line->now);
    if (process->is_warm) {
        line->base = tn_curve_lower(line->curve);
        line->taken.level = tn_excess(line->taken.level, line->base.level);
        line->taken.count = tn_excess(line->taken.count, line->base.count);
    }
}

static tn_finding describe(const tn_report *report, const series *line, const tn_climb *climb,
                           uint32_t kind, uint32_t process) {
    const tn_process *about = &report->processes.items[process];
    uint64_t mark_count = tn_excess(climb->to.mark_count, climb->from.mark_count);
    uint64_t gain = climb->to.level - climb->from.level;
    double minutes =
        (double)tn_max(tn_excess(climb->to.time_us, climb->from.time_us), 1) / MINUTE_US;
    /* The lows lack the last window's gains. */
    tn_point top = climb->was_released && line->taken.level > climb->to.level &&
                           line->taken.level - climb->to.level <= gain
                       ? line->taken
                       : climb->to;
    double variance = fmax(climb->was_released ? line->taken_variance : line->variance, 0);
    return (tn_finding){
        .kind = kind,
        .stack = line->stack,
        .process = process,
        .process_count = 1,
        .level = kind == TN_KIND_OUTSIDE ? gain : top.level,
        .count = top.count,
        .variance = variance,
        .level_per_minute = (double)gain / minutes,
        .count_per_minute = (double)tn_excess(climb->to.count, climb->from.count) / minutes,
        .mark = mark_count >= LEAST_MARKS ? about->marks[about->unit_slot].name : NULL,
        .marks_per_minute = (double)mark_count / minutes,
        .first_us = line->born.counted_us,
        .last_us = top.time_us,
        .was_released = climb->was_released,
    };
}

/* One line gains what another loses, as when each array of a list is converted. */
static bool is_replacing(const watch *process, const series *line) {
    double gain = tn_curve_find_gain(line->curve);
    size_t cursor = 0;
    for (const series *other;
         gain > 0 && (other = tn_map_next(&process->lines, &cursor)) != NULL;) {
        if (fabs(tn_curve_find_loss(other->curve) - gain) < gain / 8) {
            return true;
        }
    }
    return false;
}

/* What a climb that lasts to the end may be, other than a leak. */
static tn_doubt find_doubt(const watch *process, const series *line, const tn_finding *finding) {
    const tn_clock *end = &process->clock;
    uint64_t span_us = end->worked_us - line->born.worked_us;
    bool is_repeating = end->waited_us - line->born.waited_us > span_us / 8 ||
                        (end->freed_bytes - line->born.freed_bytes) / 4 > finding->level;
    if (span_us < tn_min((end->worked_us - process->warm_worked_us) / 8, 10 * SECOND_US)) {
        return TN_DOUBT_LATE;
    }
    uint64_t taken_bytes = end->taken_bytes - line->born.taken_bytes;
    bool may_load = end->loaded_bytes - line->born.loaded_bytes > taken_bytes - taken_bytes / 8 ||
                    (span_us < BRIEF_US && tn_kind_is_host(finding->kind));
    return may_load && !is_repeating && !process->is_warm && tn_kind_has_size(finding->kind)
               ? TN_DOUBT_LOADING
               : TN_DOUBT_NONE;
}

/* What is made in the last moments is a result. So is what a passing process gathers and lets go
 * of, and all that a passing helper such as a compiler holds. */
static bool is_result(const watch *process, const tn_report *report, const series *line,
                      const tn_finding *finding) {
    const tn_process *about = &report->processes.items[finding->process];
    uint64_t worked_us = process->clock.worked_us;
    if (worked_us - line->born.worked_us <
        tn_min((worked_us - process->warm_worked_us) / 16, SECOND_US)) {
        return true;
    }
    bool is_passing = about->end_us - about->start_us < tn_min(report->duration_us / 8, MINUTE_US);
    return is_passing &&
           (finding->was_released ||
            (!about->is_forked && !report->sites.of_stack.items[line->stack].is_python));
}

static tn_status judge_line(const watch *process, tn_report *report, uint32_t number,
                            const series *line, double *explained_per_minute) {
    uint32_t kind = (uint32_t)tn_map_key_of(line).space;
    double error = sqrt(fmax(fmax(line->variance, line->taken_variance), 0));
    uint64_t least = tn_kind_has_size(kind) ? (uint64_t)fmin(fmax(LEAST_BYTES, 2 * error), 0x1p62)
                                            : LEAST_OBJECTS;
    double span_us = (double)(process->clock.worked_us - line->born.worked_us);
    tn_climb climb =
        tn_curve_judge(line->curve, (tn_scale){least, TN_LEAST_WORK_US / (span_us + 1)});
    /* Of many lines, some always waver. That matters only if the process gained by it. */
    if (climb.shape == TN_SHAPE_WAVERING && process->whole_climb.shape == TN_SHAPE_LEVEL) {
        climb.shape = TN_SHAPE_LEVEL;
    }
    tn_finding finding = describe(report, line, &climb, kind, number);
    finding.spans_cells = tn_map_key_of(line).id == TN_ALL_CELLS;
    if (climb.shape != TN_SHAPE_LEVEL && tn_kind_is_host(kind)) {
        *explained_per_minute += finding.level_per_minute;
    }
    if (climb.shape == TN_SHAPE_LEVEL || is_result(process, report, line, &finding) ||
        is_replacing(process, line)) {
        finding.level += line->base.level;
        finding.count += line->base.count;
        bool is_listed = climb.shape == TN_SHAPE_LEVEL &&
                         climb.from.level + line->base.level >= TN_MIB &&
                         tn_map_key_of(line).id != TN_ALL_CELLS;
        return is_listed ? tn_vector_push(&report->levelled, finding) : TN_OK;
    }
    finding.doubt =
        climb.shape != TN_SHAPE_RISING ? TN_DOUBT_UNSTEADY : find_doubt(process, line, &finding);
    tn_findings *list = finding.doubt == TN_DOUBT_NONE ? &report->growing : &report->doubtful;
    return tn_vector_push(list, finding);
}

static tn_status judge_process(watch *process, tn_report *report, uint32_t number) {
    size_t cursor = 0;
    for (series *line; (line = tn_map_next(&process->lines, &cursor)) != NULL;) {
        close_series(process, line);
    }
    series *whole = &process->whole;
    close_series(process, whole);
    process->whole_climb = tn_curve_judge(whole->curve, (tn_scale){LEAST_WHOLE_BYTES, 0});
    double explained_per_minute = 0;
    uint32_t known_count = report->growing.count;
    cursor = 0;
    for (series *line; (line = tn_map_next(&process->lines, &cursor)) != NULL;) {
        if (tn_map_key_of(line).id != TN_ALL_CELLS) {
            TN_TRY(judge_line(process, report, number, line, &explained_per_minute));
        }
    }
    bool is_named = report->growing.count > known_count;
    for (uint32_t kind = 0; !is_named && kind < TN_OBJECT_KIND_COUNT; kind++) {
        const series *cells = tn_map_find(&process->lines, (tn_key){TN_ALL_CELLS, kind});
        TN_TRY(cells == NULL ? TN_OK
                             : judge_line(process, report, number, cells, &explained_per_minute));
    }
    tn_finding finding = describe(report, whole, &process->whole_climb, TN_KIND_OUTSIDE, number);
    finding.doubt = TN_DOUBT_UNEXPLAINED;
    bool is_unexplained = process->whole_climb.shape != TN_SHAPE_LEVEL &&
                          finding.level_per_minute > 4 * explained_per_minute &&
                          !is_result(process, report, whole, &finding);
    return is_unexplained ? tn_vector_push(&report->doubtful, finding) : TN_OK;
}

static tn_status close_watch(tn_growth *growth, tn_report *report, uint32_t number) {
    watch *process = growth->watches.items[number];
    tn_status status = process == NULL ? TN_OK : judge_process(process, report, number);
    destroy_watch(process);
    growth->watches.items[number] = NULL;
    return status;
}

static tn_status open_watch(tn_growth *growth, const tn_process *about) {
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
    TN_TRY(tn_vector_extend(&growth->watches));
    watch *process = calloc(1, sizeof *process);
    TN_REQUIRE_MEMORY(process, "no host memory to follow another process");
    *tn_vector_last(&growth->watches) = process;
    process->lines = TN_MAP_OF(series);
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
    watch *process = record->kind == TN_RECORD_NOTE ? NULL : growth->watches.items[record->process];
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
