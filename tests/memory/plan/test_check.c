/* The checker. */
#include "problems.h"

static void agrees_with_a_look_at_every_byte(void **state) {
    (void)state;
    uint64_t random = 1;
    unsigned verdict_counts[2] = {0};
    for (int round = 0; round < 20000; round++) {
        small_problem problem;
        draw_small_problem(&random, round % 2 == 0 ? WITH_ANYTHING : WITH_OVERWRITES, &problem);
        uint64_t offsets[MOST_SMALL_BUFFERS] = {0};
        bool is_valid = true;
        for (uint32_t i = 0; i < problem.count; i++) {
            for (int tries = 0;
                 tries < 12 && (tries == 0 || !fits_with_earlier(&problem, offsets, i)); tries++) {
                offsets[i] = tn_random_below(&random, 12);
            }
            is_valid &= fits_with_earlier(&problem, offsets, i);
            if (!is_valid) {
                problem.count = i + 1;
            }
        }
        assert_status(tn_plan_check(problem.buffers, problem.count, offsets, NULL),
                      is_valid ? TN_OK : TN_INVALID_ARGUMENT);
        verdict_counts[is_valid]++;
    }
    assert_true(verdict_counts[false] > 1000 && verdict_counts[true] > 1000);
}

static void names_the_buffers_that_overlap(void **state) {
    (void)state;
    const tn_plan_buffer buffers[] = {BUFFER(0, 4, 8), BUFFER(4, 9, 8), BUFFER(3, 5, 8)};
    uint64_t arena_bytes = 0;
    assert_ok(tn_plan_check(buffers, 3, (uint64_t[]){0, 0, 8}, &arena_bytes));
    assert_int_equal(arena_bytes, 16);
    assert_status(tn_plan_check(buffers, 3, (uint64_t[]){0, 15, 8}, &arena_bytes),
                  TN_INVALID_ARGUMENT);
    assert_message_has("buffer 2: it overlaps buffer 1: both hold byte 15 at step 4");
    assert_int_equal(arena_bytes, 0);
    assert_status(tn_plan_check(buffers, 1, (uint64_t[]){UINT64_MAX - 3}, NULL),
                  TN_INVALID_ARGUMENT);
    assert_message_has("overflows");
}

static void refuses_an_overwrite_of_an_input_that_is_read_later(void **state) {
    (void)state;
    tn_plan_buffer buffers[] = {BUFFER(0, 2, 8), BUFFER(1, 4, 8, .flags = TN_PLAN_IN_PLACE)};
    assert_ok(tn_plan_check(buffers, 2, (uint64_t[]){0, 0}, NULL));
    assert_status(tn_plan_check(buffers, 2, (uint64_t[]){0, 4}, NULL), TN_INVALID_ARGUMENT);
    buffers[0].upper = 3;
    assert_status(tn_plan_check(buffers, 2, (uint64_t[]){0, 0}, NULL), TN_INVALID_ARGUMENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_a_look_at_every_byte),
        cmocka_unit_test(names_the_buffers_that_overlap),
        cmocka_unit_test(refuses_an_overwrite_of_an_input_that_is_read_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
