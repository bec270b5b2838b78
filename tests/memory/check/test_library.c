/* The library's checked mode, with findings sent to a callback. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/os.h"
#include "runtime/tensor/interop/dlpack_abi.h"
#include "support/fixture.h"
#include "tenure/tenure.h"

static const tn_dtype bytes = {TN_DTYPE_UINT, 8, 1};
static char findings[1 << 16];

static void keep_finding(void *context, const char *text) {
    strncat(context, text, sizeof findings - strlen(context) - 1);
}

static tn_status enable(uint64_t slack_bytes) {
    return tn_check_enable(
        &(tn_check_options){sizeof(tn_check_options), keep_finding, findings, slack_bytes});
}

static void assert_found(const char *part) {
    if (strstr(findings, part) == NULL) {
        fail_msg("no \"%s\" in:\n%s", part, findings);
    }
}

static void take_finding(const char *part) {
    assert_found(part);
    findings[0] = '\0';
}

static uint64_t count_open(void) {
    uint64_t count = 0;
    assert_ok(tn_check_list_open(&count));
    return count;
}

/* Every test also shows that it raised no other finding and left nothing open. */
static int end_cleanly(void **state) {
    int result = fixture_teardown(state);
    assert_int_equal(count_open(), 0);
    assert_string_equal(findings, "");
    return result;
}

#define checked_test(name) cmocka_unit_test_setup_teardown(name, fixture_setup, end_cleanly)

static bool is_readable(const uint8_t *byte) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    bool readable = syscall(SYS_write, ends[1], byte, 1) == 1;
    close(ends[0]);
    close(ends[1]);
    return readable;
}

static uint8_t *allocate(tn_pool *pool, uint64_t size_bytes, uint64_t alignment_bytes) {
    void *pointer = NULL;
    assert_ok(tn_pool_allocate(pool, size_bytes, alignment_bytes, &pointer));
    return pointer;
}

static tn_tensor *make_tensor(tn_pool *pool, int64_t size) {
    tn_tensor *tensor = NULL;
    assert_ok(tn_tensor_create(pool, bytes, 1, &size, NULL, &tensor));
    return tensor;
}

static void blocks_start_poisoned_and_end_at_a_guard(void **state) {
    const fixture *f = *state;
    for (uint64_t alignment = 64; alignment <= 4 * TN_MIB; alignment *= 16) {
        uint64_t size_bytes = 3 * tn_min(alignment, tn_os_page_bytes());
        uint8_t *block = allocate(f->pool, size_bytes, alignment);
        assert_int_equal((uintptr_t)block % alignment, 0);
        assert_true(block[0] == 0xff && block[size_bytes - 1] == 0xff);
        assert_false(is_readable(block + size_bytes));
        assert_false(tn_check_explain_fault(block));
        assert_true(tn_check_explain_fault(block + size_bytes));
        take_finding("overrun in");
        assert_ok(tn_pool_free(f->pool, block));
        assert_false(is_readable(block));
    }
    assert_false(tn_check_explain_fault(findings));
    assert_int_equal(fixture_stats(f->pool).held_bytes, 0);
}

static void writes_into_either_margin_are_found_once(void **state) {
    const fixture *f = *state;
    uint8_t *block = allocate(f->pool, 1001, 0);
    block[1001] = 0;
    assert_int_equal(count_open(), 1);
    take_finding("an earlier write at offset 1001 of a block of 1001 bytes");
    block[-1] = 0;
    assert_ok(tn_pool_free(f->pool, block));
    assert_null(strstr(findings, "overrun"));
    take_finding("underrun in");
}

static void slack_may_be_read_but_not_written(void **state) {
    const fixture *f = *state;
    assert_status(enable(4097), TN_INVALID_ARGUMENT);
    assert_ok(enable(128));
    uint8_t *block = allocate(f->pool, 4096, 0);
    assert_ok(enable(0));
    assert_true(is_readable(block + 4096 + 127));
    assert_false(is_readable(block + 4096 + 128));
    block[4096 + 100] = 0;
    assert_ok(tn_pool_free(f->pool, block));
    take_finding("offset 4196");
}

static void bad_frees_are_refused_and_explained(void **state) {
    const fixture *f = *state;
    uint8_t *block = allocate(f->pool, 100, 0);
    assert_status(tn_pool_free(f->pool, block + 8), TN_INVALID_ARGUMENT);
    take_finding("at offset 8 of a block of 100 bytes");
    assert_status(tn_pool_free(f->host_pool, block), TN_INVALID_ARGUMENT);
    take_finding("belongs to another pool");
    assert_int_equal(count_open(), 1);
    take_finding("1 pointer, 100 B");
    assert_ok(tn_pool_free(f->pool, block));
    assert_ok(tn_pool_free(f->pool, allocate(f->pool, 100, 0)));
    assert_status(tn_pool_free(f->pool, block), TN_INVALID_ARGUMENT);
    take_finding("double free");
}

static void the_default_pool_is_checked_too(void **state) {
    (void)state;
    tn_pool *pool = NULL;
    assert_ok(tn_pool_get_default(&pool));
    uint8_t *block = allocate(pool, 80, 0);
    assert_int_equal((uintptr_t)block % 64, 0);
    assert_false(is_readable(block + 128));
    assert_ok(tn_pool_free(pool, block));
    assert_status(tn_pool_free(pool, block), TN_INVALID_ARGUMENT);
    take_finding("double free");
}

static void a_second_release_spares_the_next_tensor(void **state) {
    const fixture *f = *state;
    tn_tensor *first = make_tensor(f->pool, 10);
    tn_tensor_release(first);
    tn_tensor *second = make_tensor(f->pool, 10);
    tn_tensor_release(first);
    take_finding("double free");
    assert_status(tn_tensor_allocate(first), TN_INVALID_ARGUMENT);
    take_finding("use after free");
    assert_int_equal(fixture_stats(f->pool).live_bytes, 10);
    tn_tensor_release(second);
}

static void the_list_names_owners_and_not_their_parts(void **state) {
    const fixture *f = *state;
    tn_scope *scope = NULL;
    tn_sparse *sparse = NULL;
    struct DLManagedTensorVersioned *managed = NULL;
    assert_ok(tn_scope_create(NULL, &scope));
    for (volatile int i = 0; i < 3; i++) {
        assert_ok(tn_scope_add_tensor(scope, make_tensor(f->pool, 1024)));
    }
    assert_ok(tn_sparse_create(f->pool, TN_SPARSE_CSR, bytes, 2, (int64_t[]){4, 4}, &sparse));
    tn_tensor *exported = make_tensor(f->pool, 500);
    assert_ok(tn_dlpack_export(exported, NULL, &managed));
    tn_tensor_release(exported);
    assert_int_equal(count_open(), 6);
    assert_found("3 tensors, 3.0 KiB");
    assert_found("1 DLPack export, 500 B");
    assert_found("1 sparse tensor");
    take_finding("1 scope");
    tn_scope_exit(scope);
    tn_sparse_release(sparse);
    ((tn_dl_versioned *)managed)->deleter(managed);
    ((tn_dl_versioned *)managed)->deleter(managed);
    take_finding("the DLPack export at");
}

static void a_queue_may_finish_with_released_memory(void **state) {
    const fixture *f = *state;
    tn_buffer *buffer = NULL;
    void *data = NULL;
    assert_ok(tn_buffer_create(f->pool, 4096, NULL, &buffer));
    assert_ok(tn_buffer_get_pointer(buffer, 0, &data));
    hold *held = hold_queue(f->queue);
    assert_ok(tn_buffer_fill(f->queue, buffer, 0, 4096, "x", 1, NULL));
    tn_buffer_release(buffer);
    assert_int_equal(fixture_stats(f->pool).waiting_bytes, 4096);
    assert_true(is_readable(data));
    hold_lift(held);
    assert_ok(tn_queue_finish(f->queue, TN_WAIT_FOREVER));
    assert_int_equal(fixture_stats(f->pool).held_bytes, 0);
    assert_false(is_readable(data));
}

static void limits_and_refusals_hold(void **state) {
    tn_pool *pool = fixture_create_pool(*state, (tn_pool_options){.limit_bytes = 1000});
    void *refused = NULL;
    uint8_t *block = allocate(pool, 1000, 0);
    assert_status(tn_pool_allocate(pool, 1, 0, &refused), TN_LIMIT_EXCEEDED);
    tn_buffer *buffer = NULL;
    assert_status(tn_buffer_create(pool, 1, NULL, &buffer), TN_LIMIT_EXCEEDED);
    assert_ok(tn_pool_free(pool, block));
    tn_pool_release(pool);
}

static void at_the_limit_a_queue_still_takes_back_its_own_block(void **state) {
    const fixture *f = *state;
    tn_pool *pool = fixture_create_pool(f, (tn_pool_options){.limit_bytes = 1000});
    tn_buffer_options options = {.struct_size = sizeof options, .queue = f->queue};
    hold *held = hold_queue(f->queue);
    for (int i = 0; i < 3; i++) {
        tn_buffer *buffer = NULL;
        assert_ok(tn_buffer_create(pool, 1000, &options, &buffer));
        assert_ok(tn_buffer_fill(f->queue, buffer, 0, 1000, "x", 1, NULL));
        tn_buffer_release(buffer);
    }
    hold_lift(held);
    tn_pool_release(pool);
}

static void frames_name_the_program_and_not_the_library(void **state) {
    const fixture *f = *state;
    tn_tensor *tensor = make_tensor(f->pool, 1);
    assert_int_equal(count_open(), 1);
    assert_null(strstr(findings, "    tn_"));
    take_finding("    make_tensor (");
    tn_tensor_release(tensor);
}

static uint64_t count_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    uint64_t count = 0;
    for (int byte = 0; (byte = getc(maps)) != EOF;) {
        count += byte == '\n';
    }
    fclose(maps);
    return count;
}

static void past_the_mapping_budget_margins_and_poison_take_over(void **state) {
    const fixture *f = *state;
    uint64_t limit = tn_os_mapping_limit();
    if (limit > 1 << 17) {
        skip_because("vm.max_map_count is too high to reach quickly");
    }
    uint64_t count = limit / 4;
    uint64_t mappings_before = count_mappings();
    uint8_t **blocks = calloc(count, sizeof *blocks);
    for (uint64_t i = 0; i < count; i++) {
        blocks[i] = allocate(f->pool, 64, 0);
    }
    assert_in_range(count_mappings() - mappings_before, limit / 4, limit / 2);
    uint8_t *large = allocate(f->pool, TN_MIB, 0);
    assert_false(is_readable(large + TN_MIB));
    assert_ok(tn_pool_free(f->pool, large));
    take_finding("vm.max_map_count");
    uint8_t *last = blocks[count - 1];
    last[64] = 0;
    for (uint64_t i = 0; i < count; i++) {
        assert_ok(tn_pool_free(f->pool, blocks[i]));
    }
    take_finding("overrun in");
    assert_int_equal(last[5], 0xff);
    last[5] = 0;
    assert_int_equal(count_open(), 0);
    take_finding("an earlier write at offset 5 of a released block");
    free(blocks);
}

static void *churn(void *pool) {
    for (int64_t size = 1; size < 300; size++) {
        tn_tensor *tensor = NULL;
        if (tn_tensor_create(pool, bytes, 1, &size, NULL, &tensor) != TN_OK) {
            return pool;
        }
        tn_tensor_release(tensor);
    }
    return NULL;
}

static bool child_lists_only_its_own(void *unused) {
    (void)unused;
    tn_scope *scope = NULL;
    uint64_t count = 0;
    return tn_scope_create(NULL, &scope) == TN_OK && tn_check_list_open(&count) == TN_OK &&
           count == 1;
}

static void threads_and_forks_raise_no_alarm(void **state) {
    const fixture *f = *state;
    tn_tensor *kept = make_tensor(f->pool, 1);
    pthread_t threads[4];
    for (size_t i = 0; i < TN_COUNT_OF(threads); i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, churn, i < 2 ? f->pool : f->host_pool),
                         0);
    }
    for (size_t i = 0; i < TN_COUNT_OF(threads); i++) {
        void *failed = NULL;
        pthread_join(threads[i], &failed);
        assert_null(failed);
    }
    assert_true(passes_in_child(child_lists_only_its_own, NULL));
    tn_tensor_release(kept);
}

int main(void) {
    setenv("TENURE_TEST_DEVICE", "host", 1);
    unsetenv("TENURE_CHECK");
    if (tn_check_list_open(NULL) != TN_UNAVAILABLE || enable(0) != TN_OK) {
        return 1;
    }
    const struct CMUnitTest tests[] = {
        checked_test(blocks_start_poisoned_and_end_at_a_guard),
        checked_test(writes_into_either_margin_are_found_once),
        checked_test(slack_may_be_read_but_not_written),
        checked_test(bad_frees_are_refused_and_explained),
        checked_test(the_default_pool_is_checked_too),
        checked_test(a_second_release_spares_the_next_tensor),
        checked_test(the_list_names_owners_and_not_their_parts),
        checked_test(a_queue_may_finish_with_released_memory),
        checked_test(limits_and_refusals_hold),
        checked_test(at_the_limit_a_queue_still_takes_back_its_own_block),
        checked_test(frames_name_the_program_and_not_the_library),
        checked_test(past_the_mapping_budget_margins_and_poison_take_over),
        checked_test(threads_and_forks_raise_no_alarm),
    };
    return fixture_run(tests);
}
