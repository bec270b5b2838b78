/* Proofs, against brute force. TENURE_PLAN_ROUNDS asks for more problems of each kind. */
#include "memory/plan/build.h"
#include "memory/plan/exact/search.h"
#include "problems.h"

static unsigned count_rounds(void) {
    const char *text = getenv("TENURE_PLAN_ROUNDS");
    return text == NULL ? 400 : (unsigned)strtoul(text, NULL, 10);
}

static bool never_stop(void *context) {
    (void)context;
    return false;
}

/* The greedy engines solve most small problems, which would hide a search that prunes too much. */
static void search_alone(const tn_plan_buffer *buffers, uint32_t count, uint64_t enough_bytes,
                         uint64_t *random) {
    const tn_plan_input input = {.buffers = buffers, .count = count};
    tn_meter meter = {.limit = UINT64_MAX, .should_stop = never_stop};
    tn_pile pile = {0};
    tn_links links;
    tn_variant variant;
    tn_search search;
    assert_ok(tn_links_create(&input, &pile, &links));
    assert_ok(tn_links_choose(&links, 0));
    assert_ok(tn_variant_build(&links, &pile, &variant));
    assert_ok(tn_search_create(&variant.model, &pile, &meter, &search));
    for (int run = 0; run < 6; run++) {
        const tn_attempt attempt = {.capacity = enough_bytes, .effort = 2, .sweeps = run == 0};
        tn_verdict verdict = tn_search_run(&search, &attempt, random);
        assert_int_not_equal(verdict, TN_VERDICT_IMPOSSIBLE);
    }
    tn_pile_free(&pile);
}

static void compare(unsigned features) {
    uint64_t random = features;
    unsigned hard_count = 0;
    for (unsigned round = count_rounds() * (features == 0 ? 8 : 1); round > 0; round--) {
        small_problem problem;
        draw_small_problem(&random, features, &problem);
        bool may_stay_open = (features & WITH_WINDOWS) != 0;
        const tn_plan_options options = {.struct_size = sizeof options,
                                         .work_limit = may_stay_open ? 500 : 0};
        tn_plan *plan = NULL;
        if (tn_plan_create(problem.buffers, problem.count, &options, &plan) != TN_OK) {
            assert_message_has("pin clashes");
            continue;
        }
        tn_plan_info info = get_info(plan);
        for (uint32_t i = 0; i < problem.count; i++) {
            assert_true(fits_with_earlier(&problem, tn_plan_get_offsets(plan), i));
        }
        tn_plan_release(plan);
        hard_count +=
            plan_and_check(problem.buffers, problem.count, (tn_plan_options){.work_limit = 1})
                .flags == 0;
        assert_false(fits_by_brute_force(&problem, info.lower_bound_bytes - 1));
        assert_true(may_stay_open || info.flags == TN_PLAN_OPTIMAL);
        if (info.flags == TN_PLAN_OPTIMAL && info.arena_bytes > info.lower_bound_bytes) {
            assert_false(fits_by_brute_force(&problem, info.arena_bytes - 1));
        }
        if ((features & (WITH_WINDOWS | WITH_OVERWRITES)) == 0) {
            search_alone(problem.buffers, problem.count, info.arena_bytes, &random);
        }
    }
    assert_int_not_equal(hard_count, 0);
}

/* Jumping back matters only where a problem has distant parts. */
static void never_refutes_a_larger_problem_that_has_a_plan(void **state) {
    (void)state;
    static const unsigned kinds[] = {0, 0, WITH_ONE_ALIGNMENT, WITH_ALIGNMENTS, WITH_GAPS};
    uint64_t random = 0;
    for (unsigned round = count_rounds() / 8; round > 0; round--) {
        small_problem parts[8];
        tn_plan_buffer buffers[TN_COUNT_OF(parts) * MOST_SMALL_BUFFERS];
        uint32_t count =
            pile_up(&random, kinds[round % TN_COUNT_OF(kinds)], parts, 2 + round % 7, buffers);
        tn_plan_info info = plan_and_check(buffers, count, (tn_plan_options){.work_limit = 2000});
        search_alone(buffers, count, info.arena_bytes, &random);
    }
}

#define COMPARE(name, features)                                                                    \
    static void name(void **state) {                                                               \
        (void)state;                                                                               \
        compare(features);                                                                         \
    }

COMPARE(finds_the_optimum_of_plain_buffers, 0)
COMPARE(finds_the_optimum_with_alignments, WITH_ALIGNMENTS)
COMPARE(finds_the_optimum_with_one_alignment, WITH_ONE_ALIGNMENT)
COMPARE(finds_the_optimum_with_pins, WITH_PINS)
COMPARE(finds_the_optimum_with_gaps, WITH_GAPS)
COMPARE(finds_the_optimum_with_overwrites, WITH_OVERWRITES)
COMPARE(finds_the_optimum_of_padded_shapes, WITH_ONE_ALIGNMENT | WITH_GAPS | WITH_OVERWRITES)
COMPARE(finds_the_optimum_with_all_at_once, WITH_ANYTHING & ~WITH_WINDOWS)
COMPARE(claims_no_false_proof_with_windows, WITH_ANYTHING)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_optimum_of_plain_buffers),
        cmocka_unit_test(finds_the_optimum_with_alignments),
        cmocka_unit_test(finds_the_optimum_with_one_alignment),
        cmocka_unit_test(finds_the_optimum_with_pins),
        cmocka_unit_test(finds_the_optimum_with_gaps),
        cmocka_unit_test(finds_the_optimum_with_overwrites),
        cmocka_unit_test(finds_the_optimum_of_padded_shapes),
        cmocka_unit_test(finds_the_optimum_with_all_at_once),
        cmocka_unit_test(claims_no_false_proof_with_windows),
        cmocka_unit_test(never_refutes_a_larger_problem_that_has_a_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
