/* The report as one page: the files of page/, with the data between them.
 *
 * Everything in the data is bounded, so that the page stays under 10 MB. Stacks come last, the most
 * important first, until their budget is spent. page/data.js describes the layout. */
#include "tools/report/page/page.h"

#include "base/arithmetic.h"
#include "tools/report/gpu.h"
#include "tools/report/kept_by.h"
#include "tools/report/killed.h"
#include "tools/report/wording.h"
#include "tools/report/write.h"

/* Made by cmake/report.cmake: the page before its data, and after. */
extern const unsigned char tn_page_head[];
extern const unsigned char tn_page_tail[];

enum {
    MOST_FINDINGS = 50,
    MOST_GPUS = 32,
    MOST_GPU_OWNERS = 8,
    MOST_BLOCKS = 20000,
    MOST_PROCESSES = 150,
    MOST_SMALLER_KILLED = 50, /* Beside those. */
    MOST_READINGS = 20000,
    MOST_CHARACTERS = 300,
    MOST_PLACES_IN_STACK = 160,
    STACK_BUDGET_BYTES = 1600000,
};

typedef struct wanted_stack {
    uint64_t importance; /* Zero if the page does not name it. */
    uint32_t stack;
} wanted_stack;

typedef struct page {
    tn_report *report;
    tn_flames *flames;
    tn_json *json;
    TN_VECTOR(wanted_stack) wanted;  /* By stack, until they are written. */
    TN_VECTOR(uint32_t) place_names; /* By place: its number in the page, plus one. */
    uint32_t place_count;
} page;

static void want(page *out, uint32_t stack, uint64_t importance) {
    wanted_stack *entry = &out->wanted.items[stack];
    *entry = (wanted_stack){tn_max(entry->importance, tn_max(importance, 1)), stack};
}

static void write_wholes(const page *out, const uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        tn_json_whole(out->json, NULL, values[i]);
    }
}

#define WRITE_WHOLES(out, ...)                                                                     \
    write_wholes(out, (uint64_t[]){__VA_ARGS__}, TN_COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static void write_findings(page *out, const char *key, const tn_findings *list) {
    tn_json *json = out->json;
    tn_json_object(json, key);
    tn_json_whole(json, "count", list->count);
    tn_json_array(json, "items");
    for (uint32_t i = 0; i < tn_min(list->count, MOST_FINDINGS); i++) {
        const tn_finding *finding = &list->items[i];
        want(out, finding->stack, UINT64_MAX - i);
        tn_json_object(json, NULL);
        tn_json_text(json, "kind", tn_words_of_kind[finding->kind].key);
        tn_json_text(json, "amount", tn_say_amount(finding).text);
        tn_json_text(json, "rate", tn_say_rate(finding).text);
        tn_json_text(json, "doubt", tn_key_of_doubt[finding->doubt]);
        tn_json_whole(json, "until", finding->last_us);
        tn_json_whole(json, "stack", finding->stack);
        tn_json_whole(json, "owner", out->report->sites.of_stack.items[finding->stack].owner);
        tn_json_whole(json, "pid", out->report->processes.items[finding->process].pid);
        tn_json_whole(json, "processCount", finding->process_count);
        tn_json_end(json);
    }
    tn_json_end(json);
    tn_json_end(json);
}

static void write_owner(page *out, const tn_owner *owner) {
    tn_json_array(out->json, NULL);
    WRITE_WHOLES(out, owner->total.kind, tn_round_error(owner->total.variance), owner->total.holder,
                 owner->total.size_bytes, owner->total.count);
    for (uint32_t i = 0; i < owner->stack_count; i++) {
        const tn_holding *stack = &owner->stacks[i];
        want(out, stack->holder, i == 0 ? owner->total.size_bytes : stack->size_bytes);
        WRITE_WHOLES(out, stack->holder, stack->size_bytes, stack->count);
    }
    tn_json_end(out->json);
}

static void write_moment(page *out, const char *key, const tn_moment *moment,
                         const tn_holders *holders) {
    tn_json_array(out->json, key);
    WRITE_WHOLES(out, moment->time_us, moment->live_bytes, moment->held_bytes,
                 moment->resident_bytes, moment->device_bytes, moment->device_object_count,
                 tn_flames_find(out->flames, moment->record_count));
    for (uint32_t place = 0; place < holders->owner_count; place++) {
        write_owner(out, &holders->owners[place]);
    }
    tn_json_end(out->json);
}

static void write_split(page *out, const char *key, const tn_split *split,
                        const tn_holders *holders) {
    const tn_moment moment = {.record_count = split->record_count,
                              .time_us = split->time_us,
                              .resident_bytes = split->resident_bytes};
    write_moment(out, key, &moment, holders);
}

static void write_moments(page *out) {
    const tn_report *report = out->report;
    write_split(out, "peak", &report->at_peak, &report->peak_holders);
    write_split(out, "end", &report->at_end, &report->end_holders);
    tn_json_array(out->json, "moments");
    for (uint32_t i = 0; i < report->moments.count; i++) {
        write_moment(out, NULL, &report->moments.items[i], &report->moment_holders[i]);
    }
    tn_json_end(out->json);
}

static void write_gpu_owners(page *out, const tn_gpu *gpu, const tn_gpu_moment *moment) {
    tn_json_array(out->json, "owners");
    for (uint32_t i = 0; i < tn_min(moment->holdings.count, MOST_GPU_OWNERS); i++) {
        const tn_gpu_holding *held = &moment->holdings.items[i];
        want(out, held->stack, UINT64_MAX / 2 - i);
        WRITE_WHOLES(out, held->owner, held->stack, held->size_bytes, held->count);
    }
    tn_json_end(out->json);
    tn_json_array(out->json, "keepers");
    for (uint32_t i = 0; i < tn_min(moment->holdings.count, MOST_GPU_OWNERS); i++) {
        tn_kept_by kept = tn_kept_by_gpu_holding(out->report, gpu, &moment->holdings.items[i]);
        tn_json_object(out->json, NULL);
        tn_kept_by_write(&kept, out->json);
        tn_json_end(out->json);
    }
    tn_json_end(out->json);
}

static void write_gpu(page *out, const tn_gpu *gpu) {
    tn_json *json = out->json;
    tn_json_object(json, NULL);
    tn_json_text(json, "name", tn_say_gpu(out->report, gpu).text);
    tn_json_text(json, "outcome", tn_key_of_outcome[tn_gpu_find_outcome(out->report, gpu)]);
    tn_json_array(json, "sizes");
    WRITE_WHOLES(out, gpu->at_peak.allocated_bytes, gpu->peak_reserved_bytes,
                 gpu->at_end.allocated_bytes, gpu->at_end.reserved_bytes);
    tn_json_end(json);
    write_gpu_owners(out, gpu, &gpu->at_peak);
    if (gpu->at_refusal.record_count != 0) {
        want(out, gpu->refused_stack, UINT64_MAX);
        tn_json_object(json, "refusal");
        tn_json_whole(json, "asked", gpu->refusal.request_bytes);
        tn_json_whole(json, "allocated", gpu->at_refusal.allocated_bytes);
        tn_json_whole(json, "stack", gpu->refused_stack);
        tn_json_whole(json, "owner", out->report->sites.of_stack.items[gpu->refused_stack].owner);
        write_gpu_owners(out, gpu, &gpu->at_refusal);
        tn_json_end(json);
    }
    tn_json_end(json);
}

static void write_gpus(page *out) {
    const tn_gpu_ledger *ledger = &out->report->gpu;
    tn_json_object(out->json, "gpus");
    tn_json_whole(out->json, "count", ledger->gpus.count);
    tn_json_array(out->json, "items");
    for (const tn_gpu *gpu = ledger->gpus.items, *refused = tn_gpu_find_refused(out->report);
         gpu != NULL && gpu < ledger->gpus.items + ledger->gpus.count; gpu++) {
        if (gpu - ledger->gpus.items < MOST_GPUS || gpu == refused) {
            write_gpu(out, gpu);
        }
    }
    tn_json_end(out->json);
    tn_json_end(out->json);
}

static void write_words(tn_json *json) {
    tn_json_array(json, "kinds");
    for (size_t kind = 0; kind < TN_OBJECT_KIND_COUNT; kind++) {
        tn_json_text(json, NULL, tn_words_of_kind[kind].plural);
    }
    tn_json_end(json);
    tn_json_array(json, "rows");
    for (size_t row = 0; row < TN_ROW_COUNT; row++) {
        tn_json_array(json, NULL);
        tn_json_text(json, NULL, tn_words_of_row[row].name);
        tn_json_text(json, NULL, tn_words_of_row[row].meaning);
        tn_json_end(json);
    }
    tn_json_end(json);
}

/* Past the bound, neighbours become one block, in the colour of the largest. */
static void write_blocks(page *out) {
    const tn_block *blocks = out->report->peak_blocks.items;
    uint32_t count = out->report->peak_blocks.count;
    uint32_t group = count / MOST_BLOCKS + 1;
    tn_json_array(out->json, "blocks");
    for (uint32_t from = 0, to = 0, written = 0; from < count && written < 2 * MOST_BLOCKS;
         from = to, written++) {
        const tn_block *largest = &blocks[from];
        uint64_t size_bytes = 0;
        for (; to < count && to - from < group && blocks[to].process == largest->process; to++) {
            largest = blocks[to].size_bytes > largest->size_bytes ? &blocks[to] : largest;
            size_bytes += blocks[to].size_bytes;
        }
        want(out, largest->stack, largest->size_bytes);
        tn_json_array(out->json, NULL);
        WRITE_WHOLES(out, out->report->processes.items[largest->process].pid, blocks[from].address,
                     size_bytes, to - from, out->report->sites.of_stack.items[largest->stack].owner,
                     largest->stack);
        tn_json_end(out->json);
    }
    tn_json_end(out->json);
}

static void write_process(const page *out, const tn_process *process, uint32_t most_readings) {
    tn_json_array(out->json, NULL);
    tn_json_text(out->json, NULL, process->command);
    WRITE_WHOLES(out, process->pid, process->start_us, process->end_us, process->peak_live_bytes,
                 process->peak_resident_bytes, process->has_vanished, process->end_signal);
    const tn_reading *readings = process->readings.items;
    uint32_t group = process->readings.count / (most_readings + 1) + 1;
    for (uint32_t from = 0; from < process->readings.count; from += group) {
        uint64_t most_bytes = 0;
        for (uint32_t i = from; i < tn_min(from + group, process->readings.count); i++) {
            most_bytes = tn_max(most_bytes, readings[i].resident_bytes);
        }
        WRITE_WHOLES(out, readings[from].time_us, most_bytes);
    }
    tn_json_end(out->json);
}

static void write_processes(const page *out) {
    const tn_report *report = out->report;
    uint32_t most_readings = MOST_READINGS / (uint32_t)tn_min(report->processes.count,
                                                              MOST_PROCESSES + MOST_SMALLER_KILLED);
    uint32_t killed_count = 0;
    tn_json_array(out->json, "processes");
    for (uint32_t i = 0, shown_count = 0; i < report->processes.count; i++) {
        const tn_process *process = &report->processes.items[report->ranking.items[i]];
        bool was_killed = process->has_vanished || process->end_signal != 0;
        killed_count += was_killed;
        if (shown_count < MOST_PROCESSES + (was_killed ? MOST_SMALLER_KILLED : 0)) {
            write_process(out, process, most_readings);
            shown_count++;
        }
    }
    tn_json_end(out->json);
    tn_json_whole(out->json, "processCount", report->processes.count);
    tn_json_whole(out->json, "killedCount", killed_count);
}

/* A place is spelled out where it first comes, and is a number from then on. */
static tn_status write_place(page *out, uint32_t index) {
    TN_TRY(tn_vector_reach(&out->place_names, index + UINT64_C(1)));
    if (out->place_names.items[index] != 0) {
        WRITE_WHOLES(out, out->place_names.items[index] - 1);
        return TN_OK;
    }
    out->place_names.items[index] = ++out->place_count;
    tn_page_write_place(out->report, &out->report->sites.places.items[index], out->json);
    return TN_OK;
}

static tn_status write_stack(page *out, uint32_t stack) {
    tn_call_path path;
    TN_TRY(tn_sites_expand(&out->report->sites, stack, &path));
    uint32_t from = (uint32_t)tn_excess(path.own, MOST_PLACES_IN_STACK * 3 / 4);
    tn_json_array(out->json, NULL);
    const tn_site *site = &out->report->sites.of_stack.items[stack];
    WRITE_WHOLES(out, stack, site->owner, site->is_inferred, path.own - from);
    for (uint32_t i = from; i < tn_min(path.count, from + MOST_PLACES_IN_STACK); i++) {
        TN_TRY(write_place(out, path.places[i]));
    }
    tn_json_end(out->json);
    return TN_OK;
}

static int compare_importance(const void *left, const void *right) {
    const wanted_stack *a = left;
    const wanted_stack *b = right;
    return a->importance != b->importance ? tn_order(b->importance, a->importance)
                                          : tn_order(a->stack, b->stack);
}

static tn_status write_stacks(page *out) {
    tn_vector_sort(&out->wanted, compare_importance);
    tn_json_array(out->json, "stacks");
    uint64_t end_bytes = out->json->written_bytes + STACK_BUDGET_BYTES;
    for (uint32_t i = 0; i < out->wanted.count && out->wanted.items[i].importance != 0 &&
                         out->json->written_bytes < end_bytes;
         i++) {
        TN_TRY(write_stack(out, out->wanted.items[i].stack));
    }
    tn_json_end(out->json);
    return TN_OK;
}

static tn_status write_kill(page *out) {
    tn_kill_words kill;
    TN_TRY(tn_kill_say(out->report, &kill));
    out->json->shown_characters = SIZE_MAX;
    tn_json_array(out->json, "kill");
    for (uint32_t i = 0; i < kill.count; i++) {
        tn_json_text(out->json, NULL, kill.sentences[i]);
    }
    tn_json_end(out->json);
    out->json->shown_characters = MOST_CHARACTERS;
    return TN_OK;
}

static tn_status write_data(page *out) {
    tn_report *report = out->report;
    TN_TRY(tn_vector_reach(&out->wanted, report->sites.of_stack.count));
    tn_verdict verdict = tn_say_verdict(report);
    tn_json_object(out->json, NULL);
    TN_TRY(write_kill(out));
    tn_json_array(out->json, "verdict");
    for (uint32_t i = 0; i < verdict.count; i++) {
        tn_json_text(out->json, NULL, verdict.sentences[i].text);
    }
    tn_json_end(out->json);
    tn_json_text(out->json, "outcome", tn_key_of_outcome[report->outcome]);
    write_words(out->json);
    tn_report_write_totals(report, out->json);
    write_processes(out);
    write_findings(out, "growing", &report->growing);
    write_findings(out, "doubtful", &report->doubtful);
    write_findings(out, "levelled", &report->levelled);
    write_findings(out, "unreleased", &report->unreleased);
    tn_kept_by_write_for_page(report, out->json);
    write_gpus(out);
    write_moments(out);
    write_blocks(out);
    TN_TRY(tn_flames_write(out->flames, report, out->json));
    TN_TRY(write_stacks(out));
    out->json->shown_characters = SIZE_MAX;
    tn_report_write_notes(report, out->json);
    tn_json_end(out->json);
    return TN_OK;
}

tn_status tn_report_write_page(tn_report *report, tn_flames *flames, FILE *stream) {
    tn_json json = {.stream = stream, .shown_characters = MOST_CHARACTERS};
    page out = {.report = report, .flames = flames, .json = &json};
    fputs((const char *)tn_page_head, stream);
    tn_status status = write_data(&out);
    fputs((const char *)tn_page_tail, stream);
    free(out.wanted.items);
    free(out.place_names.items);
    return status;
}
