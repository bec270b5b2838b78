#include "base/os/thread.h"

#include <errno.h>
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

int tn_thread_create(pthread_t *out_handle, void *(*enter)(void *argument), void *argument) {
    return pthread_create(out_handle, NULL, enter, argument);
}

void tn_thread_name_self(const char *name) {
    prctl(PR_SET_NAME, name);
}

void tn_thread_await_removal(int thread_id) {
    for (int i = 0; i < MOST_EXIT_POLLS && syscall(SYS_tgkill, getpid(), thread_id, 0) == 0; i++) {
        tn_os_sleep_ns(EXIT_POLL_NS);
    }
}

int tn_thread_get_id(void) {
    return (int)syscall(SYS_gettid);
}

bool tn_thread_is_gone(int process_id, int thread_id) {
    return syscall(SYS_tgkill, process_id, thread_id, 0) != 0 && errno == ESRCH;
}

bool tn_thread_set_key(pthread_key_t key, void (*destructor)(void *value), void *value) {
    (void)destructor;
    return pthread_setspecific(key, value) == 0;
}

bool tn_thread_is_last(void) {
    char text[4096];
    uint64_t threads = 0;
    return tn_os_read_text("/proc/self/status", text, sizeof text) &&
           strstr(text, "\nState:\tZ") != NULL && tn_os_find_number(text, "Threads:", &threads) &&
           threads == 2;
}
