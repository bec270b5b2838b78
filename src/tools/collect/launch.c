/* Starts the collector. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/os/os.h"
#include "formats/recording/locks.h"
#include "tools/collect/collector.h"
#include "tools/collect/detach.h"

static tn_status create_file(tn_collector *collector) {
    int file = -1;
    TN_TRY(tn_storage_create(collector->path, collector->most_bytes, &file));
    TN_TRY(tn_writer_adopt(file, &collector->writer));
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

tn_status tn_collector_launch(const char *path, uint64_t most_bytes, tn_collector_key out_key) {
    tn_collector collector = {
        .path = path,
        .listener = -1,
        .top = tn_probe_make((uint32_t)getpid()),
        .most_bytes = most_bytes,
    };
    tn_status status = listen_for_processes(&collector);
    struct sigaction saved;
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &saved);
    status = status == TN_OK ? create_file(&collector) : status;
    sigaction(SIGXFSZ, &saved, NULL);
    status = status == TN_OK ? detach(&collector) : status;
    memcpy(out_key, collector.key, sizeof collector.key);
    tn_writer_discard(collector.writer);
    close(collector.listener);
    return status;
}
