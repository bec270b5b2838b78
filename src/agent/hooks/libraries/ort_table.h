/* Places in OrtApi, the table of ONNX Runtime's C functions, which only ever grows at its end. */
#ifndef TN_AGENT_HOOKS_LIBRARIES_ORT_TABLE_H
#define TN_AGENT_HOOKS_LIBRARIES_ORT_TABLE_H

#include <stddef.h>

typedef enum tn_ort_place {
    TN_ORT_CREATE_SESSION = 7,
    TN_ORT_CREATE_SESSION_FROM_ARRAY = 8,
    TN_ORT_RUN = 9,
    TN_ORT_CREATE_SESSION_OPTIONS = 10,
    TN_ORT_DISABLE_CPU_MEM_ARENA = 19,
    TN_ORT_CREATE_RUN_OPTIONS = 39,
    TN_ORT_SET_RUN_LOG_VERBOSITY = 40,
    TN_ORT_SET_RUN_LOG_SEVERITY = 41,
    TN_ORT_SET_RUN_TAG = 42,
    TN_ORT_SET_TERMINATE = 46,
    TN_ORT_UNSET_TERMINATE = 47,
    TN_ORT_CREATE_CPU_MEMORY_INFO = 69,
    TN_ORT_MEMORY_INFO_GET_TYPE = 74,
    TN_ORT_ALLOCATOR_GET_INFO = 77,
    TN_ORT_RELEASE_STATUS = 93,
    TN_ORT_RELEASE_MEMORY_INFO = 94,
    TN_ORT_RELEASE_RUN_OPTIONS = 97,
    TN_ORT_CREATE_ALLOCATOR = 131,
    TN_ORT_RELEASE_ALLOCATOR = 132,
    TN_ORT_RUN_WITH_BINDING = 133,
    TN_ORT_ADD_RUN_CONFIG_ENTRY = 165,
    TN_ORT_CREATE_PREPACKED_SESSION = 168,
    TN_ORT_CREATE_PREPACKED_SESSION_FROM_ARRAY = 169,
    TN_ORT_RUN_ASYNC = 260,
    TN_ORT_ADD_ACTIVE_LORA_ADAPTER = 283,
    TN_ORT_SET_SYNC_STREAM = 413,
    TN_ORT_ENABLE_RUN_PROFILING = 415,
    TN_ORT_DISABLE_RUN_PROFILING = 416,
    TN_ORT_PLACE_COUNT
} tn_ort_place;

typedef struct tn_ort_change {
    tn_ort_place place;
    unsigned since; /* The first release, 1.N, that has the place. */
    void *replacement;
} tn_ort_change;

/* The table as it was before any change. */
extern void *tn_ort_originals[TN_ORT_PLACE_COUNT] __attribute__((visibility("hidden")));

/* Calls an original with the signature of `model`. A status of NULL is success. */
#define TN_ORT_CALL(model, place, ...) ((__typeof__(&(model)))tn_ort_originals[place])(__VA_ARGS__)

/* What keeps run options that shrink the arena working with a session that has none. Call once. */
const tn_ort_change *tn_ort_shrinking_changes(size_t *out_count);

#endif
