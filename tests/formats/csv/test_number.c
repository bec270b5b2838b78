#include <inttypes.h>

#include "formats/csv/number.h"
#include "support/test.h"

/* `texts` ends with NULL. */
static void check_all(const char *const *texts, tn_number_kind expected, uint64_t expected_value) {
    for (; *texts != NULL; texts++) {
        uint64_t value = 77;
        tn_number_kind kind = tn_number_parse(*texts, &value);
        if (kind != expected || value != expected_value) {
            fail_msg("'%s' gave kind %d and value %" PRIu64, *texts, (int)kind, value);
        }
    }
}

#define assert_whole(value, ...)                                                                   \
    check_all((const char *const[]){__VA_ARGS__, NULL}, TN_NUMBER_WHOLE, value)
#define assert_refused(kind, ...) check_all((const char *const[]){__VA_ARGS__, NULL}, kind, 0)

static void every_exact_spelling_gives_the_same_value(void **state) {
    (void)state;
    assert_whole(4096, "4096", "+4096", "004096", "4096.", "4096.0", "4096,00", "4096.000", "4 096",
                 "4'096", "4\u00a0096", "4\u202f096", "4 096,0", "4,096.00", "4.096,00", "4.096e3",
                 "4,096E+03", "4.096000000000000000e+03", "40960e-1", "0x1000");
    assert_whole(1048576, "1,048,576", "1.048.576", "1 048 576");
    assert_whole(12000000, "1.2e+07", "12e6");
    assert_whole(0, "0", "0.000", "0e999999999999999999999");
}

static void all_64_bits_are_kept(void **state) {
    (void)state;
    assert_whole(UINT64_MAX, "18446744073709551615", "1.8446744073709551615e19",
                 "0xffffffffffffffff");
    assert_refused(TN_NUMBER_TOO_LARGE, "18446744073709551616", "99999999999999999999999", "2e19",
                   "1e99999999999999999999999", "0x10000000000000000");
}

static void one_mark_before_three_digits_is_ambiguous(void **state) {
    (void)state;
    assert_refused(TN_NUMBER_AMBIGUOUS, "4,096", "4.096", "262.144", "12.000", "+1,000");
}

static void a_number_that_may_have_lost_digits_is_refused(void **state) {
    (void)state;
    assert_refused(TN_NUMBER_ROUNDED, "2.62E+05", "1.00E+06", "1.04858e+06", "1,23457E+11");
}

static void fractions_and_negatives_are_told_apart(void **state) {
    (void)state;
    assert_refused(TN_NUMBER_FRACTION, "12.5", "12,5", ".5", "0.125", "1234.567", "1e-1",
                   "1e-99999999999999999999");
    assert_refused(TN_NUMBER_NEGATIVE, "-1", "-4096.0", "-1e3");
}

static void anything_else_is_not_a_number(void **state) {
    (void)state;
    assert_refused(TN_NUMBER_INVALID, "", "-", "+", ".", "e3", "1e", "1e+", "--1", "NaN", "inf",
                   "12 KiB", "12%", "1 2", "1,23,456", "1,234,56", "1,234 567", "1.2.3", "0x",
                   "0x-1", "0x1g", "\uff11\uff12", "#VALUE!");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_exact_spelling_gives_the_same_value),
        cmocka_unit_test(all_64_bits_are_kept),
        cmocka_unit_test(one_mark_before_three_digits_is_ambiguous),
        cmocka_unit_test(a_number_that_may_have_lost_digits_is_refused),
        cmocka_unit_test(fractions_and_negatives_are_told_apart),
        cmocka_unit_test(anything_else_is_not_a_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
