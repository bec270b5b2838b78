/* tenure stats: the pools of a running process tree. */
#include <inttypes.h>
#include <stdio.h>

#include "base/arithmetic.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/json/writer.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/collect/inspect.h"
#include "tools/watch/figures/devices.h"

enum {
    MOST_COMMAND_CHARACTERS = 80,
    MOST_INDENTS = 8
};

static void print_sizes(const tn_sample *sample, bool has_pool) {
    const uint64_t sizes[] = {sample->held_bytes, sample->live_bytes, sample->cached_bytes,
                              sample->stranded_bytes};
    printf(" %9s", TN_SIZE(sample->resident_bytes));
    for (size_t i = 0; i < TN_COUNT_OF(sizes); i++) {
        printf(" %9s", has_pool ? TN_SIZE(sizes[i]) : "-");
    }
}

static uint64_t add_up_saved(const tn_inspected_list *processes) {
    uint64_t saved_bytes = 0;
    for (uint32_t i = 0; i < processes->count; i++) {
        saved_bytes += processes->items[i].saved_bytes;
    }
    return saved_bytes;
}

static void print_table(const tn_inspected_list *processes) {
    printf("%7s %9s %9s %9s %9s %9s %9s  %s\n", "pid", "resident", "held", "live", "cached",
           "stranded", "peak held", "command");
    for (uint32_t i = 0; i < processes->count; i++) {
        const tn_inspected *process = &processes->items[i];
        bool has_pool = process->status == TN_OK;
        printf("%7" PRIu32, process->pid);
        print_sizes(&process->sample, has_pool);
        printf(" %9s  %*s",
               has_pool ? TN_SIZE(process->counters.devices[0].pool.peak_held_bytes) : "-",
               2 * (int)tn_min(process->depth, MOST_INDENTS), "");
        tn_text_print(stdout, process->command, MOST_COMMAND_CHARACTERS);
        printf(has_pool ? "\n" : " (%s)\n", process->problem);
    }
    if (processes->count > 1) {
        tn_sample total = tn_inspect_add_up(processes);
        printf("%7s", "total");
        print_sizes(&total, true);
        putchar('\n');
    }
    if (add_up_saved(processes) != 0) {
        printf("--share saves %s\n", TN_SIZE(add_up_saved(processes)));
    }
}

static void print_json_pool(tn_json *json, const tn_sample *sample) {
    tn_json_whole(json, "held_bytes", sample->held_bytes);
    tn_json_whole(json, "live_bytes", sample->live_bytes);
    tn_json_whole(json, "cached_bytes", sample->cached_bytes);
    tn_json_whole(json, "stranded_bytes", sample->stranded_bytes);
}

static void print_json_process(tn_json *json, const tn_inspected *process) {
    tn_json_whole(json, "pid", process->pid);
    tn_json_whole(json, "parent_pid", process->parent_pid);
    tn_json_text(json, "command", process->command);
    tn_json_whole(json, "resident_bytes", process->sample.resident_bytes);
    if (process->status != TN_OK) {
        tn_json_null(json, "pool");
        tn_json_text(json, "problem", process->problem);
        return;
    }
    tn_devices_write_json(&process->counters, json);
    const tn_shown_pool *pool = &process->counters.devices[0].pool;
    tn_json_object(json, "pool");
    print_json_pool(json, &process->sample);
    tn_json_whole(json, "peak_held_bytes", pool->peak_held_bytes);
    tn_json_whole(json, "peak_live_bytes", tn_max(pool->peak_live_bytes, pool->live_bytes));
    tn_json_whole(json, "allocation_count", pool->allocation_count);
    tn_json_whole(json, "shared_bytes", pool->shared_bytes);
    tn_json_whole(json, "refusal_count", pool->refusal_count);
    if (pool->limit_bytes == UINT64_MAX) {
        tn_json_null(json, "limit_bytes");
    } else {
        tn_json_whole(json, "limit_bytes", pool->limit_bytes);
    }
    tn_json_end(json);
}

static void print_json(const tn_inspected_list *processes) {
    tn_json json = {.stream = stdout, .line_depth = 2};
    tn_json_object(&json, NULL);
    tn_json_array(&json, "processes");
    for (uint32_t i = 0; i < processes->count; i++) {
        tn_json_object(&json, NULL);
        print_json_process(&json, &processes->items[i]);
        tn_json_end(&json);
    }
    tn_json_end(&json);
    tn_sample total = tn_inspect_add_up(processes);
    tn_json_object(&json, "total");
    tn_json_whole(&json, "resident_bytes", total.resident_bytes);
    print_json_pool(&json, &total);
    tn_json_whole(&json, "saved_bytes", add_up_saved(processes));
    tn_json_end(&json);
    tn_json_end(&json);
}

int tn_command_stats(int count, char **arguments) {
    const char *json = NULL;
    const tn_flag flags[] = {{"--json", NULL, "print JSON", &json}, {0}};
    const tn_syntax syntax = {"PID",
                              "Shows the pools of a process that tenure run started, and of its "
                              "descendants.",
                              flags, false};
    if (tn_flags_parse(&syntax, count, arguments) != 1) {
        tn_refuse("give one process id (example: tenure stats 4242)");
    }
    tn_inspected_list processes;
    tn_status status = tn_inspect_tree(tn_flags_read_pid(arguments[0]), &processes);
    if (status != TN_OK) {
        tn_complain("%s", tn_status_message());
    } else if (json != NULL) {
        print_json(&processes);
    } else {
        print_table(&processes);
        (void)tn_devices_table_print(&processes, UINT32_MAX);
    }
    free(processes.items);
    return status == TN_OK ? 0 : TN_EXIT_FAILURE;
}
