/* The report for programs. Its keys are public. */
#include "tools/report/wording.h"
#include "tools/report/write.h"

static void write_split(tn_json *json, const char *key, const tn_split *split) {
    tn_json_object(json, key);
    tn_json_seconds(json, "seconds", split->time_us);
    tn_json_whole(json, "live_bytes", split->live_bytes);
    tn_json_whole(json, "cached_bytes", split->cached_bytes);
    tn_json_whole(json, "stranded_bytes", split->stranded_bytes);
    tn_json_whole(json, "not_ours_bytes", split->outside_bytes);
    tn_json_whole(json, "resident_bytes", split->resident_bytes);
    tn_json_end(json);
}

void tn_report_write_totals(const tn_report *report, tn_json *json) {
    tn_json_seconds(json, "duration_seconds", report->duration_us);
    tn_json_object(json, "memory");
    write_split(json, "peak", &report->at_peak);
    write_split(json, "end", &report->at_end);
    tn_json_end(json);
    tn_json_array(json, "opencl");
    for (unsigned kind = TN_OBJECT_BLOCK + 1; kind < TN_OBJECT_KIND_COUNT; kind++) {
        const tn_object_totals *totals = &report->objects[kind];
        if (totals->made_count > 0) {
            tn_json_object(json, NULL);
            tn_json_text(json, "kind", tn_words_of_kind[kind].key);
            tn_json_whole(json, "made_count", totals->made_count);
            tn_json_whole(json, "peak_count", totals->peak_count);
            tn_json_whole(json, "peak_bytes", totals->peak_bytes);
            tn_json_whole(json, "left_count", totals->left_count);
            tn_json_whole(json, "left_bytes", totals->left_bytes);
            tn_json_end(json);
        }
    }
    tn_json_end(json);
}

void tn_report_write_notes(const tn_report *report, tn_json *json) {
    tn_notes notes;
    tn_say_notes(report, &notes);
    tn_json_array(json, "notes");
    for (uint32_t i = 0; i < notes.count; i++) {
        tn_json_text(json, NULL, notes.texts[i]);
    }
    tn_json_end(json);
}

static void write_frames(tn_json *json, const char *key, const tn_sites *sites,
                         const uint32_t *places, uint32_t count) {
    tn_json_array(json, key);
    for (uint32_t i = 0; i < count; i++) {
        const tn_place *place = &sites->places.items[places[i]];
        tn_json_object(json, NULL);
        tn_json_text(json, "file", place->file[0] != '\0' ? place->file : place->module);
        tn_json_whole(json, "line", place->line);
        tn_json_text(json, "function", place->function);
        if (!place->is_python) {
            tn_json_text(json, "module", place->module);
            tn_json_whole(json, "address", place->address);
        }
        tn_json_end(json);
    }
    tn_json_end(json);
}

static tn_status write_stack(tn_json *json, tn_sites *sites, uint32_t stack) {
    tn_call_path path;
    TN_TRY(tn_sites_expand(sites, stack, &path));
    write_frames(json, "frames", sites, path.places + path.own, path.count - path.own);
    write_frames(json, "inner_frames", sites, path.places, path.own);
    return TN_OK;
}

static tn_status write_findings(tn_report *report, tn_json *json, const char *key,
                                const tn_findings *list) {
    tn_json_array(json, key);
    for (uint32_t i = 0; i < list->count; i++) {
        const tn_finding *finding = &list->items[i];
        const tn_trend *trend = &finding->trend;
        bool has_size = tn_kind_has_size(finding->kind);
        tn_json_object(json, NULL);
        tn_json_text(json, "kind", tn_words_of_kind[finding->kind].key);
        tn_json_whole(json, "bytes", has_size ? trend->level : 0);
        tn_json_whole(json, "count", trend->block_count);
        tn_json_whole(json, "pid", report->processes.items[finding->process].pid);
        tn_json_whole(json, "process_count", finding->process_count);
        if (trend->kind == TN_TREND_GROWING) {
            tn_json_whole(json, "bytes_per_minute",
                          has_size ? tn_round_rate(trend->level_per_minute) : 0);
            tn_json_real(json, "count_per_minute", trend->blocks_per_minute);
        }
        if (trend->kind != TN_TREND_NONE) {
            tn_json_seconds(json, "from_seconds", trend->first_us);
            tn_json_seconds(json, "to_seconds", trend->last_us);
        }
        TN_TRY(write_stack(json, &report->sites, finding->stack));
        tn_json_end(json);
    }
    tn_json_end(json);
    return TN_OK;
}

static tn_status write_peak_owners(tn_report *report, tn_json *json) {
    tn_json_array(json, "peak_owners");
    for (uint32_t i = 0; i < report->peak_holders.owner_count; i++) {
        const tn_owner *owner = &report->peak_holders.owners[i];
        tn_json_object(json, NULL);
        tn_json_whole(json, "bytes", owner->total.size_bytes);
        tn_json_whole(json, "count", owner->total.count);
        TN_TRY(write_stack(json, &report->sites, owner->stacks[0].holder));
        tn_json_end(json);
    }
    tn_json_end(json);
    return TN_OK;
}

static void write_processes(const tn_report *report, tn_json *json) {
    tn_json_array(json, "processes");
    for (uint32_t i = 0; i < report->processes.count; i++) {
        const tn_process *process = &report->processes.items[i];
        tn_json_object(json, NULL);
        tn_json_whole(json, "pid", process->pid);
        tn_json_seconds(json, "from_seconds", process->start_us);
        tn_json_seconds(json, "to_seconds", process->end_us);
        tn_json_whole(json, "peak_live_bytes", process->peak_live_bytes);
        tn_json_whole(json, "peak_resident_bytes", process->peak_resident_bytes);
        tn_json_text(json, "command", process->command);
        tn_json_end(json);
    }
    tn_json_end(json);
}

tn_status tn_report_write_json(tn_report *report, FILE *stream) {
    tn_verdict verdict = tn_say_verdict(report);
    char joined[sizeof verdict.sentences] = "";
    char *end = joined;
    for (uint32_t i = 0; i < verdict.count; i++) {
        end = stpcpy(stpcpy(end, i == 0 ? "" : " "), verdict.sentences[i].text);
    }
    tn_json json = {.stream = stream, .line_depth = 2};
    tn_json_object(&json, NULL);
    tn_json_text(&json, "verdict", joined);
    tn_json_bool(&json, "complete", tn_recording_get_warning(report->recording) == NULL);
    TN_TRY(write_findings(report, &json, "growing", &report->growing));
    tn_report_write_totals(report, &json);
    TN_TRY(write_peak_owners(report, &json));
    TN_TRY(write_findings(report, &json, "levelled", &report->levelled));
    TN_TRY(write_findings(report, &json, "unreleased", &report->unreleased));
    write_processes(report, &json);
    tn_report_write_notes(report, &json);
    tn_json_end(&json);
    return TN_OK;
}
