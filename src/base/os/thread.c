#include "base/os/thread.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/os.h"

enum {
    EXIT_POLL_NS = 20000,
    /* A tracer can keep a finished thread listed for as long as it likes. */
    MOST_EXIT_POLLS = 2000
};

static void *enter(void *argument) {
    tn_thread *thread = argument;
    thread->id = (int)syscall(SYS_gettid);
    prctl(PR_SET_NAME, thread->name);
    thread->run(thread->context);
    return NULL;
}

tn_status tn_thread_start(tn_thread *thread, const char *name, void (*run)(void *context),
                          void *context) {
    *thread = (tn_thread){.run = run, .context = context, .name = name};
    sigset_t all;
    sigset_t saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    int error = pthread_create(&thread->handle, NULL, enter, thread);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (error != 0) {
        return tn_fail(TN_OUT_OF_MEMORY, "cannot start the %s thread: error %d", name, error);
    }
    return TN_OK;
}

void tn_thread_join(tn_thread *thread) {
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_join(thread->handle, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    for (int i = 0; i < MOST_EXIT_POLLS && syscall(SYS_tgkill, getpid(), thread->id, 0) == 0; i++) {
        tn_os_sleep_ns(EXIT_POLL_NS);
    }
}

bool tn_thread_is_last(void) {
    char text[4096];
    uint64_t threads = 0;
    return tn_os_read_text("/proc/self/status", text, sizeof text) &&
           strstr(text, "\nState:\tZ") != NULL && tn_os_find_number(text, "Threads:", &threads) &&
           threads == 2;
}
