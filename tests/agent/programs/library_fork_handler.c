/* A library whose fork handler, added before Tenure's constructor runs, waits for a thread that
 * allocates. */
#include <pthread.h>
#include <stdlib.h>

#include "probe.h"

static void *allocate(void *unused) {
    free(reserve(100));
    free(reserve(MIB));
    return unused;
}

static void wait_for_worker(void) {
    pthread_t worker;
    CHECK(pthread_create(&worker, NULL, allocate, NULL) == 0 && pthread_join(worker, NULL) == 0);
}

__attribute__((constructor)) static void add_handler(void) {
    CHECK(pthread_atfork(wait_for_worker, NULL, NULL) == 0);
}
