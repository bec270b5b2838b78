/* A driver's library. It is opened on first use and kept, since its threads outlive its objects. */
#ifndef TN_MEMORY_DEVICE_COMMON_DRIVER_H
#define TN_MEMORY_DEVICE_COMMON_DRIVER_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

/* The backend sets the first five. The texts are parts of messages. */
typedef struct tn_driver {
    pthread_once_t once;
    void (*load)(void); /* Calls tn_driver_open, and then tn_driver_find. */
    const char *name;   /* Such as "OpenCL loader". */
    const char *file;
    const char *advice; /* For when the library or a function is missing. */
    void *library;
    uint32_t fork_generation;
    char failure[TN_MESSAGE_BYTES]; /* Empty if the driver is usable. */
} tn_driver;

/* Runs `load` once. TN_UNAVAILABLE, with the reason, if something is missing or the driver was
 * loaded before fork(). Thread-safe. */
TN_MUST_CHECK tn_status tn_driver_start(tn_driver *driver);

void tn_driver_open(tn_driver *driver);

/* NULL, and the driver is unusable, if there is no such function. */
void *tn_driver_find(tn_driver *driver, const char *name);

static inline bool tn_driver_is_usable(const tn_driver *driver) {
    return driver->failure[0] == '\0';
}

#endif
