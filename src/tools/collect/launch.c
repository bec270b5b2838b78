/* Starts the collector. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/os/os.h"
#include "formats/live/settings.h"
#include "formats/recording/locks.h"
#include "tools/collect/collector.h"
#include "tools/collect/detach.h"
#include "tools/collect/storage/directory.h"

const char *tn_collector_read_directory(void) {
    const char *directory =
        getenv(TN_COLLECTOR_VARIABLE) == NULL ? getenv(TN_RECORD_VARIABLE) : NULL;
    return directory == NULL || directory[0] == '\0' ? NULL : directory;
}

static tn_status open_file(tn_collector *collector, bool is_directory, char out_path[PATH_MAX]) {
    int file = -1;
    if (!is_directory) {
        TN_TRY(tn_storage_create(collector->path, collector->most_bytes, &file));
        if (realpath(collector->path, out_path) == NULL) {
            out_path[0] = '\0';
        }
        return tn_writer_adopt(file, &collector->writer);
    }
    uint64_t start_unix_ns = 0;
    TN_TRY(tn_directory_create_file(collector->path, collector->most_bytes, out_path,
                                    &start_unix_ns, &file));
    TN_TRY(tn_writer_adopt(file, &collector->writer));
    collector->writer->info.start_unix_ns = start_unix_ns;
    return TN_OK;
}

static tn_status create_file(tn_collector *collector, bool is_directory, char out_path[PATH_MAX]) {
    TN_TRY(open_file(collector, is_directory, out_path));
    tn_writer *writer = collector->writer;
    writer->holds_command = true;
    tn_lock_hold_rounds(writer->file, ++writer->round);
    TN_TRY(tn_storage_rehearse(writer));
    writer->file = tn_raise_above_streams(writer->file);
    collector->start_ns = tn_os_now_ns();
    return tn_writer_flush(writer, TN_RECORDING_OPEN) == TN_OK ? TN_OK
                                                               : tn_storage_fail(writer->error);
}

static tn_status listen_for_processes(tn_collector *collector) {
    uint8_t random[sizeof collector->key / 2];
    if (getrandom(random, sizeof random, 0) != sizeof random) {
        return tn_fail(TN_IO_ERROR, "cannot name the recorder's socket: %s", strerror(errno));
    }
    for (size_t i = 0; i < sizeof random; i++) {
        (void)snprintf(collector->key + 2 * i, 3, "%02x", random[i]);
    }
    struct sockaddr_un address;
    socklen_t length = tn_collector_address(collector->key, &address);
    collector->listener =
        tn_raise_above_streams(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (collector->listener < 0 ||
        bind(collector->listener, (struct sockaddr *)&address, length) != 0 ||
        listen(collector->listener, SOMAXCONN) != 0) {
        return tn_fail(TN_IO_ERROR, "cannot open the recorder's socket: %s", strerror(errno));
    }
    return TN_OK;
}

static void run(void *collector) {
    tn_collector_run(collector);
}

static tn_status detach(tn_collector *collector) {
    return tn_detach(&(tn_detached){"tenure-record",
                                    "the recorder",
                                    run,
                                    collector,
                                    {collector->listener, collector->writer->file}});
}

tn_status tn_collector_launch(const tn_collector_options *options, tn_collector_key out_key,
                              char out_path[PATH_MAX]) {
    tn_collector collector = {
        .path = options->path,
        .listener = -1,
        .top = tn_probe_make(options->top_pid),
        .most_bytes = options->most_bytes,
        .kills = {.explain = options->explain_kill, .path = out_path},
    };
    const char *stand_in = getenv(TN_CGROUP_VARIABLE);
    char cgroup_folder[PATH_MAX];
    tn_cgroup_follow_start(&collector.cgroup,
                           stand_in == NULL ? NULL : realpath(stand_in, cgroup_folder));
    tn_status status = listen_for_processes(&collector);
    struct sigaction saved;
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &saved);
    status = status == TN_OK ? create_file(&collector, options->is_directory, out_path) : status;
    sigaction(SIGXFSZ, &saved, NULL);
    status = status == TN_OK ? detach(&collector) : status;
    if (status != TN_OK && options->is_directory && collector.writer != NULL) {
        unlink(out_path);
    }
    memcpy(out_key, collector.key, sizeof collector.key);
    tn_writer_discard(collector.writer);
    close(collector.listener);
    return status;
}
