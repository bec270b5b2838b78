/* The OrtAllocator's failures, against a table whose calls fail on request. ONNX Runtime itself
 * drives it in test_onnx_runtime.py. */
#include "runtime/tensor/interop/ort_abi.h"
#include "support/fixture.h"

static int calls_until_failure;
static int live_objects;
static struct OrtAllocator *registered;
static char object;

static struct OrtStatus *next_status(void) {
    if (--calls_until_failure != 0) {
        return NULL;
    }
    live_objects++;
    return (struct OrtStatus *)&object;
}

static const char *get_error_message(const struct OrtStatus *status) {
    (void)status;
    return "told to fail";
}

static void release_status(struct OrtStatus *status) {
    assert_non_null(status);
    live_objects--;
}

static struct OrtStatus *create_info(int allocator, int memory, struct OrtMemoryInfo **out_info) {
    assert_int_equal(allocator, TN_ORT_DEVICE_ALLOCATOR);
    assert_int_equal(memory, TN_ORT_MEMORY_DEFAULT);
    struct OrtStatus *status = next_status();
    if (status == NULL) {
        live_objects++;
        *out_info = (struct OrtMemoryInfo *)&object;
    }
    return status;
}

static void release_info(struct OrtMemoryInfo *info) {
    assert_non_null(info);
    live_objects--;
}

static struct OrtStatus *add_entry(struct OrtSessionOptions *options, const char *key,
                                   const char *value) {
    assert_true(options != NULL && key != NULL && value != NULL);
    return next_status();
}

static struct OrtStatus *register_allocator(struct OrtEnv *env, struct OrtAllocator *allocator) {
    assert_non_null(env);
    struct OrtStatus *status = next_status();
    registered = status == NULL ? allocator : NULL;
    return status;
}

static jmp_buf catcher;

static void *throw_if_impossible(struct OrtAllocator *self, size_t size_bytes) {
    (void)self;
    assert_true(size_bytes > PTRDIFF_MAX);
    longjmp(catcher, 1);
}

static struct OrtStatus *get_default_allocator(struct OrtAllocator **out_allocator) {
    static struct OrtAllocator own = {.allocate = throw_if_impossible};
    *out_allocator = &own;
    return next_status();
}

static const struct OrtApi api = {
    .get_default_allocator = get_default_allocator,
    .get_error_message = get_error_message,
    .create_cpu_memory_info = create_info,
    .release_status = release_status,
    .release_memory_info = release_info,
    .add_session_config_entry = add_entry,
    .register_allocator = register_allocator,
};

static tn_status create(tn_pool *pool, int failing_call, struct OrtAllocator **out_allocator) {
    calls_until_failure = failing_call;
    registered = NULL;
    return tn_ort_allocator_create(&api, (struct OrtEnv *)&object,
                                   (struct OrtSessionOptions *)&object, pool, out_allocator);
}

static void each_failure_is_named_and_leaves_nothing(void **state) {
    fixture *f = *state;
    const char *calls[] = {"GetAllocatorWithDefaultOptions", "CreateCpuMemoryInfo",
                           "AddSessionConfigEntry", "RegisterAllocator"};
    struct OrtAllocator *allocator = NULL;
    for (int i = 0; i < (int)TN_COUNT_OF(calls); i++) {
        assert_status(create(f->host_pool, i + 1, &allocator), TN_DRIVER_ERROR);
        assert_message_has(calls[i]);
        assert_message_has("told to fail");
        assert_null(allocator);
        assert_null(registered);
        assert_int_equal(live_objects, 0);
    }
    faults_arm(FAULT_MALLOC, 1, true);
    assert_status(create(f->host_pool, 0, &allocator), TN_OUT_OF_MEMORY);
    assert_true(faults_disarm(FAULT_MALLOC));
    assert_status(tn_ort_allocator_create(NULL, NULL, NULL, f->host_pool, &allocator),
                  TN_INVALID_ARGUMENT);
}

static void only_a_pool_with_host_addresses_will_do(void **state) {
    fixture *f = *state;
    struct OrtAllocator *allocator = NULL;
    assert_status(create(f->pool, 0, &allocator),
                  fixture_device_is("host") ? TN_OK : TN_UNSUPPORTED);
    assert_ptr_equal(registered, allocator);
    tn_ort_allocator_destroy(allocator);
    assert_int_equal(live_objects, 0);
}

static void the_allocator_keeps_its_pool_and_aligns(void **state) {
    fixture *f = *state;
    struct OrtAllocator *allocator = NULL;
    assert_ok(tn_ort_allocator_create(&api, NULL, NULL, f->host_pool, &allocator));
    tn_pool *pool = f->host_pool;
    tn_pool_release(pool);
    f->host_pool = NULL;
    assert_null(allocator->allocate(allocator, 0));
    void *first = allocator->allocate(allocator, 1);
    void *second = allocator->allocate(allocator, 1);
    assert_true(first != NULL && second != NULL);
    assert_int_equal(((uintptr_t)first | (uintptr_t)second) % 64, 0);
    allocator->free(allocator, first);
    allocator->free(allocator, second);
    allocator->free(allocator, NULL);
    assert_int_equal(fixture_stats(pool).live_bytes, 0);
    tn_ort_allocator_destroy(allocator);
}

/* As with a static C++ runtime, this process exports nothing that throws. */
static void a_refusal_is_thrown_by_onnx_runtime_itself(void **state) {
    fixture *f = *state;
    static struct OrtAllocator *allocator;
    assert_ok(create(f->host_pool, 0, &allocator));
    assert_ok(tn_pool_set_limit(f->host_pool, 1024));
    if (setjmp(catcher) == 0) {
        (void)allocator->allocate(allocator, 2048);
        fail_msg("the refusal returned");
    }
    assert_message_has("limit");
    tn_ort_allocator_destroy(allocator);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(each_failure_is_named_and_leaves_nothing),
        fixture_test(only_a_pool_with_host_addresses_will_do),
        fixture_test(the_allocator_keeps_its_pool_and_aligns),
        fixture_test(a_refusal_is_thrown_by_onnx_runtime_itself),
    };
    return fixture_run(tests);
}
