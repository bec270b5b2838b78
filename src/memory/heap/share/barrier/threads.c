#include "memory/heap/share/barrier/threads.h"

#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/os.h"
#include "memory/heap/share/barrier/calls.h"
#include "memory/heap/share/barrier/proc.h"

enum {
    POLL_NS = 20000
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

static bool is_known(const tn_stopped_threads *threads, int id) {
    for (uint32_t i = 0; i < threads->count; i++) {
        if (threads->ids[i] == id) {
            return true;
        }
    }
    return id == threads->spared_id;
}

static void note_transfer(int id, void *context) {
    tn_stopped_threads *threads = context;
    threads->has_transfer = threads->has_transfer || tn_call_is_under_way(threads->process_id, id);
}

/* One that cannot be had is left for the count to miss. */
static void interrupt(tn_stopped_threads *threads, int id) {
    if (threads->count < TN_MOST_STOPPED_THREADS && !is_known(threads, id) &&
        trace(PTRACE_SEIZE, id, NULL)) {
        threads->ids[threads->count++] = id;
        trace(PTRACE_INTERRUPT, id, NULL);
    }
}

static void interrupt_unless_first(int id, void *context) {
    tn_stopped_threads *threads = context;
    if (id != threads->process_id) {
        interrupt(threads, id);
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
        /* While the first thread is traced, a signal that the process ignores is not dropped, and
         * ends the call of a thread that is not. So it is the last to stop and the first to go on.
         */
        (void)tn_proc_visit_numbers(path, interrupt_unless_first, threads);
        interrupt(threads, threads->process_id);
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
                tn_call_mend(threads->ids[i]);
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
