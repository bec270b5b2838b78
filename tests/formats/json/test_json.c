#include <stdlib.h>

#include "formats/json/writer.h"
#include "support/test.h"

#define HOSTILE "</script>\"\\\x1b\xff\xe2\x80\x8f\xc3\xa9"

static void write_values(tn_json *json) {
    tn_json_object(json, NULL);
    tn_json_whole(json, "most", UINT64_MAX);
    tn_json_signed(json, "least", INT64_MIN);
    tn_json_array(json, "list");
    tn_json_seconds(json, NULL, 2000030);
    tn_json_real(json, NULL, 0.25);
    tn_json_object(json, NULL);
    tn_json_end(json);
    tn_json_null(json, NULL);
    tn_json_end(json);
    tn_json_bool(json, "done", true);
    tn_json_end(json);
}

static void write_hostile_text(tn_json *json) {
    tn_json_text(json, NULL, HOSTILE);
}

static void assert_writes(tn_json json, void (*write)(tn_json *json), const char *expected) {
    char *text = NULL;
    size_t size_bytes = 0;
    json.stream = open_memstream(&text, &size_bytes);
    assert_non_null(json.stream);
    write(&json);
    assert_int_equal(fclose(json.stream), 0);
    assert_string_equal(text, expected);
    assert_int_equal(json.written_bytes, size_bytes);
    free(text);
}

static void integers_keep_all_their_bits(void **state) {
    (void)state;
    assert_writes((tn_json){0}, write_values,
                  "{\"most\": 18446744073709551615, \"least\": -9223372036854775808, "
                  "\"list\": [2.000030,0.25,{},null], \"done\": true}\n");
}

static void values_start_lines_down_to_the_depth_asked(void **state) {
    (void)state;
    assert_writes((tn_json){.line_depth = 1}, write_values,
                  "{\n  \"most\": 18446744073709551615,\n  \"least\": -9223372036854775808,\n"
                  "  \"list\": [2.000030,0.25,{},null],\n  \"done\": true}\n");
}

static void text_is_kept_and_cannot_end_a_script(void **state) {
    (void)state;
    assert_writes((tn_json){0}, write_hostile_text,
                  "\"\\u003c/script>\\\"\\\\\\u001b\\ufffd\\u200f\xc3\xa9\"");
}

static void shown_text_is_as_on_a_terminal(void **state) {
    (void)state;
    assert_writes((tn_json){.shown_characters = 100}, write_hostile_text,
                  "\"\\u003c/script>\\\"\\\\\\\\x1b\\\\xff\\\\u200f\xc3\xa9\"");
    assert_writes((tn_json){.shown_characters = 4}, write_hostile_text,
                  "\"\\u003c/...\\\\u200f\xc3\xa9\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_keep_all_their_bits),
        cmocka_unit_test(values_start_lines_down_to_the_depth_asked),
        cmocka_unit_test(text_is_kept_and_cannot_end_a_script),
        cmocka_unit_test(shown_text_is_as_on_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
