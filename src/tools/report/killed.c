/* A kill as sentences and as JSON. The keys are public. */
#include "tools/report/killed.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/arithmetic.h"
#include "tools/report/analysis/kill/kill.h"
#include "tools/report/wording.h"
#include "tools/report/write.h"

enum {
    MOST_SAID_PROCESSES = 4,
    MOST_SAID_LINES = 3,
    COMMAND_BYTES = 100
};

static const char *const key_of_cause[] = {[TN_KILL_LEAK] = "leak",
                                           [TN_KILL_REQUEST] = "request",
                                           [TN_KILL_WORKERS] = "workers",
                                           [TN_KILL_SIZE] = "size",
                                           [TN_KILL_OUTSIDE] = "outside"};

/* Adds to the latest sentence. */
__attribute__((format(printf, 2, 3))) static void add(tn_kill_words *words, const char *format,
                                                      ...) {
    char *sentence = words->sentences[words->count - 1];
    size_t length = strlen(sentence);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(sentence + length, sizeof *words->sentences - length, format, arguments);
    va_end(arguments);
}

static tn_status add_line(tn_kill_words *words, tn_sites *sites, uint32_t stack) {
    tn_call_path path;
    TN_TRY(tn_sites_expand(sites, stack, &path));
    tn_place_name name = {"no line"};
    if (path.count > 0) {
        name = tn_say_place(&sites->places.items[path.places[path.own]]);
    }
    add(words, "%.*s", tn_text_fit(name.text, sizeof *words->sentences / 4), name.text);
    return TN_OK;
}

static uint32_t pid_of(const tn_report *report, uint32_t process) {
    return report->processes.items[process].pid;
}

static void say_victim(const tn_report *report, const tn_kill *kill, tn_kill_words *words) {
    add(words, "%s for lack of memory: ", kill->is_certain ? "Killed" : "Probably killed");
    if (kill->process == TN_NO_PROCESS) {
        add(words, "every process and the recorder, at %s", TN_TIME(kill->time_us));
    } else {
        char command[COMMAND_BYTES];
        tn_text_escape(report->processes.items[kill->process].command, command, sizeof command);
        add(words, "process %" PRIu32 " (%s), at %s", pid_of(report, kill->process), command,
            TN_TIME(kill->time_us));
    }
    if (kill->count > 1) {
        add(words, ", the last of %" PRIu64 " kills", kill->count);
    }
    if (kill->limit_bytes == 0) {
        add(words, ". The cgroup shows no limit, so the machine or an outer cgroup ran out.");
    } else {
        add(words, ". The limit was %s, and %s was in use at the last reading.",
            TN_SIZE(kill->limit_bytes), TN_SIZE(kill->used_bytes));
    }
}

static tn_status say_cause(tn_report *report, const tn_kill *kill, tn_kill_words *words) {
    tn_size_text size = tn_size_format(kill->cause_bytes);
    if (kill->cause == TN_KILL_LEAK) {
        add(words, "A leak did it: growing lines held %s, the most at ", size.text);
    } else if (kill->cause == TN_KILL_REQUEST) {
        add(words,
            "One large request did it: process %" PRIu32 " had just asked for %s, the most at ",
            pid_of(report, kill->cause_process), size.text);
    } else if (kill->cause == TN_KILL_WORKERS) {
        add(words,
            "The sum of the workers did it: %" PRIu32 " processes wanted %s together, and no leak "
            "or one request stands out. Run fewer, or raise the limit",
            kill->process_count, size.text);
    } else if (kill->cause == TN_KILL_SIZE) {
        add(words,
            "The program's size did it: process %" PRIu32 " wanted %s, and no leak or one request "
            "stands out. Raise the limit",
            pid_of(report, kill->cause_process), size.text);
    } else {
        add(words,
            "Memory outside the recording did it: %s, such as other processes or files in a tmpfs",
            size.text);
    }
    if (kill->cause == TN_KILL_LEAK || kill->cause == TN_KILL_REQUEST) {
        TN_TRY(add_line(words, &report->sites, kill->cause_stack));
    }
    add(words, ".");
    return TN_OK;
}

static void say_processes(const tn_report *report, const tn_kill *kill, tn_kill_words *words) {
    add(words, "Resident at the last samples:");
    for (uint32_t i = 0; i < tn_min(kill->processes.count, MOST_SAID_PROCESSES); i++) {
        const tn_holding *each = &kill->processes.items[i];
        add(words, "%s %s in process %" PRIu32, i == 0 ? "" : ",", TN_SIZE(each->size_bytes),
            pid_of(report, each->holder));
    }
    if (kill->process_count > MOST_SAID_PROCESSES) {
        add(words, ", and less in %" PRIu32 " more", kill->process_count - MOST_SAID_PROCESSES);
    }
    add(words, ".");
}

static tn_status say_lines(tn_report *report, const tn_kill *kill, tn_kill_words *words) {
    const tn_holding *lines = kill->lines.items;
    add(words, "Held then, touched or not:");
    for (uint32_t i = 0; i < tn_min(kill->lines.count, MOST_SAID_LINES) &&
                         lines[i].size_bytes >= lines->size_bytes / 50;
         i++) {
        add(words, "%s %s at ", i == 0 ? "" : ";",
            tn_say_size(lines[i].size_bytes, lines[i].variance).text);
        TN_TRY(add_line(words, &report->sites, lines[i].holder));
    }
    add(words, ".");
    return TN_OK;
}

static tn_status say_all(tn_report *report, const tn_kill *kill, tn_kill_words *out_words) {
    *out_words = (tn_kill_words){0};
    if (kill->cause == TN_KILL_NONE) {
        return TN_OK;
    }
    out_words->count++;
    say_victim(report, kill, out_words);
    out_words->count++;
    TN_TRY(say_cause(report, kill, out_words));
    out_words->count++;
    say_processes(report, kill, out_words);
    out_words->count += kill->lines.count > 0;
    return kill->lines.count > 0 ? say_lines(report, kill, out_words) : TN_OK;
}

tn_status tn_kill_say(tn_report *report, tn_kill_words *out_words) {
    tn_kill kill;
    TN_TRY(tn_kill_find(report, &kill));
    return say_all(report, &kill, out_words);
}

void tn_kill_explain(const char *path) {
    tn_recording *recording = NULL;
    tn_report report = {0};
    tn_kill_words words = {0};
    if (tn_recording_open(path, &recording) != TN_OK ||
        tn_report_make(recording, &(tn_report_options){0}, &report) != TN_OK ||
        tn_kill_say(&report, &words) != TN_OK) {
        words = (tn_kill_words){.count = 1};
        add(&words, "a process was killed for lack of memory, and the recording cannot be read: %s",
            tn_status_message());
    }
    for (uint32_t i = 0; i < words.count; i++) {
        (void)fprintf(stderr, "tenure: %s\n", words.sentences[i]);
    }
    tn_report_destroy(&report);
    tn_recording_close(recording);
}

static void write_pid(const tn_report *report, tn_json *json, uint32_t process) {
    if (process == TN_NO_PROCESS) {
        tn_json_null(json, "pid");
    } else {
        tn_json_whole(json, "pid", pid_of(report, process));
    }
}

static tn_status write_holders(tn_report *report, const tn_kill *kill, tn_json *json) {
    tn_json_array(json, "processes");
    for (uint32_t i = 0; i < kill->processes.count; i++) {
        tn_json_object(json, NULL);
        write_pid(report, json, kill->processes.items[i].holder);
        tn_json_whole(json, "resident_bytes", kill->processes.items[i].size_bytes);
        tn_json_end(json);
    }
    tn_json_end(json);
    tn_json_array(json, "owners");
    for (uint32_t i = 0; i < kill->lines.count; i++) {
        tn_json_object(json, NULL);
        tn_json_whole(json, "bytes", kill->lines.items[i].size_bytes);
        tn_json_whole(json, "error_bytes", tn_round_error(kill->lines.items[i].variance));
        TN_TRY(tn_report_write_stack(json, &report->sites, kill->lines.items[i].holder));
        tn_json_end(json);
    }
    tn_json_end(json);
    return TN_OK;
}

tn_status tn_kill_write_json(tn_report *report, tn_json *json) {
    tn_kill *kill = &(tn_kill){0};
    TN_TRY(tn_kill_find(report, kill));
    if (kill->cause == TN_KILL_NONE) {
        tn_json_null(json, "kill");
        return TN_OK;
    }
    tn_kill_words words;
    TN_TRY(say_all(report, kill, &words));
    tn_json_object(json, "kill");
    tn_json_array(json, "sentences");
    for (uint32_t i = 0; i < words.count; i++) {
        tn_json_text(json, NULL, words.sentences[i]);
    }
    tn_json_end(json);
    tn_json_bool(json, "certain", kill->is_certain);
    write_pid(report, json, kill->process);
    tn_json_seconds(json, "seconds", kill->time_us);
    tn_json_whole(json, "count", kill->count);
    tn_json_whole(json, "limit_bytes", kill->limit_bytes);
    tn_json_whole(json, "used_bytes", kill->used_bytes);
    tn_json_object(json, "cause");
    tn_json_text(json, "kind", key_of_cause[kill->cause]);
    tn_json_whole(json, "bytes", kill->cause_bytes);
    write_pid(report, json, kill->cause_process);
    TN_TRY(tn_report_write_stack(json, &report->sites, kill->cause_stack));
    tn_json_end(json);
    TN_TRY(write_holders(report, kill, json));
    tn_json_end(json);
    return TN_OK;
}
