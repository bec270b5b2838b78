/* glibc's calls that tune, trim and describe its heap. Each has a second way in, for the callers
 * that name glibc, as ctypes.CDLL("libc.so.6").malloc_trim does. */
#include <gnu/libc-version.h>
#include <malloc.h>
#include <string.h>

#include "agent/process/next.h"
#include "agent/process/redirect.h"
#include "agent/process/state.h"
#include "memory/heap/small/glibc.h"

/* As glibc's struct mallinfo2, which those before 2.33 lack. */
typedef struct heap_info {
    size_t before[4];
    size_t mapped_bytes;
    size_t after[5];
} heap_info;

static void *_Atomic next_malloc_trim;
static void *_Atomic next_mallopt;
static void *_Atomic next_mallinfo;
static void *_Atomic next_mallinfo2;
static void *glibc_malloc_trim;
static void *glibc_mallopt;
static void *glibc_mallinfo;
static void *glibc_mallinfo2;

static int set_option(int (*next)(int, int), int parameter, int value) {
    if (parameter == M_TRIM_THRESHOLD) {
        tn_small_stop();
    }
    return next(parameter, value);
}

static int trim(int (*next)(size_t), size_t pad) {
    uint64_t released_bytes = 0;
    if (tn_state_is_on() && tn_heap_trim(0, &released_bytes) == TN_OK) {
        tn_heap_publish();
    }
    return next(pad) != 0 || released_bytes > 0;
}

/* Our blocks count as glibc's mapped ones do, so a program that watches its own use sees them. */
static heap_info describe(heap_info (*next)(void)) {
    heap_info info = next == NULL ? (heap_info){0} : next();
    info.mapped_bytes += tn_heap_get_figures().live_bytes;
    return info;
}

static struct mallinfo describe_narrowly(struct mallinfo (*next)(void)) {
    struct mallinfo info = next();
    info.hblkhd = (int)((size_t)info.hblkhd + tn_heap_get_figures().live_bytes);
    return info;
}

TN_INTERPOSE int mallopt(int parameter, int value) {
    return set_option(tn_next_function(&next_mallopt, "mallopt"), parameter, value);
}

TN_INTERPOSE int malloc_trim(size_t pad) {
    return trim(tn_next_function(&next_malloc_trim, "malloc_trim"), pad);
}

TN_INTERPOSE heap_info tn_mallinfo2(void) __asm__("mallinfo2");
heap_info tn_mallinfo2(void) {
    return describe(tn_next_function(&next_mallinfo2, "mallinfo2"));
}

TN_INTERPOSE struct mallinfo mallinfo(void) {
    return describe_narrowly(tn_next_function(&next_mallinfo, "mallinfo"));
}

static int direct_mallopt(int parameter, int value) {
    return set_option(glibc_mallopt, parameter, value);
}

static int direct_malloc_trim(size_t pad) {
    return trim(glibc_malloc_trim, pad);
}

static heap_info direct_mallinfo2(void) {
    return describe(glibc_mallinfo2);
}

static struct mallinfo direct_mallinfo(void) {
    return describe_narrowly(glibc_mallinfo);
}

/* Every lookup comes before the redirection, or it would find our own second way in. */
__attribute__((constructor)) static void start_tuning(void) {
    tn_next_resolve();
    tn_next_function(&next_malloc_trim, "malloc_trim");
    tn_next_function(&next_mallopt, "mallopt");
    tn_next_function(&next_mallinfo, "mallinfo");
    /* A failed lookup would leave a message for the program's dlerror. */
    if (tn_library_defines(gnu_get_libc_version(), "mallinfo2")) {
        tn_next_function(&next_mallinfo2, "mallinfo2");
    }
    const char *tunables = tn_state_variable("GLIBC_TUNABLES");
    if (tn_next.is_glibc && tn_state_variable("MALLOC_TRIM_THRESHOLD_") == NULL &&
        (tunables == NULL || strstr(tunables, "trim_threshold") == NULL)) {
        tn_small_start();
    }
    static const tn_redirection list[] = {{"malloc_trim", direct_malloc_trim, &glibc_malloc_trim},
                                          {"mallopt", direct_mallopt, &glibc_mallopt},
                                          {"mallinfo", direct_mallinfo, &glibc_mallinfo},
                                          {"mallinfo2", direct_mallinfo2, &glibc_mallinfo2}};
    tn_redirect(gnu_get_libc_version(), list, TN_COUNT_OF(list));
}
