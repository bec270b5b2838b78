#include "tools/compare/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "tools/compare/meter.h"
#include "tools/compare/serving.h"

enum {
    READY_INTERVAL_MS = 100,
    GRACE_MS = 5000,
    GIVE_UP_MS = 60000,
    STOP_INTERVAL_MS = 20,
    EXIT_CANNOT_RUN = 126,
};

typedef struct child {
    pid_t pid; /* Zero once it has ended. */
    int wait_status;
    uint64_t start_ns;
    uint64_t end_ns;
} child;

typedef struct supervisor {
    const tn_job *job;
    int output;
    tn_trial *trial;
    tn_tree tree;
    tn_meter meter;
    child command;
    child client;
    uint64_t deadline_ns;
} supervisor;

static _Noreturn void become(char **command, char **environment, int output) {
    sigset_t none;
    sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    /* A script's `kill 0` must not reach us. */
    (void)setpgid(0, 0);
    int nothing = open("/dev/null", O_RDONLY);
    if (dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0 &&
        dup2(nothing, STDIN_FILENO) >= 0 && (nothing == STDIN_FILENO || close(nothing) == 0)) {
        execvpe(command[0], command, environment);
    }
    (void)dprintf(output, "cannot run %s: %s\n", command[0], strerror(errno));
    _exit(EXIT_CANNOT_RUN);
}

static tn_status start(supervisor *self, char **command, char **environment, child *out_child) {
    *out_child = (child){.start_ns = tn_os_now_ns()};
    out_child->pid = fork();
    if (out_child->pid == 0) {
        /* A client keeps its own orphans, or they would pass for the server's. */
        (void)prctl(PR_SET_CHILD_SUBREAPER, (long)(out_child == &self->client), 0L, 0L, 0L);
        become(command, environment, self->output);
    }
    return out_child->pid > 0 ? TN_OK
                              : tn_fail(TN_IO_ERROR, "cannot start a process: %s", strerror(errno));
}

static tn_status start_command(supervisor *self, const tn_contestant *contestant) {
    char *launcher[] = {TN_OWN_PROGRAM, "run", "--quiet", "--"};
    size_t first = contestant->is_tenure ? TN_COUNT_OF(launcher) : 0;
    size_t count = 1;
    while (self->job->command[count] != NULL) {
        count++;
    }
    char **words = calloc(first + count + 1, sizeof *words);
    TN_REQUIRE_MEMORY(words, "no memory for the command line");
    memcpy(words, launcher, first * sizeof *words);
    memcpy(words + first, self->job->command, count * sizeof *words);
    tn_status status = start(self, words, contestant->environment.items, &self->command);
    free(words);
    return status;
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + ((double)time.tv_usec / 1e6);
}

static double seconds_taken(const child *ended) {
    return (double)(ended->end_ns - ended->start_ns) / (double)TN_NS_PER_SECOND;
}

/* Collects the children that have ended, and says whether any is left. */
static bool reap(supervisor *self) {
    int status = 0;
    struct rusage usage;
    pid_t pid = 0;
    while ((pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
        const tn_process *seen = tn_tree_find(&self->tree, (uint32_t)pid);
        if (pid != self->client.pid && (seen == NULL || seen->role != TN_ROLE_CLIENT)) {
            self->trial->figures[TN_FIGURE_PROCESSOR_SECONDS] +=
                seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
            /* The kernel's mark for one process, which no spike between readings escapes. */
            self->meter.peak_bytes =
                tn_max(self->meter.peak_bytes, (uint64_t)usage.ru_maxrss * TN_KIB);
        }
        child *own = pid == self->client.pid ? &self->client : &self->command;
        if (pid == own->pid) {
            *own = (child){0, status, own->start_ns, tn_os_now_ns()};
        }
    }
    return pid == 0;
}

/* Wakes early when a child ends. Says whether we were told to stop. */
static bool sleep_until(uint64_t time_ns) {
    uint64_t left_ns = tn_excess(time_ns, tn_os_now_ns());
    const struct timespec left = {(time_t)(left_ns / TN_NS_PER_SECOND),
                                  (long)(left_ns % TN_NS_PER_SECOND)};
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    return sigtimedwait(&awaited, NULL, &left) == SIGTERM;
}

static void drop_old_output(const supervisor *self) {
    off_t old_bytes =
        self->job->shows_output ? 0 : lseek(self->output, 0, SEEK_END) - (off_t)TN_MIB;
    if (old_bytes > 0) {
        (void)fallocate(self->output, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, old_bytes);
    }
}

static bool goes_well(const supervisor *self) {
    return self->trial->ending == TN_ENDING_WELL;
}

static void end_as(supervisor *self, tn_ending ending, int wait_status) {
    if (goes_well(self)) {
        self->trial->ending = ending;
        self->trial->wait_status = wait_status;
    }
}

/* Measures until `awaited` has ended, `until_ns` has come, or the run has gone wrong. */
static tn_status watch(supervisor *self, const child *awaited, uint64_t until_ns) {
    while (goes_well(self) && awaited->pid != 0 && tn_os_now_ns() < until_ns) {
        if (tn_os_now_ns() >= self->meter.next_ns) {
            uint64_t processor_ns = tn_os_processor_ns();
            TN_TRY(tn_tree_update(&self->tree));
            tn_meter_read(&self->meter, &self->tree, processor_ns);
            drop_old_output(self);
        }
        if (sleep_until(tn_min(self->meter.next_ns, until_ns))) {
            end_as(self, TN_ENDING_INTERRUPTED, 0);
        }
        reap(self);
        if (self->command.pid == 0 && self->job->load != NULL) {
            end_as(self, TN_ENDING_SERVER_ENDED, self->command.wait_status);
        } else if (awaited->pid != 0 && tn_os_now_ns() >= self->deadline_ns) {
            end_as(self, TN_ENDING_TIMED_OUT, 0);
        }
    }
    return TN_OK;
}

static tn_status watch_command(supervisor *self) {
    TN_TRY(watch(self, &self->command, UINT64_MAX));
    if (self->command.wait_status != 0) {
        end_as(self, TN_ENDING_COMMAND_FAILED, self->command.wait_status);
    }
    self->trial->figures[TN_FIGURE_SECONDS] = seconds_taken(&self->command);
    self->trial->figures[TN_FIGURE_IDLE_BYTES] = (double)self->meter.idle_bytes;
    return TN_OK;
}

static tn_status run_client(supervisor *self, const char *script) {
    if (!goes_well(self)) {
        return TN_OK;
    }
    char *words[] = {"/bin/sh", "-c", (char *)script, NULL};
    TN_TRY(start(self, words, environ, &self->client));
    self->tree.client_pid = (uint32_t)self->client.pid;
    TN_TRY(watch(self, &self->client, UINT64_MAX));
    /* What it left behind must be known as its own before the next client starts. */
    return tn_tree_update(&self->tree);
}

static tn_status watch_server(supervisor *self) {
    while (self->job->ready != NULL && goes_well(self)) {
        TN_TRY(run_client(self, self->job->ready));
        if (self->client.wait_status == 0) {
            break;
        }
        TN_TRY(watch(self, &self->command, tn_os_deadline_ns(READY_INTERVAL_MS)));
    }
    TN_TRY(run_client(self, self->job->load));
    if (self->client.wait_status != 0) {
        end_as(self, TN_ENDING_LOAD_FAILED, self->client.wait_status);
    }
    self->trial->figures[TN_FIGURE_SECONDS] = seconds_taken(&self->client);
    TN_TRY(watch(self, &self->command, tn_os_deadline_ns(self->job->idle_ms)));
    uint64_t idle_bytes = 0;
    while (goes_well(self) && idle_bytes == 0) {
        TN_TRY(tn_tree_update(&self->tree));
        idle_bytes = tn_meter_survey(&self->meter, &self->tree);
        TN_TRY(watch(self, &self->command, tn_os_deadline_ns(1)));
    }
    self->trial->figures[TN_FIGURE_IDLE_BYTES] = (double)idle_bytes;
    return TN_OK;
}

/* Asks once, and kills what is left after the grace or a further interruption. */
static tn_status stop_all(supervisor *self) {
    uint64_t kill_ns = tn_os_deadline_ns(GRACE_MS);
    uint64_t give_up_ns = tn_os_deadline_ns(GIVE_UP_MS);
    for (bool has_asked = false; reap(self); has_asked = true) {
        TN_TRY(tn_tree_update(&self->tree));
        if (tn_os_now_ns() >= give_up_ns) {
            return tn_fail(TN_IO_ERROR, "a process that the command started cannot be killed");
        }
        if (!has_asked || tn_os_now_ns() >= kill_ns) {
            tn_tree_signal(&self->tree, has_asked ? SIGKILL : SIGTERM);
        }
        if (sleep_until(tn_os_deadline_ns(STOP_INTERVAL_MS))) {
            kill_ns = 0;
        }
    }
    return TN_OK;
}

tn_status tn_supervise(const tn_job *job, const tn_contestant *contestant, int output,
                       tn_trial *trial) {
    if (prctl(PR_SET_CHILD_SUBREAPER, 1L, 0L, 0L, 0L) != 0) {
        return tn_fail(TN_IO_ERROR, "cannot follow the command's orphans: %s", strerror(errno));
    }
    supervisor self = {.job = job, .output = output, .trial = trial};
    /* The strangers are read before the clock starts. */
    tn_status status = tn_tree_update(&self.tree);
    self.deadline_ns = tn_os_deadline_ns(job->timeout_ms);
    status = status == TN_OK ? start_command(&self, contestant) : status;
    if (status == TN_OK) {
        status = job->load == NULL ? watch_command(&self) : watch_server(&self);
    }
    tn_status stopped = stop_all(&self);
    trial->figures[TN_FIGURE_PEAK_BYTES] = (double)self.meter.peak_bytes;
    free(self.tree.all.items);
    return status == TN_OK ? stopped : status;
}
