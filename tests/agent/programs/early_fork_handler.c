/* Stands in for an allocator, preloaded after Tenure, that adds its fork handler once a large
 * request has already started Tenure. A real one locks itself there, so Tenure must be done by then
 * with everything that allocates, such as ending its thread. */
#include <pthread.h>
#include <stdlib.h>

#include "probe.h"

void *glibc_malloc(size_t size) __asm__("__libc_malloc");

__attribute__((visibility("default"))) void *malloc(size_t size) {
    return glibc_malloc(size);
}

static void check_tenure_came_first(void) {
    CHECK(thread_count() == 1);
}

__attribute__((constructor)) static void start_tenure_then_add_handler(void) {
    free(reserve(MIB));
    CHECK(pthread_atfork(check_tenure_came_first, NULL, NULL) == 0);
}
