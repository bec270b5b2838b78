/* glibc's calls that tune, trim and describe its heap. */
#include <malloc.h>
#include <string.h>

#include "agent/process/next.h"
#include "agent/process/state.h"
#include "memory/heap/small/glibc.h"

static void *_Atomic next_malloc_trim;
static void *_Atomic next_mallopt;

__attribute__((constructor)) static void start_trimming(void) {
    tn_next_resolve();
    tn_next_function(&next_malloc_trim, "malloc_trim");
    tn_next_function(&next_mallopt, "mallopt");
    const char *tunables = tn_state_variable("GLIBC_TUNABLES");
    if (tn_next.is_glibc && tn_state_variable("MALLOC_TRIM_THRESHOLD_") == NULL &&
        (tunables == NULL || strstr(tunables, "trim_threshold") == NULL)) {
        tn_small_start();
    }
}

TN_INTERPOSE int mallopt(int parameter, int value) {
    if (parameter == M_TRIM_THRESHOLD) {
        tn_small_stop();
    }
    return TN_CALL_NEXT(next_mallopt, mallopt, parameter, value);
}

TN_INTERPOSE int malloc_trim(size_t pad) {
    uint64_t released_bytes = 0;
    if (tn_state_is_on() && tn_heap_trim(0, &released_bytes) == TN_OK) {
        tn_heap_publish();
    }
    return TN_CALL_NEXT(next_malloc_trim, malloc_trim, pad) != 0 || released_bytes > 0;
}

/* As glibc's struct mallinfo2, which those before 2.33 lack. */
typedef struct heap_info {
    size_t before[4];
    size_t mapped_bytes;
    size_t after[5];
} heap_info;

/* Our blocks count as glibc's mapped ones do, so a program that watches its own use sees them. */
TN_INTERPOSE heap_info tn_mallinfo2(void) __asm__("mallinfo2");
heap_info tn_mallinfo2(void) {
    static void *_Atomic cache;
    heap_info (*next)(void) = tn_next_function(&cache, "mallinfo2");
    heap_info info = next == NULL ? (heap_info){0} : next();
    info.mapped_bytes += tn_heap_get_figures().live_bytes;
    return info;
}

TN_INTERPOSE struct mallinfo mallinfo(void) {
    static void *_Atomic cache;
    struct mallinfo (*next)(void) = tn_next_function(&cache, "mallinfo");
    struct mallinfo info = next();
    info.hblkhd = (int)((size_t)info.hblkhd + tn_heap_get_figures().live_bytes);
    return info;
}
