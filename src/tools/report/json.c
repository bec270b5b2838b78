/* The report for programs. Its keys are public. */
#include "tools/report/gpu.h"
#include "tools/report/kept_by.h"
#include "tools/report/killed.h"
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
    tn_json_array(json, "parts");
    for (size_t row = 0; row < TN_ROW_COUNT; row++) {
        tn_json_object(json, NULL);
        tn_json_text(json, "part", tn_words_of_row[row].key);
        tn_json_whole(json, "bytes", split->row_bytes[row]);
        tn_json_whole(json, "error_bytes", split->row_error_bytes[row]);
        tn_json_end(json);
    }
    tn_json_end(json);
    tn_json_end(json);
}

void tn_report_write_totals(const tn_report *report, tn_json *json) {
    tn_json_seconds(json, "duration_seconds", report->duration_us);
    tn_json_object(json, "memory");
    tn_json_whole(json, "peak_live_bytes", report->objects[TN_OBJECT_BLOCK].peak_bytes);
    tn_json_whole(json, "saved_bytes", report->saved_bytes);
    tn_json_whole(json, "shareable_bytes", report->shareable_bytes);
    write_split(json, "peak", &report->at_peak);
    write_split(json, "end", &report->at_end);
    tn_json_end(json);
    tn_json_array(json, "opencl");
    for (unsigned kind = TN_OBJECT_CL_BUFFER; kind <= TN_OBJECT_CL_QUEUE; kind++) {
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

void tn_report_write_place(tn_json *json, const char *key, const tn_place *place) {
    tn_json_object(json, key);
    tn_json_text(json, "file", place->file[0] != '\0' ? place->file : place->module);
    tn_json_whole(json, "line", place->line);
    tn_json_text(json, "function", place->function);
    if (!place->is_python) {
        tn_json_text(json, "module", place->module);
        tn_json_whole(json, "address", place->address);
    }
    tn_json_end(json);
}

static void write_frames(tn_json *json, const char *key, const tn_sites *sites,
                         const uint32_t *places, uint32_t count) {
    tn_json_array(json, key);
    for (uint32_t i = 0; i < count; i++) {
        tn_report_write_place(json, NULL, &sites->places.items[places[i]]);
    }
    tn_json_end(json);
}

tn_status tn_report_write_stack(tn_json *json, tn_sites *sites, uint32_t stack) {
    tn_call_path path;
    TN_TRY(tn_sites_expand(sites, stack, &path));
    tn_json_bool(json, "inferred", sites->of_stack.items[stack].is_inferred);
    write_frames(json, "frames", sites, path.places + path.own, path.count - path.own);
    write_frames(json, "inner_frames", sites, path.places, path.own);
    return TN_OK;
}

static void write_pace_by_mark(tn_json *json, const tn_finding *finding) {
    if (finding->mark == NULL) {
        return;
    }
    double level = tn_finding_per_mark(finding, finding->level_per_minute);
    double count = tn_finding_per_mark(finding, finding->count_per_minute);
    tn_json_text(json, "mark", finding->mark);
    tn_json_real(json, "bytes_per_mark", tn_kind_has_size(finding->kind) ? level : 0);
    tn_json_real(json, "count_per_mark", tn_kind_has_count(finding->kind) ? count : 0);
}

static tn_status write_findings(tn_report *report, tn_json *json, const char *key,
                                const tn_findings *list) {
    tn_json_array(json, key);
    for (uint32_t i = 0; i < list->count; i++) {
        const tn_finding *finding = &list->items[i];
        bool has_size = tn_kind_has_size(finding->kind);
        tn_json_object(json, NULL);
        tn_json_text(json, "kind", tn_words_of_kind[finding->kind].key);
        tn_json_whole(json, "bytes", has_size ? finding->level : 0);
        tn_json_whole(json, "error_bytes", tn_round_error(finding->variance));
        tn_json_whole(json, "count", tn_kind_has_count(finding->kind) ? finding->count : 0);
        tn_json_whole(json, "pid", report->processes.items[finding->process].pid);
        if (tn_object_is_gpus(finding->kind)) {
            tn_json_text(json, "device", tn_say_device(finding->device).text);
        }
        tn_json_whole(json, "process_count", finding->process_count);
        tn_json_whole(json, "other_process_count", finding->other_process_count);
        if (list == &report->doubtful) {
            tn_json_text(json, "reason", tn_key_of_doubt[finding->doubt]);
        }
        if (list == &report->growing || list == &report->doubtful) {
            tn_json_whole(json, "bytes_per_minute",
                          has_size ? tn_round_rate(finding->level_per_minute) : 0);
            tn_json_real(json, "count_per_minute",
                         tn_kind_has_count(finding->kind) ? finding->count_per_minute : 0);
            write_pace_by_mark(json, finding);
        }
        if (list != &report->unreleased) {
            tn_json_seconds(json, "from_seconds", finding->first_us);
            tn_json_seconds(json, "to_seconds", finding->last_us);
        }
        tn_kept_by kept = tn_kept_by_finding(report, finding,
                                             list == &report->growing || list == &report->doubtful);
        tn_kept_by_write(&kept, json);
        TN_TRY(tn_report_write_stack(json, &report->sites, finding->stack));
        tn_json_end(json);
    }
    tn_json_end(json);
    return TN_OK;
}

static tn_status write_owners(tn_report *report, tn_json *json, const char *key,
                              const tn_holders *holders) {
    tn_json_array(json, key);
    for (uint32_t i = 0; i < holders->owner_count; i++) {
        const tn_owner *owner = &holders->owners[i];
        tn_json_object(json, NULL);
        tn_json_text(json, "kind", tn_words_of_kind[owner->total.kind].key);
        tn_json_whole(json, "bytes", owner->total.size_bytes);
        tn_json_whole(json, "error_bytes", tn_round_error(owner->total.variance));
        tn_json_whole(json, "count", owner->total.count);
        tn_kept_by kept = tn_kept_by_owner(report, owner);
        tn_kept_by_write(&kept, json);
        TN_TRY(tn_report_write_stack(json, &report->sites, owner->stacks[0].holder));
        tn_json_end(json);
    }
    tn_json_end(json);
    return TN_OK;
}

static void write_marks(tn_json *json, const tn_process *process) {
    if (tn_process_is_warmed(process)) {
        tn_json_seconds(json, "warm_seconds", process->warm_us);
    }
    tn_json_array(json, "marks");
    for (size_t slot = TN_WARM_SLOT + 1; slot < TN_MARK_SLOTS; slot++) {
        if (process->marks[slot].name != NULL) {
            tn_json_object(json, NULL);
            tn_json_text(json, "name", process->marks[slot].name);
            tn_json_whole(json, "count", process->marks[slot].count);
            tn_json_end(json);
        }
    }
    tn_json_end(json);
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
        tn_json_whole(json, "signal", process->end_signal);
        tn_json_text(json, "command", process->command);
        write_marks(json, process);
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
    TN_TRY(tn_kill_write_json(report, &json));
    tn_json_text(&json, "verdict", joined);
    tn_json_text(&json, "outcome", tn_key_of_outcome[report->outcome]);
    if (report->outcome == TN_CANNOT_TELL) {
        tn_json_text(&json, "reason", tn_key_of_doubt[report->doubt]);
    }
    tn_json_bool(&json, "complete", tn_recording_get_warning(report->recording) == NULL);
    TN_TRY(write_findings(report, &json, "growing", &report->growing));
    TN_TRY(write_findings(report, &json, "doubtful", &report->doubtful));
    tn_report_write_totals(report, &json);
    TN_TRY(write_owners(report, &json, "peak_owners", &report->peak_holders));
    TN_TRY(write_owners(report, &json, "end_owners", &report->end_holders));
    TN_TRY(write_findings(report, &json, "levelled", &report->levelled));
    TN_TRY(write_findings(report, &json, "unreleased", &report->unreleased));
    TN_TRY(tn_gpu_write_json(report, &json));
    write_processes(report, &json);
    tn_report_write_notes(report, &json);
    tn_json_end(&json);
    return TN_OK;
}
