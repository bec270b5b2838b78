/* The tenure command does the work, in a child that has gone before the program begins. System
 * calls are made directly: the program's fork handlers and our own hooks have no part in this. */
#include "agent/process/companions.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/process/next.h"
#include "agent/process/say.h"
#include "agent/process/state.h"
#include "base/arithmetic.h"
#include "base/os/os.h"
#include "formats/live/channel.h"
#include "formats/live/variables.h"

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum {
    PATIENCE_MS = 10000, /* For a disk that hangs. */
    ANSWER_BYTES = PATH_MAX + 512
};

static void set_variable(const char *name, const char *value) {
    static void *_Atomic next_setenv;
    TN_CALL_NEXT(next_setenv, setenv, name, value, 1);
}

bool tn_companions_are_due(void) {
    char digest[TN_DIGEST_BYTES];
    tn_variables_digest(environ, digest);
    const char *settled = tn_state_variable(TN_SETTLED_VARIABLE);
    return (settled == NULL || strcmp(settled, digest) != 0) &&
           strcmp(program_invocation_short_name, "tenure") != 0;
}

static bool are_wanted(void) {
    bool records = tn_state_variable(TN_RECORD_VARIABLE) != NULL &&
                   tn_state_variable(TN_COLLECTOR_VARIABLE) == NULL;
    bool watches = (tn_state_variable(TN_METRICS_VARIABLE) != NULL ||
                    tn_state_variable(TN_SOFT_LIMIT_VARIABLE) != NULL ||
                    tn_state_variable(TN_SOFT_SIGNAL_VARIABLE) != NULL) &&
                   tn_state_variable(TN_WATCH_VARIABLE) == NULL;
    return (records || watches) && getauxval(AT_SECURE) == 0;
}

/* A health check or `docker exec` gets the container's settings, which are meant for its program.
 * Such a process has its parent outside. So has the program of a pod whose containers share their
 * process ids, but there the first process is in another cgroup. */
static bool is_visitor(void) {
    char ours[2048];
    char firsts[sizeof ours];
    return getppid() == 0 && getpid() != 1 &&
           tn_os_read_text("/proc/self/cgroup", ours, sizeof ours) &&
           tn_os_read_text("/proc/1/cgroup", firsts, sizeof firsts) && strcmp(ours, firsts) == 0;
}

/* Where it is installed, or else where it is built. */
static bool find_command(char out_path[PATH_MAX]) {
    static const char *const folders[] = {"../bin", TN_COMMAND_FROM_LIBRARY};
    Dl_info own;
    char library[PATH_MAX];
    if (dladdr(folders, &own) == 0 || realpath(own.dli_fname, library) == NULL) {
        tn_say("cannot find the tenure command: %s", strerror(errno));
        return false;
    }
    *strrchr(library, '/') = '\0';
    for (size_t i = TN_COUNT_OF(folders); i-- > 0;) {
        if (snprintf(out_path, PATH_MAX, "%s/%s/tenure", library, folders[i]) < PATH_MAX &&
            access(out_path, X_OK) == 0) {
            return true;
        }
    }
    tn_say("cannot record or watch without %s/" TN_COMMAND_FROM_LIBRARY
           "/tenure: install the command too",
           library);
    return false;
}

static pid_t copy_process(long signal_at_end) {
    return (pid_t)syscall(SYS_clone, signal_at_end, 0L, 0L, 0L, 0L);
}

/* In the child. The command runs without us, so that its processes are no part of the tree. */
static _Noreturn void become_command(char *const arguments[], int answer) {
    char **kept = environ;
    for (char **entry = environ; *entry != NULL; entry++) {
        if (strncmp(*entry, "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0) {
            *kept++ = *entry;
        }
    }
    *kept = NULL;
    dup2(answer, STDOUT_FILENO);
    fcntl(STDOUT_FILENO, F_SETFD, 0);
    syscall(SYS_execve, arguments[0], arguments, environ);
    tn_say("cannot run %s: %s", arguments[0], strerror(errno));
    for (;;) {
        syscall(SYS_exit_group, 1);
    }
}

/* Orphans go to the first process of a container, or to a subreaper, which would then have children
 * that it never made. So there the child stays to adopt them, and it is of the kind that wait()
 * skips, which it would not be after exec. This returns in a further child. */
static void stay_as_keeper(void) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, TN_KEEPER_NAME);
    setsid();
    if (copy_process(SIGCHLD) == 0) {
        return;
    }
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    (void)!chdir("/");
    if (syscall(SYS_close_range, 0, ~0U, 0) != 0) {
        for (int file = 0; file < FD_SETSIZE; file++) {
            syscall(SYS_close, file);
        }
    }
    while (syscall(SYS_wait4, -1, NULL, 0, NULL) > 0) {
    }
    syscall(SYS_exit_group, 0);
}

/* The answer is entries for the environment, each ended by a zero. False if it did not end in time.
 */
static bool take_answer(int file) {
    char text[ANSWER_BYTES];
    size_t length = 0;
    for (long count = 1; count > 0 && length < sizeof text; length += (size_t)count) {
        if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){file, POLLIN, 0}, 1, PATIENCE_MS)) <= 0) {
            return false;
        }
        count = syscall(SYS_read, file, text + length, sizeof text - length);
        count = count < 0 ? 0 : count;
    }
    for (char *at = text, *end; (end = memchr(at, '\0', (size_t)(text + length - at))) != NULL;
         at = end + 1) {
        char *equals = strchr(at, '=');
        if (equals != NULL) {
            *equals = '\0';
            set_variable(at, equals + 1);
        }
    }
    return true;
}

/* The program may have been started with SIGCHLD blocked, and must not find ours pending. */
static void reap(pid_t child) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGCHLD);
    (void)TEMP_FAILURE_RETRY(syscall(SYS_wait4, child, NULL, __WALL, NULL));
    siginfo_t sent;
    if (sigtimedwait(&only, &sent, &(struct timespec){0}) > 0 && sent.si_pid != child) {
        kill(getpid(), SIGCHLD);
    }
}

static void run_command(char *path) {
    char own_id[16];
    (void)snprintf(own_id, sizeof own_id, "%d", getpid());
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    bool adopts_orphans = getpid() == 1 || is_subreaper != 0;
    int ends[2] = {-1, -1};
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? copy_process(0) : -1;
    if (child == 0) {
        if (adopts_orphans) {
            stay_as_keeper();
        }
        become_command((char *[]){path, TN_BESIDE_COMMAND, own_id, NULL}, ends[1]);
    }
    if (child < 0) {
        tn_say("cannot run %s: %s", path, strerror(errno));
    }
    syscall(SYS_close, ends[1]);
    if (child > 0 && !take_answer(ends[0])) {
        tn_say("the program goes on without a recording: %s has not answered in %d s", path,
               PATIENCE_MS / 1000);
        kill(adopts_orphans ? -child : child, SIGKILL);
    } else if (child > 0 && !adopts_orphans) {
        reap(child);
    }
    syscall(SYS_close, ends[0]);
}

void tn_companions_start(bool has_complained) {
    for (char **entry = environ; *entry != NULL; entry++) {
        if (tn_variable_check_name(*entry) != TN_OK) {
            tn_say("ignoring %s", tn_status_message());
            has_complained = true;
        }
    }
    bool wanted = are_wanted();
    if (wanted || has_complained) {
        char digest[TN_DIGEST_BYTES];
        tn_variables_digest(environ, digest);
        set_variable(TN_SETTLED_VARIABLE, digest);
    }
    char path[PATH_MAX];
    if (wanted && !is_visitor() && find_command(path)) {
        run_command(path);
    }
}
