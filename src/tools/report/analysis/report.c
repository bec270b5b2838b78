#include "base/arithmetic.h"
#include "tools/report/analysis/passes.h"

enum {
    RECORDS_PER_UPDATE = 65536,
    FIRST_PASS_PERCENT = 65,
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

static void show_progress(const tn_report_options *options, const tn_matcher *matcher,
                          unsigned from_percent, unsigned to_percent) {
    if (options->on_progress != NULL && matcher->record_count % RECORDS_PER_UPDATE == 0) {
        uint64_t size_bytes = tn_max(tn_recording_get_info(matcher->recording)->size_bytes, 1);
        uint64_t done_bytes = tn_min(tn_recording_get_position(matcher->recording), size_bytes);
        options->on_progress(from_percent +
                             (unsigned)(done_bytes * (to_percent - from_percent) / size_bytes));
    }
}

static tn_status find_totals_and_growth(tn_report *report, const tn_report_options *options) {
    tn_matcher matcher = tn_matcher_start(report->recording);
    tn_tally tally = {0};
    tn_growth growth = {0};
    tn_record record;
    tn_status status = TN_OK;
    do {
        status = tn_matcher_next(&matcher, &record);
        if (status == TN_OK) {
            status = tn_tally_take(&tally, report, &matcher, &record);
        }
        if (status == TN_OK) {
            status = tn_growth_take(&growth, report, &record);
        }
        show_progress(options, &matcher, 0, FIRST_PASS_PERCENT);
    } while (status == TN_OK && record.kind != TN_RECORD_NONE);
    tn_growth_destroy(&growth);
    free(tally.processes.items);
    tn_matcher_destroy(&matcher);
    return status;
}

static tn_status find_holders(tn_report *report, const tn_report_options *options) {
    uint64_t last_record = report->peak_record_count;
    if (options->for_page && report->moments.count > 0) {
        last_record = tn_vector_last(&report->moments)->record_count;
        report->moment_holders = calloc(report->moments.count, sizeof *report->moment_holders);
        TN_REQUIRE_MEMORY(report->moment_holders, "no host memory for the timeline");
    }
    tn_matcher matcher = tn_matcher_start(report->recording);
    tn_census census = {0};
    tn_status status = TN_OK;
    while (status == TN_OK && matcher.record_count < last_record) {
        tn_record record;
        status = tn_matcher_next(&matcher, &record);
        if (status == TN_OK) {
            status = tn_census_take(&census, report, &matcher, &record);
        }
        show_progress(options, &matcher, FIRST_PASS_PERCENT, 99);
    }
    tn_census_destroy(&census);
    tn_matcher_destroy(&matcher);
    return status;
}

tn_status tn_report_make(tn_recording *recording, const tn_report_options *options,
                         tn_report *out_report) {
    *out_report = (tn_report){.recording = recording};
    TN_TRY(tn_sites_create(recording, &out_report->sites));
    TN_TRY(tn_sites_reach(&out_report->sites, 0));
    TN_TRY(find_totals_and_growth(out_report, options));
    TN_TRY(find_holders(out_report, options));
    if (options->on_progress != NULL) {
        options->on_progress(100);
    }
    return TN_OK;
}

void tn_report_destroy(tn_report *report) {
    tn_sites_destroy(&report->sites);
    for (uint32_t i = 0; i < report->notes.count; i++) {
        free(report->notes.items[i]);
    }
    free(report->notes.items);
    free(report->processes.items);
    free(report->ranking.items);
    free(report->growing.items);
    free(report->slight.items);
    free(report->levelled.items);
    free(report->unreleased.items);
    free(report->moments.items);
    free(report->moment_holders);
    free(report->peak_blocks.items);
    *report = (tn_report){0};
}
