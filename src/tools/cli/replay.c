/* tenure replay: runs a trace through a fresh pool of each chosen policy. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/units.h"
#include "formats/json/writer.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/replay/replay.h"

static const char *const policy_names[] = {
    [TN_POLICY_DEFAULT] = "default",
    [TN_POLICY_NAIVE] = "naive",
    [TN_POLICY_EXACT] = "exact",
    [TN_POLICY_ROUNDED] = "rounded",
};

enum {
    POLICY_COUNT = TN_COUNT_OF(policy_names)
};

typedef struct request {
    const char *path;
    const char *device_name;
    uint32_t first_policy;
    uint32_t policy_count;
    uint64_t limit_bytes;
    const char *touch;
    const char *json;
} request;

static void choose_policies(const char *name, request *asked) {
    if (strcmp(name, "all") == 0) {
        asked->policy_count = POLICY_COUNT;
        return;
    }
    for (uint32_t policy = 0; policy < POLICY_COUNT; policy++) {
        if (strcmp(name, policy_names[policy]) == 0) {
            asked->first_policy = policy;
            asked->policy_count = 1;
            return;
        }
    }
    tn_refuse("unknown policy '%s': use default, naive, exact, rounded or all", name);
}

static void parse_request(int count, char **arguments, request *out_asked) {
    *out_asked = (request){.device_name = "host"};
    const char *policy = "default";
    const char *limit = NULL;
    const tn_flag flags[] = {
        {"--policy", "NAME", "default, naive, exact, rounded, or all to compare them", &policy},
        {"--limit", "SIZE", "fail at the first request that takes live bytes past SIZE", &limit},
        {"--device", "NAME", "host (the default), or a name from tenure devices",
         &out_asked->device_name},
        {"--touch", NULL, "write to every page, so that the memory is really used",
         &out_asked->touch},
        {"--json", NULL, "print one JSON object", &out_asked->json},
        {NULL, NULL, NULL, NULL},
    };
    const tn_syntax syntax = {
        .operands = "TRACE.csv|RECORDING",
        .summary = "Runs an allocation trace through a pool and shows how much memory it held.\n"
                   "The columns are time_us,event,id,bytes; event is alloc or free. "
                   "- reads standard input.\n"
                   "A file from tenure run --record works too.",
        .flags = flags,
    };
    int operand_count = tn_flags_parse(&syntax, count, arguments);
    if (operand_count != 1) {
        tn_refuse("needs one trace file, but got %d (see tenure replay --help)", operand_count);
    }
    out_asked->path = arguments[0];
    choose_policies(policy, out_asked);
    tn_flags_read_size("--limit", limit, "allows nothing: leave it out for no limit",
                       &out_asked->limit_bytes);
}

static void print_json(const request *asked, const char *device_name, const tn_pool_stats *stats) {
    bool is_list = asked->policy_count > 1;
    tn_json json = {.stream = stdout, .line_depth = is_list ? 2 : 0};
    if (is_list) {
        tn_json_object(&json, NULL);
        tn_json_array(&json, "policies");
    }
    for (uint32_t i = 0; i < asked->policy_count; i++) {
        tn_json_object(&json, NULL);
        tn_json_text(&json, "policy", policy_names[asked->first_policy + i]);
        tn_json_text(&json, "device", device_name);
        tn_json_whole(&json, "peak_live_bytes", stats[i].peak_live_bytes);
        tn_json_whole(&json, "peak_held_bytes", stats[i].peak_held_bytes);
        tn_json_whole(&json, "allocation_count", stats[i].allocation_count);
        tn_json_whole(&json, "device_allocation_count", stats[i].device_allocation_count);
        tn_json_whole(&json, "moved_bytes", stats[i].moved_bytes);
        tn_json_end(&json);
    }
    while (json.depth > 0) {
        tn_json_end(&json);
    }
}

static void print_table(const request *asked, const char *device_name, const tn_pool_stats *stats) {
    printf("%" PRIu64 " allocation%s on %s, peak live %s\n\n", stats->allocation_count,
           stats->allocation_count == 1 ? "" : "s", device_name, TN_SIZE(stats->peak_live_bytes));
    printf("policy   peak held  held/live  device allocations      moved\n");
    for (uint32_t i = 0; i < asked->policy_count; i++) {
        double live_bytes = (double)tn_max(stats[i].peak_live_bytes, 1);
        printf("%-7s %10s %10.2f %19" PRIu64 " %10s\n", policy_names[asked->first_policy + i],
               TN_SIZE(stats[i].peak_held_bytes), (double)stats[i].peak_held_bytes / live_bytes,
               stats[i].device_allocation_count, TN_SIZE(stats[i].moved_bytes));
    }
}

/* Prints nothing on standard output unless every policy ran to the end. */
static int replay_file(const request *asked, tn_device *device) {
    tn_trace trace;
    if (tn_trace_load(asked->path, &trace) != TN_OK) {
        tn_complain("%s: %s", asked->path, tn_status_message());
        return TN_EXIT_FAILURE;
    }
    if (trace.unordered_line != 0) {
        tn_complain("%s: line %" PRIu64 ": warning: time_us goes backwards; "
                    "the rows run in order of time",
                    asked->path, trace.unordered_line);
    }
    if (trace.warning != NULL) {
        tn_complain("%s: warning: %s", asked->path, trace.warning);
    }
    tn_pool_stats stats[POLICY_COUNT] = {0};
    tn_status status = TN_OK;
    for (uint32_t i = 0; i < asked->policy_count && status == TN_OK; i++) {
        uint32_t policy = asked->first_policy + i;
        const tn_pool_options options = {
            .struct_size = sizeof options, .policy = policy, .limit_bytes = asked->limit_bytes};
        status = tn_replay_measure(&trace, device, &options, asked->touch != NULL, &stats[i]);
        if (status != TN_OK) {
            tn_complain("%s, policy %s: %s%s", asked->path, policy_names[policy],
                        tn_status_message(), status == TN_LIMIT_EXCEEDED ? " (raise --limit)" : "");
        }
    }
    tn_trace_destroy(&trace);
    if (status != TN_OK) {
        return TN_EXIT_FAILURE;
    }
    (asked->json != NULL ? print_json : print_table)(asked, device->name, stats);
    return 0;
}

int tn_command_replay(int count, char **arguments) {
    request asked;
    parse_request(count, arguments, &asked);
    tn_device *device = NULL;
    tn_status status = tn_device_open(asked.device_name, &device);
    if (status != TN_OK) {
        tn_complain("--device: %s", tn_status_message());
        return status == TN_INVALID_ARGUMENT ? TN_EXIT_USAGE : TN_EXIT_FAILURE;
    }
    int exit_status = TN_EXIT_USAGE;
    if (asked.touch != NULL && !device->is_host) {
        tn_complain("--touch works only on the host, not on %s", device->name);
    } else {
        exit_status = replay_file(&asked, device);
    }
    tn_device_release(device);
    return exit_status;
}
