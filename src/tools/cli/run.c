/* tenure run: sets the environment up and becomes the program. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/hooks/opencl/names.h"
#include "formats/live/program.h"
#include "formats/live/variables.h"
#include "memory/check/mode.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/collect/collector.h"
#include "tools/collect/storage/directory.h"
#include "tools/files/own_files.h"
#include "tools/report/killed.h"
#include "tools/watch/watch.h"

/* As a shell's, and as env's for a failure of its own. */
enum {
    EXIT_CANNOT_START = 125,
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127
};

#define give_up(...) (tn_complain(__VA_ARGS__), exit(EXIT_CANNOT_START))
#define NO_MEMORY "no memory for the program's environment"

static void set_variable(const char *name, const char *value) {
    if (setenv(name, value, 1) != 0) {
        give_up(NO_MEMORY);
    }
}

static void put_first(const char *name, const char *entry) {
    const char *old = getenv(name);
    size_t length = strlen(entry);
    if (old != NULL && strncmp(old, entry, length) == 0 && strchr(":", old[length]) != NULL) {
        return;
    }
    bool has_old = old != NULL && old[0] != '\0';
    char *list = NULL;
    if (asprintf(&list, "%s%s%s", entry, has_old ? ":" : "", has_old ? old : "") < 0) {
        give_up(NO_MEMORY);
    }
    set_variable(name, list);
    free(list);
}

static void find_own_library(const char *name, char path[PATH_MAX]) {
    if (tn_own_file(TN_LIBRARY_FROM_COMMAND, "../lib", name, path) != TN_OK) {
        give_up("%s", tn_status_message());
    }
    if (strchr(path, ':') != NULL) {
        give_up("cannot use %s: a search path cannot hold a colon; move Tenure", path);
    }
}

static void preload(void) {
    char path[PATH_MAX];
    find_own_library(TN_PRELOAD_NAME, path);
    if (strchr(path, ' ') == NULL) {
        put_first("LD_PRELOAD", path);
        return;
    }
    /* The loader splits LD_PRELOAD at spaces, but not its search path. */
    *strrchr(path, '/') = '\0';
    put_first("LD_LIBRARY_PATH", path);
    put_first("LD_PRELOAD", TN_PRELOAD_NAME);
}

/* The layer that is listed first lies next to the driver, so it sees other layers' objects too. */
static void add_opencl_layer(bool is_recording) {
#ifndef TN_HAVE_OPENCL_LAYER
    give_up("this build has no --opencl: rebuild with -DTENURE_OPENCL=ON");
#endif
    char path[PATH_MAX];
    find_own_library(TN_OPENCL_LAYER_NAME, path);
    put_first(TN_OPENCL_LAYERS_VARIABLE, path);
    const char *layers = getenv(TN_OPENCL_LAYERS_VARIABLE);
    set_variable(TN_OPENCL_LAYERS_COPY_VARIABLE, layers != NULL ? layers : path);
    if (!is_recording) {
        set_variable(TN_OPENCL_LISTS_VARIABLE, "1");
    }
}

static void pass_setting(const char *flag, const char *variable, const char *text) {
    tn_settings settings = TN_DEFAULT_SETTINGS;
    if (text == NULL) {
        return;
    }
    if (tn_settings_apply(&settings, variable, text) != TN_OK) {
        tn_refuse("%s '%s': %s", flag, text, tn_status_message());
    }
    set_variable(variable, text);
}

/* Call once the flags have replaced their variables. */
static void check_variables(void) {
    static const char *const with_values[] = {
        TN_LIMIT_VARIABLE, TN_KEEP_VARIABLE,  TN_HUGE_PAGES_VARIABLE,
        TN_QUIET_VARIABLE, TN_SMALL_VARIABLE, TN_WHY_VARIABLE,
        TN_SHARE_VARIABLE, TN_CHECK_VARIABLE, TN_ORT_ARENA_VARIABLE};
    for (char **entry = environ; *entry != NULL; entry++) {
        if (tn_variable_check_name(*entry) != TN_OK) {
            tn_refuse("%s", tn_status_message());
        }
    }
    for (size_t i = 0; i < TN_COUNT_OF(with_values); i++) {
        const char *text = getenv(with_values[i]);
        pass_setting(with_values[i], with_values[i], text == NULL || text[0] == '\0' ? NULL : text);
    }
}

/* Its path is NULL for no recording. */
static tn_collector_options choose_recording(const char *path, const char *most) {
    tn_collector_options options = {path != NULL ? path : tn_collector_read_directory(),
                                    path == NULL || tn_path_is_directory(path),
                                    TN_DEFAULT_RECORD_MAX_BYTES, (uint32_t)getpid(),
                                    tn_kill_explain};
    if (most != NULL && options.path == NULL) {
        tn_refuse("--record-max needs --record FILE");
    }
    const char *text = most != NULL ? most : getenv(TN_RECORD_MAX_VARIABLE);
    if (tn_storage_parse_max(text, &options.most_bytes) != TN_OK) {
        tn_refuse("%s '%s': %s", most != NULL ? "--record-max" : TN_RECORD_MAX_VARIABLE, text,
                  tn_status_message());
    }
    return options;
}

static void start_recording(const tn_collector_options *options) {
    tn_collector_key key;
    char path[PATH_MAX];
    tn_status status = tn_collector_launch(options, key, path);
    if (status == TN_OK) {
        set_variable(TN_COLLECTOR_VARIABLE, key);
        set_variable(TN_RECORDING_VARIABLE, path);
        return;
    }
    /* The preload library must not try again. */
    char digest[TN_DIGEST_BYTES];
    tn_variables_digest(environ, digest);
    set_variable(TN_SETTLED_VARIABLE, digest);
    bool goes_on = status == TN_LIMIT_EXCEEDED;
    tn_complain("cannot record in '%s': %s%s", options->path, tn_status_message(),
                goes_on ? "; the program runs without a recording" : "");
    if (!goes_on) {
        exit(EXIT_CANNOT_START);
    }
}

/* A flag wins over its variable. */
static void start_watcher(const tn_watch_settings *flags) {
    tn_watch_settings settings = tn_watch_read_settings();
    settings.metrics = flags->metrics.text != NULL ? flags->metrics : settings.metrics;
    settings.soft_limit = flags->soft_limit.text != NULL ? flags->soft_limit : settings.soft_limit;
    settings.soft_signal =
        flags->soft_signal.text != NULL ? flags->soft_signal : settings.soft_signal;
    char key[TN_WATCH_KEY_BYTES];
    tn_status status = tn_watch_launch(&settings, (uint32_t)getpid(), NULL, key);
    if (status != TN_OK) {
        tn_complain("%s", tn_status_message());
        exit(status == TN_INVALID_ARGUMENT ? TN_EXIT_USAGE : EXIT_CANNOT_START);
    }
    if (key[0] != '\0') {
        set_variable(TN_WATCH_VARIABLE, key);
    }
}

static int become(char **command) {
    char own_id[16];
    (void)snprintf(own_id, sizeof own_id, "%d", getpid());
    set_variable(TN_TOP_PROCESS_VARIABLE, own_id);
    char path[PATH_MAX];
    const char *obstacle = tn_program_find_obstacle(command[0], path);
    if (obstacle != NULL) {
        tn_complain("%s %s: Tenure cannot manage its memory", path, obstacle);
    }
    execvp(command[0], command);
    if (errno == ENOENT && !tn_program_exists(command[0])) {
        tn_complain("%s: command not found", command[0]);
        return EXIT_NOT_FOUND;
    }
    tn_complain("cannot run %s: %s", command[0],
                errno == ENOENT ? "its interpreter is missing" : strerror(errno));
    return EXIT_NOT_EXECUTABLE;
}

int tn_command_run(int count, char **arguments) {
    const char *limit = NULL;
    const char *keep = NULL;
    const char *no_huge_pages = NULL;
    const char *no_ort_arena = NULL;
    const char *quiet = NULL;
    const char *share = NULL;
    const char *check = NULL;
    const char *opencl = NULL;
    const char *record = NULL;
    const char *record_max = NULL;
    tn_watch_settings watch = {
        {.name = "--metrics"}, {.name = "--soft-limit"}, {.name = "--soft-signal"}};
    const tn_flag flags[] = {
        {"--limit", "SIZE|auto", "bound each process's whole heap, or follow the cgroup's room",
         &limit},
        {"--keep", "DURATION", "keep idle memory this long, or 'forever' (default: about 1s)",
         &keep},
        {"--share", NULL, "keep one copy of large blocks that several processes hold", &share},
        {"--record", "FILE", "record for tenure report, in a file or in a directory", &record},
        {"--record-max", "SIZE", "thin the recording to stay within this size (default: 128M)",
         &record_max},
        {"--metrics", "ADDRESS", "serve Prometheus metrics at HOST:PORT, or a port on loopback",
         &watch.metrics.text},
        {"--soft-limit", "PERCENT|SIZE", "past this, such as 85%, signal the worker that grew most",
         &watch.soft_limit.text},
        {"--soft-signal", "SIGNAL", "what the soft limit sends (default: TERM)",
         &watch.soft_signal.text},
        {"--no-huge-pages", NULL, "never ask for transparent huge pages", &no_huge_pages},
        {"--no-ort-arena", NULL, "no ONNX Runtime CPU arena in Python, even if asked for",
         &no_ort_arena},
        {"--check", NULL, "catch overruns, uses after free and double frees; slower", &check},
        {"--opencl", NULL, "count OpenCL buffers, events, kernels, programs and queues", &opencl},
        {"--quiet", NULL, "print no summary at exit", &quiet},
        {0},
    };
    const tn_syntax syntax = {"-- COMMAND [ARGUMENT...]",
                              "Runs a program, and its children, with their allocations served "
                              "from Tenure's pool.",
                              flags, true};
    if (tn_flags_parse(&syntax, count, arguments) == 0) {
        tn_refuse("no command to run (example: tenure run -- python serve.py)");
    }
    tn_collector_options recording = choose_recording(record, record_max);
    pass_setting("--limit", TN_LIMIT_VARIABLE, limit);
    pass_setting("--keep", TN_KEEP_VARIABLE, keep);
    pass_setting("--no-huge-pages", TN_HUGE_PAGES_VARIABLE, no_huge_pages == NULL ? NULL : "0");
    pass_setting("--quiet", TN_QUIET_VARIABLE, quiet == NULL ? NULL : "1");
    pass_setting("--share", TN_SHARE_VARIABLE, share == NULL ? NULL : "1");
    unsetenv(TN_SHARE_RUN_VARIABLE);
    if (no_ort_arena != NULL) {
        set_variable(TN_ORT_ARENA_VARIABLE, "0");
    }
    if (check != NULL) {
        set_variable(TN_CHECK_VARIABLE, "1");
    }
    if (opencl != NULL) {
        add_opencl_layer(recording.path != NULL);
    }
    check_variables();
    preload();
    start_watcher(&watch);
    /* A mistyped command must not displace the last run's recording. */
    if (recording.path != NULL && tn_program_exists(arguments[0])) {
        start_recording(&recording);
    }
    return become(arguments);
}
