/* tenure plan: gives buffers with known lifetimes fixed offsets in one arena. */
#include "tools/cli/plan/plan.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os/os.h"
#include "base/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"

static const char command[] = "plan";

enum {
    EXIT_CANNOT_FIT = 3,
    EXIT_NOT_FOUND = 4,
    EXIT_SIGNALLED = 128,
    PROGRESS_INTERVAL_MS = 200
};

typedef struct progress {
    uint64_t start_ns;
    uint64_t next_ns; /* UINT64_MAX when there is no terminal. */
    bool is_shown;
} progress;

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

static double seconds_since(uint64_t start_ns) {
    return (double)(tn_os_now_ns() - start_ns) / 1e9;
}

static int show_progress(void *context, const tn_plan_info *info) {
    progress *shown = context;
    if (tn_os_now_ns() >= shown->next_ns) {
        (void)fprintf(stderr, "\r%.1f s: %s, %.4fx the lower bound (Ctrl-C keeps it)\033[K",
                      seconds_since(shown->start_ns), TN_SIZE(info->arena_bytes),
                      tn_plan_find_ratio(info));
        shown->next_ns = tn_os_deadline_ns(PROGRESS_INTERVAL_MS);
        shown->is_shown = true;
    }
    return caught_signal != 0;
}

static tn_status search(const tn_plan_request *asked, tn_plan_outcome *outcome,
                        tn_plan **out_plan) {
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
    outcome->seconds = seconds_since(shown.start_ns);
    outcome->is_interrupted = caught_signal != 0;
    return status;
}

static tn_status write_drafts(const tn_plan_request *asked, const tn_plan_outcome *outcome,
                              tn_output *csv, tn_output *svg) {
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

static bool write_files(const tn_plan_request *asked, const tn_plan_outcome *outcome) {
    tn_output csv = {0};
    tn_output svg = {0};
    tn_status status = write_drafts(asked, outcome, &csv, &svg);
    tn_output_discard(&csv);
    tn_output_discard(&svg);
    if (status != TN_OK) {
        tn_complain(command, "%s", tn_status_message());
    }
    return status == TN_OK;
}

static int deliver(const tn_plan_request *asked, tn_plan_outcome *outcome) {
    outcome->fit = tn_plan_judge(outcome->plan, asked->options.capacity_bytes);
    if (outcome->fit != TN_OK) {
        tn_complain(command, "%s: %s%s", asked->input_path, tn_status_message(),
                    outcome->fit == TN_TIMED_OUT ? " (try a longer --time-limit)" : "");
    }
    if (outcome->fit == TN_OK || outcome->is_interrupted) {
        if (!write_files(asked, outcome)) {
            return TN_EXIT_FAILURE;
        }
        (void)fputs(asked->validate && outcome->fit == TN_OK ? "PASS\n" : "", stderr);
    }
    bool is_taken =
        tn_output_is_standard(asked->csv_path) || tn_output_is_standard(asked->svg_path);
    tn_plan_print(is_taken ? stderr : stdout, asked, outcome);
    if (outcome->is_interrupted) {
        return EXIT_SIGNALLED + caught_signal;
    }
    if (outcome->fit != TN_OK) {
        return outcome->fit == TN_LIMIT_EXCEEDED ? EXIT_CANNOT_FIT : EXIT_NOT_FOUND;
    }
    return 0;
}

static tn_status load_input(const tn_plan_request *asked, const tn_onnx_model *model,
                            tn_plan_table *table) {
    TN_TRY(model != NULL ? tn_plan_table_read(model->table, table)
                         : tn_plan_table_load(asked->input_path, table));
    if (table->warning != NULL) {
        tn_complain(command, "%s: warning: %s", asked->input_path, table->warning);
    }
    return TN_OK;
}

static int plan_input(const tn_plan_request *asked, const tn_onnx_model *model) {
    tn_plan_table table = {0};
    tn_plan_outcome outcome = {.table = &table, .model = model};
    tn_plan *plan = NULL;
    int exit_status = TN_EXIT_FAILURE;
    if (load_input(asked, model, &table) == TN_OK && search(asked, &outcome, &plan) == TN_OK &&
        (model == NULL || tn_plan_find_peak_rows(&outcome) == TN_OK)) {
        exit_status = deliver(asked, &outcome);
    } else {
        tn_complain(command, "%s: %s", asked->input_path, tn_status_message());
    }
    free(outcome.peak_rows);
    tn_plan_release(plan);
    tn_plan_table_destroy(&table);
    return exit_status;
}

int tn_command_plan(int count, char **arguments) {
    tn_plan_request asked;
    if (!tn_plan_parse_request(count, arguments, &asked)) {
        return TN_EXIT_USAGE;
    }
    if ((asked.csv_path != NULL && tn_output_probe(asked.csv_path) != TN_OK) ||
        (asked.svg_path != NULL && tn_output_probe(asked.svg_path) != TN_OK)) {
        tn_complain(command, "%s", tn_status_message());
        return TN_EXIT_FAILURE;
    }
    if (!tn_onnx_is_model_name(asked.input_path)) {
        return plan_input(&asked, NULL);
    }
    tn_onnx_model model;
    int exit_status = tn_onnx_import(asked.input_path, asked.dimensions, &model);
    if (exit_status == 0) {
        exit_status = plan_input(&asked, &model);
    }
    tn_onnx_model_destroy(&model);
    return exit_status;
}
