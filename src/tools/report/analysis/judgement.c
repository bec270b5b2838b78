/* Which of a process's climbs are leaks, which leave doubt, and which are neither. */
#include <math.h>

#include "tools/report/analysis/watch.h"

enum {
    /* The least gains that count, in the last third. */
    LEAST_BYTES = 128 * 1024,
    LEAST_WHOLE_BYTES = 1024 * 1024,
    LEAST_OBJECTS = 2,
    LEAST_MARKS = 4, /* To take a pace from. */
    BRIEF_US = 250000,
    LOADING_BYTES_PER_US = 128,
    SECOND_US = 1000000,
    MINUTE_US = 60000000,
};

static void close_series(const tn_watch *process, tn_series *line) {
    tn_curve_close(line->curve, line->now);
    if (line->by_marks != NULL) {
        tn_curve_close(line->by_marks, line->now);
    }
    if (process->is_warm && line->by_marks != NULL) {
        (void)tn_curve_lower(line->by_marks);
    }
    if (process->is_warm) {
        line->base = tn_curve_lower(line->curve);
        line->taken.level = tn_excess(line->taken.level, line->base.level);
        line->taken.count = tn_excess(line->taken.count, line->base.count);
    }
}

static tn_finding describe(const tn_report *report, const tn_series *line, const tn_climb *climb,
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

/* Of the host, or of the line's GPU. */
static tn_climb judge_whole(const tn_watch *process, const tn_series *line) {
    const tn_series *device =
        tn_map_find(&process->lines, (tn_key){TN_WHOLE_DEVICE, tn_map_key_of(line).space});
    return device == NULL ? process->whole_climb
                          : tn_curve_judge(device->curve, (tn_scale){.least_gain = LEAST_BYTES});
}

/* One line gains what another loses, as when each array of a list is converted. */
static bool is_replacing(const tn_watch *process, const tn_series *line) {
    double gain =
        judge_whole(process, line).shape == TN_SHAPE_LEVEL ? tn_curve_find_drift(line->curve) : 0;
    size_t cursor = 0;
    for (const tn_series *other;
         gain > 0 && (other = tn_map_next(&process->lines, &cursor)) != NULL;) {
        if (fabs(tn_curve_find_drift(other->curve) + gain) < gain / 8) {
            return true;
        }
    }
    return false;
}

/* Whether the time that the clock passed over at the end was hardly quieter than the climb. */
static bool may_have_worked_on(const tn_clock *born, const tn_clock *end) {
    double idle_us = (double)tn_excess(end->sampled.time_us, end->counted_us);
    double climb_us = (double)tn_excess(end->counted_us, born->counted_us);
    double busy_us = (double)tn_excess(end->sampled.processor_us - end->idle_processor_us,
                                       born->sampled.processor_us);
    return idle_us > climb_us / 4 &&
           4 * (double)end->idle_processor_us * climb_us > busy_us * idle_us;
}

/* Whether the process waited between pieces of work, or freed much more than it kept. */
static bool was_repeating(const tn_clock *born, const tn_clock *end, uint64_t kept_bytes) {
    return end->waited_us - born->waited_us > (end->worked_us - born->worked_us) / 8 ||
           (end->freed_bytes - born->freed_bytes) / 4 > kept_bytes;
}

static bool was_in_loaders(const tn_clock *born, const tn_clock *end) {
    uint64_t taken_bytes = end->taken_bytes - born->taken_bytes;
    return end->loaded_bytes - born->loaded_bytes > taken_bytes - taken_bytes / 8;
}

/* What a climb that lasts to the end may be, other than a leak. */
static tn_doubt find_doubt(const tn_watch *process, const tn_series *line,
                           const tn_finding *finding) {
    const tn_clock *end = &process->clock;
    uint64_t span_us = end->worked_us - line->born.worked_us;
    if (span_us < tn_min((end->worked_us - process->warm_worked_us) / 8, 10 * SECOND_US)) {
        return TN_DOUBT_LATE;
    }
    if (line->by_marks == NULL && may_have_worked_on(&line->born, end)) {
        return TN_DOUBT_PAUSED;
    }
    bool may_load = was_in_loaders(&line->born, end) ||
                    (span_us < BRIEF_US && !tn_kind_is_opencl(finding->kind));
    return may_load && !was_repeating(&line->born, end, finding->level) && !process->is_warm &&
                   tn_kind_has_size(finding->kind)
               ? TN_DOUBT_LOADING
               : TN_DOUBT_NONE;
}

/* What is made in the last moments is a result. So is what a passing process gathers and lets go
 * of, and all that a passing helper such as a compiler holds. */
static bool is_result(const tn_watch *process, const tn_report *report, const tn_series *line,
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

/* Uneven load bends a leak in time, and not by the request. Marks never clear a line, since it may
 * leak between them. */
static tn_climb find_climb(const tn_series *line, tn_scale scale) {
    tn_climb climb = tn_curve_judge(line->curve, scale);
    if (climb.shape == TN_SHAPE_RISING || line->by_marks == NULL) {
        return climb;
    }
    tn_climb by_marks = tn_curve_judge(line->by_marks, scale);
    bool is_kept = climb.to.level >= by_marks.to.level / 2;
    return by_marks.shape == TN_SHAPE_RISING && is_kept ? by_marks : climb;
}

/* Loading does little else: it goes through loaders, or is over soon, or only fills memory, about
 * as fast as that can be done. */
static bool was_loading(const tn_watch *process, const tn_series *line, uint64_t level) {
    const tn_clock *end = &line->highest;
    uint64_t span_us = end->worked_us - line->born.worked_us;
    uint64_t busy_us = tn_excess(end->sampled.processor_us, line->born.sampled.processor_us);
    uint64_t kept_bytes = tn_max(tn_excess(end->held_bytes, line->born.held_bytes), level);
    bool only_fills = end->freed_bytes - line->born.freed_bytes < kept_bytes / 4 &&
                      kept_bytes / LOADING_BYTES_PER_US > tn_min(busy_us, span_us);
    return !process->is_warm && !was_repeating(&line->born, end, kept_bytes) &&
           (was_in_loaders(&line->born, end) || span_us < BRIEF_US || only_fills);
}

/* A line that has levelled off may have leaked for as long as one phase of the program lasted. Only
 * so many pages can be copied, and a cache shows itself by replacing what it holds. */
static bool find_phase(const tn_watch *process, const tn_series *line, uint64_t least,
                       tn_climb *out_climb) {
    uint32_t kind = (uint32_t)tn_map_key_of(line).space;
    uint64_t stop_reading = 0;
    *out_climb = tn_curve_judge_phase(line->curve, least, &stop_reading);
    uint64_t level = out_climb->to.level;
    bool is_cache =
        line->turnover.reading > stop_reading && line->turnover.replaced_level > level / 8;
    return out_climb->shape == TN_SHAPE_RISING && kind != TN_OBJECT_COPIED && !is_cache &&
           (!tn_kind_has_size(kind) || (level >= TN_MIB && !was_loading(process, line, level)));
}

static tn_status judge_line(const tn_watch *process, tn_report *report, uint32_t number,
                            const tn_series *line, double *explained_per_minute) {
    uint32_t kind = (uint32_t)tn_map_key_of(line).space;
    double error = sqrt(fmax(fmax(line->variance, line->taken_variance), 0));
    uint64_t least = tn_kind_has_size(kind) ? (uint64_t)fmin(fmax(LEAST_BYTES, 2 * error), 0x1p62)
                                            : LEAST_OBJECTS;
    double span_us = (double)(process->clock.worked_us - line->born.worked_us);
    tn_climb climb = find_climb(
        line, (tn_scale){.least_gain = least, .least_pause = TN_LEAST_WORK_US / (span_us + 1)});
    /* Of many lines that waver, some rise by chance. That weighs less if the process did not. */
    if (climb.has_fallen && judge_whole(process, line).shape == TN_SHAPE_LEVEL) {
        climb.shape = climb.shape == TN_SHAPE_RISING ? TN_SHAPE_UNCLEAR : TN_SHAPE_LEVEL;
    }
    tn_climb phase;
    bool is_phase = climb.shape != TN_SHAPE_RISING && find_phase(process, line, least, &phase);
    tn_finding finding = describe(report, line, is_phase ? &phase : &climb, kind, number);
    finding.has_stopped = is_phase;
    finding.device = (uint32_t)(tn_map_key_of(line).space >> 32);
    finding.spans_cells = tn_map_key_of(line).id == TN_ALL_CELLS;
    if (climb.shape != TN_SHAPE_LEVEL && tn_kind_is_host(kind)) {
        *explained_per_minute += finding.level_per_minute;
    }
    if ((climb.shape == TN_SHAPE_LEVEL && !is_phase) ||
        is_result(process, report, line, &finding) || is_replacing(process, line)) {
        finding.level += line->base.level;
        finding.count += line->base.count;
        bool is_listed = climb.shape == TN_SHAPE_LEVEL &&
                         climb.from.level + line->base.level >= TN_MIB &&
                         tn_map_key_of(line).id != TN_ALL_CELLS;
        return is_listed ? tn_vector_push(&report->levelled, finding) : TN_OK;
    }
    finding.doubt = is_phase                         ? TN_DOUBT_PHASE
                    : climb.shape != TN_SHAPE_RISING ? TN_DOUBT_UNSTEADY
                                                     : find_doubt(process, line, &finding);
    return tn_vector_push(&report->growing, finding);
}

/* A GPU may rise by many lines, each too little to count. Its findings begin at `first`. */
static tn_status judge_device(const tn_watch *process, tn_report *report, uint32_t number,
                              const tn_series *whole, uint32_t first) {
    tn_climb climb = judge_whole(process, whole);
    uint64_t space = tn_map_key_of(whole).space;
    tn_finding finding = describe(report, whole, &climb, (uint32_t)space, number);
    finding.device = (uint32_t)(space >> 32);
    finding.stack = 0;
    finding.doubt = TN_DOUBT_UNEXPLAINED;
    bool is_settled = climb.shape == TN_SHAPE_LEVEL || is_result(process, report, whole, &finding);
    for (uint32_t i = first; i < report->growing.count; i++) {
        const tn_finding *other = &report->growing.items[i];
        is_settled |=
            other->kind == finding.kind && other->device == finding.device && !other->has_stopped;
    }
    return is_settled ? TN_OK : tn_vector_push(&report->growing, finding);
}

/* Whether the findings from `first` on hold about as much as the process gained. Their paces may be
 * of another stretch than its own. */
static bool is_named_already(const tn_report *report, uint32_t first, uint64_t gain_bytes) {
    double named_bytes = 0;
    for (uint32_t i = first; i < report->growing.count; i++) {
        const tn_finding *finding = &report->growing.items[i];
        named_bytes +=
            tn_kind_is_host(finding->kind) && !finding->has_stopped ? (double)finding->level : 0;
    }
    return named_bytes > 0.8 * (double)gain_bytes;
}

tn_status tn_watch_judge(tn_watch *process, tn_report *report, uint32_t number) {
    size_t cursor = 0;
    for (tn_series *line; (line = tn_map_next(&process->lines, &cursor)) != NULL;) {
        close_series(process, line);
    }
    tn_series *whole = &process->whole;
    close_series(process, whole);
    process->whole_climb = tn_curve_judge(
        whole->curve, (tn_scale){.least_gain = LEAST_WHOLE_BYTES, .least_step = LEAST_WHOLE_BYTES});
    double explained_per_minute = 0;
    uint32_t known_count = report->growing.count;
    cursor = 0;
    for (tn_series *line; (line = tn_map_next(&process->lines, &cursor)) != NULL;) {
        if (tn_map_key_of(line).id < TN_WHOLE_DEVICE) {
            TN_TRY(judge_line(process, report, number, line, &explained_per_minute));
        }
    }
    bool is_named = false;
    for (uint32_t i = known_count; i < report->growing.count; i++) {
        is_named |= !report->growing.items[i].has_stopped;
    }
    cursor = 0;
    for (const tn_series *line;
         !is_named && (line = tn_map_next(&process->lines, &cursor)) != NULL;) {
        if (tn_map_key_of(line).id == TN_ALL_CELLS) {
            TN_TRY(judge_line(process, report, number, line, &explained_per_minute));
        }
    }
    cursor = 0;
    for (const tn_series *line; (line = tn_map_next(&process->lines, &cursor)) != NULL;) {
        if (tn_map_key_of(line).id == TN_WHOLE_DEVICE) {
            TN_TRY(judge_device(process, report, number, line, known_count));
        }
    }
    tn_finding finding = describe(report, whole, &process->whole_climb, TN_KIND_OUTSIDE, number);
    finding.doubt = TN_DOUBT_UNEXPLAINED;
    bool is_unexplained = process->whole_climb.shape != TN_SHAPE_LEVEL &&
                          finding.level_per_minute > 4 * explained_per_minute &&
                          !is_named_already(report, known_count, finding.level) &&
                          !is_result(process, report, whole, &finding);
    return is_unexplained ? tn_vector_push(&report->growing, finding) : TN_OK;
}
