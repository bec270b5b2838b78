/* A library whose threads allocate for its callers. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

typedef struct job {
    size_t size_bytes;
    int input;
    int output;
} job;

static atomic_size_t churn_count;

static void *work(void *argument) {
    job *volatile given = argument;
    char byte = 0;
    if (given->input != 0 && read(given->input, &byte, 1) != 1) {
        abort();
    }
    free(malloc(given->size_bytes));
    if (given->output != 0 && write(given->output, &byte, 1) != 1) {
        abort();
    }
    return NULL;
}

static pthread_t start(void *(*body)(void *), job *given) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, given) != 0) {
        abort();
    }
    return thread;
}

/* These two wait for a worker, which first reads a byte from `input` unless that is zero. As in
 * OpenMP, the work is on the caller's stack, */
EXPORT void pool_share(size_t size_bytes, int input) {
    job given = {.size_bytes = size_bytes, .input = input};
    pthread_join(start(work, &given), NULL);
}

/* or as in Arrow, it is not. */
EXPORT void pool_hand_over(size_t size_bytes, int input) {
    static job given;
    given = (job){.size_bytes = size_bytes, .input = input};
    pthread_join(start(work, &given), NULL);
}

/* Returns at once. The worker writes a byte to `output` when it has allocated. */
EXPORT void pool_submit(size_t size_bytes, int input, int output) {
    static job given;
    given = (job){.size_bytes = size_bytes, .input = input, .output = output};
    pthread_detach(start(work, &given));
}

static void *churn(void *unused) {
    for (;; churn_count++) {
        free(malloc(77777));
        if (churn_count % 4 == 0) {
            usleep(200);
        }
    }
    return unused;
}

/* Starts a worker that allocates until the process ends. */
EXPORT void pool_churn(void) {
    pthread_detach(start(churn, NULL));
}

EXPORT void pool_await_churn(size_t count) {
    for (size_t first = churn_count; churn_count < first + count;) {
        usleep(50);
    }
}
