/* tenure beside PID: private. The preload library runs it to start the recorder and the watcher for
 * a program that `tenure run` did not start. It prints entries for that program's environment, each
 * ended by a zero. The program runs whatever happens here. */
#include <inttypes.h>
#include <stdio.h>

#include "formats/live/settings.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/collect/collector.h"
#include "tools/report/killed.h"
#include "tools/watch/watch.h"

static void give(const char *name, const char *value) {
    printf("%s=%s%c", name, value, '\0');
    (void)fflush(stdout);
}

static void go_without(const char *part) {
    tn_complain("%s; the program runs without %s", tn_status_message(), part);
}

static void start_watcher(uint32_t pid) {
    tn_watch_settings settings = tn_watch_read_settings();
    char key[TN_WATCH_KEY_BYTES];
    if (tn_watch_launch(&settings, pid, go_without, key) != TN_OK) {
        go_without("metrics or a soft limit");
    } else if (key[0] != '\0') {
        give(TN_WATCH_VARIABLE, key);
    }
}

static void start_recorder(uint32_t pid, const char *pid_text) {
    tn_collector_options options = {tn_collector_read_directory(), true,
                                    TN_DEFAULT_RECORD_MAX_BYTES, pid, tn_kill_explain};
    if (options.path == NULL) {
        return;
    }
    const char *most = getenv(TN_RECORD_MAX_VARIABLE);
    if (tn_storage_parse_max(most, &options.most_bytes) != TN_OK) {
        tn_complain("ignoring " TN_RECORD_MAX_VARIABLE "='%.64s': %s", most, tn_status_message());
    }
    tn_collector_key key;
    char path[PATH_MAX];
    if (tn_collector_launch(&options, key, path) != TN_OK) {
        tn_complain("cannot record in '%s': %s; the program runs without a recording", options.path,
                    tn_status_message());
        return;
    }
    give(TN_COLLECTOR_VARIABLE, key);
    give(TN_RECORDING_VARIABLE, path);
    give(TN_TOP_PROCESS_VARIABLE, pid_text);
}

int tn_command_beside(int count, char **arguments) {
    uint32_t pid = count == 2 ? (uint32_t)strtoul(arguments[1], NULL, 10) : 0;
    if (pid == 0) {
        tn_refuse("this is for the preload library (see tenure --help)");
    }
    tn_subcommand = NULL;
    start_watcher(pid);
    start_recorder(pid, arguments[1]);
    return 0;
}
