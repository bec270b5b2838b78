/* tenure stats: the pools of a running process tree. */
#include <inttypes.h>
#include <stdio.h>

#include "base/arithmetic.h"
#include "base/text.h"
#include "base/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/collect/inspect.h"

enum {
    MOST_COMMAND_CHARACTERS = 80,
    MOST_INDENTS = 8
};

/* A page that processes share counts once. Those of a pool are its live blocks, before all else. */
static tn_sample add_up(const tn_inspected_list *processes) {
    tn_sample total = {0};
    for (uint32_t i = 0; i < processes->count; i++) {
        const tn_inspected *process = &processes->items[i];
        tn_sample own = process->sample;
        own.held_bytes = tn_excess(own.held_bytes, process->shared_bytes);
        own.live_bytes = tn_excess(own.live_bytes, process->shared_bytes);
        tn_sample_divide(&own, own.cached_bytes);
        bool is_divided = processes->count > 1 && own.proportional_bytes != 0;
        total.resident_bytes += is_divided ? own.proportional_bytes : own.resident_bytes;
        total.held_bytes += own.held_bytes;
        total.live_bytes += own.live_bytes;
        total.cached_bytes += own.cached_bytes;
        total.stranded_bytes += own.stranded_bytes;
    }
    return total;
}

static void print_sizes(const tn_sample *sample, bool has_pool) {
    const uint64_t sizes[] = {sample->held_bytes, sample->live_bytes, sample->cached_bytes,
                              sample->stranded_bytes};
    printf(" %9s", TN_SIZE(sample->resident_bytes));
    for (size_t i = 0; i < TN_COUNT_OF(sizes); i++) {
        printf(" %9s", has_pool ? TN_SIZE(sizes[i]) : "-");
    }
}

static void print_table(const tn_inspected_list *processes) {
    printf("%7s %9s %9s %9s %9s %9s %9s  %s\n", "pid", "resident", "held", "live", "cached",
           "stranded", "peak held", "command");
    for (uint32_t i = 0; i < processes->count; i++) {
        const tn_inspected *process = &processes->items[i];
        bool has_pool = process->status == TN_OK;
        printf("%7" PRIu32, process->pid);
        print_sizes(&process->sample, has_pool);
        printf(" %9s  %*s", has_pool ? TN_SIZE(process->peak_held_bytes) : "-",
               2 * (int)tn_min(process->depth, MOST_INDENTS), "");
        tn_text_print(stdout, process->command, MOST_COMMAND_CHARACTERS);
        printf(has_pool ? "\n" : " (%s)\n", process->problem);
    }
    if (processes->count > 1) {
        tn_sample total = add_up(processes);
        printf("%7s", "total");
        print_sizes(&total, true);
        putchar('\n');
    }
}

static void print_json_pool(const tn_sample *sample) {
    printf("\"held_bytes\": %" PRIu64 ", \"live_bytes\": %" PRIu64 ", \"cached_bytes\": %" PRIu64
           ", \"stranded_bytes\": %" PRIu64,
           sample->held_bytes, sample->live_bytes, sample->cached_bytes, sample->stranded_bytes);
}

static void print_json_process(const tn_inspected *process) {
    printf("    {\"pid\": %" PRIu32 ", \"parent_pid\": %" PRIu32 ", \"command\": ", process->pid,
           process->parent_pid);
    tn_text_print_json(stdout, process->command, sizeof process->command);
    printf(", \"resident_bytes\": %" PRIu64 ",\n     \"pool\": ", process->sample.resident_bytes);
    if (process->status != TN_OK) {
        printf("null, \"problem\": ");
        tn_text_print_json(stdout, process->problem, sizeof process->problem);
        putchar('}');
        return;
    }
    putchar('{');
    print_json_pool(&process->sample);
    printf(", \"peak_held_bytes\": %" PRIu64 ", \"peak_live_bytes\": %" PRIu64
           ", \"allocation_count\": %" PRIu64 ", \"limit_bytes\": ",
           process->peak_held_bytes, process->peak_live_bytes, process->allocation_count);
    printf(process->limit_bytes == UINT64_MAX ? "null}}" : "%" PRIu64 "}}", process->limit_bytes);
}

static void print_json(const tn_inspected_list *processes) {
    printf("{\n  \"processes\": [\n");
    for (uint32_t i = 0; i < processes->count; i++) {
        print_json_process(&processes->items[i]);
        printf("%s\n", i + 1 < processes->count ? "," : "");
    }
    tn_sample total = add_up(processes);
    printf("  ],\n  \"total\": {\"resident_bytes\": %" PRIu64 ", ", total.resident_bytes);
    print_json_pool(&total);
    printf("}\n}\n");
}

static tn_status require_a_pool(const tn_inspected_list *processes) {
    const tn_inspected *blamed = NULL;
    for (uint32_t i = processes->count; i-- > 0;) {
        if (processes->items[i].status == TN_OK) {
            return TN_OK;
        }
        blamed = processes->items[i].status == TN_UNAVAILABLE ? blamed : &processes->items[i];
    }
    if (blamed != NULL) {
        return tn_fail(blamed->status, "process %" PRIu32 ": %s", blamed->pid, blamed->problem);
    }
    return tn_fail(TN_UNAVAILABLE,
                   "neither process %" PRIu32
                   " nor a descendant has a pool: start it with tenure run",
                   processes->items[0].pid);
}

int tn_command_stats(int count, char **arguments) {
    const char *json = NULL;
    const tn_flag flags[] = {{"--json", NULL, "print JSON", &json}, {0}};
    const tn_syntax syntax = {"stats", "PID",
                              "Shows the pools of a process that tenure run started, and of its "
                              "descendants.",
                              flags, false};
    if (tn_flags_parse(&syntax, count, arguments) != 1) {
        tn_complain("stats", "give one process id (example: tenure stats 4242)");
        return TN_EXIT_USAGE;
    }
    const char *text = arguments[0];
    unsigned long pid = text[strspn(text, "0123456789")] == '\0' ? strtoul(text, NULL, 10) : 0;
    if (pid == 0 || pid > INT32_MAX) {
        tn_complain("stats", "'%s' is not a process id", text);
        return TN_EXIT_USAGE;
    }
    tn_inspected_list processes;
    tn_status status = tn_inspect_tree((uint32_t)pid, &processes);
    status = status == TN_OK ? require_a_pool(&processes) : status;
    if (status != TN_OK) {
        tn_complain("stats", "%s", tn_status_message());
    } else if (json != NULL) {
        print_json(&processes);
    } else {
        print_table(&processes);
    }
    free(processes.items);
    return status == TN_OK ? 0 : TN_EXIT_FAILURE;
}
