/* tenure report: says whether a recorded program leaks, and where. */
#include <stdio.h>
#include <unistd.h>

#include "formats/trace/trace.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/cli/report_against.h"
#include "tools/collect/storage/directory.h"
#include "tools/files/output.h"
#include "tools/report/page/page.h"
#include "tools/report/write.h"

enum {
    LONG_RECORDING_BYTES = 8 << 20, /* About a million events. */
};

typedef struct request {
    const char *path;
    const char *json;
    const char *csv;
    const char *page_path;
    const char *profile_path;
    const char *bound;
    uint64_t bound_bytes;
    tn_against against;
} request;

static void check_output(const request *asked, const char *flag, const char *path) {
    if (path != NULL &&
        (tn_output_is_same_file(asked->path, path) || tn_trace_is_recording(path))) {
        tn_refuse("%s '%s' would overwrite a recording: name a new file", flag, path);
    }
}

static void check_against(request *asked) {
    tn_against *against = &asked->against;
    tn_flags_read_size("--fail-on-increase", against->bound, NULL, &against->bound_bytes);
    if (against->bound != NULL && against->path == NULL) {
        tn_refuse("--fail-on-increase needs --against OLD");
    }
    if (against->path != NULL && (asked->csv != NULL || asked->page_path != NULL ||
                                  asked->profile_path != NULL || asked->bound != NULL)) {
        tn_refuse("--against goes only with --json and --fail-on-increase: ask for the rest in a "
                  "second command");
    }
}

static void check_request(request *asked) {
    tn_flags_read_size("--fail-on-growth", asked->bound, NULL, &asked->bound_bytes);
    if (asked->json != NULL && asked->csv != NULL) {
        tn_refuse("--json and --csv both write to standard output: choose one");
    }
    check_output(asked, "--html", asked->page_path);
    check_output(asked, "--pprof", asked->profile_path);
    if (tn_output_is_standard(asked->profile_path) ||
        tn_output_is_same_file(asked->profile_path, asked->page_path)) {
        tn_refuse("--pprof '%s' needs a file of its own", asked->profile_path);
    }
    check_against(asked);
}

/* A directory stands for its latest recording. */
static const char *choose_file(const char *path, tn_directory_listing *listing) {
    if (path == NULL || !tn_path_is_directory(path)) {
        return path;
    }
    if (tn_directory_list(path, listing) != TN_OK) {
        tn_complain("%s: %s", path, tn_status_message());
        exit(TN_EXIT_FAILURE);
    }
    if (listing->count > 1) {
        tn_complain("reading %s, the latest of %u recordings; the one before is %s",
                    listing->latest, listing->count, listing->previous);
    }
    return listing->latest;
}

static void parse_request(int count, char **arguments, request *out_asked) {
    *out_asked = (request){0};
    const tn_flag flags[] = {
        {"--json", NULL, "print the report as one JSON object", &out_asked->json},
        {"--html", "FILE", "also write a page that works offline", &out_asked->page_path},
        {"--pprof", "FILE", "also write a heap profile for go tool pprof",
         &out_asked->profile_path},
        {"--csv", NULL, "print the allocations as a trace, not the report", &out_asked->csv},
        {"--fail-on-growth", "SIZE", "exit with 3 if more than SIZE keeps growing, 4 if in doubt",
         &out_asked->bound},
        {"--against", "OLD", "say which lines hold more or less than in this recording",
         &out_asked->against.path},
        {"--fail-on-increase", "SIZE", "exit with 3 if more than SIZE more is held, 4 if in doubt",
         &out_asked->against.bound},
        {NULL, NULL, NULL, NULL},
    };
    const tn_syntax syntax = {
        .operands = "RECORDING",
        .summary =
            "Reads a file from tenure run --record, or the latest in a directory. Says what\n"
            "keeps growing, where memory went, and who held the peak.",
        .flags = flags,
    };
    int operand_count = tn_flags_parse(&syntax, count, arguments);
    if (operand_count != 1) {
        tn_refuse("needs one recording, but got %d (%s)", operand_count,
                  out_asked->csv != NULL && operand_count == 2
                      ? "--csv prints its table: redirect it with >"
                      : "see tenure report --help");
    }
    static tn_directory_listing listings[2];
    out_asked->path = choose_file(arguments[0], &listings[0]);
    out_asked->against.path = choose_file(out_asked->against.path, &listings[1]);
    check_request(out_asked);
}

/* One line that counts up on a terminal; a few lines in a log. */
static void show_progress(unsigned percent) {
    static unsigned shown;
    if (isatty(STDERR_FILENO)) {
        fprintf(stderr, "\rtenure report: reading, %u%%%s", percent,
                percent == 100 ? "\r\033[K" : "");
    } else if (percent / 20 > shown / 20) {
        tn_complain("reading, %u%%", percent / 20 * 20);
    }
    shown = percent;
}

static tn_status write_page(void *context, FILE *stream) {
    tn_report *report = context;
    return tn_report_write_page(report, report->options.context, stream);
}

static tn_status write_profile(void *report, FILE *stream) {
    return tn_report_write_pprof(report, stream);
}

static tn_status print(const request *asked, tn_report *report) {
    if (asked->csv != NULL) {
        return tn_trace_export(report->recording, stdout);
    }
    return (asked->json != NULL ? tn_report_write_json : tn_report_write_text)(report, stdout);
}

static int report_on(const request *asked, tn_recording *recording) {
    bool is_long = tn_recording_get_info(recording)->size_bytes >= LONG_RECORDING_BYTES;
    bool for_page = asked->page_path != NULL;
    tn_flames flames = {0};
    const tn_report_options options = {.for_page = for_page,
                                       .on_holdings = for_page ? tn_flames_take : NULL,
                                       .context = &flames,
                                       .on_progress = is_long ? show_progress : NULL};
    tn_report report = {0};
    tn_status status = tn_flames_create(&flames);
    if (status == TN_OK) {
        status = tn_report_make(recording, &options, &report);
    }
    if (status == TN_OK) {
        status = print(asked, &report);
    }
    int exit_status = TN_EXIT_FAILURE;
    if (status != TN_OK) {
        tn_complain("%s: %s", asked->path, tn_status_message());
    } else if (asked->page_path != NULL &&
               tn_output_save(asked->page_path, write_page, &report) != TN_OK) {
        tn_complain("--html: %s", tn_status_message());
    } else if (asked->profile_path != NULL &&
               tn_output_save(asked->profile_path, write_profile, &report) != TN_OK) {
        tn_complain("--pprof: %s", tn_status_message());
    } else {
        static const int statuses[] = {[TN_NOT_GROWING] = 0,
                                       [TN_GROWING] = TN_EXIT_PAST_BOUND,
                                       [TN_CANNOT_TELL] = TN_EXIT_CANNOT_TELL};
        exit_status =
            asked->bound == NULL ? 0 : statuses[tn_report_gate(&report, asked->bound_bytes)];
    }
    tn_flames_destroy(&flames);
    tn_report_destroy(&report);
    return exit_status;
}

int tn_command_report(int count, char **arguments) {
    request asked;
    parse_request(count, arguments, &asked);
    if (asked.against.path != NULL) {
        return tn_report_against(&asked.against, asked.path, asked.json != NULL);
    }
    tn_recording *recording = NULL;
    if (tn_recording_open(asked.path, &recording) != TN_OK) {
        tn_complain("%s: %s", asked.path, tn_status_message());
        return TN_EXIT_FAILURE;
    }
    int exit_status = report_on(&asked, recording);
    const char *warning =
        asked.csv != NULL ? tn_trace_get_gaps(recording) : tn_recording_get_warning(recording);
    (void)fflush(stdout);
    if (exit_status != TN_EXIT_FAILURE && warning != NULL) {
        tn_complain("%s: warning: %s", asked.path, warning);
    }
    if (exit_status == TN_EXIT_PAST_BOUND) {
        tn_complain("growth exceeds --fail-on-growth %s", asked.bound);
    } else if (exit_status == TN_EXIT_CANNOT_TELL) {
        tn_complain("cannot tell whether growth exceeds --fail-on-growth %s", asked.bound);
    }
    tn_recording_close(recording);
    return exit_status;
}
