#include "base/os/thread.h"

#include <signal.h>

static void *enter(void *argument) {
    tn_thread *thread = argument;
    thread->id = tn_thread_get_id();
    tn_thread_name_self(thread->name);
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
    int error = tn_thread_create(&thread->handle, enter, thread);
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
    tn_thread_await_removal(thread->id);
}
