#include "tools/chains/ask.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "base/os/os.h"

#define RETRY_NS (100 * TN_NS_PER_MS)
#define MOST_BUSY_NS (120 * TN_NS_PER_SECOND)

enum {
    /* The thread is gone for a moment around each fork, and a question may go with it. */
    MOST_ABSENCES = 10,
    CALL_WAIT_MS = 1000,
    ANSWER_WAIT_MS = 310000
};

static int find_listener(uint32_t pid) {
    char path[320];
    (void)snprintf(path, sizeof path, "/proc/%" PRIu32 "/task", pid);
    DIR *threads = opendir(path);
    int found = 0;
    for (struct dirent *entry; threads != NULL && (entry = readdir(threads)) != NULL;) {
        char name[32];
        int id = (int)strtol(entry->d_name, NULL, 10);
        (void)snprintf(path, sizeof path, "/proc/%" PRIu32 "/task/%d/comm", pid, id);
        /* The first thread has the program's name, which may be any, and the signal would end it.
         */
        if (id != (int)pid && tn_os_read_text(path, name, sizeof name) &&
            strcmp(name, TN_LISTENER_NAME "\n") == 0) {
            found = id;
        }
    }
    if (threads != NULL) {
        closedir(threads);
    }
    return found;
}

bool tn_ask_is_possible(uint32_t pid) {
    return find_listener(pid) != 0;
}

static bool wait_for_input(int file, int timeout_ms) {
    return poll(&(struct pollfd){file, POLLIN, 0}, 1, timeout_ms) > 0;
}

/* -1 if the process has not called. */
static int take_call(int server, uint32_t pid) {
    while (wait_for_input(server, CALL_WAIT_MS)) {
        int caller = accept4(server, NULL, NULL, SOCK_CLOEXEC);
        struct ucred peer = {0};
        socklen_t peer_bytes = sizeof peer;
        if (getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &peer_bytes) == 0 &&
            peer.pid == (pid_t)pid) {
            return caller;
        }
        close(caller);
    }
    return -1;
}

static tn_status receive(int caller, tn_answer *answer) {
    tn_answer_head *head = &answer->head;
    size_t size_bytes = 0;
    for (ssize_t count = 1; count > 0 && wait_for_input(caller, ANSWER_WAIT_MS);) {
        count = read(caller, (char *)answer + size_bytes, sizeof *answer - size_bytes);
        size_bytes += count > 0 ? (size_t)count : 0;
    }
    close(caller);
    if (size_bytes >= sizeof head->version && head->version != TN_ANSWER_VERSION) {
        return tn_fail(TN_UNSUPPORTED, "it runs under another release of Tenure");
    }
    if (size_bytes < sizeof *head || size_bytes - sizeof *head < head->entry_bytes) {
        return tn_fail(TN_IO_ERROR, "it or its snapshot ended before the answer");
    }
    if (head->problem[0] != '\0') {
        return tn_fail(TN_UNAVAILABLE, "%.*s", (int)sizeof head->problem, head->problem);
    }
    return TN_OK;
}

static tn_status ask_through(int server, uint32_t pid, siginfo_t *question, tn_answer *answer) {
    uint64_t deadline_ns = tn_os_now_ns() + MOST_BUSY_NS;
    int thread = 0;
    for (int absences = 0; absences < MOST_ABSENCES; tn_os_sleep_ns(RETRY_NS)) {
        thread = find_listener(pid);
        if (thread != 0 &&
            syscall(SYS_rt_tgsigqueueinfo, pid, thread, TN_QUESTION_SIGNAL, question) != 0 &&
            errno != ESRCH) {
            return tn_fail(TN_UNAVAILABLE, "it cannot be asked: %s",
                           errno == EPERM ? "it is another user's" : strerror(errno));
        }
        int caller = thread == 0 ? -1 : take_call(server, pid);
        if (caller < 0) {
            absences++;
            continue;
        }
        answer->head = (tn_answer_head){0};
        tn_status status = receive(caller, answer);
        if (answer->head.is_busy == 0 || tn_os_now_ns() > deadline_ns) {
            return status;
        }
    }
    return tn_fail(TN_UNAVAILABLE,
                   thread != 0
                       ? "it does not answer: it is stopped, or in another network namespace"
                       : "it does not listen: start it with TENURE_WHY=1 (that is the default "
                         "only for Python, without --keep 0 or forever)");
}

tn_status tn_ask(uint32_t pid, uint64_t most_pause_ms, tn_answer *out_answer) {
    siginfo_t question = {.si_signo = TN_QUESTION_SIGNAL,
                          .si_code = SI_QUEUE,
                          .si_errno = (int)tn_min(most_pause_ms, INT32_MAX)};
    uint64_t number = 0;
    bool has_number = getrandom(&number, sizeof number, 0) == sizeof number;
    memcpy(&question.si_value, &number, sizeof number);
    struct sockaddr_un address;
    socklen_t length = tn_answer_address(number, &address);
    int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    tn_status status =
        has_number && server >= 0 && bind(server, (struct sockaddr *)&address, length) == 0 &&
                listen(server, MOST_ABSENCES) == 0
            ? ask_through(server, pid, &question, out_answer)
            : tn_fail(TN_IO_ERROR, "there is no socket to ask through: %s", strerror(errno));
    close(server);
    return status;
}
