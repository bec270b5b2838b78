/* Sizes and durations as text, sized structs, and escaping. */
#include "support/test.h"

#include "base/arithmetic.h"
#include "base/sized.h"
#include "base/text.h"
#include "base/units.h"

static void sizes_are_read_in_powers_of_1024(void **state) {
    (void)state;
    static const struct {
        const char *text;
        uint64_t size_bytes;
    } cases[] = {
        {"4096", 4096},
        {"512M", 512 * TN_MIB},
        {"1.5GiB", 1536 * TN_MIB},
        {" 2 gb ", 2 * TN_GIB},
        {".5k", 512},
        {"4Gi", 4 * TN_GIB},
        {"18446744073709551615", UINT64_MAX},
    };
    for (size_t i = 0; i < TN_COUNT_OF(cases); i++) {
        uint64_t size_bytes = 0;
        assert_ok(tn_size_parse(cases[i].text, &size_bytes));
        assert_int_equal(size_bytes, cases[i].size_bytes);
    }
}

static void a_bad_size_names_its_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "not a size"},     {"G", "not a size"},      {"1,5G", "not a size"},
        {"1e9", "not a size"},  {"12Q", "not a size"},    {"-1", "negative"},
        {"1G 2", "not a size"}, {"16777216T", "64 bits"}, {"18446744073709551616", "64 bits"},
    };
    for (size_t i = 0; i < TN_COUNT_OF(cases); i++) {
        uint64_t size_bytes = 1;
        assert_status(tn_size_parse(cases[i][0], &size_bytes), TN_INVALID_ARGUMENT);
        assert_message_has(cases[i][1]);
        assert_int_equal(size_bytes, 0);
    }
}

static void a_bare_duration_is_seconds(void **state) {
    (void)state;
    uint64_t duration_ms = 0;
    assert_ok(tn_duration_parse("1.5", &duration_ms));
    assert_int_equal(duration_ms, 1500);
    assert_ok(tn_duration_parse("250ms", &duration_ms));
    assert_int_equal(duration_ms, 250);
    assert_ok(tn_duration_parse("2m", &duration_ms));
    assert_int_equal(duration_ms, 120000);
}

static void sizes_are_written_with_two_or_more_digits(void **state) {
    (void)state;
    assert_string_equal(TN_SIZE(0), "0 B");
    assert_string_equal(TN_SIZE(TN_GIB), "1.0 GiB");
    assert_string_equal(TN_SIZE(130 * TN_MIB), "130 MiB");
    assert_string_equal(TN_SIZE(UINT64_MAX), "16 EiB");
}

static void options_from_older_and_newer_callers_are_read(void **state) {
    (void)state;
    uint64_t ours[3];
    uint64_t older[] = {16, 7};
    assert_ok(tn_sized_read("options", older, ours, sizeof ours));
    assert_true(ours[1] == 7 && ours[2] == 0);

    uint64_t newer[] = {32, 7, 8, 0};
    assert_ok(tn_sized_read("options", newer, ours, sizeof ours));
    assert_int_equal(ours[2], 8);
    newer[3] = 1;
    assert_status(tn_sized_read("options", newer, ours, sizeof ours), TN_UNSUPPORTED);
    newer[0] = 0;
    assert_status(tn_sized_read("options", newer, ours, sizeof ours), TN_INVALID_ARGUMENT);
}

static void a_result_is_cut_to_an_older_callers_size(void **state) {
    (void)state;
    const uint64_t ours[] = {0, 7, 8};
    uint64_t older[] = {16, 0, 99};
    assert_ok(tn_sized_write("result", older, ours, sizeof ours));
    assert_true(older[0] == 16 && older[1] == 7 && older[2] == 99);
}

static void control_characters_are_escaped_and_other_text_is_kept(void **state) {
    (void)state;
    char escaped[64];
    assert_string_equal(tn_text_escape("é\x1b[\n\xc2\x9b", escaped, sizeof escaped),
                        "é\\x1b[\\x0a\\u009b");
    assert_string_equal(tn_text_escape("ééé", escaped, 6), "éé");
    assert_string_equal(tn_text_escape("\n\n\n\n", escaped, 10), "\\x0a\\x0a");
}

static void a_message_holds_only_visible_text_however_often_it_is_wrapped(void **state) {
    (void)state;
    static const char name[] = {'\n', '\xe2', '\x80', '\xae', '\xff', '\xed', '\xa0', '\x80', 0};
    tn_status_set_message("no '%s'", name);
    tn_status_set_message("café: %s", tn_status_message());
    assert_string_equal(tn_status_message(), "café: no '\\x0a\\u202e\\xff\\xed\\xa0\\x80'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_in_powers_of_1024),
        cmocka_unit_test(a_bad_size_names_its_cause),
        cmocka_unit_test(a_bare_duration_is_seconds),
        cmocka_unit_test(sizes_are_written_with_two_or_more_digits),
        cmocka_unit_test(options_from_older_and_newer_callers_are_read),
        cmocka_unit_test(a_result_is_cut_to_an_older_callers_size),
        cmocka_unit_test(control_characters_are_escaped_and_other_text_is_kept),
        cmocka_unit_test(a_message_holds_only_visible_text_however_often_it_is_wrapped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
