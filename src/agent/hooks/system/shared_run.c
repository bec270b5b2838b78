#include "agent/hooks/system/shared_run.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/hooks/system/privileges.h"
#include "agent/hooks/system/system_calls.h"
#include "agent/process/after_fork.h"
#include "agent/process/redirect.h"
#include "agent/process/state.h"

/* NOLINTBEGIN(performance-no-int-to-ptr): `syscall` takes addresses as numbers. */

#define LONGEST_WAIT_SECONDS (INT64_C(1) << 32)

/* Newer than some C libraries that we build with, and the same on every architecture. */
enum {
    CALL_PROCESS_MADVISE = 440
};

static int (*glibc_epoll_wait)(int set, struct epoll_event *events, int count, int timeout_ms);
static int (*glibc_epoll_pwait)(int set, struct epoll_event *events, int count, int timeout_ms,
                                const sigset_t *mask);
static int (*glibc_epoll_pwait2)(int set, struct epoll_event *events, int count,
                                 const struct timespec *timeout, const sigset_t *mask);
static void *glibc_process_madvise;
static void *glibc_process_vm_writev;

/* A pause makes epoll_wait fail with EINTR, while the kernel takes ppoll up where it was. */
static int wait_by_polling(int set, struct epoll_event *events, int count, uint64_t timeout_ns,
                           const sigset_t *mask) {
    uint64_t start_ns = tn_os_now_ns();
    int found = glibc_epoll_wait(set, events, count, 0);
    for (uint64_t left_ns = timeout_ns; found == 0 && left_ns != 0;
         left_ns = tn_excess(timeout_ns, tn_os_now_ns() - start_ns)) {
        struct timespec left = {(time_t)(left_ns / TN_NS_PER_SECOND),
                                (long)(left_ns % TN_NS_PER_SECOND)};
        int ready = ppoll(&(struct pollfd){set, POLLIN, 0}, 1,
                          timeout_ns == UINT64_MAX ? NULL : &left, mask);
        if (ready <= 0) {
            return ready;
        }
        found = glibc_epoll_wait(set, events, count, 0);
    }
    return found;
}

static uint64_t from_ms(int timeout_ms) {
    return timeout_ms < 0 ? UINT64_MAX : (uint64_t)timeout_ms * TN_NS_PER_MS;
}

/* A process that has added a filter is never paused, and may not be allowed ppoll. */
static int direct_epoll_wait(int set, struct epoll_event *events, int count, int timeout_ms) {
    return timeout_ms == 0 || tn_privileges_are_filtered()
               ? glibc_epoll_wait(set, events, count, timeout_ms)
               : wait_by_polling(set, events, count, from_ms(timeout_ms), NULL);
}

static int direct_epoll_pwait(int set, struct epoll_event *events, int count, int timeout_ms,
                              const sigset_t *mask) {
    return timeout_ms == 0 || tn_privileges_are_filtered()
               ? glibc_epoll_pwait(set, events, count, timeout_ms, mask)
               : wait_by_polling(set, events, count, from_ms(timeout_ms), mask);
}

static int direct_epoll_pwait2(int set, struct epoll_event *events, int count,
                               const struct timespec *timeout, const sigset_t *mask) {
    if (tn_privileges_are_filtered() ||
        (timeout != NULL &&
         (timeout->tv_sec < 0 || (uint64_t)timeout->tv_nsec >= TN_NS_PER_SECOND))) {
        return glibc_epoll_pwait2(set, events, count, timeout, mask);
    }
    bool is_endless = timeout == NULL || timeout->tv_sec > LONGEST_WAIT_SECONDS;
    return wait_by_polling(set, events, count,
                           is_endless ? UINT64_MAX
                                      : (uint64_t)timeout->tv_sec * TN_NS_PER_SECOND +
                                            (uint64_t)timeout->tv_nsec,
                           mask);
}

/* It may name another process, but only with advice that changes nothing. */
static long advise_parts(long (*next)(long number, ...), const long arguments[6]) {
    const struct iovec *part = (const struct iovec *)arguments[1];
    int advice = (int)arguments[3];
    long result =
        next(CALL_PROCESS_MADVISE, arguments[0], part, arguments[2], arguments[3], arguments[4]);
    for (long left_bytes = result; left_bytes > 0; left_bytes -= (long)part++->iov_len) {
        tn_advice_begin(part->iov_base, part->iov_len, advice);
        tn_advice_finish(part->iov_base, part->iov_len, advice, 0);
    }
    return result;
}

long tn_shared_run_call(long (*next)(long number, ...), int number, const long arguments[6]) {
    void *start = (void *)arguments[0];
    size_t size = (size_t)arguments[1];
    int advice = (int)arguments[2];
    if (number == SYS_madvise) {
        tn_advice_begin(start, size, advice);
        return tn_advice_finish(start, size, advice, (int)next(number, start, size, (long)advice));
    }
    if (number == CALL_PROCESS_MADVISE) {
        return advise_parts(next, arguments);
    }
    if (number == SYS_process_vm_writev && (pid_t)arguments[0] != getpid()) {
        tn_board_note_remote_writer();
    }
    return next(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                arguments[5]);
}

static long direct_process_madvise(int process, long parts, long count, int advice,
                                   unsigned flags) {
    return tn_shared_run_call(syscall, CALL_PROCESS_MADVISE,
                              (long[6]){process, parts, count, advice, flags});
}

static long direct_process_vm_writev(pid_t process, long own, long own_count, long others,
                                     long others_count, long flags) {
    return tn_shared_run_call(syscall, SYS_process_vm_writev,
                              (long[6]){process, own, own_count, others, others_count, flags});
}

/* NOLINTEND(performance-no-int-to-ptr) */

static void carry_on(void) {
    if (!tn_privileges_are_filtered()) {
        tn_heap_carry_on_sharing();
    }
}

static tn_deferral deferral = {.resume = carry_on};

static void after_fork_in_parent(void) {
    if (!tn_defer_past_fork(&deferral) && !deferral.is_pending) {
        carry_on();
    }
}

static void after_fork_in_child(void) {
    deferral.is_pending = false;
    tn_share_note_birth();
    carry_on();
}

void tn_shared_run_watch(void) {
    static const tn_redirection writers[] = {
        {"process_madvise", direct_process_madvise, &glibc_process_madvise},
        {"process_vm_writev", direct_process_vm_writev, &glibc_process_vm_writev}};
    static const tn_redirection waits[] = {
        {"epoll_wait", direct_epoll_wait, (void **)&glibc_epoll_wait},
        {"epoll_pwait", direct_epoll_pwait, (void **)&glibc_epoll_pwait},
        {"epoll_pwait2", direct_epoll_pwait2, (void **)&glibc_epoll_pwait2}};
    if (!tn_share_is_on) {
        return;
    }
    tn_redirect(gnu_get_libc_version(), writers, TN_COUNT_OF(writers));
    if (tn_state.settings.sharing != TN_SHARING_MANUAL) {
        tn_redirect(gnu_get_libc_version(), waits, TN_COUNT_OF(waits));
    }
    pthread_atfork(NULL, after_fork_in_parent, after_fork_in_child);
}
