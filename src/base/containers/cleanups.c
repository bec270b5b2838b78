#include "base/containers/cleanups.h"

static tn_cleanup *entry(tn_cleanups *cleanups, size_t index) {
    return index < TN_CLEANUPS_INLINE ? &cleanups->first[index]
                                      : &cleanups->spill.items[index - TN_CLEANUPS_INLINE];
}

tn_status tn_cleanups_reserve(tn_cleanups *cleanups) {
    return cleanups->count < TN_CLEANUPS_INLINE + cleanups->spill.count
               ? TN_OK
               : tn_vector_reach(&cleanups->spill, 2 * cleanups->count);
}

tn_status tn_cleanups_add(tn_cleanups *cleanups, void *object, void (*release)(void *object)) {
    if (tn_cleanups_reserve(cleanups) != TN_OK) {
        release(object);
        return tn_fail(TN_OUT_OF_MEMORY, "no host memory for a scope of %zu objects",
                       2 * cleanups->count);
    }
    *entry(cleanups, cleanups->count++) = (tn_cleanup){release, object};
    return TN_OK;
}

bool tn_cleanups_take(tn_cleanups *cleanups, const void *object, tn_cleanup *out_cleanup) {
    for (size_t index = cleanups->count; index-- > 0;) {
        if (entry(cleanups, index)->object == object) {
            *out_cleanup = *entry(cleanups, index);
            for (cleanups->count--; index < cleanups->count; index++) {
                *entry(cleanups, index) = *entry(cleanups, index + 1);
            }
            return true;
        }
    }
    return false;
}

void tn_cleanups_drain(tn_cleanups *cleanups) {
    TN_KEEP_MESSAGE();
    while (cleanups->count > 0) {
        tn_cleanup cleanup = *entry(cleanups, --cleanups->count);
        cleanup.release(cleanup.object);
    }
    free(cleanups->spill.items);
    memset(&cleanups->spill, 0, sizeof cleanups->spill);
}
