/* A module whose thread-local storage is the first large block that the program frees. */
#include <pthread.h>

#include "probe.h"

static _Thread_local volatile char storage[16 * MIB];

static void *touch_storage(void *unused) {
    for (size_t at = 0; at < sizeof storage; at += 4 * KIB) {
        storage[at] = 1;
    }
    return unused;
}

__attribute__((visibility("default"))) void check_module(void);
void check_module(void) {
    /* glibc does not cache so large a stack, and frees the storage with it. */
    pthread_attr_t attributes;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, 64 * MIB) == 0);
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, &attributes, touch_storage, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
}
