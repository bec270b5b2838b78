/* The planner's arguments, and its failures. */
#include "problems.h"
#include "support/faults.h"

static void reports_the_bound_and_its_step(void **state) {
    (void)state;
    const tn_plan_gap gap = {.lower = 5, .upper = 8, .kept_to_bytes = 1};
    const tn_plan_buffer buffers[] = {
        BUFFER(0, 7, 40), BUFFER(6, UINT64_MAX, 50, .flags = TN_PLAN_IN_PLACE),
        BUFFER(4, 9, 8, .gaps = &gap, .gap_count = 1), BUFFER(3, 3, 1000), BUFFER(0, 9, 0)};
    tn_plan_info info = plan_and_check(buffers, TN_COUNT_OF(buffers), (tn_plan_options){0});
    assert_int_equal(info.buffer_count, 5);
    assert_int_equal(info.lower_bound_bytes, 58);
    assert_int_equal(info.arena_bytes, 58);
    assert_int_equal(info.peak_step, 8);
    info = plan_and_check(NULL, 0, (tn_plan_options){.thread_count = 2});
    assert_int_equal(info.arena_bytes, 0);
    assert_int_equal(info.flags, TN_PLAN_OPTIMAL);
}

static void proves_that_a_capacity_above_the_bound_is_too_small(void **state) {
    (void)state;
    const tn_plan_buffer buffers[] = {BUFFER(0, 1, 2, .flags = TN_PLAN_PINNED, .offset_bytes = 3),
                                      BUFFER(0, 1, 4)};
    const tn_plan_options options = {.struct_size = sizeof options, .capacity_bytes = 8};
    tn_plan *plan = NULL;
    assert_status(tn_plan_create(buffers, 2, &options, &plan), TN_LIMIT_EXCEEDED);
    assert_message_has("cannot fit in 8 bytes: every plan needs at least 9");
}

static void names_a_malformed_buffer(void **state) {
    (void)state;
    const tn_plan_gap gaps[] = {{2, 4, 0, 0}, {3, 5, 0, 0}, {2, 4, 0, 9}, {2, 11, 0, 0}};
    const struct {
        tn_plan_buffer buffer;
        const char *cause;
    } cases[] = {
        {BUFFER(5, 4, 8), "reversed lifetime"},
        {BUFFER(0, 9, UINT64_C(1) << 62), "overflows"},
        {BUFFER(0, 9, UINT64_MAX), "overflows"},
        {BUFFER(0, 9, 8, .alignment_bytes = UINT64_MAX), "overflows"},
        {BUFFER(0, 9, 8, .flags = TN_PLAN_PINNED, .offset_bytes = UINT64_MAX), "overflows"},
        {BUFFER(0, 9, 8, .flags = TN_PLAN_PINNED, .offset_bytes = 7), "clashes with buffer 0"},
        {BUFFER(0, 9, 8, .flags = TN_PLAN_PINNED, .offset_bytes = 9, .alignment_bytes = 2),
         "not a multiple"},
        {BUFFER(0, 9, 8, .flags = 0x100), "unknown flags"},
        {BUFFER(0, 9, 8, .flags = TN_PLAN_IN_PLACE, .input_index = 2), "not one of the 2"},
        {BUFFER(0, 9, 8, .gap_count = 1), "gaps is NULL"},
        {BUFFER(0, 9, 8, .gaps = gaps, .gap_count = 2), "before the previous gap ends"},
        {BUFFER(0, 9, 8, .gaps = &gaps[2], .gap_count = 1), "past the buffer's size"},
        {BUFFER(0, 9, 8, .gaps = &gaps[3], .gap_count = 1), "outside the lifetime"},
        {{.size_bytes = 8}, "struct_size"},
    };
    for (size_t i = 0; i < TN_COUNT_OF(cases); i++) {
        const tn_plan_buffer buffers[] = {BUFFER(0, 9, 8, .flags = TN_PLAN_PINNED),
                                          cases[i].buffer};
        tn_plan *plan = NULL;
        assert_status(tn_plan_create(buffers, 2, NULL, &plan), TN_INVALID_ARGUMENT);
        assert_message_has("buffer 1: ");
        assert_message_has(cases[i].cause);
    }
}

static void refuses_bad_options_and_too_many_buffers(void **state) {
    (void)state;
    const tn_plan_buffer buffer = BUFFER(0, 1, 1);
    tn_plan *plan = NULL;
    tn_plan_options options = {.struct_size = sizeof options, .flags = 0x80};
    assert_status(tn_plan_create(&buffer, 1, &options, &plan), TN_INVALID_ARGUMENT);
    options = (tn_plan_options){.struct_size = sizeof options, .thread_count = 257};
    assert_status(tn_plan_create(&buffer, 1, &options, &plan), TN_INVALID_ARGUMENT);
    assert_status(tn_plan_create(&buffer, (1 << 24) + 1, NULL, &plan), TN_INVALID_ARGUMENT);
    assert_status(tn_plan_create(NULL, 1, NULL, &plan), TN_INVALID_ARGUMENT);
}

static void reads_arrays_from_other_releases(void **state) {
    (void)state;
    const uint64_t shorter[2][4] = {{32, 10, 0, 2}, {32, 20, 1, 3}};
    assert_int_equal(plan_and_check((const void *)shorter, 2, (tn_plan_options){0}).arena_bytes,
                     30);
    uint64_t longer[2][12] = {{96, 10, 0, 2}, {96, 20, 1, 3}};
    assert_int_equal(plan_and_check((const void *)longer, 2, (tn_plan_options){0}).arena_bytes, 30);
    longer[1][11] = 1;
    tn_plan *plan = NULL;
    assert_status(tn_plan_create((const void *)longer, 2, NULL, &plan), TN_UNSUPPORTED);
}

static void make_problem(tn_plan_buffer *buffers, uint32_t count) {
    uint64_t random = 3;
    churn_perfect_packing(&random, 1 << 20, buffers, count);
    for (uint32_t i = 0; i < count; i++) {
        buffers[i].size_bytes += tn_random_below(&random, 9000);
    }
}

static void survives_the_failure_of_any_allocation(void **state) {
    (void)state;
    tn_plan_buffer buffers[60];
    make_problem(buffers, TN_COUNT_OF(buffers));
    const tn_plan_options options = {.struct_size = sizeof options, .work_limit = 1500};
    int64_t live_before = faults_live_allocations();
    uint64_t nth = 1;
    for (bool has_struck = true; has_struck; nth++) {
        tn_plan *plan = NULL;
        faults_arm(FAULT_MALLOC, nth, false);
        tn_status status = tn_plan_create(buffers, TN_COUNT_OF(buffers), &options, &plan);
        has_struck = faults_disarm(FAULT_MALLOC);
        assert_status(status, has_struck ? TN_OUT_OF_MEMORY : TN_OK);
        tn_plan_release(plan);
        assert_int_equal(faults_live_allocations(), live_before);
    }
    assert_true(nth > 200);
}

static void gives_the_same_plan_when_threads_cannot_start(void **state) {
    (void)state;
    tn_plan_buffer buffers[300];
    make_problem(buffers, TN_COUNT_OF(buffers));
    const tn_plan_options options = {.work_limit = 10000, .thread_count = 4};
    tn_plan_info threaded = plan_and_check(buffers, TN_COUNT_OF(buffers), options);
    faults_arm(FAULT_SYSTEM, 1, true);
    tn_plan_info alone = plan_and_check(buffers, TN_COUNT_OF(buffers), options);
    assert_true(faults_disarm(FAULT_SYSTEM));
    assert_memory_equal(&alone, &threaded, sizeof alone);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reports_the_bound_and_its_step),
        cmocka_unit_test(proves_that_a_capacity_above_the_bound_is_too_small),
        cmocka_unit_test(names_a_malformed_buffer),
        cmocka_unit_test(refuses_bad_options_and_too_many_buffers),
        cmocka_unit_test(reads_arrays_from_other_releases),
        cmocka_unit_test(survives_the_failure_of_any_allocation),
        cmocka_unit_test(gives_the_same_plan_when_threads_cannot_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
