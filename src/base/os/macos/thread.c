#include "base/os/thread.h"

#include <libproc.h>
#include <unistd.h>

/* What the compiler calls for a thread-local variable with a destructor. */
void _tlv_atexit(void (*destructor)(void *value), void *value);

/* As on Linux. The default is 512 KiB, and users' callbacks run on our threads. */
enum {
    STACK_BYTES = 8 * 1024 * 1024
};

int tn_thread_create(pthread_t *out_handle, void *(*enter)(void *argument), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = pthread_create(out_handle, &attributes, enter, argument);
    pthread_attr_destroy(&attributes);
    return error;
}

void tn_thread_name_self(const char *name) {
    pthread_setname_np(name);
}

/* The kernel itself wakes the joiner, as the thread ends. */
void tn_thread_await_removal(int thread_id) {
    (void)thread_id;
}

int tn_thread_get_id(void) {
    return (int)pthread_mach_thread_np(pthread_self());
}

bool tn_thread_is_gone(int process_id, int thread_id) {
    (void)process_id;
    (void)thread_id;
    return false;
}

/* Thread-local variables are freed before the destructors of later keys run, and read as new. */
bool tn_thread_set_key(pthread_key_t key, void (*destructor)(void *value), void *value) {
    if (pthread_getspecific(key) == NULL) {
        _tlv_atexit(destructor, value);
    }
    return pthread_setspecific(key, value) == 0;
}

bool tn_thread_is_last(void) {
    struct proc_taskinfo task;
    return proc_pidinfo(getpid(), PROC_PIDTASKINFO, 0, &task, sizeof task) == sizeof task &&
           task.pti_threadnum == 1;
}
