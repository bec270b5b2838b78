/* The command line of tenure plan, which is also minimalloc's. */
#include "tools/cli/plan/plan.h"

#include "base/units.h"
#include "formats/csv/number.h"
#include "memory/plan/solve.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"

static const char command[] = "plan";

static bool choose_capacity(const char *text, tn_plan_options *options) {
    if (text == NULL) {
        return true;
    }
    if (tn_size_parse(text, &options->capacity_bytes) != TN_OK) {
        tn_complain(command, "--capacity '%s': %s", text, tn_status_message());
    } else if (options->capacity_bytes == 0) {
        tn_complain(command, "--capacity '%s' holds nothing: leave it out for the smallest arena",
                    text);
    }
    return options->capacity_bytes != 0;
}

static bool choose_time_limit(const char *text, tn_plan_options *options) {
    if (text == NULL) {
        return true;
    }
    if (strcmp(text, "inf") == 0) {
        options->time_limit_ms = UINT64_MAX;
    } else if (tn_duration_parse(text, &options->time_limit_ms) != TN_OK) {
        tn_complain(command, "--time-limit '%s': %s", text, tn_status_message());
        return false;
    }
    options->work_limit = options->time_limit_ms == 0;
    return true;
}

static bool choose_threads(const char *text, tn_plan_options *options) {
    uint64_t count = 1;
    if (text != NULL && (tn_number_parse(text, &count) != TN_NUMBER_WHOLE || count == 0 ||
                         count > TN_PLAN_MAX_THREADS)) {
        tn_complain(command, "--threads '%s': use a whole number from 1 to %d", text,
                    TN_PLAN_MAX_THREADS);
        return false;
    }
    options->thread_count = (uint32_t)count;
    return true;
}

static bool check_paths(const tn_plan_request *asked) {
    const char *input = strcmp(asked->input_path, "-") == 0 ? NULL : asked->input_path;
    if (tn_output_is_same_file(asked->csv_path, input) ||
        tn_output_is_same_file(asked->svg_path, input)) {
        tn_complain(command, "the output would replace the input %s: choose another name", input);
    } else if (tn_output_is_same_file(asked->csv_path, asked->svg_path)) {
        tn_complain(command, "--output and --svg both name %s: choose two files", asked->csv_path);
    } else {
        return true;
    }
    return false;
}

/* minimalloc's switches may be written --validate=true. A false one is dropped. */
static int simplify_switches(int count, char **arguments) {
    int kept_count = 0;
    for (int i = 0; i < count; i++) {
        char *argument = arguments[i];
        char *value = argument + strcspn(argument, "=");
        bool is_switch = strncmp(argument, "--validate=", 11) == 0 ||
                         strncmp(argument, "--minimize_capacity=", 20) == 0;
        if (is_switch && strcmp(value, "=true") == 0) {
            *value = '\0';
        }
        if (!is_switch || strcmp(value, "=false") != 0) {
            arguments[kept_count++] = argument;
        }
    }
    arguments[kept_count] = NULL;
    return kept_count;
}

bool tn_plan_parse_request(int count, char **arguments, tn_plan_request *out_asked) {
    *out_asked = (tn_plan_request){0};
    const char *capacity = NULL;
    const char *time_limit = NULL;
    const char *threads = NULL;
    const char *json = NULL;
    const char *validate = NULL;
    const char *minimize = NULL;
    const tn_flag flags[] = {
        {"--capacity", "SIZE", "stop at the first plan that fits; fail if none does", &capacity},
        {"--time-limit", "SECONDS", "search this long at most; 0 gives the first plan",
         &time_limit},
        {"--threads", "N", "search on N threads (default 1)", &threads},
        {"--output", "OUT.csv", "write the table with a column of offsets", &out_asked->csv_path},
        {"--svg", "OUT.svg", "draw the plan, time by address", &out_asked->svg_path},
        {"--json", NULL, "print one JSON object", &json},
        {"--dim", "NAME=SIZE...", "bind a dimension of an ONNX model; may be repeated",
         out_asked->dimensions},
        {"--minimize_capacity", NULL, "keep shrinking a plan that fits the capacity", &minimize},
        {"--input", "IN", "minimalloc's way to name the input", &out_asked->input_path},
        {"--timeout", "SECONDS", "minimalloc's name for --time-limit", &time_limit},
        {"--validate", NULL, "print PASS, as minimalloc does; every plan is checked", &validate},
        {NULL, NULL, NULL, NULL},
    };
    const tn_syntax syntax = {
        .command = command,
        .operands = "IN",
        .summary = "Gives buffers fixed offsets in one arena, as small as it can find.\n"
                   "IN is a CSV with the columns id,lower,upper,size, an allocation trace, a\n"
                   "recording or a .onnx model; - reads standard input. With no time limit, it\n"
                   "stops at a proved optimum or after about ten seconds of work, with the same\n"
                   "plan every time.\n"
                   "Exit status 3: cannot fit the capacity. 4: no fit was found in time.",
        .flags = flags,
    };
    int input_count = tn_flags_parse(&syntax, simplify_switches(count, arguments), arguments);
    input_count += out_asked->input_path != NULL;
    if (input_count != 1) {
        tn_complain(command, "needs one input file, but got %d (see tenure plan --help)",
                    input_count);
        return false;
    }
    out_asked->input_path = out_asked->input_path != NULL ? out_asked->input_path : arguments[0];
    if (out_asked->dimensions[0] != NULL && !tn_onnx_is_model_name(out_asked->input_path)) {
        tn_complain(command, "--dim is for a model whose name ends in .onnx, not for %s",
                    out_asked->input_path);
        return false;
    }
    out_asked->json = json != NULL;
    out_asked->validate = validate != NULL;
    out_asked->options.flags = minimize != NULL ? TN_PLAN_MINIMIZE : 0;
    return choose_capacity(capacity, &out_asked->options) &&
           choose_time_limit(time_limit, &out_asked->options) &&
           choose_threads(threads, &out_asked->options) && check_paths(out_asked);
}
