/* tenure plan: gives buffers with known lifetimes fixed offsets in one arena. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os/os.h"
#include "base/units.h"
#include "formats/csv/number.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/files/output.h"
#include "tools/plan/summary.h"

enum {
    EXIT_CANNOT_FIT = 3,
    EXIT_NOT_FOUND = 4,
    EXIT_SIGNALLED = 128,
    PROGRESS_INTERVAL_MS = 200
};

typedef struct request {
    const char *input_path;
    const char *csv_path;
    const char *svg_path;
    const char *dimensions[TN_FLAG_MOST_REPEATS + 1];
    tn_plan_options options;
    const char *json;
    const char *validate;
} request;

typedef struct progress {
    uint64_t start_ns;
    uint64_t next_ns; /* UINT64_MAX when there is no terminal. */
    bool is_shown;
} progress;

static void choose_time_limit(const char *text, tn_plan_options *options) {
    if (text == NULL) {
        return;
    }
    if (strcmp(text, "inf") == 0) {
        options->time_limit_ms = UINT64_MAX;
    } else if (tn_duration_parse(text, &options->time_limit_ms) != TN_OK) {
        tn_refuse("--time-limit '%s': %s", text, tn_status_message());
    }
    options->work_limit = options->time_limit_ms == 0;
}

static void choose_threads(const char *text, tn_plan_options *options) {
    uint64_t count = 1;
    if (text != NULL && (tn_number_parse(text, &count) != TN_NUMBER_WHOLE || count == 0 ||
                         count > TN_PLAN_MAX_THREADS)) {
        tn_refuse("--threads '%s': use a whole number from 1 to %d", text, TN_PLAN_MAX_THREADS);
    }
    options->thread_count = (uint32_t)count;
}

static void check_paths(const request *asked) {
    const char *input = strcmp(asked->input_path, "-") == 0 ? NULL : asked->input_path;
    if (tn_output_is_same_file(asked->csv_path, input) ||
        tn_output_is_same_file(asked->svg_path, input)) {
        tn_refuse("the output would replace the input %s: choose another name", input);
    }
    if (tn_output_is_same_file(asked->csv_path, asked->svg_path)) {
        tn_refuse("--output and --svg both name %s: choose two files", asked->csv_path);
    }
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

/* The command line is also minimalloc's. */
static void parse_request(int count, char **arguments, request *out_asked) {
    *out_asked = (request){0};
    const char *capacity = NULL;
    const char *time_limit = NULL;
    const char *threads = NULL;
    const char *minimize = NULL;
    const tn_flag flags[] = {
        {"--capacity", "SIZE", "stop at the first plan that fits; fail if none does", &capacity},
        {"--time-limit", "SECONDS", "search this long at most; 0 gives the first plan",
         &time_limit},
        {"--threads", "N", "search on N threads (default 1)", &threads},
        {"--output", "OUT.csv", "write the table with a column of offsets", &out_asked->csv_path},
        {"--svg", "OUT.svg", "draw the plan, time by address", &out_asked->svg_path},
        {"--json", NULL, "print one JSON object", &out_asked->json},
        {"--dim", "NAME=SIZE...", "bind a dimension of an ONNX model; may be repeated",
         out_asked->dimensions},
        {"--minimize_capacity", NULL, "keep shrinking a plan that fits the capacity", &minimize},
        {"--input", "IN", "minimalloc's way to name the input", &out_asked->input_path},
        {"--timeout", "SECONDS", "minimalloc's name for --time-limit", &time_limit},
        {"--validate", NULL, "print PASS, as minimalloc does; every plan is checked",
         &out_asked->validate},
        {NULL, NULL, NULL, NULL},
    };
    const tn_syntax syntax = {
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
        tn_refuse("needs one input file, but got %d (see tenure plan --help)", input_count);
    }
    out_asked->input_path = out_asked->input_path != NULL ? out_asked->input_path : arguments[0];
    if (out_asked->dimensions[0] != NULL && !tn_onnx_is_model_name(out_asked->input_path)) {
        tn_refuse("--dim is for a model whose name ends in .onnx, not for %s",
                  out_asked->input_path);
    }
    out_asked->options.flags = minimize != NULL ? TN_PLAN_MINIMIZE : 0;
    tn_flags_read_size("--capacity", capacity, "holds nothing: leave it out for the smallest arena",
                       &out_asked->options.capacity_bytes);
    choose_time_limit(time_limit, &out_asked->options);
    choose_threads(threads, &out_asked->options);
    check_paths(out_asked);
}

static volatile sig_atomic_t caught_signal;

static void catch_signal(int number) {
    caught_signal = number;
}

/* The handler stays, since `timeout` sends its signal twice. A signal that is ignored stays so. */
static void stop_at(int number) {
    const struct sigaction action = {.sa_handler = catch_signal, .sa_flags = SA_RESTART};
    struct sigaction old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN) {
        (void)sigaction(number, &action, NULL);
    }
}

static int show_progress(void *context, const tn_plan_info *info) {
    progress *shown = context;
    if (tn_os_now_ns() >= shown->next_ns) {
        (void)fprintf(stderr, "\r%.1f s: %s, %.4fx the lower bound (Ctrl-C keeps it)\033[K",
                      (double)(tn_os_now_ns() - shown->start_ns) / 1e9, TN_SIZE(info->arena_bytes),
                      tn_plan_find_ratio(info));
        shown->next_ns = tn_os_deadline_ns(PROGRESS_INTERVAL_MS);
        shown->is_shown = true;
    }
    return caught_signal != 0;
}

static tn_status search(const request *asked, tn_plan_outcome *outcome, tn_plan **out_plan) {
    progress shown = {
        .start_ns = tn_os_now_ns(),
        .next_ns = tn_os_deadline_ns(isatty(STDERR_FILENO) ? PROGRESS_INTERVAL_MS : UINT64_MAX)};
    tn_plan_options options = asked->options;
    options.on_progress = show_progress;
    options.progress_context = &shown;
    tn_plan_input input = tn_plan_table_as_input(outcome->table);
    stop_at(SIGINT);
    stop_at(SIGTERM);
    tn_status status = tn_plan_make(&input, &options, out_plan);
    (void)fputs(shown.is_shown ? "\r\033[K" : "", stderr);
    outcome->plan = *out_plan;
    outcome->search_us = (tn_os_now_ns() - shown.start_ns) / 1000;
    outcome->has_capacity = options.capacity_bytes != 0;
    outcome->is_interrupted = caught_signal != 0;
    return status;
}

static tn_status write_drafts(const request *asked, const tn_plan_outcome *outcome, tn_output *csv,
                              tn_output *svg) {
    if (asked->csv_path != NULL) {
        TN_TRY(tn_output_open(asked->csv_path, csv));
        tn_plan_table_write(csv->stream, outcome->table, outcome->plan);
        TN_TRY(tn_output_finish(csv));
    }
    if (asked->svg_path != NULL) {
        TN_TRY(tn_output_open(asked->svg_path, svg));
        tn_plan_table_draw(svg->stream, outcome->table, outcome->plan);
        TN_TRY(tn_output_finish(svg));
    }
    TN_TRY(tn_output_publish(csv));
    return tn_output_publish(svg);
}

static tn_status write_files(const request *asked, const tn_plan_outcome *outcome) {
    tn_output csv = {0};
    tn_output svg = {0};
    tn_status status = write_drafts(asked, outcome, &csv, &svg);
    tn_output_discard(&csv);
    tn_output_discard(&svg);
    return status;
}

static int deliver(const request *asked, tn_plan_outcome *outcome) {
    outcome->fit = tn_plan_judge(outcome->plan, asked->options.capacity_bytes);
    if (outcome->fit != TN_OK) {
        tn_complain("%s: %s%s", asked->input_path, tn_status_message(),
                    outcome->fit == TN_TIMED_OUT ? " (try a longer --time-limit)" : "");
    }
    if (outcome->fit == TN_OK || outcome->is_interrupted) {
        if (write_files(asked, outcome) != TN_OK) {
            tn_complain("%s", tn_status_message());
            return TN_EXIT_FAILURE;
        }
        (void)fputs(asked->validate != NULL && outcome->fit == TN_OK ? "PASS\n" : "", stderr);
    }
    bool is_taken =
        tn_output_is_standard(asked->csv_path) || tn_output_is_standard(asked->svg_path);
    if (asked->json != NULL || outcome->fit == TN_OK || outcome->is_interrupted) {
        (asked->json != NULL ? tn_plan_print_json : tn_plan_print_text)(is_taken ? stderr : stdout,
                                                                        outcome);
    }
    if (outcome->is_interrupted) {
        return EXIT_SIGNALLED + caught_signal;
    }
    if (outcome->fit != TN_OK) {
        return outcome->fit == TN_LIMIT_EXCEEDED ? EXIT_CANNOT_FIT : EXIT_NOT_FOUND;
    }
    return 0;
}

static tn_status load_input(const request *asked, const tn_onnx_model *model,
                            tn_plan_table *table) {
    TN_TRY(model != NULL ? tn_plan_table_read(model->table, table)
                         : tn_plan_table_load(asked->input_path, table));
    if (table->warning != NULL) {
        tn_complain("%s: warning: %s", asked->input_path, table->warning);
    }
    return TN_OK;
}

static int plan_input(const request *asked, const tn_onnx_model *model) {
    tn_plan_table table = {0};
    tn_plan_outcome outcome = {.table = &table, .model = model};
    tn_plan *plan = NULL;
    int exit_status = TN_EXIT_FAILURE;
    if (load_input(asked, model, &table) == TN_OK && search(asked, &outcome, &plan) == TN_OK &&
        (model == NULL || tn_plan_find_peak_rows(&outcome) == TN_OK)) {
        exit_status = deliver(asked, &outcome);
    } else {
        tn_complain("%s: %s", asked->input_path, tn_status_message());
    }
    free(outcome.peak_rows);
    tn_plan_release(plan);
    tn_plan_table_destroy(&table);
    return exit_status;
}

int tn_command_plan(int count, char **arguments) {
    request asked;
    parse_request(count, arguments, &asked);
    if ((asked.csv_path != NULL && tn_output_probe(asked.csv_path) != TN_OK) ||
        (asked.svg_path != NULL && tn_output_probe(asked.svg_path) != TN_OK)) {
        tn_complain("%s", tn_status_message());
        return TN_EXIT_FAILURE;
    }
    if (!tn_onnx_is_model_name(asked.input_path)) {
        return plan_input(&asked, NULL);
    }
    tn_onnx_model model;
    tn_status status = tn_onnx_import(asked.input_path, asked.dimensions, &model);
    int exit_status = status == TN_INVALID_ARGUMENT ? TN_EXIT_USAGE : TN_EXIT_FAILURE;
    if (status == TN_OK) {
        exit_status = plan_input(&asked, &model);
    } else {
        tn_complain("%s", model.problem);
    }
    tn_onnx_model_destroy(&model);
    return exit_status;
}
