/* An OrtAllocator over a pool. */
#include <stdlib.h>

#include "base/status.h"
#include "runtime/tensor/interop/ort_abi.h"

enum {
    ALIGNMENT_BYTES = 64,
/* ONNX Runtime's own allocator adds these, since one of its kernels reads past its input. */
#ifdef __aarch64__
    SPARE_BYTES = 30,
#else
    SPARE_BYTES = 0,
#endif
};

typedef struct adapter {
    struct OrtAllocator allocator;
    const struct OrtApi *api;
    struct OrtMemoryInfo *info;
    tn_pool *pool;
    struct OrtAllocator *own; /* ONNX Runtime's, which lasts as long as the process. */
} adapter;

/* ONNX Runtime writes through a null result, and C cannot throw. So its own allocator is asked for
 * more than any machine has, and throws std::bad_alloc with whichever C++ runtime it was built. */
static void throw_bad_alloc(const adapter *self) {
    self->own->free(self->own, self->own->allocate(self->own, SIZE_MAX / 2 + 1));
}

static void *allocate(struct OrtAllocator *allocator, size_t size_bytes) {
    adapter *self = (adapter *)allocator;
    if (size_bytes != 0 && size_bytes <= SIZE_MAX - SPARE_BYTES) {
        size_bytes += SPARE_BYTES;
    }
    void *pointer = NULL;
    if (tn_pool_allocate(self->pool, size_bytes, ALIGNMENT_BYTES, &pointer) != TN_OK) {
        throw_bad_alloc(self);
    }
    return pointer;
}

static void free_pointer(struct OrtAllocator *allocator, void *pointer) {
    tn_ignore(tn_pool_free(((adapter *)allocator)->pool, pointer));
}

static const struct OrtMemoryInfo *describe(const struct OrtAllocator *allocator) {
    return ((const adapter *)allocator)->info;
}

static tn_status take_status(const struct OrtApi *api, const char *call, struct OrtStatus *status) {
    if (status == NULL) {
        return TN_OK;
    }
    tn_status_set_message("ONNX Runtime's %s failed: %s", call, api->get_error_message(status));
    api->release_status(status);
    return TN_DRIVER_ERROR;
}

/* Registering comes last, since only that hands the allocator out. */
static tn_status introduce(adapter *self, struct OrtEnv *env, struct OrtSessionOptions *options) {
    const struct OrtApi *api = self->api;
    TN_TRY(
        take_status(api, "GetAllocatorWithDefaultOptions", api->get_default_allocator(&self->own)));
    TN_TRY(take_status(
        api, "CreateCpuMemoryInfo",
        api->create_cpu_memory_info(TN_ORT_DEVICE_ALLOCATOR, TN_ORT_MEMORY_DEFAULT, &self->info)));
    if (options != NULL) {
        TN_TRY(
            take_status(api, "AddSessionConfigEntry",
                        api->add_session_config_entry(options, "session.use_env_allocators", "1")));
    }
    if (env == NULL) {
        return TN_OK;
    }
    return take_status(api, "RegisterAllocator", api->register_allocator(env, &self->allocator));
}

tn_status tn_ort_allocator_create(const struct OrtApi *api, struct OrtEnv *env,
                                  struct OrtSessionOptions *session_options, tn_pool *pool,
                                  struct OrtAllocator **out_allocator) {
    TN_REQUIRE(out_allocator);
    *out_allocator = NULL;
    TN_REQUIRE(api);
    if (pool == NULL) {
        TN_TRY(tn_pool_get_default(&pool));
    }
    /* An empty request is refused by a pool whose memory has no host address. */
    void *nothing = NULL;
    TN_TRY(tn_pool_allocate(pool, 0, ALIGNMENT_BYTES, &nothing));
    adapter *self = malloc(sizeof *self);
    TN_REQUIRE_MEMORY(self, "no memory for an OrtAllocator");
    *self = (adapter){
        .allocator = {TN_ORT_ALLOCATOR_VERSION, allocate, free_pointer, describe},
        .api = api,
        .pool = tn_pool_retain(pool),
    };
    tn_status status = introduce(self, env, session_options);
    if (status != TN_OK) {
        tn_ort_allocator_destroy(&self->allocator);
        return status;
    }
    *out_allocator = &self->allocator;
    return TN_OK;
}

void tn_ort_allocator_destroy(struct OrtAllocator *allocator) {
    adapter *self = (adapter *)allocator;
    if (self == NULL) {
        return;
    }
    if (self->info != NULL) {
        self->api->release_memory_info(self->info);
    }
    tn_pool_release(self->pool);
    free(self);
}
