/* The report for a terminal. */
#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/text.h"
#include "tools/report/gpu.h"
#include "tools/report/kept_by.h"
#include "tools/report/killed.h"
#include "tools/report/wording.h"
#include "tools/report/write.h"

enum {
    MOST_GROWING = 10,
    MOST_ROWS = 8,
    MOST_CALLERS = 4,
    MOST_NAME_CHARACTERS = 100,
};

typedef struct printer {
    tn_report *report;
    FILE *stream;
    tn_call_path path;
} printer;

static const tn_place *place_at(const printer *out, uint32_t position) {
    return &out->report->sites.places.items[out->path.places[position]];
}

static void print_place(const printer *out, const char *before, const tn_place *place) {
    fputs(before, out->stream);
    fputs(tn_say_place(place).text, out->stream);
    fputc('\n', out->stream);
}

/* Ends the current line with the user's own, and leaves the stack in `out->path`. */
static tn_status print_owner(printer *out, uint32_t stack) {
    TN_TRY(tn_sites_expand(&out->report->sites, stack, &out->path));
    if (out->path.count == 0) {
        fputs("(no stack)\n", out->stream);
    } else {
        fputs(tn_say_place(place_at(out, out->path.own)).text, out->stream);
        fputs(out->report->sites.of_stack.items[stack].is_inferred ? " (inferred)\n" : "\n",
              out->stream);
    }
    return TN_OK;
}

tn_status tn_report_print_line(tn_report *report, uint32_t stack, FILE *stream) {
    printer out = {.report = report, .stream = stream};
    return print_owner(&out, stack);
}

static void print_context(const printer *out) {
    const tn_place *own = place_at(out, out->path.own);
    tn_phrase source = tn_read_source(out->report, own);
    if (source.text[0] != '\0') {
        fputs("         ", out->stream);
        tn_text_print(out->stream, source.text, MOST_NAME_CHARACTERS);
        fputc('\n', out->stream);
    }
    for (uint32_t i = 0; i < out->path.own; i++) {
        if (place_at(out, i)->is_python) {
            print_place(out, "     by   ", place_at(out, i));
            break;
        }
    }
    uint32_t shown = 0;
    for (uint32_t i = out->path.own + 1; i < out->path.count && shown < MOST_CALLERS; i++) {
        if (tn_place_is_users(place_at(out, i)) == tn_place_is_users(own) &&
            strcmp(place_at(out, i)->function, "_start") != 0) {
            print_place(out, "     from ", place_at(out, i));
            shown++;
        }
    }
}

static void print_rest(const printer *out, uint32_t count, uint32_t most) {
    if (count > most) {
        fprintf(out->stream, "  and %" PRIu32 " more (see --json)\n", count - most);
    }
}

static tn_status print_rising(printer *out, const tn_findings *list) {
    const tn_report *report = out->report;
    for (uint32_t i = 0; i < tn_min(list->count, MOST_GROWING); i++) {
        const tn_finding *finding = &list->items[i];
        fprintf(out->stream, "\n%3" PRIu32 ". %s, %s", i + 1, tn_say_amount(finding).text,
                tn_say_rate(finding).text);
        if (finding->kind == TN_OBJECT_CUDA) {
            fprintf(out->stream, ", on %s", tn_say_device(finding->device).text);
        }
        if (report->processes.count > 1) {
            fprintf(out->stream, ", in process %" PRIu32,
                    report->processes.items[finding->process].pid);
        }
        if (finding->process_count > 1) {
            fprintf(out->stream, " and %" PRIu32 " more", finding->process_count - 1);
        }
        if (finding->other_process_count > 0) {
            fprintf(out->stream, ", and likewise in %" PRIu32 " before or after",
                    finding->other_process_count);
        }
        if (finding->kind == TN_KIND_OUTSIDE) {
            fputc('\n', out->stream);
            continue;
        }
        fputs("\n     at   ", out->stream);
        TN_TRY(print_owner(out, finding->stack));
        if (out->path.count > 0) {
            print_context(out);
        }
        tn_kept_by kept = tn_kept_by_finding(report, finding, true);
        tn_kept_by_print(&kept, out->stream, "     ");
    }
    print_rest(out, list->count, MOST_GROWING);
    return TN_OK;
}

static tn_phrase say_row(const tn_split *split, size_t row) {
    double error_bytes = (double)tn_min(split->row_error_bytes[row], split->row_bytes[row]);
    return tn_say_size(split->row_bytes[row], error_bytes * error_bytes);
}

static void print_row(const printer *out, const char *name, const char *at_peak, const char *at_end,
                      const char *meaning) {
    fprintf(out->stream, "%-15s %15s %15s%s%s\n", name, at_peak, at_end,
            meaning[0] == '\0' ? "" : "   ", meaning);
}

static uint64_t count_untouched(const tn_split *split) {
    return tn_excess(split->live_bytes, split->row_bytes[TN_ROW_BLOCKS] + split->saved_bytes);
}

static void print_split(const printer *out) {
    const tn_split *peak = &out->report->at_peak;
    const tn_split *end = &out->report->at_end;
    fputc('\n', out->stream);
    print_row(out, "Memory", "at the peak", "at the end", "");
    for (size_t row = 0; row < TN_ROW_COUNT; row++) {
        bool is_rest = row == TN_ROW_UNEXPLAINED;
        if (is_rest || row == TN_ROW_BLOCKS || peak->row_bytes[row] + end->row_bytes[row] != 0) {
            char name[32];
            (void)snprintf(name, sizeof name, "  %s", tn_words_of_row[row].name);
            print_row(out, name, say_row(peak, row).text, say_row(end, row).text,
                      is_rest && !out->report->has_census
                          ? "this recording does not divide the rest"
                          : tn_words_of_row[row].meaning);
        }
    }
    print_row(out, "  resident", TN_SIZE(peak->resident_bytes), TN_SIZE(end->resident_bytes),
              "in all, as the kernel counts it");
    uint64_t peak_bytes = count_untouched(peak);
    uint64_t end_bytes = count_untouched(end);
    if (tn_max(peak_bytes, end_bytes) > peak->resident_bytes / 20) {
        print_row(out, "  untouched", TN_SIZE(peak_bytes), TN_SIZE(end_bytes),
                  "of blocks, beyond that");
    }
}

static tn_status print_peak(printer *out) {
    const tn_holders *holders = &out->report->peak_holders;
    const tn_split *peak = &out->report->at_peak;
    if (holders->owner_count == 0) {
        return TN_OK;
    }
    fprintf(out->stream, "\nWho held the peak, at %s\n", TN_TIME(peak->time_us));
    uint64_t all_bytes = peak->resident_bytes + peak->live_bytes - peak->row_bytes[TN_ROW_BLOCKS];
    for (uint32_t i = 0; i < tn_min(holders->owner_count, MOST_ROWS); i++) {
        const tn_holding *total = &holders->owners[i].total;
        if (i > 0 && total->size_bytes < all_bytes / 100) {
            break;
        }
        fprintf(out->stream, "  %15s %3.0f%%  ",
                tn_say_size(total->size_bytes, total->variance).text,
                100.0 * (double)total->size_bytes / (double)tn_max(all_bytes, total->size_bytes));
        TN_TRY(print_owner(out, holders->owners[i].stacks[0].holder));
        tn_kept_by kept = tn_kept_by_owner(out->report, &holders->owners[i]);
        tn_kept_by_print(&kept, out->stream, "                        ");
    }
    return TN_OK;
}

static tn_status print_list(printer *out, const char *title, const tn_findings *list) {
    if (list->count > 0) {
        fprintf(out->stream, "\n%s\n", title);
    }
    for (uint32_t i = 0; i < tn_min(list->count, MOST_ROWS); i++) {
        const tn_finding *finding = &list->items[i];
        fprintf(out->stream, "  %s", tn_say_amount(finding).text);
        if (list == &out->report->levelled) {
            fprintf(out->stream, " by %s", TN_TIME(finding->last_us));
        }
        fputs(": ", out->stream);
        TN_TRY(print_owner(out, finding->stack));
    }
    print_rest(out, list->count, MOST_ROWS);
    return TN_OK;
}

static void print_objects(const printer *out) {
    const char *heading = "\n                        made    at most       left\n";
    for (unsigned kind = TN_OBJECT_CL_BUFFER; kind <= TN_OBJECT_CL_QUEUE; kind++) {
        const tn_object_totals *totals = &out->report->objects[kind];
        if (totals->made_count == 0) {
            continue;
        }
        fprintf(out->stream, "%s%-17s %10" PRIu64 " %10" PRIu64 " %10" PRIu64 "\n", heading,
                tn_words_of_kind[kind].plural, totals->made_count, totals->peak_count,
                totals->left_count);
        heading = "";
        if (tn_kind_has_size(kind)) {
            fprintf(out->stream, "%-28s %10s %10s\n", "  their bytes", TN_SIZE(totals->peak_bytes),
                    TN_SIZE(totals->left_bytes));
        }
    }
}

static void print_processes(const printer *out) {
    uint32_t count = out->report->processes.count;
    fputs("\nProcess    ran for   peak live  peak resident  command\n", out->stream);
    for (uint32_t i = 0; i < tn_min(count, MOST_ROWS); i++) {
        const tn_process *process = &out->report->processes.items[out->report->ranking.items[i]];
        fprintf(out->stream, "  %-7" PRIu32 " %8s %11s %14s  ", process->pid,
                TN_TIME(process->end_us - process->start_us), TN_SIZE(process->peak_live_bytes),
                TN_SIZE(process->peak_resident_bytes));
        tn_text_print(out->stream, process->command, 50);
        if (process->end_signal != 0) {
            fprintf(out->stream, " (killed by signal %" PRIu32 ")", process->end_signal);
        }
        fputc('\n', out->stream);
    }
    print_rest(out, count, MOST_ROWS);
}

static void print_sharing(const tn_report *report, FILE *stream) {
    const uint64_t least_bytes = 16 * TN_MIB;
    if (report->saved_bytes != 0) {
        fprintf(stream, "\n--share saved up to %s, which the table leaves out.\n",
                TN_SIZE(report->saved_bytes));
    } else if (report->shareable_bytes >= least_bytes) {
        fprintf(
            stream,
            "\ntenure run --share would probably save %s: several processes hold like blocks.\n",
            TN_SIZE(report->shareable_bytes));
    }
}

tn_status tn_report_write_text(tn_report *report, FILE *stream) {
    printer out = {.report = report, .stream = stream};
    tn_kill_words kill;
    TN_TRY(tn_kill_say(report, &kill));
    for (uint32_t i = 0; i < kill.count; i++) {
        fprintf(stream, "%s\n%s", kill.sentences[i], i + 1 == kill.count ? "\n" : "");
    }
    tn_verdict verdict = tn_say_verdict(report);
    for (uint32_t i = 0; i < verdict.count; i++) {
        fprintf(stream, "%s\n", verdict.sentences[i].text);
    }
    TN_TRY(tn_gpu_print_refusal(report, stream));
    TN_TRY(print_rising(&out, &report->growing));
    if (report->growing.count > 0 && report->doubtful.count > 0) {
        fputs("\nThese may be growing too\n", stream);
    }
    TN_TRY(print_rising(&out, &report->doubtful));
    TN_TRY(tn_gpu_print_devices(report, stream));
    print_split(&out);
    print_sharing(report, stream);
    TN_TRY(print_peak(&out));
    TN_TRY(print_list(&out, "Levelled off, as weights and bounded caches do", &report->levelled));
    print_objects(&out);
    TN_TRY(print_list(&out, "Not released", &report->unreleased));
    print_processes(&out);
    tn_notes notes;
    tn_say_notes(report, &notes);
    for (uint32_t i = 0; i < notes.count; i++) {
        fputs(i == 0 ? "\nNote: " : "Note: ", stream);
        tn_text_print(stream, notes.texts[i], SIZE_MAX);
        fputc('\n', stream);
    }
    return TN_OK;
}
