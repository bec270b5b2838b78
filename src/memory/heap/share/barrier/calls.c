#include "memory/heap/share/barrier/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <linux/major.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/user.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"
#include "base/stacks/find_object.h"

static struct dl_find_object c_library;

void tn_calls_find_library(void) {
    (void)_dl_find_object((void *)gnu_get_libc_version(), &c_library);
}

bool tn_call_is_under_way(int process_id, int thread_id) {
    char path[64];
    char text[256] = "";
    (void)snprintf(path, sizeof path, "/proc/%d/task/%d/syscall", process_id, thread_id);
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

#ifdef __x86_64__

enum {
    /* The kernel's ERESTARTNOHAND: the call starts again unless a signal handler runs first. */
    RESTART_UNLESS_HANDLED = 514,
    EPOLL_PWAIT2 = 441,
    RED_ZONE_BYTES = 128,
    /* So many take less of a stack than a signal does. */
    MOST_PARTS = 128,
    PLAIN_FLAGS = MSG_NOSIGNAL | MSG_MORE | MSG_WAITALL
};

typedef struct user_regs_struct registers;

/* A restart begins a timeout afresh, which would make an event loop's timers late. */
static bool is_worth_restarting(const registers *call) {
    switch (call->orig_rax) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)call->r10 < 0;
    case EPOLL_PWAIT2:
        return call->r10 == 0;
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

/* A call that was cut short is restarted for the rest, from the code below, which then adds what
 * was done before and returns to the first call. The thread has this on its stack meanwhile. */
typedef struct rest {
    uint64_t done_bytes;
    uint64_t rdi, rsi, rdx, rip, rsp;
    struct msghdr message;
    struct iovec parts[];
} rest;

/* The two escapes tell an unwinder where `rsp` and `rip` are, for a thread that is cancelled. */
__attribute__((naked, used)) static void finish_rest(void) {
    __asm__(".cfi_escape 0x0f, 3, 0x77, 40, 0x06\n"
            ".cfi_escape 0x10, 16, 2, 0x77, 32\n"
            "syscall\n"
            ".globl tn_after_rest\n"
            ".hidden tn_after_rest\n"
            "tn_after_rest:\n"
            "xor %ecx, %ecx\n"
            "test %rax, %rax\n"
            "cmovs %rcx, %rax\n"
            "add 0(%rsp), %rax\n"
            "mov 8(%rsp), %rdi\n"
            "mov 16(%rsp), %rsi\n"
            "mov 24(%rsp), %rdx\n"
            "mov 32(%rsp), %rcx\n"
            "mov 40(%rsp), %rsp\n"
            ".cfi_def_cfa %rsp, 0\n"
            ".cfi_register %rip, %rcx\n"
            "jmp *%rcx\n");
}
extern const char tn_after_rest[] __attribute__((visibility("hidden")));

/* Says whether nothing but a signal, an error or the end makes this a short transfer. */
static bool transfers_all(int file, bool is_read) {
    struct stat about;
    int type = 0;
    if ((fcntl(file, F_GETFL) & O_NONBLOCK) != 0 || fstat(file, &about) != 0) {
        return false;
    }
    if (is_read) { /* /dev/zero, /dev/random and /dev/urandom */
        return S_ISCHR(about.st_mode) &&
               (about.st_rdev == makedev(MEM_MAJOR, 5) || about.st_rdev == makedev(MEM_MAJOR, 8) ||
                about.st_rdev == makedev(MEM_MAJOR, 9));
    }
    return S_ISFIFO(about.st_mode) || S_ISCHR(about.st_mode) ||
           (getsockopt(file, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
            type == SOCK_STREAM);
}

static bool may_be_cut_short(const registers *call) {
    int file = (int)call->rdi;
    switch (call->orig_rax) {
    case SYS_getrandom:
        return true;
    case SYS_read:
        return transfers_all(file, true);
    case SYS_write:
    case SYS_writev:
        return transfers_all(file, false);
    case SYS_sendto:
        return ((int)call->r10 & ~PLAIN_FLAGS) == 0 && transfers_all(file, false);
    case SYS_sendmsg:
        return ((int)call->rdx & ~PLAIN_FLAGS) == 0 && transfers_all(file, false);
    case SYS_recvfrom:
        return ((int)call->r10 & ~MSG_NOSIGNAL) == MSG_WAITALL && transfers_all(file, false);
    default:
        return false;
    }
}

/* The buffers of a call. One that has a single one gets it in `single`. */
static struct msghdr find_parts(const registers *call, struct iovec *single) {
    switch (call->orig_rax) {
    case SYS_sendmsg: {
        const struct msghdr *message = (const struct msghdr *)call->rsi;
        return (struct msghdr){.msg_iov = message->msg_iov, .msg_iovlen = message->msg_iovlen};
    }
    case SYS_writev:
        return (struct msghdr){.msg_iov = (struct iovec *)call->rsi, .msg_iovlen = (int)call->rdx};
    case SYS_getrandom:
        *single = (struct iovec){(void *)call->rdi, call->rsi};
        break;
    default:
        *single = (struct iovec){(void *)call->rsi, call->rdx};
    }
    return (struct msghdr){.msg_iov = single, .msg_iovlen = 1};
}

static void pass_parts(registers *call, const struct msghdr *message) {
    switch (call->orig_rax) {
    case SYS_sendmsg:
        call->rsi = (uintptr_t)message;
        break;
    case SYS_writev:
        call->rsi = (uintptr_t)message->msg_iov;
        call->rdx = message->msg_iovlen;
        break;
    case SYS_getrandom:
        call->rdi = (uintptr_t)message->msg_iov->iov_base;
        call->rsi = message->msg_iov->iov_len;
        break;
    default:
        call->rsi = (uintptr_t)message->msg_iov->iov_base;
        call->rdx = message->msg_iov->iov_len;
    }
}

/* Only a call from the C library is sure to have a stack with room: Go's has none. Nothing that the
 * thread uses changes before its registers do, so the tracer may die at any point. */
static bool prepare_rest(registers *call) {
    bool is_from_c = call->rip >= (uintptr_t)c_library.dlfo_map_start &&
                     call->rip < (uintptr_t)c_library.dlfo_map_end;
    if (!(is_from_c || call->rip == (uintptr_t)tn_after_rest) || !may_be_cut_short(call)) {
        return false;
    }
    struct iovec single;
    struct msghdr left = find_parts(call, &single);
    uint64_t skipped_bytes = call->rax;
    for (; left.msg_iovlen > 0 && skipped_bytes >= left.msg_iov->iov_len; left.msg_iovlen--) {
        skipped_bytes -= left.msg_iov++->iov_len;
    }
    if (left.msg_iovlen == 0 || left.msg_iovlen > MOST_PARTS) {
        return false;
    }
    size_t parts_bytes = left.msg_iovlen * sizeof single;
    rest *frame = (rest *)tn_round_down(call->rsp - RED_ZONE_BYTES - sizeof *frame - parts_bytes,
                                        sizeof single);
    *frame = (rest){call->rax, call->rdi, call->rsi, call->rdx, call->rip, call->rsp, left};
    frame->message.msg_iov = memcpy(frame->parts, left.msg_iov, parts_bytes);
    frame->parts[0].iov_base = (char *)frame->parts[0].iov_base + skipped_bytes;
    frame->parts[0].iov_len -= skipped_bytes;
    pass_parts(call, &frame->message);
    call->rip = (uintptr_t)tn_after_rest;
    call->rsp = (uintptr_t)frame;
    return true;
}

void tn_call_mend(int thread_id) {
    registers call = {0};
    syscall(SYS_ptrace, (long)PTRACE_GETREGS, (long)thread_id, NULL, &call);
    long result = (long)call.rax;
    if (result == -EINTR ? is_worth_restarting(&call) : result > 0 && prepare_rest(&call)) {
        call.rax = (unsigned long)-RESTART_UNLESS_HANDLED;
        syscall(SYS_ptrace, (long)PTRACE_SETREGS, (long)thread_id, NULL, &call);
    }
}

#else

void tn_call_mend(int thread_id) {
    (void)thread_id;
}

#endif
