/* ONNX Runtime's C library, linked or opened later. Its API is one table of functions, which this
 * changes before the program first gets it, so that session options start with the CPU arena off.
 * A program that turns the arena on, or shares an allocator, then does so as usual. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "agent/hooks/libraries/ort.h"
#include "agent/hooks/libraries/ort_table.h"
#include "agent/process/next.h"
#include "agent/process/redirect.h"
#include "agent/process/state.h"
#include "base/arithmetic.h"

#define ENTRY_NAME "OrtGetApiBase"

enum {
    /* From 1.16 on, the table reaches RunAsync. */
    OLDEST_RELEASE = 16
};

typedef struct api_base {
    void **(*get_api)(uint32_t version);
    const char *(*get_version)(void);
} api_base;

void *tn_ort_originals[TN_ORT_PLACE_COUNT];

static const api_base *(*original_get_base)(void);
static void *default_options;
static atomic_int copy_count;
static atomic_bool is_left_alone;

static void *create_options(void **out_options) {
    void *status = TN_ORT_CALL(create_options, TN_ORT_CREATE_SESSION_OPTIONS, out_options);
    void *(*disable_arena)(void *) = tn_ort_originals[TN_ORT_DISABLE_CPU_MEM_ARENA];
    return status != NULL ? status : disable_arena(*out_options);
}

static void create_default_options(void) {
    (void)create_options(&default_options);
}

static void *or_default(void *options) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (options != NULL) {
        return options;
    }
    pthread_once(&once, create_default_options);
    return default_options;
}

static void *from_file(void *env, const char *path, void *options, void **out_session) {
    return TN_ORT_CALL(from_file, TN_ORT_CREATE_SESSION, env, path, or_default(options),
                       out_session);
}

static void *from_array(void *env, void *model, size_t size, void *options, void **out_session) {
    return TN_ORT_CALL(from_array, TN_ORT_CREATE_SESSION_FROM_ARRAY, env, model, size,
                       or_default(options), out_session);
}

static void *prepacked_from_file(void *env, const char *path, void *options, void *weights,
                                 void **out_session) {
    return TN_ORT_CALL(prepacked_from_file, TN_ORT_CREATE_PREPACKED_SESSION, env, path,
                       or_default(options), weights, out_session);
}

static void *prepacked_from_array(void *env, void *model, size_t size, void *options, void *weights,
                                  void **out_session) {
    return TN_ORT_CALL(prepacked_from_array, TN_ORT_CREATE_PREPACKED_SESSION_FROM_ARRAY, env, model,
                       size, or_default(options), weights, out_session);
}

static void apply(void **table, unsigned release, const tn_ort_change *changes, size_t count) {
    for (const tn_ort_change *at = changes; at < changes + count; at++) {
        if (release >= at->since) {
            tn_ort_originals[at->place] = table[at->place];
            tn_redirect_word(&table[at->place], at->replacement);
        }
    }
}

static void change_table(void) {
    static const tn_ort_change sessions[] = {
        {TN_ORT_CREATE_SESSION_OPTIONS, 0, create_options},
        {TN_ORT_CREATE_SESSION, 0, from_file},
        {TN_ORT_CREATE_SESSION_FROM_ARRAY, 0, from_array},
        {TN_ORT_CREATE_PREPACKED_SESSION, 0, prepacked_from_file},
        {TN_ORT_CREATE_PREPACKED_SESSION_FROM_ARRAY, 0, prepacked_from_array},
    };
    const api_base *base = original_get_base();
    const char *version = base->get_version();
    unsigned release =
        strncmp(version, "1.", 2) == 0 ? (unsigned)strtoul(version + 2, NULL, 10) : 0;
    void **table = tn_state_is_on() && release >= OLDEST_RELEASE ? base->get_api(release) : NULL;
    if (table == NULL) {
        atomic_store(&is_left_alone, true);
        return;
    }
    memcpy((void *)tn_ort_originals, (void *)table, (TN_ORT_RUN_ASYNC + 1) * sizeof *table);
    size_t count = 0;
    const tn_ort_change *runs = tn_ort_shrinking_changes(&count);
    apply(table, release, runs, count);
    apply(table, release, sessions, TN_COUNT_OF(sessions));
    atomic_store(&is_left_alone, table[TN_ORT_CREATE_SESSION_OPTIONS] != (void *)create_options);
}

static const api_base *get_base(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, change_table);
    return original_get_base();
}

/* Each library calls this profiler's hook, where one exists, just before its constructors. Unlike
 * a wrapper of dlopen, it leaves the caller's search path alone. */
TN_INTERPOSE void note_library(void) __asm__("__gmon_start__");

void note_library(void) {
    const void *library = __builtin_return_address(0);
    /* The replacements know one table, so a second copy of the runtime stays as it is. */
    if (tn_library_defines(library, ENTRY_NAME) && atomic_fetch_add(&copy_count, 1) == 0) {
        tn_redirect(library, &(tn_redirection){ENTRY_NAME, get_base, (void **)&original_get_base},
                    1);
    }
}

bool tn_ort_native_is_brought_in(void) {
    return atomic_load(&copy_count) == 1 && !atomic_load(&is_left_alone);
}
