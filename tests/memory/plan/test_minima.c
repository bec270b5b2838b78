#include "memory/plan/model/minima.h"
#include "support/test.h"

static void check_range(const tn_minima *minima, uint32_t count, uint64_t *random) {
    uint32_t first = (uint32_t)tn_random_below(random, count + 1);
    uint32_t end = first + (uint32_t)tn_random_below(random, count - first + 1);
    uint32_t least = UINT32_MAX;
    for (uint32_t i = first; i < end; i++) {
        least = (uint32_t)tn_min(least, minima->levels[0][i]);
    }
    assert_false(tn_minima_has_any(minima, first, end, least - 1));
    assert_true(least == UINT32_MAX || tn_minima_has_any(minima, first, end, least));
}

static void answers_are_those_of_a_scan_while_values_go(void **state) {
    (void)state;
    static const uint32_t counts[] = {1, 15, 16, 17, 255, 256, 257, 4096, 4500};
    uint64_t random = 1;
    for (size_t n = 0; n < TN_COUNT_OF(counts); n++) {
        TN_LOCAL_PILE(pile);
        tn_minima minima = tn_minima_create(counts[n], &pile);
        assert_int_equal(tn_pile_check(&pile), TN_OK);
        for (uint32_t i = 0; i < counts[n]; i++) {
            minima.levels[0][i] = 1 + (uint32_t)tn_random_below(&random, 10000);
        }
        tn_minima_refresh(&minima);
        for (uint32_t step = 0; step < counts[n] + 50; step++) {
            check_range(&minima, counts[n], &random);
            tn_minima_remove(&minima, (uint32_t)tn_random_below(&random, counts[n]));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(answers_are_those_of_a_scan_while_values_go)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
