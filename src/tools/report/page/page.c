/* The report as one page: the files of page/, with the data between them.
 *
 * Everything in the data is bounded, so that the page stays under 10 MB. Stacks come last, the most
 * important first, until their budget is spent. page/data.js describes the layout. */
#include <inttypes.h>

#include "base/arithmetic.h"
#include "base/text.h"
#include "tools/report/json.h"
#include "tools/report/wording.h"

/* Made by cmake/report.cmake: the page before its data, and after. */
extern const unsigned char tn_page_head[];
extern const unsigned char tn_page_tail[];

enum {
    MOST_FINDINGS = 50,
    MOST_BLOCKS = 20000,
    MOST_PROCESSES = 200,
    MOST_CHARACTERS = 300,
    MOST_PLACES_IN_STACK = 160,
    STACK_BUDGET_BYTES = 2200000,
};

typedef struct wanted_stack {
    uint64_t importance; /* Zero if the page does not name it. */
    uint32_t stack;
} wanted_stack;

typedef struct page {
    tn_report *report;
    FILE *stream;
    TN_VECTOR(wanted_stack) wanted;  /* By stack, until they are written. */
    TN_VECTOR(uint32_t) place_names; /* By place: its number in the page, plus one. */
    uint32_t place_count;
} page;

static void want(page *out, uint32_t stack, uint64_t importance) {
    wanted_stack *entry = &out->wanted.items[stack];
    *entry = (wanted_stack){tn_max(entry->importance, tn_max(importance, 1)), stack};
}

static void write_findings(page *out, const char *key, const tn_findings *list) {
    fprintf(out->stream, "\"%s\": {\"count\": %" PRIu32 ", \"items\": [", key, list->count);
    for (uint32_t i = 0; i < tn_min(list->count, MOST_FINDINGS); i++) {
        const tn_finding *finding = &list->items[i];
        want(out, finding->stack, UINT64_MAX - i);
        fprintf(out->stream,
                "%s{\"kind\": \"%s\", \"amount\": \"%s\", \"rate\": \"%s\", \"until\": %" PRIu64
                ", \"stack\": %" PRIu32 ", \"owner\": %" PRIu32 ", \"pid\": %" PRIu32
                ", \"processCount\": %" PRIu32 "}",
                i == 0 ? "" : ",", tn_words_of_kind[finding->kind].key, tn_say_amount(finding).text,
                tn_say_rate(finding).text, finding->trend.last_us, finding->stack,
                out->report->sites.of_stack.items[finding->stack].owner,
                out->report->processes.items[finding->process].pid, finding->process_count);
    }
    fputs("]},\n", out->stream);
}

static void write_holding(FILE *stream, const tn_holding *holding) {
    fprintf(stream, "%" PRIu32 ",%" PRIu64 ",%" PRIu64, holding->holder, holding->size_bytes,
            holding->count);
}

static void write_moments(page *out) {
    fputs("\"moments\": [", out->stream);
    for (uint32_t i = 0; i < out->report->moments.count; i++) {
        const tn_moment *moment = &out->report->moments.items[i];
        const tn_holders *holders = &out->report->moment_holders[i];
        fprintf(out->stream,
                "%s[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64,
                i == 0 ? "" : ",\n", moment->time_us, moment->live_bytes, moment->held_bytes,
                moment->resident_bytes, moment->device_bytes, moment->device_object_count);
        for (uint32_t place = 0; place < holders->owner_count; place++) {
            const tn_owner *owner = &holders->owners[place];
            fputs(",[", out->stream);
            write_holding(out->stream, &owner->total);
            for (uint32_t k = 0; k < owner->stack_count; k++) {
                const tn_holding *stack = &owner->stacks[k];
                want(out, stack->holder, k == 0 ? owner->total.size_bytes : stack->size_bytes);
                fputc(',', out->stream);
                write_holding(out->stream, stack);
            }
            fputc(']', out->stream);
        }
        fputc(']', out->stream);
    }
    fputs("],\n", out->stream);
}

/* Past the bound, neighbours become one block, in the colour of the largest. */
static void write_blocks(page *out) {
    const tn_block *blocks = out->report->peak_blocks.items;
    uint32_t count = out->report->peak_blocks.count;
    uint32_t group = count / MOST_BLOCKS + 1;
    fputs("\"blocks\": [", out->stream);
    for (uint32_t from = 0, to = 0, written = 0; from < count && written < 2 * MOST_BLOCKS;
         from = to, written++) {
        const tn_block *largest = &blocks[from];
        uint64_t size_bytes = 0;
        for (; to < count && to - from < group && blocks[to].process == largest->process; to++) {
            largest = blocks[to].size_bytes > largest->size_bytes ? &blocks[to] : largest;
            size_bytes += blocks[to].size_bytes;
        }
        want(out, largest->stack, largest->size_bytes);
        fprintf(out->stream,
                "%s[%" PRIu32 ",%" PRIu64 ",%" PRIu64 ",%" PRIu32 ",%" PRIu32 ",%" PRIu32 "]",
                from == 0 ? "" : ",", out->report->processes.items[largest->process].pid,
                blocks[from].address, size_bytes, to - from,
                out->report->sites.of_stack.items[largest->stack].owner, largest->stack);
    }
    fputs("],\n", out->stream);
}

static void write_processes(const page *out) {
    const tn_report *report = out->report;
    fprintf(out->stream, "\"processCount\": %" PRIu32 ",\n\"processes\": [",
            report->processes.count);
    for (uint32_t i = 0; i < tn_min(report->processes.count, MOST_PROCESSES); i++) {
        const tn_process *process = &report->processes.items[report->ranking.items[i]];
        fprintf(out->stream, "%s[%" PRIu32 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",",
                i == 0 ? "" : ",", process->pid, process->end_us - process->start_us,
                process->peak_live_bytes, process->peak_resident_bytes);
        tn_text_print_json(out->stream, process->command, MOST_CHARACTERS);
        fputc(']', out->stream);
    }
    fputs("],\n", out->stream);
}

/* A place is spelled out where it first comes, and is a number from then on. */
static tn_status write_place(page *out, FILE *stream, uint32_t index) {
    TN_TRY(tn_vector_reach(&out->place_names, index + UINT64_C(1)));
    if (out->place_names.items[index] != 0) {
        fprintf(stream, ",%" PRIu32, out->place_names.items[index] - 1);
        return TN_OK;
    }
    out->place_names.items[index] = ++out->place_count;
    const tn_place *place = &out->report->sites.places.items[index];
    bool is_users = tn_place_is_users(place);
    fputs(",[", stream);
    tn_text_print_json(stream, place->file[0] != '\0' ? place->file : place->module,
                       MOST_CHARACTERS);
    fprintf(stream, ",%" PRIu32 ",", place->line);
    tn_text_print_json(stream, place->function, MOST_CHARACTERS);
    fprintf(stream, ",%" PRIu64 ",%d,%d,", place->address, place->is_python, is_users);
    tn_text_print_json(stream, is_users ? tn_read_source(out->report, place).text : "",
                       MOST_CHARACTERS);
    fputc(']', stream);
    return TN_OK;
}

static tn_status write_stack(page *out, FILE *stream, uint32_t stack) {
    tn_call_path path;
    TN_TRY(tn_sites_expand(&out->report->sites, stack, &path));
    uint32_t from = (uint32_t)tn_excess(path.own, MOST_PLACES_IN_STACK * 3 / 4);
    fprintf(stream, "[%" PRIu32 ",%" PRIu32 ",%" PRIu32, stack,
            out->report->sites.of_stack.items[stack].owner, path.own - from);
    for (uint32_t i = from; i < tn_min(path.count, from + MOST_PLACES_IN_STACK); i++) {
        TN_TRY(write_place(out, stream, path.places[i]));
    }
    fputc(']', stream);
    return TN_OK;
}

static int compare_importance(const void *left, const void *right) {
    const wanted_stack *a = left;
    const wanted_stack *b = right;
    return a->importance != b->importance ? tn_order(b->importance, a->importance)
                                          : tn_order(a->stack, b->stack);
}

/* Goes through memory, because a pipe cannot say how much has been written. */
static tn_status write_stacks(page *out) {
    char *text = NULL;
    size_t size_bytes = 0;
    FILE *buffer = open_memstream(&text, &size_bytes);
    if (buffer == NULL) {
        return tn_fail(TN_OUT_OF_MEMORY, "no host memory for the page's stacks");
    }
    tn_vector_sort(&out->wanted, compare_importance);
    tn_status status = TN_OK;
    for (uint32_t i = 0; status == TN_OK && i < out->wanted.count &&
                         out->wanted.items[i].importance != 0 && ftell(buffer) < STACK_BUDGET_BYTES;
         i++) {
        fputs(i == 0 ? "" : ",\n", buffer);
        status = write_stack(out, buffer, out->wanted.items[i].stack);
    }
    bool is_whole = !ferror(buffer);
    if (fclose(buffer) != 0 || !is_whole || text == NULL) {
        status = tn_fail(TN_OUT_OF_MEMORY, "no host memory for the page's stacks");
    } else {
        fprintf(out->stream, "\"stacks\": [%s],\n", text);
    }
    free(text);
    return status;
}

static tn_status write_data(page *out) {
    tn_report *report = out->report;
    TN_TRY(tn_vector_reach(&out->wanted, report->sites.of_stack.count));
    tn_verdict verdict = tn_say_verdict(report);
    fputs("{\"verdict\": [", out->stream);
    for (uint32_t i = 0; i < verdict.count; i++) {
        fprintf(out->stream, "%s\"%s\"", i == 0 ? "" : ",", verdict.sentences[i].text);
    }
    fputs("],\n", out->stream);
    tn_json_write_totals(report, out->stream);
    write_processes(out);
    write_findings(out, "growing", &report->growing);
    write_findings(out, "levelled", &report->levelled);
    write_findings(out, "unreleased", &report->unreleased);
    write_moments(out);
    write_blocks(out);
    TN_TRY(write_stacks(out));
    TN_TRY(tn_json_write_notes(report, out->stream));
    fputc('}', out->stream);
    return TN_OK;
}

tn_status tn_report_write_page(tn_report *report, FILE *stream) {
    page out = {.report = report, .stream = stream};
    fputs((const char *)tn_page_head, stream);
    tn_status status = write_data(&out);
    fputs((const char *)tn_page_tail, stream);
    free(out.wanted.items);
    free(out.place_names.items);
    return status;
}
