#include "tools/collect/detach.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arithmetic.h"

int tn_raise_above_streams(int file) {
    if (file < 0 || file > STDERR_FILENO) {
        return file;
    }
    int raised = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(file);
    return raised;
}

/* A pipe that we held open would keep the program's neighbours waiting. */
static void close_inherited(const tn_detached *process) {
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    if (fcntl(STDERR_FILENO, F_GETFD) < 0) {
        dup2(nothing, STDERR_FILENO);
    }
    DIR *folder = opendir("/proc/self/fd");
    for (struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
        int file = (int)strtol(entry->d_name, NULL, 10);
        if (file > STDERR_FILENO && file != dirfd(folder) && file != process->kept_files[0] &&
            file != process->kept_files[1]) {
            close(file);
        }
    }
    if (folder != NULL) {
        closedir(folder);
    }
}

/* Signals that end the program must leave us to see its end. We follow it by ourselves. */
static _Noreturn void become(const tn_detached *process) {
    static const int ignored[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGPIPE, SIGXFSZ, SIGTTOU};
    for (size_t i = 0; i < TN_COUNT_OF(ignored); i++) {
        (void)signal(ignored[i], SIG_IGN);
    }
    prctl(PR_SET_NAME, process->name);
    close_inherited(process);
    (void)!chdir("/");
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    }
    process->run(process->context);
    _exit(0);
}

/* The program must not find a child that it never made, and wait for it. An orphan goes to the
 * first process of a container, so there ours is instead a child of the kind that wait()
 * skips.
 */
tn_status tn_detach(const tn_detached *process) {
    bool is_first = getpid() == 1;
    pid_t child = is_first ? (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L) : fork();
    if (child == 0) {
        setsid();
        pid_t grandchild = is_first ? 0 : fork();
        if (grandchild == 0) {
            become(process);
        }
        _exit(grandchild < 0 ? errno : 0);
    }
    int error = child < 0 ? errno : 0;
    int status = 0;
    if (child > 0 && !is_first && waitpid(child, &status, 0) == child && WIFEXITED(status)) {
        error = WEXITSTATUS(status);
    }
    return error == 0 ? TN_OK
                      : tn_fail(TN_IO_ERROR, "cannot start %s: %s", process->role, strerror(error));
}
