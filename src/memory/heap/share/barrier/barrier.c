#include "memory/heap/share/barrier/barrier.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "memory/heap/share/barrier/calls.h"
#include "memory/heap/share/barrier/hazards.h"
#include "memory/heap/share/barrier/threads.h"

#define STRAGGLER_NS (250 * TN_NS_PER_MS)
/* A helper that has been stopped itself must not hold the program for good. */
#define MOST_HELPER_NS (2 * TN_NS_PER_SECOND)
#define HELPER_POLL_NS (TN_NS_PER_MS / 2)

enum {
    STACK_BYTES = 128 * 1024
};

typedef struct job {
    void (*work)(void *context); /* NULL only to see whether tracing is allowed. */
    void *context;
    uint64_t patience_ns;
    _Atomic uint32_t may_begin;
    atomic_bool has_succeeded;
    _Alignas(64) char stack[STACK_BYTES];
    tn_stopped_threads threads;
} job;

static uint64_t tried_filters;
static bool names_tracer;

/* Zero for none. It changes with each filter that is added, from Linux 5.9 on. */
static uint64_t identify_filters(void) {
    char status[8192] = "";
    uint64_t mode = 0;
    uint64_t count = 0;
    (void)tn_os_read_text("/proc/thread-self/status", status, sizeof status);
    (void)tn_os_find_number(status, "Seccomp:", &mode);
    (void)tn_os_find_number(status, "Seccomp_filters:", &count);
    return mode + count;
}

void tn_barrier_prepare(void) {
    tn_calls_find_library();
    uint64_t filters = identify_filters();
    long child = filters == 0 ? -1 : syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        syscall(SYS_ptrace, (long)PTRACE_SEIZE, 0L, NULL, NULL);
        syscall(SYS_exit_group, 0);
    }
    int status = -1;
    if (child > 0 && syscall(SYS_wait4, child, &status, __WCLONE, NULL) == child && status == 0) {
        tried_filters = filters;
    }
}

static bool is_filter_unknown(void) {
    uint64_t filters = identify_filters();
    return filters != 0 && filters != tried_filters;
}

/* In another namespace's /proc, the threads that it lists would be some other process's. */
static bool is_proc_ours(void) {
    char text[16] = "";
    return readlink("/proc/self", text, sizeof text - 1) > 0 && strtol(text, NULL, 10) == getpid();
}

/* It shares the caller's thread-local storage, so nothing worse than a refusal may hang on errno.
 */
static int help(void *context) {
    job *own = context;
    prctl(PR_SET_TIMERSLACK, 1000L);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != own->threads.process_id) {
        return 0;
    }
    while (atomic_load(&own->may_begin) == 0) {
        tn_os_wait(&own->may_begin, 0, UINT64_MAX);
    }
    if (own->work == NULL) {
        atomic_store(&own->has_succeeded, tn_threads_may_stop(&own->threads));
        return 0;
    }
    if (tn_threads_stop(&own->threads, own->patience_ns)) {
        own->work(own->context);
        atomic_store(&own->has_succeeded, true);
    }
    tn_threads_release(&own->threads, tn_os_now_ns() + STRAGGLER_NS);
    return 0;
}

/* A program that waits for all kinds of children may have reaped it first. */
static void wait_for_helper(int helper) {
    uint64_t deadline_ns = tn_os_now_ns() + MOST_HELPER_NS;
    while (syscall(SYS_wait4, helper, NULL, WNOHANG | __WCLONE, NULL) == 0) {
        if (tn_os_now_ns() > deadline_ns) {
            kill(helper, SIGKILL);
        }
        tn_os_sleep_ns(HELPER_POLL_NS);
    }
}

bool tn_barrier_run(void (*work)(void *context), void *context, uint64_t patience_ns) {
    job *own = is_filter_unknown() || !is_proc_ours() ? NULL : tn_os_table_allocate(sizeof *own);
    if (own == NULL) {
        return false;
    }
    own->work = work;
    own->context = context;
    own->patience_ns = patience_ns;
    own->threads.process_id = getpid();
    own->threads.spared_id = (int)syscall(SYS_gettid);
    /* It has its name from birth, so that those who list the tree never take it for a worker. */
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    prctl(PR_SET_NAME, TN_BARRIER_HELPER_NAME);
    int helper = clone(help, own->stack + STACK_BYTES,
                       CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_UNTRACED, own);
    prctl(PR_SET_NAME, name);
    if (helper > 0) {
        if (names_tracer && !tn_hazard_has_tracer()) {
            prctl(PR_SET_PTRACER, (long)helper);
        }
        atomic_store(&own->may_begin, 1);
        tn_os_wake(&own->may_begin);
        wait_for_helper(helper);
    }
    bool has_succeeded = atomic_load(&own->has_succeeded);
    tn_os_table_free(own, sizeof *own);
    return has_succeeded;
}

const char *tn_barrier_find_obstacle(void) {
    if (is_filter_unknown()) {
        return "runs under a system-call filter that may forbid ptrace";
    }
    if (!is_proc_ours()) {
        return "cannot find its threads in /proc";
    }
    if (tn_barrier_run(NULL, NULL, 0)) {
        return NULL;
    }
    /* Yama wants the tracer named. That displaces a choice that we have missed, so it comes second.
     */
    names_tracer = true;
    return tn_barrier_run(NULL, NULL, 0)
               ? NULL
               : "cannot pause its threads: ptrace is forbidden here, or a debugger is attached";
}
