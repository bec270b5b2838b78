/* A stack of things to release: the core of a public scope, and a backend's way to hold a driver's
 * temporary objects so that every path out of a function drops them. Not thread-safe. */
#ifndef TN_BASE_CONTAINERS_CLEANUPS_H
#define TN_BASE_CONTAINERS_CLEANUPS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/containers/vector.h"

enum {
    TN_CLEANUPS_INLINE = 8
};

typedef struct tn_cleanup {
    void (*release)(void *object);
    void *object;
} tn_cleanup;

/* All zeros is empty. */
typedef struct tn_cleanups {
    size_t count;
    TN_VECTOR(tn_cleanup) spill;
    tn_cleanup first[TN_CLEANUPS_INLINE];
} tn_cleanups;

/* Makes sure that the next addition cannot fail. */
TN_MUST_CHECK tn_status tn_cleanups_reserve(tn_cleanups *cleanups);

/* Takes over `object`; on failure it is released at once. The first TN_CLEANUPS_INLINE never
 * fail. */
tn_status tn_cleanups_add(tn_cleanups *cleanups, void *object, void (*release)(void *object));

/* Hands the latest hold on `object` back to the caller. False if there is none. */
bool tn_cleanups_take(tn_cleanups *cleanups, const void *object, tn_cleanup *out_cleanup);

/* Releases everything, latest first. The thread's failure message is kept. */
void tn_cleanups_drain(tn_cleanups *cleanups);

#endif
