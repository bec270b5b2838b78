#include "memory/heap/share/barrier/threads.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "memory/heap/share/barrier/proc.h"

enum {
    POLL_NS = 20000,
    /* The kernel's ERESTARTNOHAND: the call starts again unless a signal handler runs first. */
    RESTART_UNLESS_HANDLED = 514,
    EPOLL_PWAIT2 = 441
};

typedef enum thread_state {
    RUNNING,
    STOPPED,
    ENDED
} thread_state;

static bool trace(int request, int id, void *data) {
    return syscall(SYS_ptrace, (long)request, (long)id, NULL, data) == 0;
}

/* WNOWAIT leaves a signal that the thread was about to take with the thread. */
static thread_state look_at(int id, long *out_signal) {
    siginfo_t about = {0};
    if (syscall(SYS_waitid, P_PID, id, &about, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL,
                NULL) != 0) {
        return ENDED;
    }
    *out_signal = about.si_status >> 8 == 0 ? about.si_status : 0;
    return about.si_pid == 0 ? RUNNING : about.si_code == CLD_TRAPPED ? STOPPED : ENDED;
}

#ifdef __x86_64__
/* The calls that fail with EINTR after a mere stop. A restart begins a timeout afresh, which would
 * make an event loop's timers late, so those waits are left to fail: such loops expect it. */
static bool is_worth_restarting(const struct user_regs_struct *registers) {
    switch (registers->orig_rax) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)registers->r10 < 0;
    case EPOLL_PWAIT2:
        return registers->r10 == 0;
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_io_getevents:
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmmsg:
    case SYS_recvmsg:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_sendmmsg:
    case SYS_sendmsg:
    case SYS_sendto:
    case SYS_write:
    case SYS_writev:
        return true;
    default:
        return false;
    }
}

static void restart_call(int id) {
    struct user_regs_struct registers = {0};
    if (trace(PTRACE_GETREGS, id, &registers) && (long)registers.rax == -EINTR &&
        is_worth_restarting(&registers)) {
        registers.rax = (unsigned long)-RESTART_UNLESS_HANDLED;
        trace(PTRACE_SETREGS, id, &registers);
    }
}
#else
/* AArch64 has overwritten the call's first argument by the time that a thread stops. */
static void restart_call(int id) {
    (void)id;
}
#endif

static bool is_known(const tn_stopped_threads *threads, int id) {
    for (uint32_t i = 0; i < threads->count; i++) {
        if (threads->ids[i] == id) {
            return true;
        }
    }
    return id == threads->spared_id;
}

/* A stop would end such a call early with a short count, which few programs are ready for. */
static bool is_in_transfer(int process_id, int id) {
    char path[64];
    char text[256] = "";
    (void)snprintf(path, sizeof path, "/proc/%d/task/%d/syscall", process_id, id);
    (void)tn_os_read_text(path, text, sizeof text);
    char *at = text;
    long call = strtol(text, &at, 10);
    unsigned long arguments[4];
    for (size_t i = 0; i < TN_COUNT_OF(arguments); i++) {
        arguments[i] = strtoul(at, &at, 16);
    }
    return at != text && (call == SYS_write || call == SYS_writev || call == SYS_sendto ||
                          call == SYS_sendmsg || call == SYS_sendmmsg || call == SYS_sendfile ||
                          (call == SYS_recvfrom && (arguments[3] & MSG_WAITALL) != 0) ||
                          (call == SYS_recvmsg && (arguments[2] & MSG_WAITALL) != 0));
}

static void note_transfer(int id, void *context) {
    tn_stopped_threads *threads = context;
    threads->has_transfer = threads->has_transfer || is_in_transfer(threads->process_id, id);
}

/* One that cannot be had is left for the count to miss. */
static void interrupt(int id, void *context) {
    tn_stopped_threads *threads = context;
    if (threads->count < TN_MOST_STOPPED_THREADS && !is_known(threads, id) &&
        trace(PTRACE_SEIZE, id, NULL)) {
        threads->ids[threads->count++] = id;
        trace(PTRACE_INTERRUPT, id, NULL);
    }
}

static bool wait_for_all(const tn_stopped_threads *threads, uint64_t deadline_ns) {
    for (uint32_t i = 0; i < threads->count;) {
        long signal = 0;
        thread_state state = look_at(threads->ids[i], &signal);
        if (state == STOPPED) {
            i++;
        } else if (state == ENDED || tn_os_now_ns() > deadline_ns) {
            return false;
        } else {
            tn_os_sleep_ns(POLL_NS);
        }
    }
    return true;
}

/* A stopped thread starts no other, so once the kernel's count agrees it stays so. A first thread
 * that has ended is still counted. */
static bool are_all(const tn_stopped_threads *threads) {
    char path[32];
    char status[8192];
    uint64_t count = 0;
    (void)snprintf(path, sizeof path, "/proc/%d/status", threads->process_id);
    return tn_os_read_text(path, status, sizeof status) &&
           tn_os_find_number(status, "Threads:", &count) &&
           count == threads->count + 1 + (strstr(status, "\nState:\tZ") != NULL);
}

bool tn_threads_may_stop(const tn_stopped_threads *threads) {
    return trace(PTRACE_SEIZE, threads->spared_id, NULL);
}

bool tn_threads_stop(tn_stopped_threads *threads, uint64_t patience_ns) {
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/task", threads->process_id);
    threads->count = 0;
    threads->has_transfer = false;
    if (!tn_proc_visit_numbers(path, note_transfer, threads) || threads->has_transfer) {
        return false;
    }
    uint64_t deadline_ns = tn_os_now_ns() + patience_ns;
    do {
        (void)tn_proc_visit_numbers(path, interrupt, threads);
        if (!wait_for_all(threads, deadline_ns)) {
            return false;
        }
        if (are_all(threads)) {
            return true;
        }
    } while (tn_os_now_ns() < deadline_ns);
    return false;
}

void tn_threads_release(tn_stopped_threads *threads, uint64_t deadline_ns) {
    for (;;) {
        for (uint32_t i = threads->count; i-- > 0;) {
            long signal = 0;
            thread_state state = look_at(threads->ids[i], &signal);
            if (state == STOPPED) {
                restart_call(threads->ids[i]);
                trace(PTRACE_DETACH, threads->ids[i], (void *)signal);
            }
            if (state != RUNNING) {
                threads->ids[i] = threads->ids[--threads->count];
            }
        }
        if (threads->count == 0 || tn_os_now_ns() > deadline_ns) {
            return;
        }
        tn_os_sleep_ns(POLL_NS);
    }
}
