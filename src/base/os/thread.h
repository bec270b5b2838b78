/* Threads that stay out of the program's way. */
#ifndef TN_BASE_OS_THREAD_H
#define TN_BASE_OS_THREAD_H

#include <pthread.h>
#include <stdbool.h>

#include "base/status.h"

typedef struct tn_thread {
    pthread_t handle;
    void (*run)(void *context);
    void *context;
    const char *name;
    int id;
} tn_thread;

/* Starts `run` with every signal blocked, so that the program's signals never land on it.
 * `thread` must stay in place until it is joined. `name` is static, of at most 15 bytes. */
TN_MUST_CHECK tn_status tn_thread_start(tn_thread *thread, const char *name,
                                        void (*run)(void *context), void *context);

/* Waits until the kernel no longer counts the thread, which unshare() and fork warnings see. */
void tn_thread_join(tn_thread *thread);

/* True on a thread that alone keeps the process alive: the main thread has ended, as have all
 * others. Reads /proc. */
bool tn_thread_is_last(void);

#endif
