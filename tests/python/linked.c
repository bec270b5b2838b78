/* A C extension as a user might write one, with its own static copy of libtenure. Python loads it
 * through ctypes. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/tensor/interop/dlpack_abi.h"
#include "tenure/tenure.h"

TN_API tn_buffer *linked_allocate(uint64_t size_bytes);
TN_API void linked_release(tn_buffer *buffer);
TN_API uint64_t linked_live_bytes(void);
TN_API const char *linked_message(void);
TN_API int linked_delete_on_thread(void *managed);
TN_API void linked_delete_at_exit(void *managed);

static void *left_for_exit;

tn_buffer *linked_allocate(uint64_t size_bytes) {
    tn_pool *pool = NULL;
    tn_buffer *buffer = NULL;
    bool made = tn_pool_get_default(&pool) == TN_OK &&
                tn_buffer_create(pool, size_bytes, NULL, &buffer) == TN_OK;
    return made ? buffer : NULL;
}

void linked_release(tn_buffer *buffer) {
    tn_buffer_release(buffer);
}

uint64_t linked_live_bytes(void) {
    tn_pool *pool = NULL;
    tn_pool_stats stats = {.struct_size = sizeof stats};
    bool known = tn_pool_get_default(&pool) == TN_OK && tn_pool_get_stats(pool, &stats) == TN_OK;
    return known ? stats.live_bytes : UINT64_MAX;
}

const char *linked_message(void) {
    return tn_status_message();
}

static void *run_deleter(void *managed) {
    ((tn_dl_versioned *)managed)->deleter(managed);
    return NULL;
}

int linked_delete_on_thread(void *managed) {
    pthread_t thread;
    return pthread_create(&thread, NULL, run_deleter, managed) || pthread_join(thread, NULL);
}

void linked_delete_at_exit(void *managed) {
    left_for_exit = managed;
}

__attribute__((destructor)) static void finish(void) {
    if (left_for_exit != NULL && linked_delete_on_thread(left_for_exit) == 0) {
        puts("deleted after Python");
    }
}
