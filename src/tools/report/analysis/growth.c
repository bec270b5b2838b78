/* Follows floors in each process, and judges them when the process begins to exit, so that its
 * tear-down changes nothing.
 *
 * A block counts towards three floors, from the narrowest to the widest. The narrow ones have the
 * least noise. The wide ones catch a leak whose stack varies, as it does when Python specialises a
 * hot line or a C++ vector takes its slow path. */
#include "base/arithmetic.h"
#include "tools/report/analysis/passes.h"

typedef enum series_scope {
    OF_STACK,
    OF_CALLS,
    OF_OWNER,
    SCOPE_COUNT
} series_scope;

/* Unrelated stacks under one line gain by turns while a program warms up, so an owner needs more
 * evidence. */
static const uint32_t least_rises[] = {[OF_STACK] = 5, [OF_CALLS] = 5, [OF_OWNER] = 12};

typedef struct series {
    tn_floor floor;
    uint32_t stack; /* That of the latest allocation. */
    uint32_t kind;
    series_scope scope;
    tn_holding explained; /* By the findings of narrower series. */
} series;

typedef struct latest_free {
    uint32_t thread;
    uint64_t calls;
    uint64_t size_bytes; /* Zero if the thread has allocated since. */
} latest_free;

typedef struct tn_watch {
    latest_free frees[64]; /* By thread, modulo their number. */
    tn_clocks clocks;
    uint64_t sample_us; /* When the latest was taken. */
    tn_map series;
    tn_drift drift;
} watch;

static void destroy_watch(watch *process) {
    if (process == NULL) {
        return;
    }
    size_t cursor = 0;
    for (series *each; (each = tn_map_next(&process->series, &cursor)) != NULL;) {
        free(each->floor.rises.items);
    }
    tn_map_clear(&process->series);
    free(process->drift.points.items);
    free(process);
}

void tn_growth_destroy(tn_growth *growth) {
    for (uint32_t i = 0; i < growth->watches.count; i++) {
        destroy_watch(growth->watches.items[i]);
    }
    free(growth->watches.items);
}

static tn_key key_of(const tn_report *report, uint32_t stack, uint32_t kind, series_scope scope) {
    const tn_site *site = &report->sites.of_stack.items[stack];
    const uint64_t ids[] = {[OF_STACK] = stack, [OF_CALLS] = site->calls, [OF_OWNER] = site->owner};
    return (tn_key){.id = ids[scope], .space = SCOPE_COUNT * kind + scope};
}

/* A recording has a resize as a free and an allocation. This takes a thread that frees a block, and
 * at once gets a larger one from the same calls, to have grown it. */
static bool detect_resize(watch *process, const tn_site *site, const tn_record *record) {
    latest_free *latest = &process->frees[record->object.thread % TN_COUNT_OF(process->frees)];
    bool is_resize = latest->thread == record->object.thread && latest->calls == site->calls &&
                     latest->size_bytes != 0 && latest->size_bytes < record->object.size_bytes;
    *latest = (latest_free){record->object.thread, site->calls,
                            record->kind == TN_RECORD_FREE ? record->object.size_bytes : 0};
    return is_resize;
}

static tn_status follow(watch *process, const tn_report *report, const tn_record *record,
                        series_scope scope, bool is_resize) {
    uint32_t kind = record->object.kind;
    series *line =
        tn_map_reach(&process->series, key_of(report, record->object.stack, kind, scope));
    TN_TRY_MEMORY(line);
    uint64_t count = tn_record_count_objects(record);
    uint64_t amount = tn_kind_has_size(kind) ? record->object.size_bytes : count;
    if (record->kind == TN_RECORD_FREE) {
        tn_floor_remove(&line->floor, amount, count, &process->clocks);
        return TN_OK;
    }
    line->stack = record->object.stack;
    line->kind = kind;
    line->scope = scope;
    return tn_floor_add(&line->floor, amount, count, is_resize, &process->clocks);
}

static tn_status take_object(watch *process, tn_report *report, const tn_record *record) {
    TN_TRY(tn_sites_reach(&report->sites, record->object.stack));
    tn_clocks *clocks = &process->clocks;
    const tn_site *site = &report->sites.of_stack.items[record->object.stack];
    bool is_resize = detect_resize(process, site, record);
    if (record->object.kind != TN_OBJECT_BLOCK || !site->is_import) {
        for (series_scope scope = OF_STACK; scope < SCOPE_COUNT; scope++) {
            TN_TRY(follow(process, report, record, scope, is_resize));
        }
    } else if (record->kind == TN_RECORD_ALLOCATE) {
        tn_drift_note_import(&process->drift, clocks->time_us);
        clocks->import_work += tn_work_of(record->object.size_bytes);
    }
    uint64_t size_bytes = record->object.size_bytes;
    if (record->kind == TN_RECORD_FREE) {
        clocks->freed_bytes += size_bytes;
        clocks->live_bytes -= size_bytes;
    } else {
        clocks->work += tn_work_of(size_bytes);
        clocks->live_bytes += size_bytes;
    }
    return TN_OK;
}

static tn_status take_sample(watch *process, const tn_sample *sample) {
    tn_clocks *clocks = &process->clocks;
    uint64_t processor_us = sample->processor_ns / 1000;
    uint64_t passed_us = tn_excess(clocks->time_us, process->sample_us);
    if (tn_excess(processor_us, clocks->processor_us) <= passed_us / 16) {
        clocks->idle_us += passed_us;
    }
    clocks->processor_us = processor_us;
    process->sample_us = clocks->time_us;
    return tn_drift_add(&process->drift, clocks->time_us, sample);
}

/* Thinning drops most of the early work, so there time has to stand in for it. */
static void advance(tn_clocks *clocks, const tn_report *report, const tn_record *record) {
    const tn_thinning *thinning = &tn_recording_get_info(report->recording)->thinning;
    clocks->time_us = record->time_ns / 1000;
    if (thinning->until_ns != 0) {
        clocks->work = clocks->time_us - report->processes.items[record->process].start_us;
        clocks->import_work = 0;
        clocks->instant = record->time_ns < thinning->until_ns
                              ? record->time_ns / tn_max(thinning->step_ns, 1) + 1
                              : 0;
    }
}

static tn_status add_finding(tn_findings *list, tn_finding finding, tn_trend trend) {
    finding.trend = trend;
    finding.process_count = 1;
    return tn_vector_push(list, finding);
}

static tn_status note_leftovers(tn_report *report, const series *line, tn_finding finding) {
    const tn_floor *floor = &line->floor;
    report->objects[line->kind].left_count += floor->block_count;
    report->objects[line->kind].left_bytes += tn_kind_has_size(line->kind) ? floor->level : 0;
    if (line->kind == TN_OBJECT_BLOCK || floor->block_count == 0) {
        return TN_OK;
    }
    return add_finding(&report->unreleased, finding,
                       (tn_trend){.level = floor->level, .block_count = floor->block_count});
}

/* Adds what narrower series have not explained, and tells the wider ones. */
static tn_status add_growth(watch *process, tn_report *report, const series *line,
                            tn_finding finding, tn_trend trend) {
    if (line->explained.size_bytes != 0) {
        /* The rest of an owner may be anything, such as an optimiser's state. */
        if (line->scope == OF_OWNER || trend.level <= line->explained.size_bytes) {
            return TN_OK;
        }
        trend.level -= line->explained.size_bytes;
        trend.block_count = tn_excess(trend.block_count, line->explained.count);
        trend.level_per_minute = 0;
        trend.blocks_per_minute = 0;
    }
    for (series_scope scope = line->scope + 1; scope < SCOPE_COUNT; scope++) {
        series *wider =
            tn_map_find(&process->series, key_of(report, line->stack, line->kind, scope));
        wider->explained.size_bytes += trend.level;
        wider->explained.count += trend.block_count;
    }
    return add_finding(&report->growing, finding, trend);
}

static tn_status judge_series(watch *process, tn_report *report, uint32_t number, series *line) {
    const tn_finding finding = {.kind = line->kind,
                                .stack = line->stack,
                                .process = number,
                                .route = report->sites.of_stack.items[line->stack].route};
    tn_trend trend = tn_floor_judge(&line->floor, least_rises[line->scope],
                                    report->processes.items[number].start_us, &process->clocks);
    if (line->scope == OF_STACK) {
        TN_TRY(note_leftovers(report, line, finding));
    }
    if (trend.kind == TN_TREND_GROWING) {
        return add_growth(process, report, line, finding, trend);
    }
    if (trend.kind == TN_TREND_LEVELLED && line->scope == OF_OWNER &&
        line->explained.size_bytes == 0 && trend.level >= TN_MIB) {
        return add_finding(&report->levelled, finding, trend);
    }
    return TN_OK;
}

static tn_status judge_process(watch *process, tn_report *report, uint32_t number) {
    report->processes.items[number].work = process->clocks.work;
    for (series_scope scope = OF_STACK; scope < SCOPE_COUNT; scope++) {
        size_t cursor = 0;
        for (series *line; (line = tn_map_next(&process->series, &cursor)) != NULL;) {
            if (line->scope == scope) {
                TN_TRY(judge_series(process, report, number, line));
            }
        }
    }
    tn_trend trend = tn_drift_judge(&process->drift);
    report->processes.items[number].watched_us = tn_drift_get_watched_us(&process->drift);
    if (trend.kind == TN_TREND_NONE) {
        return TN_OK;
    }
    const tn_finding finding = {.kind = TN_KIND_OUTSIDE, .process = number};
    return add_finding(trend.kind == TN_TREND_GROWING ? &report->growing : &report->slight, finding,
                       trend);
}

static tn_status close_watch(tn_growth *growth, tn_report *report, uint32_t number) {
    watch *process = growth->watches.items[number];
    tn_status status = process == NULL ? TN_OK : judge_process(process, report, number);
    destroy_watch(process);
    growth->watches.items[number] = NULL;
    return status;
}

static tn_status open_watch(tn_growth *growth, uint64_t start_us) {
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
    TN_TRY(tn_vector_extend(&growth->watches));
    watch *process = calloc(1, sizeof *process);
    TN_REQUIRE_MEMORY(process, "no host memory to follow another process");
    process->series = TN_MAP_OF(series);
    process->sample_us = start_us;
    *tn_vector_last(&growth->watches) = process;
    return TN_OK;
}

tn_status tn_growth_take(tn_growth *growth, tn_report *report, const tn_record *record) {
    if (record->kind == TN_RECORD_NONE) {
        for (uint32_t number = 0; number < growth->watches.count; number++) {
            TN_TRY(close_watch(growth, report, number));
        }
        tn_findings_settle(report);
        return TN_OK;
    }
    if (record->kind == TN_RECORD_PROCESS) {
        TN_TRY(open_watch(growth, record->time_ns / 1000));
    }
    watch *process = record->kind == TN_RECORD_NOTE ? NULL : growth->watches.items[record->process];
    if (process == NULL) {
        return TN_OK;
    }
    advance(&process->clocks, report, record);
    switch (record->kind) {
    case TN_RECORD_ALLOCATE:
    case TN_RECORD_FREE:
        return take_object(process, report, record);
    case TN_RECORD_SAMPLE:
        return take_sample(process, &record->sample);
    case TN_RECORD_TEARDOWN:
        return close_watch(growth, report, record->process);
    default:
        return TN_OK;
    }
}
