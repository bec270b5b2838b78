#include "tools/compare/results.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "base/arithmetic.h"
#include "formats/json/writer.h"

enum {
    CELL_BYTES = 96,
    NAME_WIDTH = 15,
    MOST_SHOWN_CHARACTERS = 200,
    MOST_SHOWN_LINES = 8,
};

static const struct {
    const char *key;
    const char *head;
    bool is_bytes;
} figures[TN_FIGURE_COUNT] = {
    [TN_FIGURE_SECONDS] = {"seconds", "time s", false},
    [TN_FIGURE_PROCESSOR_SECONDS] = {"cpu_seconds", "CPU s", false},
    [TN_FIGURE_PEAK_BYTES] = {"peak_bytes", "peak MiB", true},
    [TN_FIGURE_IDLE_BYTES] = {"idle_bytes", "idle MiB", true},
};

static const char *describe(const tn_trial *trial, char text[CELL_BYTES]) {
    if (trial->ending == TN_ENDING_TIMED_OUT) {
        return "the run reached --timeout";
    }
    const char *who = trial->ending == TN_ENDING_LOAD_FAILED    ? "the load"
                      : trial->ending == TN_ENDING_SERVER_ENDED ? "the server"
                                                                : "the command";
    int status = trial->wait_status;
    if (WIFSIGNALED(status)) {
        (void)snprintf(text, CELL_BYTES, "%s was killed by signal %d (%s)", who, WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
    } else {
        (void)snprintf(text, CELL_BYTES, "%s exited%s with status %d", who,
                       trial->ending == TN_ENDING_SERVER_ENDED ? " early" : "",
                       WEXITSTATUS(status));
    }
    return text;
}

static void print_text(const char *text, int width) {
    size_t length = tn_text_print_as(stdout, TN_TEXT_SHOWN, text, MOST_SHOWN_CHARACTERS);
    printf("%*s", (int)tn_excess((uint64_t)width, length), "");
}

static void print_cell(const tn_contest *contest, const tn_entry *entry, tn_figure figure,
                       const tn_entry *baseline) {
    tn_spread spread = tn_contest_spread(contest, entry, figure, baseline);
    char cell[CELL_BYTES] = "-";
    if (spread.count > 0 && baseline == NULL) {
        bool is_bytes = figures[figure].is_bytes;
        (void)snprintf(cell, sizeof cell, "%.*f", is_bytes ? 1 : 3,
                       spread.median / (is_bytes ? (double)TN_MIB : 1));
    } else if (spread.count == 1) {
        (void)snprintf(cell, sizeof cell, "%.2f", spread.median);
    } else if (spread.count > 1) {
        (void)snprintf(cell, sizeof cell, "%.2f (%.2f-%.2f)", spread.median, spread.least,
                       spread.most);
    }
    printf("  %16s", cell);
}

/* The medians, or with a baseline the others' ratios to it. */
static void print_rows(const tn_contest *contest, const tn_entry *baseline) {
    int width = NAME_WIDTH;
    for (uint32_t i = 0; i < contest->entries.count; i++) {
        width = (int)tn_max((uint64_t)width, strlen(contest->entries.items[i].contestant->name));
    }
    print_text("allocator", width);
    for (int figure = 0; figure < TN_FIGURE_COUNT; figure++) {
        const char *head = figures[figure].head;
        printf("  %16.*s", (int)(baseline == NULL ? strlen(head) : strcspn(head, " ")), head);
    }
    printf("\n");
    for (uint32_t i = 0; i < contest->entries.count; i++) {
        const tn_entry *entry = &contest->entries.items[i];
        if (entry == baseline) {
            continue;
        }
        print_text(entry->contestant->name, width);
        for (int figure = 0; figure < TN_FIGURE_COUNT && !tn_entry_has_failed(entry); figure++) {
            print_cell(contest, entry, figure, baseline);
        }
        printf("%*s\n", tn_entry_has_failed(entry) ? 18 : 0,
               tn_entry_has_failed(entry) ? "failed" : "");
    }
}

static void print_figures(const tn_contest *contest, const tn_entry *baseline) {
    printf("Medians of %" PRIu32 " round%s:\n\n", contest->round_count,
           contest->round_count == 1 ? "" : "s");
    print_rows(contest, NULL);
    if (contest->entries.count > 1) {
        printf("\nRatios to ");
        print_text(baseline->contestant->name, 0);
        printf(" in the same round%s:\n\n", contest->round_count > 1 ? " (lowest-highest)" : "");
        print_rows(contest, baseline);
        printf("\n%s\n",
               contest->round_count >= TN_DEFAULT_ROUNDS
                   ? "Lower is better. A range that includes 1 shows no sure difference."
                   : "Lower is better. So few rounds cannot tell a difference from noise.");
    }
    if (tn_contest_spread(contest, baseline, TN_FIGURE_IDLE_BYTES, NULL).count == 0) {
        printf("Idle memory needs a command that pauses for over a second, or --load.\n");
    }
}

static void print_last_lines(tn_trial copy) {
    const char *lines[MOST_SHOWN_LINES];
    size_t count = 0;
    char *rest = NULL;
    for (char *line = strtok_r(copy.last_output, "\r\n", &rest); line != NULL;
         line = strtok_r(NULL, "\r\n", &rest)) {
        lines[count++ % MOST_SHOWN_LINES] = line;
    }
    for (size_t i = count > MOST_SHOWN_LINES ? count - MOST_SHOWN_LINES : 0; i < count; i++) {
        printf("  | ");
        print_text(lines[i % MOST_SHOWN_LINES], 0);
        printf("\n");
    }
}

static void print_failure(const tn_entry *entry, bool repeats_output) {
    char text[CELL_BYTES];
    printf("\n");
    print_text(entry->contestant->name, 0);
    if (entry->last_round == 0) {
        printf(" failed in the warm-up");
    } else {
        printf(" failed in round %" PRIu32, entry->last_round);
    }
    printf(": %s\n", describe(&entry->last, text));
    if (!repeats_output) {
        print_last_lines(entry->last);
    }
}

static void print_notes(const tn_contestant *contestant) {
    if (contestant->absence != NULL) {
        printf("%s is left out: %s %s.\n", contestant->name,
               contestant->library != NULL ? contestant->library : "it", contestant->absence);
        return;
    }
    for (uint32_t i = 0; i < contestant->settings.count; i++) {
        print_text(contestant->name, 0);
        printf(" has ");
        print_text(contestant->settings.items[i], 0);
        printf("\n");
    }
}

void tn_results_print_table(const tn_contest *contest, const tn_contestants *contestants) {
    const tn_entry *baseline = tn_contest_baseline(contest);
    if (baseline != NULL) {
        print_figures(contest, baseline);
        for (uint32_t i = 0; i < contestants->count; i++) {
            print_notes(&contestants->items[i]);
        }
    }
    const char *shown = "";
    for (uint32_t i = 0; i < contest->entries.count; i++) {
        const tn_entry *entry = &contest->entries.items[i];
        if (tn_entry_has_failed(entry)) {
            print_failure(entry, strcmp(shown, entry->last.last_output) == 0);
            shown = entry->last.last_output;
        }
    }
}

static void write_value(tn_json *json, const char *key, double value, bool is_bytes) {
    if (value <= 0) {
        tn_json_null(json, key);
    } else if (is_bytes) {
        tn_json_whole(json, key, (uint64_t)value);
    } else {
        tn_json_real(json, key, value);
    }
}

static void write_spread(tn_json *json, tn_spread spread, bool is_bytes) {
    write_value(json, "median", spread.median, is_bytes);
    write_value(json, "least", spread.least, is_bytes);
    write_value(json, "most", spread.most, is_bytes);
}

static void write_figure(tn_json *json, const tn_contest *contest, const tn_entry *entry,
                         tn_figure figure) {
    bool is_bytes = figures[figure].is_bytes;
    tn_spread spread = tn_contest_spread(contest, entry, figure, NULL);
    if (spread.count == 0 || tn_entry_has_failed(entry)) {
        tn_json_null(json, figures[figure].key);
        return;
    }
    tn_json_object(json, figures[figure].key);
    write_spread(json, spread, is_bytes);
    tn_json_array(json, "rounds");
    for (uint32_t round = 0; round < contest->round_count; round++) {
        write_value(json, NULL, entry->figures[figure][round], is_bytes);
    }
    tn_json_end(json);
    tn_json_object(json, "ratio");
    write_spread(json, tn_contest_spread(contest, entry, figure, tn_contest_baseline(contest)),
                 false);
    tn_json_end(json);
    tn_json_end(json);
}

static void write_failure(tn_json *json, const tn_entry *entry) {
    if (!tn_entry_has_failed(entry)) {
        tn_json_null(json, "failure");
        return;
    }
    char text[CELL_BYTES];
    int status = entry->last.wait_status;
    tn_json_object(json, "failure");
    tn_json_whole(json, "round", entry->last_round);
    tn_json_text(json, "reason", describe(&entry->last, text));
    if (WIFSIGNALED(status)) {
        tn_json_signed(json, "signal", WTERMSIG(status));
    } else if (entry->last.ending != TN_ENDING_TIMED_OUT) {
        tn_json_signed(json, "exit_status", WEXITSTATUS(status));
    }
    tn_json_text(json, "last_output", entry->last.last_output);
    tn_json_end(json);
}

static void write_text_or_null(tn_json *json, const char *key, const char *text) {
    if (text == NULL) {
        tn_json_null(json, key);
    } else {
        tn_json_text(json, key, text);
    }
}

static void open_contestant(tn_json *json, const tn_contestant *contestant) {
    tn_json_object(json, NULL);
    tn_json_text(json, "name", contestant->name);
    write_text_or_null(json, "library", contestant->library);
}

static void write_entry(tn_json *json, const tn_contest *contest, const tn_entry *entry) {
    open_contestant(json, entry->contestant);
    tn_json_array(json, "settings");
    for (uint32_t i = 0; i < entry->contestant->settings.count; i++) {
        tn_json_text(json, NULL, entry->contestant->settings.items[i]);
    }
    tn_json_end(json);
    write_failure(json, entry);
    for (int figure = 0; figure < TN_FIGURE_COUNT; figure++) {
        write_figure(json, contest, entry, figure);
    }
    tn_json_end(json);
}

void tn_results_print_json(const tn_contest *contest, const tn_contestants *contestants) {
    tn_json json = {.stream = stdout, .line_depth = 3};
    const tn_entry *baseline = tn_contest_baseline(contest);
    tn_json_object(&json, NULL);
    tn_json_whole(&json, "round_count", contest->round_count);
    write_text_or_null(&json, "baseline", baseline == NULL ? NULL : baseline->contestant->name);
    tn_json_array(&json, "allocators");
    for (uint32_t i = 0; i < contest->entries.count; i++) {
        write_entry(&json, contest, &contest->entries.items[i]);
    }
    tn_json_end(&json);
    tn_json_array(&json, "left_out");
    for (uint32_t i = 0; i < contestants->count; i++) {
        if (contestants->items[i].absence != NULL) {
            open_contestant(&json, &contestants->items[i]);
            tn_json_text(&json, "reason", contestants->items[i].absence);
            tn_json_end(&json);
        }
    }
    tn_json_end(&json);
    tn_json_end(&json);
}
