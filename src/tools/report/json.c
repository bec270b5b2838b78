/* The report for programs. Its keys are public. */
#include "tools/report/json.h"

#include <inttypes.h>

#include "base/text.h"
#include "tools/report/wording.h"

static double seconds_of(uint64_t time_us) {
    return (double)time_us / 1e6;
}

static void write_split(FILE *stream, const tn_split *split) {
    fprintf(stream,
            "{\"seconds\": %.6f, \"live_bytes\": %" PRIu64 ", \"cached_bytes\": %" PRIu64
            ", \"stranded_bytes\": %" PRIu64 ", \"not_ours_bytes\": %" PRIu64
            ", \"resident_bytes\": %" PRIu64 "}",
            seconds_of(split->time_us), split->live_bytes, split->cached_bytes,
            split->stranded_bytes, split->outside_bytes, split->resident_bytes);
}

void tn_json_write_totals(const tn_report *report, FILE *stream) {
    fprintf(stream, "\"duration_seconds\": %.6f,\n\"memory\": {\n  \"peak\": ",
            seconds_of(report->duration_us));
    write_split(stream, &report->at_peak);
    fputs(",\n  \"end\": ", stream);
    write_split(stream, &report->at_end);
    fputs("},\n\"opencl\": [", stream);
    const char *separator = "";
    for (unsigned kind = TN_OBJECT_BLOCK + 1; kind < TN_OBJECT_KIND_COUNT; kind++) {
        const tn_object_totals *totals = &report->objects[kind];
        if (totals->made_count > 0) {
            fprintf(stream,
                    "%s\n  {\"kind\": \"%s\", \"made_count\": %" PRIu64 ", \"peak_count\": %" PRIu64
                    ", \"peak_bytes\": %" PRIu64 ", \"left_count\": %" PRIu64
                    ", \"left_bytes\": %" PRIu64 "}",
                    separator, tn_words_of_kind[kind].key, totals->made_count, totals->peak_count,
                    totals->peak_bytes, totals->left_count, totals->left_bytes);
            separator = ",";
        }
    }
    fputs("],\n", stream);
}

tn_status tn_json_write_notes(tn_report *report, FILE *stream) {
    TN_TRY(tn_report_finish_notes(report));
    fputs("\"notes\": [", stream);
    for (uint32_t i = 0; i < report->notes.count; i++) {
        fputs(i == 0 ? "\n  " : ",\n  ", stream);
        tn_text_print_json(stream, report->notes.items[i], SIZE_MAX);
    }
    fputs("]", stream);
    return TN_OK;
}

static void write_frames(FILE *stream, const tn_sites *sites, const uint32_t *places,
                         uint32_t count) {
    fputc('[', stream);
    for (uint32_t i = 0; i < count; i++) {
        const tn_place *place = &sites->places.items[places[i]];
        fprintf(stream, "%s\n    {\"file\": ", i == 0 ? "" : ",");
        tn_text_print_json(stream, place->file[0] != '\0' ? place->file : place->module, SIZE_MAX);
        fprintf(stream, ", \"line\": %" PRIu32 ", \"function\": ", place->line);
        tn_text_print_json(stream, place->function, SIZE_MAX);
        if (!place->is_python) {
            fputs(", \"module\": ", stream);
            tn_text_print_json(stream, place->module, SIZE_MAX);
            fprintf(stream, ", \"address\": %" PRIu64, place->address);
        }
        fputc('}', stream);
    }
    fputc(']', stream);
}

/* Ends an entry. */
static tn_status write_stack(FILE *stream, tn_sites *sites, uint32_t stack) {
    tn_call_path path;
    TN_TRY(tn_sites_expand(sites, stack, &path));
    fputs(", \"frames\": ", stream);
    write_frames(stream, sites, path.places + path.own, path.count - path.own);
    fputs(", \"inner_frames\": ", stream);
    write_frames(stream, sites, path.places, path.own);
    fputc('}', stream);
    return TN_OK;
}

static tn_status write_findings(tn_report *report, FILE *stream, const char *key,
                                const tn_findings *list) {
    fprintf(stream, "\"%s\": [", key);
    for (uint32_t i = 0; i < list->count; i++) {
        const tn_finding *finding = &list->items[i];
        const tn_trend *trend = &finding->trend;
        bool has_size = tn_kind_has_size(finding->kind);
        fprintf(stream,
                "%s\n  {\"kind\": \"%s\", \"bytes\": %" PRIu64 ", \"count\": %" PRIu64
                ", \"pid\": %" PRIu32 ", \"process_count\": %" PRIu32,
                i == 0 ? "" : ",", tn_words_of_kind[finding->kind].key, has_size ? trend->level : 0,
                trend->block_count, report->processes.items[finding->process].pid,
                finding->process_count);
        if (trend->kind == TN_TREND_GROWING) {
            fprintf(stream, ", \"bytes_per_minute\": %" PRIu64 ", \"count_per_minute\": %.6g",
                    has_size ? tn_round_rate(trend->level_per_minute) : 0,
                    trend->blocks_per_minute);
        }
        if (trend->kind != TN_TREND_NONE) {
            fprintf(stream, ", \"from_seconds\": %.6f, \"to_seconds\": %.6f",
                    seconds_of(trend->first_us), seconds_of(trend->last_us));
        }
        TN_TRY(write_stack(stream, &report->sites, finding->stack));
    }
    fputs("],\n", stream);
    return TN_OK;
}

static tn_status write_peak_owners(tn_report *report, FILE *stream) {
    fputs("\"peak_owners\": [", stream);
    for (uint32_t i = 0; i < report->peak_holders.owner_count; i++) {
        const tn_owner *owner = &report->peak_holders.owners[i];
        fprintf(stream, "%s\n  {\"bytes\": %" PRIu64 ", \"count\": %" PRIu64, i == 0 ? "" : ",",
                owner->total.size_bytes, owner->total.count);
        TN_TRY(write_stack(stream, &report->sites, owner->stacks[0].holder));
    }
    fputs("],\n", stream);
    return TN_OK;
}

static void write_processes(const tn_report *report, FILE *stream) {
    fputs("\"processes\": [", stream);
    for (uint32_t i = 0; i < report->processes.count; i++) {
        const tn_process *process = &report->processes.items[i];
        fprintf(stream,
                "%s\n  {\"pid\": %" PRIu32 ", \"from_seconds\": %.6f, \"to_seconds\": %.6f"
                ", \"peak_live_bytes\": %" PRIu64 ", \"peak_resident_bytes\": %" PRIu64
                ", \"command\": ",
                i == 0 ? "" : ",", process->pid, seconds_of(process->start_us),
                seconds_of(process->end_us), process->peak_live_bytes,
                process->peak_resident_bytes);
        tn_text_print_json(stream, process->command, SIZE_MAX);
        fputc('}', stream);
    }
    fputs("],\n", stream);
}

tn_status tn_report_write_json(tn_report *report, FILE *stream) {
    tn_verdict verdict = tn_say_verdict(report);
    fputs("{\"verdict\": \"", stream);
    for (uint32_t i = 0; i < verdict.count; i++) {
        fprintf(stream, "%s%s", i == 0 ? "" : " ", verdict.sentences[i].text);
    }
    fprintf(stream, "\",\n\"complete\": %s,\n",
            tn_recording_get_warning(report->recording) == NULL ? "true" : "false");
    TN_TRY(write_findings(report, stream, "growing", &report->growing));
    tn_json_write_totals(report, stream);
    TN_TRY(write_peak_owners(report, stream));
    TN_TRY(write_findings(report, stream, "levelled", &report->levelled));
    TN_TRY(write_findings(report, stream, "unreleased", &report->unreleased));
    write_processes(report, stream);
    TN_TRY(tn_json_write_notes(report, stream));
    fputs("}\n", stream);
    return TN_OK;
}
