#include "tools/report/analysis/passes.h"

enum {
    RECORDS_PER_UPDATE = 40536,
    FIRST_PASS_PERCENT = 40,
};

tn_status tn_report_add_note(tn_report *report, const char *note) {
    if (report->notes.count == TN_MOST_NOTES) {
        return TN_OK;
    }
    for (uint32_t i = 0; i < report->notes.count; i++) {
        if (strcmp(report->notes.items[i], note) == 0) {
            return TN_OK;
        }
    }
    char *copy = strdup(note);
    if (copy == NULL || tn_vector_push(&report->notes, copy) != TN_OK) {
        free(copy);
        return tn_fail(TN_OUT_OF_MEMORY, "no host memory for a note");
    }
    return TN_OK;
}

void tn_holding_take(tn_holding *holding, const tn_record *record) {
    uint64_t count = tn_kind_has_count(record->object.kind) ? tn_record_count_objects(record) : 0;
    double variance = (double)record->object.error_bytes * (double)record->object.error_bytes;
    bool is_free = record->kind == TN_RECORD_FREE;
    holding->size_bytes += is_free ? -record->object.size_bytes : record->object.size_bytes;
    holding->count += is_free ? -count : count;
    holding->variance += is_free ? -variance : variance;
    holding->variance = holding->variance < 0 ? 0 : holding->variance;
}

void tn_report_advance(const tn_report *report, tn_clock *clock, const tn_record *record) {
    uint32_t stack = record->kind == TN_RECORD_ALLOCATE ? record->object.stack : 0;
    tn_clock_take(clock, record, &report->sites.of_stack.items[stack]);
    clock->reading = report->options.read_clock(clock, record);
}

static void show_progress(const tn_report_options *options, const tn_matcher *matcher,
                          unsigned from_percent, unsigned to_percent) {
    if (options->on_progress != NULL && matcher->record_count % RECORDS_PER_UPDATE == 0) {
        uint64_t size_bytes = tn_max(tn_recording_get_info(matcher->recording)->size_bytes, 1);
        uint64_t done_bytes = tn_min(tn_recording_get_position(matcher->recording), size_bytes);
        options->on_progress(from_percent +
                             (unsigned)(done_bytes * (to_percent - from_percent) / size_bytes));
    }
}

static tn_status find_totals(tn_report *report) {
    tn_matcher matcher = tn_matcher_start(report->recording);
    matcher.gives_all = true;
    tn_tally tally = {0};
    tn_record record;
    tn_status status = TN_OK;
    do {
        status = tn_matcher_next(&matcher, &record);
        if (status == TN_OK) {
            status = tn_tally_take(&tally, report, &matcher, &record);
        }
        if (status == TN_OK) {
            status = tn_kept_parts_take(&report->kept, &report->sites, &record);
        }
        if (status == TN_OK) {
            status = tn_gpu_ledger_count(&report->gpu, &matcher, &record);
        }
        show_progress(&report->options, &matcher, 0, FIRST_PASS_PERCENT);
    } while (status == TN_OK && record.kind != TN_RECORD_NONE);
    tn_tally_destroy(&tally);
    tn_matcher_destroy(&matcher);
    return status;
}

static tn_status find_holders_and_growth(tn_report *report) {
    if (report->options.for_page && report->moments.count > 0) {
        report->moment_holders = calloc(report->moments.count, sizeof *report->moment_holders);
        TN_REQUIRE_MEMORY(report->moment_holders, "no host memory for the timeline");
    }
    tn_matcher matcher = tn_matcher_start(report->recording);
    matcher.gives_all = true;
    tn_holders_pass holders = {0};
    tn_growth growth = {.matcher = &matcher};
    tn_record record;
    tn_status status = TN_OK;
    do {
        status = tn_matcher_next(&matcher, &record);
        if (status == TN_OK) {
            status = tn_growth_take(&growth, report, &holders, &record);
        }
        if (status == TN_OK) {
            status = tn_holders_take(&holders, report, &matcher, &record);
        }
        if (status == TN_OK) {
            status = tn_gpu_ledger_find_holdings(&report->gpu, &matcher, &record);
        }
        show_progress(&report->options, &matcher, FIRST_PASS_PERCENT, 99);
    } while (status == TN_OK && record.kind != TN_RECORD_NONE);
    tn_growth_destroy(&growth);
    tn_holders_destroy(&holders);
    tn_matcher_destroy(&matcher);
    return status;
}

tn_status tn_report_make(tn_recording *recording, const tn_report_options *options,
                         tn_report *out_report) {
    *out_report = (tn_report){.recording = recording, .options = *options};
    if (options->read_clock == NULL) {
        out_report->options.read_clock = tn_clock_read_work;
    }
    TN_TRY(tn_sites_create(recording, &out_report->sites));
    TN_TRY(tn_sites_reach(&out_report->sites, 0));
    TN_TRY(find_totals(out_report));
    TN_TRY(find_holders_and_growth(out_report));
    TN_TRY(tn_findings_settle(out_report));
    if (options->on_progress != NULL) {
        options->on_progress(100);
    }
    return TN_OK;
}

void tn_report_destroy(tn_report *report) {
    tn_sites_destroy(&report->sites);
    tn_kept_parts_destroy(&report->kept);
    for (uint32_t i = 0; i < report->notes.count; i++) {
        free(report->notes.items[i]);
    }
    free(report->notes.items);
    for (uint32_t i = 0; i < report->processes.count; i++) {
        free(report->processes.items[i].readings.items);
    }
    free(report->processes.items);
    free(report->ranking.items);
    free(report->growing.items);
    free(report->doubtful.items);
    free(report->levelled.items);
    free(report->gpu_findings.items);
    tn_gpu_ledger_destroy(&report->gpu);
    free(report->unreleased.items);
    free(report->peak_holdings.items);
    free(report->end_holdings.items);
    free(report->moments.items);
    free(report->moment_holders);
    free(report->peak_blocks.items);
    *report = (tn_report){0};
}
