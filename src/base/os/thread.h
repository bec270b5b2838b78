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
 * others. */
bool tn_thread_is_last(void);

/* The kernel's number for the calling thread; never zero. */
int tn_thread_get_id(void);

/* False if the kernel still counts that thread of this process, or does not say. */
bool tn_thread_is_gone(int process_id, int thread_id);

/* As pthread_setspecific, for a key whose `destructor` reads thread-local variables. That may then
 * be called twice. */
bool tn_thread_set_key(pthread_key_t key, void (*destructor)(void *value), void *value);

/* For thread.c, from linux/ and macos/. */
int tn_thread_create(pthread_t *out_handle, void *(*enter)(void *argument), void *argument);
void tn_thread_name_self(const char *name);
void tn_thread_await_removal(int thread_id);

#endif
