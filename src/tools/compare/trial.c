#include "tools/compare/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "tools/compare/supervisor.h"

/* In memory that is shared with the supervisor. */
typedef struct answer {
    tn_trial trial;
    tn_status status;
    char message[TN_MESSAGE_BYTES];
} answer;

static _Noreturn void supervise(const tn_job *job, const tn_contestant *contestant, int output,
                                pid_t parent, answer *shared) {
    sigset_t all;
    sigfillset(&all);
    (void)sigprocmask(SIG_SETMASK, &all, NULL);
    /* It outlives a kill of the command's whole group, and is then told to stop. */
    (void)setpgid(0, 0);
    (void)prctl(PR_SET_PDEATHSIG, (long)SIGTERM, 0L, 0L, 0L);
    if (getppid() == parent) {
        shared->status = tn_supervise(job, contestant, output, &shared->trial);
        (void)snprintf(shared->message, sizeof shared->message, "%s", tn_status_message());
    }
    _exit(0);
}

static int wait_for(pid_t supervisor, const sigset_t *interruptions) {
    sigset_t awaited = *interruptions;
    sigaddset(&awaited, SIGCHLD);
    int interruption = 0;
    int wait_status = 0;
    while (waitpid(supervisor, &wait_status, WNOHANG) == 0) {
        int number = sigwaitinfo(&awaited, NULL);
        if (number > 0 && number != SIGCHLD) {
            interruption = number;
            (void)kill(supervisor, SIGTERM);
        }
    }
    if (interruption != 0) {
        (void)raise(interruption);
    }
    return wait_status;
}

static void read_last_output(int output, tn_trial *trial) {
    size_t most_bytes = sizeof trial->last_output - 1;
    off_t start = (off_t)tn_excess((uint64_t)lseek(output, 0, SEEK_END), most_bytes);
    ssize_t count = pread(output, trial->last_output, most_bytes, start);
    for (ssize_t i = 0; i < count; i++) {
        if (trial->last_output[i] == '\0') {
            trial->last_output[i] = ' ';
        }
    }
}

static tn_status run(const tn_job *job, const tn_contestant *contestant,
                     const sigset_t *interruptions, int output, answer *shared) {
    pid_t parent = getpid();
    pid_t supervisor = fork();
    if (supervisor == 0) {
        supervise(job, contestant, job->shows_output ? STDERR_FILENO : output, parent, shared);
    }
    if (supervisor < 0) {
        return tn_fail(TN_IO_ERROR, "cannot start a process: %s", strerror(errno));
    }
    if (wait_for(supervisor, interruptions) != 0) {
        return tn_fail(TN_IO_ERROR, "the process that measures the command was killed");
    }
    read_last_output(output, &shared->trial);
    return shared->status == TN_OK ? TN_OK : tn_fail(shared->status, "%s", shared->message);
}

tn_status tn_trial_run(const tn_job *job, const tn_contestant *contestant,
                       const sigset_t *interruptions, tn_trial *out_trial) {
    *out_trial = (tn_trial){0};
    answer *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        return tn_fail(TN_OUT_OF_MEMORY, "no memory for a run's figures");
    }
    /* Unlike a pipe, a file never makes the command wait for us. */
    int output = memfd_create("output", MFD_CLOEXEC);
    tn_status status =
        output < 0 || fcntl(output, F_SETFL, O_APPEND) != 0
            ? tn_fail(TN_IO_ERROR, "cannot hold the command's output: %s", strerror(errno))
            : run(job, contestant, interruptions, output, shared);
    *out_trial = shared->trial;
    if (output >= 0) {
        close(output);
    }
    munmap(shared, sizeof *shared);
    return status;
}
