#include "tools/watch/watch.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/os/os.h"
#include "formats/live/settings.h"
#include "tools/collect/detach.h"
#include "tools/watch/metrics/endpoint.h"
#include "tools/watch/metrics/exposition.h"
#include "tools/watch/soft_limit/soft_limit.h"

enum {
    TICK_MS = 250,
    /* A process has no counters in the middle of exec. */
    LINGER_TICKS = 4,
    LINES_SECONDS = 5,
    LINES_SHARE_DIVISOR = 100
};

typedef struct tn_watch {
    int listener; /* -1 for no metrics. */
    tn_probe top;
    tn_soft_limit soft_limit; /* Its signal is zero for none. */
    tn_members members;
} tn_watch;

static tn_watch_setting read_setting(const char *variable) {
    const char *text = getenv(TN_WATCH_VARIABLE) == NULL ? getenv(variable) : NULL;
    return (tn_watch_setting){variable, text == NULL || text[0] == '\0' ? NULL : text};
}

tn_watch_settings tn_watch_read_settings(void) {
    return (tn_watch_settings){read_setting(TN_METRICS_VARIABLE),
                               read_setting(TN_SOFT_LIMIT_VARIABLE),
                               read_setting(TN_SOFT_SIGNAL_VARIABLE)};
}

static tn_status blame(tn_watch_setting setting, tn_status status) {
    return status == TN_OK
               ? TN_OK
               : tn_fail(status, "%s '%.64s': %s", setting.name, setting.text, tn_status_message());
}

static tn_status prepare_soft_limit(const tn_watch_settings *settings, tn_soft_limit *out_limit) {
    tn_watch_setting signal = settings->soft_signal;
    if (settings->soft_limit.text == NULL) {
        return signal.text == NULL
                   ? TN_OK
                   : blame(signal, tn_fail(TN_INVALID_ARGUMENT, "there is no soft limit"));
    }
    tn_soft_limit limit = {.signal = SIGTERM};
    TN_TRY(blame(settings->soft_limit, tn_soft_limit_parse(settings->soft_limit.text, &limit)));
    if (signal.text != NULL) {
        TN_TRY(blame(signal, tn_signal_parse(signal.text, &limit.signal)));
    }
    *out_limit = limit;
    return TN_OK;
}

static tn_line_follower follower = {.least_interval_ns = LINES_SECONDS * TN_NS_PER_SECOND,
                                    .share_divisor = LINES_SHARE_DIVISOR};

static void write_metrics(void *context, FILE *stream) {
    tn_watch *watch = context;
    tn_members *members = &watch->members;
    tn_ignore(tn_members_update(members));
    tn_members_measure(members);
    tn_lines lines = {0};
    if (members->count > 0 && members->items[0].counters.recording[0] != '\0') {
        tn_lines_follow(&follower, members->items[0].counters.recording, &lines);
    }
    tn_exposition_write(stream, members, &lines, watch->soft_limit.signal_count);
}

/* Says whether any process is left. */
static bool tick(tn_watch *watch) {
    bool is_known = tn_members_update(&watch->members) == TN_OK;
    if (watch->soft_limit.signal != 0 && is_known) {
        tn_members_measure(&watch->members);
        tn_soft_limit_enforce(&watch->soft_limit, &watch->members, tn_os_now_ns());
    }
    if (tn_probe_presence(&watch->top) != TN_GONE) {
        return true;
    }
    /* Whoever reads the program's errors from a pipe must not wait for us. */
    dup2(STDIN_FILENO, STDERR_FILENO);
    return watch->members.count > 0;
}

/* Until the tree has ended. */
static void run(void *context) {
    tn_watch *watch = context;
    tn_endpoint endpoint = {.write = write_metrics, .context = watch};
    bool serves = watch->listener >= 0;
    if (serves && tn_endpoint_start(&endpoint, watch->listener) != TN_OK) {
        fprintf(stderr, "tenure: %s\n", tn_status_message());
        close(watch->listener);
        serves = false;
    }
    for (int empty_ticks = 0; empty_ticks < LINGER_TICKS;) {
        if (serves) {
            tn_endpoint_serve(&endpoint, TICK_MS);
        } else {
            tn_os_sleep_ns(TICK_MS * TN_NS_PER_MS);
        }
        empty_ticks = tick(watch) ? 0 : empty_ticks + 1;
    }
}

/* The program may yet set a limit itself. */
static void point_out_no_limit(const tn_watch_setting *setting) {
    const char *limit = getenv(TN_LIMIT_VARIABLE);
    tn_cgroup_room room;
    (void)tn_cgroup_read(getenv(TN_CGROUP_VARIABLE), &room);
    if (room.limit_bytes == UINT64_MAX && (limit == NULL || strcmp(limit, "auto") == 0)) {
        fprintf(stderr, "tenure: %s has no effect without a limit or a cgroup that has one\n",
                setting->name);
    }
}

static tn_status detach(tn_watch *watch) {
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, 0) != sizeof random) {
        return tn_fail(TN_IO_ERROR, "cannot name the tree for its watcher: %s", strerror(errno));
    }
    (void)snprintf(watch->members.key, sizeof watch->members.key, "%016" PRIx64, random);
    const char *stand_in = getenv(TN_CGROUP_VARIABLE);
    char folder[PATH_MAX];
    watch->members.cgroup_folder = stand_in == NULL ? NULL : realpath(stand_in, folder);
    tn_status status = tn_detach(
        &(tn_detached){TN_WATCHER_NAME, "the watcher", run, watch, {watch->listener, -1}});
    watch->members.cgroup_folder = NULL;
    return status;
}

static tn_status excuse(tn_status status, tn_go_without *go_without, const char *part) {
    if (status == TN_OK || go_without == NULL) {
        return status;
    }
    go_without(part);
    return TN_OK;
}

tn_status tn_watch_launch(const tn_watch_settings *settings, uint32_t top_pid,
                          tn_go_without *go_without, char out_key[TN_WATCH_KEY_BYTES]) {
    tn_watch watch = {.listener = -1};
    tn_watch_setting metrics = settings->metrics;
    out_key[0] = '\0';
    TN_TRY(excuse(prepare_soft_limit(settings, &watch.soft_limit), go_without, "a soft limit"));
    if (metrics.text != NULL) {
        tn_status listened = blame(metrics, tn_endpoint_listen(metrics.text, &watch.listener));
        TN_TRY(excuse(listened, go_without, "metrics"));
    }
    if (watch.listener < 0 && watch.soft_limit.signal == 0) {
        return TN_OK;
    }
    if (watch.soft_limit.share != 0) {
        point_out_no_limit(&settings->soft_limit);
    }
    watch.listener = tn_raise_above_streams(watch.listener);
    watch.top = tn_probe_make(top_pid);
    tn_status status = detach(&watch);
    close(watch.listener);
    if (status == TN_OK) {
        memcpy(out_key, watch.members.key, TN_WATCH_KEY_BYTES);
    }
    return status;
}
