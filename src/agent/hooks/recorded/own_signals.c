/* A server that has shut down on a signal often ends by sending it to itself again, as uvicorn
 * does. Nothing else runs after that, so it is the last chance for a snapshot. */
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/events/recorder.h"
#include "agent/process/next.h"
#include "agent/snapshot/why.h"

static void *_Atomic next_raise;

/* A signal handler may call raise, and looking a symbol up there is not safe. */
__attribute__((constructor)) static void look_up_early(void) {
    tn_next_function(&next_raise, "raise");
}

/* The first process of a container is not ended by a signal that it does not handle. */
static void note_signal(int number) {
    struct sigaction action;
    sigset_t blocked;
    if ((number == SIGTERM || number == SIGINT) && tn_recorder_is_on() && getpid() != 1 &&
        sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL &&
        pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, number)) {
        tn_why_end();
    }
}

TN_INTERPOSE int raise(int number) {
    note_signal(number);
    return ((int (*)(int))tn_next_function(&next_raise, "raise"))(number);
}

TN_INTERPOSE int kill(pid_t process, int number) {
    if (process == getpid()) {
        note_signal(number);
    }
    return (int)syscall(SYS_kill, process, number);
}
