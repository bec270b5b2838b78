/* With an argument, this expects to run under `tenure run`. */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/fixture.h"
#include "tenure/buffer.h"

static bool is_interposed;
static tn_pool *pool;

static tn_buffer *create_buffer(uint64_t size_bytes) {
    tn_buffer *buffer = NULL;
    assert_ok(tn_buffer_create(pool, size_bytes, NULL, &buffer));
    return buffer;
}

static void it_is_one_pool_that_outlasts_any_release(void **state) {
    (void)state;
    tn_pool_release(pool);
    tn_device_release(tn_pool_get_device(pool));
    tn_pool *again = NULL;
    assert_ok(tn_pool_get_default(&again));
    assert_ptr_equal(again, pool);
    tn_buffer_release(create_buffer(0));
    tn_buffer_release(create_buffer(1));
    assert_status(tn_pool_get_default(NULL), TN_INVALID_ARGUMENT);
}

static void malloc_counts_only_under_the_interposer(void **state) {
    (void)state;
    uint64_t before_bytes = fixture_stats(pool).live_bytes;
    void *volatile block = malloc(TN_MIB);
    assert_int_equal(fixture_stats(pool).live_bytes - before_bytes, is_interposed ? TN_MIB : 0);
    free(block);
}

static void pointers_are_aligned_counted_and_freed_once(void **state) {
    (void)state;
    uint64_t before_bytes = fixture_stats(pool).live_bytes;
    void *pointer = NULL;
    assert_ok(tn_pool_allocate(pool, 100, TN_MIB, &pointer));
    assert_int_equal((uintptr_t)pointer % TN_MIB, 0);
    assert_int_equal(fixture_stats(pool).live_bytes, before_bytes + 100);
    assert_ok(tn_pool_free(pool, pointer));
    assert_status(tn_pool_free(pool, pointer), TN_INVALID_ARGUMENT);
    assert_status(tn_pool_free(pool, &pointer), TN_INVALID_ARGUMENT);
    assert_status(tn_pool_allocate(pool, 100, 3, &pointer), TN_INVALID_ARGUMENT);
    assert_status(tn_pool_allocate(pool, UINT64_MAX, 0, &pointer), TN_OUT_OF_MEMORY);
    assert_int_equal(fixture_stats(pool).live_bytes, before_bytes);
}

static void a_refusal_names_the_limit_and_the_next_request_is_served(void **state) {
    (void)state;
    assert_ok(tn_pool_set_limit(pool, 16 * TN_MIB));
    tn_buffer *buffer = NULL;
    assert_status(tn_buffer_create(pool, 17 * TN_MIB, NULL, &buffer), TN_LIMIT_EXCEEDED);
    assert_message_has("limit 16");
    tn_buffer_release(create_buffer(8 * TN_MIB));
    assert_ok(tn_pool_set_limit(pool, 0));
    tn_buffer_release(create_buffer(17 * TN_MIB));
}

static void trimming_and_clearing_empty_its_cache(void **state) {
    (void)state;
    tn_buffer_release(create_buffer(32 * TN_MIB));
    assert_ok(tn_pool_trim(pool, 8 * TN_MIB, NULL));
    assert_in_range(fixture_stats(pool).cached_bytes, 0, 8 * TN_MIB);
    tn_buffer_release(create_buffer(32 * TN_MIB));
    assert_ok(tn_pool_clear_all(NULL));
    assert_int_equal(fixture_stats(pool).cached_bytes, 0);
}

static void a_buffer_that_a_queue_still_uses_is_not_reused(void **state) {
    (void)state;
    tn_device *device = NULL;
    tn_queue *queue = NULL;
    assert_ok(test_device_open(NULL, &device));
    assert_ok(tn_queue_create(device, &queue));
    tn_buffer *used = create_buffer(TN_MIB);
    void *old = NULL;
    assert_ok(tn_buffer_get_pointer(used, 0, &old));
    tn_point point = mark_queue(queue);
    assert_ok(tn_buffer_record_use(used, point));
    tn_buffer_release(used);
    assert_int_equal(fixture_stats(pool).waiting_bytes, TN_MIB);

    void *next = NULL;
    assert_ok(tn_pool_allocate(pool, TN_MIB, 0, &next));
    assert_ptr_not_equal(next, old);
    assert_ok(tn_pool_free(pool, next));
    uint64_t live_bytes = fixture_stats(pool).live_bytes;
    test_queue_advance(queue, point);
    assert_int_equal(fixture_stats(pool).waiting_bytes, 0);
    assert_int_equal(fixture_stats(pool).live_bytes, live_bytes);
    tn_queue_release(queue);
    tn_device_release(device);
}

static void *churn(void *stop) {
    for (uint64_t i = 0; !atomic_load((atomic_bool *)stop); i++) {
        tn_buffer_release(create_buffer(i % 5 * 100 * TN_KIB));
    }
    return NULL;
}

static bool child_can_use(tn_buffer *inherited) {
    char text[5] = "";
    tn_buffer *empty = NULL;
    void *fresh = NULL;
    bool works = tn_buffer_read(NULL, text, inherited, 0, 4) == TN_OK &&
                 tn_buffer_create(pool, 0, NULL, &empty) == TN_OK &&
                 tn_pool_allocate(pool, TN_MIB, 0, &fresh) == TN_OK;
    tn_buffer_release(inherited);
    return works && strcmp(text, "kept") == 0;
}

static void it_works_in_a_child_forked_beside_a_busy_thread(void **state) {
    (void)state;
    tn_buffer *buffer = create_buffer(4);
    assert_ok(tn_buffer_write(NULL, buffer, 0, "kept", 4, NULL));
    atomic_bool stop = false;
    pthread_t thread;
#if defined(__SANITIZE_ADDRESS__)
    stop = true; /* Its malloc may stay locked in a child. */
#endif
    assert_int_equal(pthread_create(&thread, NULL, churn, &stop), 0);
    int worst = 0;
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0) {
            _exit(child_can_use(buffer) ? 0 : 1);
        }
        int status = -1;
        waitpid(child, &status, 0);
        worst |= status;
    }
    atomic_store(&stop, true);
    pthread_join(thread, NULL);
    tn_buffer_release(buffer);
    assert_int_equal(worst, 0);
}

static void free_to_pool(void *pointer) {
    assert_ok(tn_pool_free(pool, pointer));
}

static void a_due_release_callback_makes_room_under_the_limit(void **state) {
    (void)state;
    tn_device *device = NULL;
    tn_queue *queue = NULL;
    assert_ok(test_device_open(NULL, &device));
    assert_ok(tn_queue_create(device, &queue));
    assert_ok(tn_pool_set_limit(pool, 100 * TN_MIB));
    void *pointer = NULL;
    tn_buffer *borrowed = NULL;
    assert_ok(tn_pool_allocate(pool, 64 * TN_MIB, 0, &pointer));
    assert_ok(tn_buffer_borrow(tn_pool_get_device(pool), pointer, 64 * TN_MIB, 0, free_to_pool,
                               pointer, &borrowed));
    tn_point point = mark_queue(queue);
    assert_ok(tn_buffer_record_use(borrowed, point));
    tn_buffer_release(borrowed);
    test_queue_advance(queue, point);
    assert_ok(tn_pool_allocate(pool, 64 * TN_MIB, 0, &pointer));
    free_to_pool(pointer);
    assert_ok(tn_pool_set_limit(pool, 0));
    tn_queue_release(queue);
    tn_device_release(device);
}

static void *flush_streams(void *unused) {
    (void)fflush(NULL);
    return unused;
}

static bool uses_stdio_before_fork;

/* As a library's handler would, whose lock another thread holds across a call to stdio. */
static void wait_for_stdio(void) {
    pthread_t thread;
    if (uses_stdio_before_fork && pthread_create(&thread, NULL, flush_streams, NULL) == 0) {
        pthread_join(thread, NULL);
    }
}

static void an_earlier_fork_handler_may_wait_for_a_thread_in_stdio(void **state) {
    (void)state;
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
    skip_because("ThreadSanitizer cannot start a thread inside fork");
#endif
#endif
    uses_stdio_before_fork = true;
    alarm(60);
    pid_t child = fork();
    if (child == 0) {
        _exit(0);
    }
    alarm(0);
    uses_stdio_before_fork = false;
    assert_int_equal(waitpid(child, NULL, 0), child);
}

int main(int count, char **arguments) {
    (void)arguments;
    is_interposed = count > 1;
    assert_int_equal(pthread_atfork(wait_for_stdio, NULL, NULL), 0);
    assert_ok(tn_pool_get_default(&pool));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_one_pool_that_outlasts_any_release),
        cmocka_unit_test(malloc_counts_only_under_the_interposer),
        cmocka_unit_test(pointers_are_aligned_counted_and_freed_once),
        cmocka_unit_test(a_refusal_names_the_limit_and_the_next_request_is_served),
        cmocka_unit_test(trimming_and_clearing_empty_its_cache),
        cmocka_unit_test(a_buffer_that_a_queue_still_uses_is_not_reused),
        cmocka_unit_test(it_works_in_a_child_forked_beside_a_busy_thread),
        cmocka_unit_test(a_due_release_callback_makes_room_under_the_limit),
        cmocka_unit_test(an_earlier_fork_handler_may_wait_for_a_thread_in_stdio),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
