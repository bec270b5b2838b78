#include "agent/hooks/system/privileges.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/hooks/system/shared_run.h"
#include "agent/process/next.h"
#include "agent/process/publisher.h"
#include "agent/process/redirect.h"
#include "agent/process/state.h"
#include "agent/snapshot/listener.h"
#include "memory/heap/share/barrier/hazards.h"

#define SAME_USER ((uid_t)-1)

/* Newer than some C libraries that we build with, and the same on every architecture. */
enum {
    CALL_LANDLOCK_RESTRICT_SELF = 446
};

static long (*glibc_syscall)(long number, ...);
static int (*glibc_prctl)(int option, ...);
static atomic_bool has_filter;

bool tn_privileges_are_filtered(void) {
    return has_filter;
}

static bool pause_heap(void) {
    return tn_state_is_on() && tn_state_is_own_process() && tn_heap_pause();
}

/* Some namespaces can be entered only by a process with one thread. And glibc changes users and
 * groups on every thread, and aborts if ours, whose capabilities are its own, gets another answer.
 * Each of these takes at most three integers, so one signature serves all. `user` is the one that
 * the call would make effective. */
static int call_single_threaded(int (*next)(long, long, long), long first, long second, long third,
                                uid_t user) {
    if (user != SAME_USER && geteuid() == 0) {
        tn_publisher_hand_to(user);
    }
    tn_listener_pause();
    bool pauses = pause_heap();
    int result = next(first, second, third);
    int saved_errno = errno;
    if (pauses) {
        tn_heap_resume();
    }
    if (pauses && !has_filter) {
        tn_heap_carry_on_sharing();
    }
    tn_listener_resume();
    if (user != SAME_USER) {
        tn_publisher_hand_to(geteuid());
    }
    errno = saved_errno;
    return result;
}

/* Each with the user that it would make effective. */
#define SINGLE_THREADED_CALLS(X)                                                                   \
    X(unshare, SAME_USER)                                                                          \
    X(setns, SAME_USER)                                                                            \
    X(capset, SAME_USER)                                                                           \
    X(setuid, first)                                                                               \
    X(setgid, SAME_USER)                                                                           \
    X(seteuid, first)                                                                              \
    X(setegid, SAME_USER)                                                                          \
    X(setreuid, second)                                                                            \
    X(setregid, SAME_USER)                                                                         \
    X(setresuid, second)                                                                           \
    X(setresgid, SAME_USER)                                                                        \
    X(setgroups, SAME_USER)                                                                        \
    X(initgroups, SAME_USER)

/* A child of vfork may call these, where looking a symbol up is not safe. The next definition may
 * be another library's that calls glibc's, so one call can pass through both of ours. */
#define DEFINE(name, user)                                                                         \
    static void *_Atomic next_##name;                                                              \
    static void *glibc_##name;                                                                     \
    __attribute__((constructor)) static void look_up_##name(void) {                                \
        tn_next_function(&next_##name, #name);                                                     \
    }                                                                                              \
    TN_INTERPOSE int tn_##name(long first, long second, long third) __asm__(#name);                \
    int tn_##name(long first, long second, long third) {                                           \
        return call_single_threaded(tn_next_function(&next_##name, #name), first, second, third,   \
                                    (uid_t)(user));                                                \
    }                                                                                              \
    static int direct_##name(long first, long second, long third) {                                \
        return call_single_threaded(glibc_##name, first, second, third, (uid_t)(user));            \
    }

#define LIST(name, user) {#name, direct_##name, &glibc_##name},

SINGLE_THREADED_CALLS(DEFINE)

/* A filter may kill just the thread that offends, which ours would outlive, or may forbid new
 * threads. So the listener does not come back, and nothing follows the call if it succeeds. */
static long install_filter(long number, long first, long second, long third) {
    tn_listener_pause();
    if (pause_heap()) {
        tn_heap_resume();
    }
    long result = glibc_syscall(number, first, second, third, 0L, 0L);
    if (result < 0) {
        tn_listener_resume();
    } else {
        has_filter = true;
        tn_listener_ban_in_children();
    }
    return result;
}

static int call_by_number(long number, long first, long second) {
    return (int)glibc_syscall(number, first, second);
}

/* The kernel reads numbers and operations as 32 bits, and a caller may have set no more. */
static long direct_syscall(int number, long a, long b, long c, long d, long e, long f) {
    switch (number) {
    case SYS_unshare:
    case SYS_setns:
    case SYS_capset:
    case CALL_LANDLOCK_RESTRICT_SELF:
        return call_single_threaded(call_by_number, number, a, b, SAME_USER);
    case SYS_seccomp:
    case SYS_prctl:
        if (number == SYS_prctl ? (int)a == PR_SET_SECCOMP
                                : (unsigned)a <= SECCOMP_SET_MODE_FILTER) {
            return install_filter(number, a, b, c);
        }
        if (number == SYS_prctl && (int)a == PR_SET_PTRACER) {
            tn_hazard_note_tracer(b != 0);
        }
        break;
    case SYS_exit:
        /* A filter may allow this call and no other. */
        if (!has_filter && syscall(SYS_gettid) == getpid()) {
            tn_listener_end(false);
        }
        break;
    default:
        break;
    }
    return tn_share_is_on ? tn_shared_run_call(glibc_syscall, number, (long[]){a, b, c, d, e, f})
                          : glibc_syscall(number, a, b, c, d, e, f);
}

static int direct_prctl(int option, long a, long b, long c, long d) {
    if (option == PR_SET_PTRACER) {
        tn_hazard_note_tracer(a != 0);
    }
    return option == PR_SET_SECCOMP ? (int)install_filter(SYS_prctl, option, a, b)
                                    : glibc_prctl(option, a, b, c, d);
}

void tn_privileges_redirect(void) {
    static const tn_redirection list[] = {{"syscall", direct_syscall, (void **)&glibc_syscall},
                                          {"prctl", direct_prctl, (void **)&glibc_prctl},
                                          SINGLE_THREADED_CALLS(LIST)};
    tn_redirect(gnu_get_libc_version(), list, TN_COUNT_OF(list));
}
