/* Shrinking an arena that is off is an error, so each OrtRunOptions gets a twin that leaves the
 * CPU's out. Changing the object itself would fail its runs on sessions that do have an arena. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "agent/hooks/libraries/ort_table.h"
#include "base/arithmetic.h"
#include "base/containers/map.h"

#define SHRINK_KEY "memory.enable_memory_arena_shrinkage"

enum {
    ARENA_ALLOCATOR = 1,
    DEFAULT_MEMORY = 0
};

typedef struct twin {
    void *options;
    bool differs;
} twin;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static tn_map twins = TN_PAGE_MAP_OF(twin);

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

static tn_key key_of(const void *options) {
    return (tn_key){.id = (uintptr_t)options};
}

static twin find_twin(const void *options) {
    lock();
    const twin *found = tn_map_find(&twins, key_of(options));
    twin copy = found != NULL ? *found : (twin){0};
    unlock();
    return copy;
}

static bool store_twin(const void *options, twin value) {
    lock();
    twin *slot = tn_map_reach(&twins, key_of(options));
    if (slot != NULL) {
        *slot = value;
    }
    unlock();
    return slot != NULL;
}

static void release(tn_ort_place place, void *object) {
    if (object != NULL) {
        ((void (*)(void *))tn_ort_originals[place])(object);
    }
}

static bool succeeds(void *status) {
    release(TN_ORT_RELEASE_STATUS, status);
    return status == NULL;
}

static void *create_options(void **out_options) {
    void *status = TN_ORT_CALL(create_options, TN_ORT_CREATE_RUN_OPTIONS, out_options);
    twin made = {0};
    if (status == NULL &&
        succeeds(TN_ORT_CALL(create_options, TN_ORT_CREATE_RUN_OPTIONS, &made.options)) &&
        !store_twin(*out_options, made)) {
        release(TN_ORT_RELEASE_RUN_OPTIONS, made.options);
    }
    return status;
}

static void release_options(void *options) {
    lock();
    twin *found = tn_map_find(&twins, key_of(options));
    void *other = found != NULL ? found->options : NULL;
    if (found != NULL) {
        tn_map_remove(&twins, found);
    }
    unlock();
    release(TN_ORT_RELEASE_RUN_OPTIONS, other);
    release(TN_ORT_RELEASE_RUN_OPTIONS, options);
}

/* These setters take one integer or pointer, or nothing, and so pass it in the same register. */
static void *set_both(tn_ort_place place, void *options, uintptr_t value) {
    void *(*set)(void *, uintptr_t) = tn_ort_originals[place];
    void *other = find_twin(options).options;
    if (other != NULL) {
        release(TN_ORT_RELEASE_STATUS, set(other, value));
    }
    return set(options, value);
}

#define ON_BOTH(name, place)                                                                       \
    static void *name(void *options, uintptr_t value) {                                            \
        return set_both(place, options, value);                                                    \
    }

ON_BOTH(set_verbosity, TN_ORT_SET_RUN_LOG_VERBOSITY)
ON_BOTH(set_severity, TN_ORT_SET_RUN_LOG_SEVERITY)
ON_BOTH(set_tag, TN_ORT_SET_RUN_TAG)
ON_BOTH(set_terminate, TN_ORT_SET_TERMINATE)
ON_BOTH(unset_terminate, TN_ORT_UNSET_TERMINATE)
ON_BOTH(add_adapter, TN_ORT_ADD_ACTIVE_LORA_ADAPTER)
ON_BOTH(enable_profiling, TN_ORT_ENABLE_RUN_PROFILING)
ON_BOTH(disable_profiling, TN_ORT_DISABLE_RUN_PROFILING)

static void set_stream(void *options, void *stream) {
    void *other = find_twin(options).options;
    if (other != NULL) {
        TN_ORT_CALL(set_stream, TN_ORT_SET_SYNC_STREAM, other, stream);
    }
    TN_ORT_CALL(set_stream, TN_ORT_SET_SYNC_STREAM, options, stream);
}

/* Of a list such as "cpu:0;gpu:0". The caller frees it; NULL if there is no memory. */
static char *without_cpu(const char *devices) {
    char *kept = calloc(strlen(devices) + 1, 1);
    char *end = kept;
    for (const char *at = devices; kept != NULL && *at != '\0'; at += *at == ';') {
        size_t length = strcspn(at, ";");
        if ((length != strlen("cpu") && length != strlen("cpu:0")) ||
            strncmp(at, "cpu:0", length) != 0) {
            end = mempcpy(stpcpy(end, end == kept ? "" : ";"), at, length);
        }
        at += length;
    }
    return kept;
}

static void *add_entry(void *options, const char *key, const char *value) {
    void *status = TN_ORT_CALL(add_entry, TN_ORT_ADD_RUN_CONFIG_ENTRY, options, key, value);
    void *other = find_twin(options).options;
    if (status != NULL || other == NULL) {
        return status;
    }
    char *devices = strcmp(key, SHRINK_KEY) == 0 ? without_cpu(value) : NULL;
    if (devices != NULL) {
        store_twin(options, (twin){other, strcmp(devices, value) != 0});
        value = devices;
    }
    status = TN_ORT_CALL(add_entry, TN_ORT_ADD_RUN_CONFIG_ENTRY, other, key, value);
    free(devices);
    return status;
}

static bool has_arena(void *session) {
    void *(*create_info)(int, int, void **) = tn_ort_originals[TN_ORT_CREATE_CPU_MEMORY_INFO];
    void *(*create_allocator)(void *, void *, void **) = tn_ort_originals[TN_ORT_CREATE_ALLOCATOR];
    void *(*get_info)(void *, void **) = tn_ort_originals[TN_ORT_ALLOCATOR_GET_INFO];
    void *(*get_type)(void *, int *) = tn_ort_originals[TN_ORT_MEMORY_INFO_GET_TYPE];
    void *cpu = NULL;
    void *allocator = NULL;
    void *info = NULL;
    int type = 0;
    bool is_known = succeeds(create_info(ARENA_ALLOCATOR, DEFAULT_MEMORY, &cpu)) &&
                    succeeds(create_allocator(session, cpu, &allocator)) &&
                    succeeds(get_info(allocator, &info)) && succeeds(get_type(info, &type));
    release(TN_ORT_RELEASE_ALLOCATOR, allocator);
    release(TN_ORT_RELEASE_MEMORY_INFO, cpu);
    return is_known && type == ARENA_ALLOCATOR;
}

static void *options_for(void *session, void *options) {
    twin found = options != NULL ? find_twin(options) : (twin){0};
    return found.differs && !has_arena(session) ? found.options : options;
}

static void *run(void *session, void *options, void *input_names, void *inputs, size_t input_count,
                 void *output_names, size_t output_count, void *outputs) {
    return TN_ORT_CALL(run, TN_ORT_RUN, session, options_for(session, options), input_names, inputs,
                       input_count, output_names, output_count, outputs);
}

static void *run_async(void *session, void *options, void *input_names, void *inputs,
                       size_t input_count, void *output_names, size_t output_count, void *outputs,
                       void *callback, void *context) {
    return TN_ORT_CALL(run_async, TN_ORT_RUN_ASYNC, session, options_for(session, options),
                       input_names, inputs, input_count, output_names, output_count, outputs,
                       callback, context);
}

static void *run_bound(void *session, void *options, void *binding) {
    return TN_ORT_CALL(run_bound, TN_ORT_RUN_WITH_BINDING, session, options_for(session, options),
                       binding);
}

const tn_ort_change *tn_ort_shrinking_changes(size_t *out_count) {
    static const tn_ort_change changes[] = {
        {TN_ORT_RELEASE_RUN_OPTIONS, 0, release_options},
        {TN_ORT_CREATE_RUN_OPTIONS, 0, create_options},
        {TN_ORT_SET_RUN_LOG_VERBOSITY, 0, set_verbosity},
        {TN_ORT_SET_RUN_LOG_SEVERITY, 0, set_severity},
        {TN_ORT_SET_RUN_TAG, 0, set_tag},
        {TN_ORT_SET_TERMINATE, 0, set_terminate},
        {TN_ORT_UNSET_TERMINATE, 0, unset_terminate},
        {TN_ORT_ADD_RUN_CONFIG_ENTRY, 0, add_entry},
        {TN_ORT_RUN, 0, run},
        {TN_ORT_RUN_WITH_BINDING, 0, run_bound},
        {TN_ORT_RUN_ASYNC, 0, run_async},
        {TN_ORT_ADD_ACTIVE_LORA_ADAPTER, 20, add_adapter},
        {TN_ORT_SET_SYNC_STREAM, 24, set_stream},
        {TN_ORT_ENABLE_RUN_PROFILING, 25, enable_profiling},
        {TN_ORT_DISABLE_RUN_PROFILING, 25, disable_profiling},
    };
    (void)pthread_atfork(lock, unlock, unlock);
    *out_count = TN_COUNT_OF(changes);
    return changes;
}
