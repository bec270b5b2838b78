/* tenure compare: runs a command under each allocator, and prints their time and memory. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"
#include "formats/live/program.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/compare/results.h"
#include "tools/compare/serving.h"

typedef struct request {
    const char *only;
    const char *peers[TN_FLAG_MOST_REPEATS + 1];
    const char *json;
} request;

static uint32_t read_rounds(const char *text) {
    if (text == NULL) {
        return TN_DEFAULT_ROUNDS;
    }
    char *end = NULL;
    long count = strtol(text, &end, 10);
    if (*end != '\0' || count < 1 || count > TN_MOST_ROUNDS) {
        tn_refuse("--rounds '%s': give a number from 1 to %d", text, TN_MOST_ROUNDS);
    }
    return (uint32_t)count;
}

static uint64_t read_duration(const char *flag, const char *text, uint64_t duration_ms) {
    if (text != NULL && tn_duration_parse(text, &duration_ms) != TN_OK) {
        tn_refuse("%s '%s': %s", flag, text, tn_status_message());
    }
    return duration_ms;
}

static void parse_request(int count, char **arguments, request *asked, tn_contest *contest) {
    tn_job *job = &contest->job;
    const char *rounds = NULL;
    const char *idle = NULL;
    const char *timeout = NULL;
    const char *no_warm_up = NULL;
    const char *show_output = NULL;
    const tn_flag flags[] = {
        {"--rounds", "N", "run this often under each allocator (default: 5)", &rounds},
        {"--only", "NAMES", "these, as in glibc,tenure; ratios are to the first", &asked->only},
        {"--peer", "NAME=PATH...", "add the allocator in this library", asked->peers},
        {"--load", "SCRIPT", "COMMAND is a server: time this shell command, then stop it",
         &job->load},
        {"--ready", "SCRIPT", "start the load once this shell command succeeds", &job->ready},
        {"--idle", "DURATION", "read idle memory this long after the load (default: 3s)", &idle},
        {"--timeout", "DURATION", "count a run that takes longer as failed", &timeout},
        {"--no-warm-up", NULL, "leave out the first run, which is not counted", &no_warm_up},
        {"--show-output", NULL, "pass the command's output to standard error", &show_output},
        {"--json", NULL, "print one JSON object", &asked->json},
        {0},
    };
    const tn_syntax syntax = {
        "-- COMMAND [ARGUMENT...]",
        "Runs a command under glibc, each of tcmalloc, jemalloc, jemalloc-tuned and mimalloc that\n"
        "is installed, and tenure. Prints the time, peak and idle memory of its process tree.\n"
        "Idle memory is read in the command's last pause of over a second, or after --load.",
        flags, true};
    if (tn_flags_parse(&syntax, count, arguments) == 0) {
        tn_refuse("no command to run (example: tenure compare -- python job.py)");
    }
    if (job->load == NULL && (job->ready != NULL || idle != NULL)) {
        tn_refuse("%s needs --load SCRIPT", idle != NULL ? "--idle" : "--ready");
    }
    job->command = arguments;
    job->idle_ms = read_duration("--idle", idle, TN_DEFAULT_IDLE_MS);
    job->timeout_ms = read_duration("--timeout", timeout, UINT64_MAX);
    if (job->timeout_ms == 0) {
        tn_refuse("--timeout '%s' allows nothing: leave it out for no limit", timeout);
    }
    job->shows_output = show_output != NULL;
    contest->wanted_rounds = read_rounds(rounds);
    contest->warms_up = no_warm_up == NULL;
}

static void announce(const tn_contest *contest, const tn_entry *next) {
    if (!isatty(STDERR_FILENO) && !contest->job.shows_output) {
        return;
    }
    if (next->last_round == 0) {
        tn_complain("warm-up: %s", next->contestant->name);
    } else {
        tn_complain("round %" PRIu32 " of %" PRIu32 ": %s", next->last_round,
                    contest->wanted_rounds, next->contestant->name);
    }
}

static void check_program(const char *name) {
    if (!tn_program_exists(name)) {
        bool is_there = strchr(name, '/') != NULL && access(name, F_OK) == 0;
        tn_refuse("%s: %s", name, is_there ? "not an executable file" : "command not found");
    }
    char path[PATH_MAX];
    const char *obstacle = tn_program_find_obstacle(name, path);
    if (obstacle != NULL) {
        tn_complain("warning: %s %s: it keeps its own allocator in every run", path, obstacle);
    }
}

int tn_command_compare(int count, char **arguments) {
    tn_serving_answer();
    request asked = {0};
    tn_contest contest = {.announce = announce};
    parse_request(count, arguments, &asked, &contest);
    check_program(arguments[0]);
    tn_contestants contestants;
    tn_status status = tn_contestants_find(asked.only, asked.peers, &contestants);
    status = status == TN_OK ? tn_contest_run(&contest, &contestants) : status;
    int exit_status = 0;
    if (status == TN_OK) {
        (asked.json != NULL ? tn_results_print_json : tn_results_print_table)(&contest,
                                                                              &contestants);
        for (uint32_t i = 0; i < contest.entries.count; i++) {
            exit_status =
                tn_entry_has_failed(&contest.entries.items[i]) ? TN_EXIT_FAILURE : exit_status;
        }
    } else {
        tn_complain("%s", tn_status_message());
        exit_status = status == TN_INVALID_ARGUMENT ? TN_EXIT_USAGE : TN_EXIT_FAILURE;
    }
    free(contest.entries.items);
    tn_contestants_destroy(&contestants);
    if (contest.interruption != 0) {
        (void)fflush(stdout);
        (void)raise(contest.interruption);
        return TN_EXIT_FAILURE;
    }
    return exit_status;
}
