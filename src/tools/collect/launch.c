/* Starts the collector, out of the way of the program that the caller is about to become. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "formats/recording/locks.h"
#include "tools/collect/collector.h"

/* The caller may have closed its standard streams, and ours must not take their numbers. */
static int raise_above_streams(int file) {
    if (file < 0 || file > STDERR_FILENO) {
        return file;
    }
    int raised = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(file);
    return raised;
}

static tn_status create_file(tn_collector *collector) {
    int file = -1;
    TN_TRY(tn_storage_create(collector->path, collector->most_bytes, &file));
    TN_TRY(tn_writer_adopt(file, &collector->writer));
    tn_writer *writer = collector->writer;
    writer->holds_command = true;
    tn_lock_hold_rounds(writer->file, ++writer->round);
    TN_TRY(tn_storage_rehearse(writer));
    writer->file = raise_above_streams(writer->file);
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
        raise_above_streams(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (collector->listener < 0 ||
        bind(collector->listener, (struct sockaddr *)&address, length) != 0 ||
        listen(collector->listener, SOMAXCONN) != 0) {
        return tn_fail(TN_IO_ERROR, "cannot open the recorder's socket: %s", strerror(errno));
    }
    return TN_OK;
}

/* A pipe that we held open would keep the program's neighbours waiting. */
static void close_inherited(const tn_collector *collector) {
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    if (fcntl(STDERR_FILENO, F_GETFD) < 0) {
        dup2(nothing, STDERR_FILENO);
    }
    DIR *folder = opendir("/proc/self/fd");
    for (struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
        int file = (int)strtol(entry->d_name, NULL, 10);
        if (file > STDERR_FILENO && file != dirfd(folder) && file != collector->listener &&
            file != collector->writer->file) {
            close(file);
        }
    }
    if (folder != NULL) {
        closedir(folder);
    }
}

/* Signals that end the program must leave us to record its end. We follow it by ourselves. */
static _Noreturn void become_collector(tn_collector *collector) {
    static const int ignored[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGPIPE, SIGXFSZ, SIGTTOU};
    for (size_t i = 0; i < TN_COUNT_OF(ignored); i++) {
        (void)signal(ignored[i], SIG_IGN);
    }
    prctl(PR_SET_NAME, "tenure-record");
    close_inherited(collector);
    (void)!chdir("/");
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    }
    tn_collector_run(collector);
    _exit(0);
}

/* The program must not find a child that it never made, and wait for it. An orphan goes to the
 * first process of a container, so there the collector is instead a child of the kind that wait()
 * skips.
 */
static tn_status detach(tn_collector *collector) {
    bool is_first = getpid() == 1;
    pid_t child = is_first ? (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L) : fork();
    if (child == 0) {
        setsid();
        pid_t grandchild = is_first ? 0 : fork();
        if (grandchild == 0) {
            become_collector(collector);
        }
        _exit(grandchild < 0 ? errno : 0);
    }
    int error = child < 0 ? errno : 0;
    int status = 0;
    if (child > 0 && !is_first && waitpid(child, &status, 0) == child && WIFEXITED(status)) {
        error = WEXITSTATUS(status);
    }
    return error == 0 ? TN_OK
                      : tn_fail(TN_IO_ERROR, "cannot start the recorder: %s", strerror(error));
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
