/* The search on problems too large for brute force. */
#include "problems.h"

enum {
    CAPACITY = 1 << 20,
    COUNT = 120,
    LARGE_COUNT = 1000
};

static tn_plan_buffer buffers[LARGE_COUNT];

static void reaches_the_bound_of_perfect_packings(void **state) {
    (void)state;
    unsigned hard_count = 0;
    for (uint64_t seed = 0; seed < 12; seed++) {
        uint64_t random = seed;
        (seed % 2 == 0 ? cut_perfect_packing : churn_perfect_packing)(&random, CAPACITY, buffers,
                                                                      COUNT);
        tn_plan_info first = plan_and_check(buffers, COUNT, (tn_plan_options){.work_limit = 1});
        hard_count += first.arena_bytes > CAPACITY && first.flags == 0;
        tn_plan_info best = plan_and_check(buffers, COUNT, (tn_plan_options){0});
        assert_int_equal(best.arena_bytes, CAPACITY);
        assert_int_equal(best.lower_bound_bytes, CAPACITY);
        assert_int_equal(best.flags, TN_PLAN_OPTIMAL);
    }
    assert_true(hard_count >= 9);
}

/* Sizes a byte apart leave no exact fits, so the search uses up any budget that a test gives it. */
static void make_endless_problem(void) {
    uint64_t random = 7;
    churn_perfect_packing(&random, CAPACITY, buffers, LARGE_COUNT);
    for (uint32_t i = 0; i < LARGE_COUNT; i++) {
        buffers[i].size_bytes += tn_random_below(&random, 2000);
    }
}

static tn_plan *plan_endless_problem(uint64_t seed, uint32_t thread_count) {
    const tn_plan_options options = {.struct_size = sizeof options,
                                     .work_limit = 40000,
                                     .seed = seed,
                                     .thread_count = thread_count};
    tn_plan *plan = NULL;
    assert_ok(tn_plan_create(buffers, LARGE_COUNT, &options, &plan));
    assert_int_equal(get_info(plan).flags, 0);
    assert_in_range(get_info(plan).work_done, 40000, 45000);
    return plan;
}

static void a_work_budget_and_a_seed_repeat_a_plan(void **state) {
    (void)state;
    make_endless_problem();
    for (uint32_t thread_count = 1; thread_count <= 3; thread_count += 2) {
        tn_plan *plans[] = {plan_endless_problem(1, thread_count),
                            plan_endless_problem(1, thread_count),
                            plan_endless_problem(2, thread_count)};
        size_t size_bytes = LARGE_COUNT * sizeof(uint64_t);
        assert_memory_equal(tn_plan_get_offsets(plans[0]), tn_plan_get_offsets(plans[1]),
                            size_bytes);
        assert_memory_not_equal(tn_plan_get_offsets(plans[0]), tn_plan_get_offsets(plans[2]),
                                size_bytes);
        for (size_t i = 0; i < TN_COUNT_OF(plans); i++) {
            tn_plan_release(plans[i]);
        }
    }
}

static int stop_at_third_report(void *context, const tn_plan_info *info) {
    tn_plan_info *reports = context;
    assert_int_equal(reports[2].arena_bytes, 0);
    size_t count = (reports[0].arena_bytes != 0) + (reports[1].arena_bytes != 0);
    reports[count] = *info;
    return count == 2;
}

static void a_callback_or_a_time_limit_ends_the_search(void **state) {
    (void)state;
    make_endless_problem();
    tn_plan_info reports[3] = {0};
    tn_plan_info info = plan_and_check(buffers, LARGE_COUNT,
                                       (tn_plan_options){.work_limit = UINT64_MAX,
                                                         .thread_count = 2,
                                                         .on_progress = stop_at_third_report,
                                                         .progress_context = reports});
    assert_in_range(reports[2].arena_bytes, info.arena_bytes, reports[0].arena_bytes);
    assert_int_equal(reports[0].lower_bound_bytes, info.lower_bound_bytes);
    info = plan_and_check(buffers, LARGE_COUNT, (tn_plan_options){.time_limit_ms = 20});
    assert_int_equal(info.flags, 0);
}

static void a_capacity_ends_the_search_unless_it_is_to_minimize(void **state) {
    (void)state;
    uint64_t random = 1;
    churn_perfect_packing(&random, CAPACITY, buffers, COUNT);
    tn_plan_options options = {.capacity_bytes = 2 * CAPACITY};
    assert_in_range(plan_and_check(buffers, COUNT, options).arena_bytes, CAPACITY + 1,
                    2 * CAPACITY);
    options.flags = TN_PLAN_MINIMIZE;
    assert_int_equal(plan_and_check(buffers, COUNT, options).arena_bytes, CAPACITY);

    options = (tn_plan_options){
        .struct_size = sizeof options, .capacity_bytes = CAPACITY, .work_limit = 1};
    tn_plan *plan = NULL;
    assert_status(tn_plan_create(buffers, COUNT, &options, &plan), TN_TIMED_OUT);
    assert_message_has("one may exist");
    options.capacity_bytes--;
    assert_status(tn_plan_create(buffers, COUNT, &options, &plan), TN_LIMIT_EXCEEDED);
    assert_message_has("every plan needs at least 1048576");
    assert_null(plan);
}

static void improves_plans_with_every_feature(void **state) {
    (void)state;
    static const unsigned kinds[] = {WITH_ONE_ALIGNMENT, WITH_ALIGNMENTS,
                                     WITH_OVERWRITES | WITH_ONE_ALIGNMENT, WITH_GAPS,
                                     WITH_ANYTHING & ~WITH_PINS};
    for (size_t kind = 0; kind < TN_COUNT_OF(kinds); kind++) {
        uint64_t random = kind;
        small_problem parts[30];
        uint32_t count = pile_up(&random, kinds[kind], parts, TN_COUNT_OF(parts), buffers);
        tn_plan_info first = plan_and_check(buffers, count, (tn_plan_options){.work_limit = 1});
        tn_plan_info best = plan_and_check(buffers, count, (tn_plan_options){.work_limit = 50000});
        assert_true(best.arena_bytes < first.arena_bytes || first.flags == TN_PLAN_OPTIMAL);
    }
}

static void permit_overwrites(uint32_t count) {
    for (uint32_t output = 0; output < count; output++) {
        for (uint32_t input = 0; input < count; input++) {
            if (buffers[input].upper - 1 == buffers[output].lower &&
                buffers[input].lower < buffers[output].lower) {
                buffers[output].flags = TN_PLAN_IN_PLACE;
                buffers[output].input_index = input;
            }
        }
    }
}

static void permit_gaps(uint32_t count) {
    static tn_plan_gap gaps[LARGE_COUNT];
    for (uint32_t i = 0; i < count; i += 20) {
        if (buffers[i].upper - buffers[i].lower > 2) {
            gaps[i] = (tn_plan_gap){.lower = buffers[i].lower + 1, .upper = buffers[i].upper - 1};
            buffers[i].gaps = &gaps[i];
            buffers[i].gap_count = 1;
        }
    }
}

static void a_permission_does_not_cost_memory(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        uint64_t random = seed;
        churn_perfect_packing(&random, CAPACITY, buffers, 2 * COUNT);
        (seed % 2 == 0 ? permit_overwrites : permit_gaps)(2 * COUNT);
        const tn_plan_options options = {.capacity_bytes = CAPACITY, .work_limit = 400000};
        assert_in_range(plan_and_check(buffers, 2 * COUNT, options).arena_bytes, 1, CAPACITY);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reaches_the_bound_of_perfect_packings),
        cmocka_unit_test(a_work_budget_and_a_seed_repeat_a_plan),
        cmocka_unit_test(a_callback_or_a_time_limit_ends_the_search),
        cmocka_unit_test(a_capacity_ends_the_search_unless_it_is_to_minimize),
        cmocka_unit_test(improves_plans_with_every_feature),
        cmocka_unit_test(a_permission_does_not_cost_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
