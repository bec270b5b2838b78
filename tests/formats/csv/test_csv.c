#include <inttypes.h>
#include <uchar.h>

#include "base/arithmetic.h"
#include "formats/csv/csv.h"
#include "stream.h"

static const tn_csv_column columns[] = {
    {.name = "name", .aliases = {"buffer", "buffer_id"}},
    {.name = "size_bytes"},
    {.name = "hint", .is_optional = true},
};

static char file[2 * TN_CSV_MAX_ROW_BYTES];
static char rows[256];

static tn_status read_rows(tn_csv *csv) {
    for (;;) {
        bool found = false;
        TN_TRY(tn_csv_next(csv, &found));
        if (!found) {
            return TN_OK;
        }
        uint64_t size_bytes = 0;
        TN_TRY(tn_csv_get_whole(csv, 1, &size_bytes));
        const char *hint = tn_csv_get_text(csv, 2);
        size_t length = strlen(rows);
        (void)snprintf(rows + length, sizeof rows - length, "[%" PRIu64 " %.20s=%" PRIu64 "%s]",
                       tn_csv_get_line(csv), tn_csv_get_text(csv, 0), size_bytes,
                       hint == NULL ? "" : hint);
    }
}

/* Leaves "[LINE NAME=SIZE]" in `rows` for each row, with any hint after the size. */
static tn_status read_bytes(const void *bytes, size_t size_bytes) {
    rows[0] = '\0';
    FILE *stream = stream_of(bytes, size_bytes);
    tn_csv *csv = NULL;
    tn_status status = tn_csv_open(stream, columns, TN_COUNT_OF(columns), &csv);
    if (status == TN_OK) {
        status = read_rows(csv);
    }
    tn_csv_close(csv);
    (void)fclose(stream);
    return status;
}

static void check_rows(const char *text, const char *expected) {
    assert_ok(read_bytes(text, strlen(text)));
    assert_string_equal(rows, expected);
}

static void check_refused(const char *text, const char *message) {
    assert_status(read_bytes(text, strlen(text)), TN_INVALID_ARGUMENT);
    assert_message_has(message);
}

/* Fills `file` with `before`, `count` times `filler`, and `after`. */
static const char *padded(const char *before, char filler, size_t count, const char *after) {
    size_t length = (size_t)snprintf(file, sizeof file, "%s", before);
    memset(file + length, filler, count);
    (void)snprintf(file + length + count, sizeof file - length - count, "%s", after);
    return file;
}

static void every_dialect_gives_the_same_rows(void **state) {
    (void)state;
    static const char *const texts[] = {
        "name,size_bytes\na,1\nb,2\n",
        "name,size_bytes\r\na,1\r\nb,2",
        "name,size_bytes\ra,1\rb,2\r",
        "name,size_bytes\ra,1\r\nb,2\n\n\n",
        "\ufeffname;size_bytes\na;1,0\nb;2\n;\n",
        "\tname\tsize_bytes\n\ta\t1\n0\tb\t2\n",
        "\"name\",\"size_bytes\"\n\"a\",\" 1 \"\n \"b\" , \"2\"\n",
        " NAME , Size (bytes)\n a,\u00a01\nb\u00a0,\t2\n",
        "x,size_bytes,y,buffer_id,z\n;,1,5\" disk,a,\n,2,caf\xe9,b\n",
        "# name,size_bytes\na,1,,\nb,2,\n",
    };
    for (size_t i = 0; i < TN_COUNT_OF(texts); i++) {
        check_rows(texts[i], "[2 a=1][3 b=2]");
    }
}

static void skipped_rows_still_count_as_lines(void **state) {
    (void)state;
    check_rows("\"Sizes; by name\nname,Ada\n\nname,size_bytes\n\n \t\n,,\na,1\n", "[8 a=1]");
    check_rows("sep=|\r\nname|size_bytes\r\na,b|1\r\n", "[3 a,b=1]");
    check_rows("\"sep=;\"\nname;size_bytes\na;1\n", "[3 a=1]");
}

static void quotes_keep_separators_quotes_and_line_ends(void **state) {
    (void)state;
    check_rows("name,size_bytes\n\"a,\"\"b\"\"\r\n\r\nc\",1\nd,2\n", "[2 a,\"b\"\n\nc=1][5 d=2]");
}

static void an_optional_column_is_read_when_present(void **state) {
    (void)state;
    check_rows("hint,name,size_bytes\n!,a,1\n", "[2 a=1!]");
}

static void a_line_end_split_between_reads_counts_once(void **state) {
    (void)state;
    size_t chunk_bytes = sizeof(((tn_lines *)NULL)->raw);
    check_rows(padded("", 't', chunk_bytes - 1, "\r\nname,size_bytes\r\na,1"), "[3 a=1]");
}

static void utf16_is_read_in_both_byte_orders(void **state) {
    (void)state;
    static const char16_t text[] = u"\ufeffname\tsize_bytes\r\n\u00e9\u4e0a\U0001f600\t1\r\n";
    size_t size_bytes = sizeof text - 2;
    for (size_t low = 0; low < 2; low++) {
        uint8_t bytes[sizeof text];
        for (size_t i = 0; i < TN_COUNT_OF(text); i++) {
            bytes[2 * i + low] = (uint8_t)text[i];
            bytes[2 * i + 1 - low] = (uint8_t)(text[i] >> 8);
        }
        assert_ok(read_bytes(bytes, size_bytes));
        assert_string_equal(rows, "[2 \u00e9\u4e0a\U0001f600=1]");
        /* Cut inside a unit, then inside a surrogate pair. */
        for (size_t cut = 5; cut <= 10; cut += 5) {
            assert_status(read_bytes(bytes, size_bytes - cut), TN_INVALID_ARGUMENT);
            assert_message_has("line 2: the UTF-16 text is damaged");
        }
    }
}

static void a_utf16_character_split_between_reads_is_whole(void **state) {
    (void)state;
    static const char16_t rest[] = u"\nname,size_bytes\n\U0001f600,1";
    static char16_t text[sizeof(((tn_lines *)NULL)->raw)] = {0xfeff};
    size_t start = TN_COUNT_OF(text) / 2 - sizeof "\nname,size_bytes\n";
    for (size_t i = 1; i < start; i++) {
        text[i] = u'\u4e0a';
    }
    memcpy(text + start, rest, sizeof rest);
    assert_ok(read_bytes(text, 2 * start + sizeof rest - 2));
    assert_string_equal(rows, "[3 \U0001f600=1]");
}

static void a_bad_header_names_the_cause(void **state) {
    (void)state;
    check_refused("", "the file is empty");
    check_refused("\ufeff\r\n \r\n", "the file is empty");
    check_refused("a,1\nb,2\n", "no header here or up to line 100: expected name,size_bytes,hint");
    check_refused("Title\nname;size\n", "line 2: the header has no column 'size_bytes'");
    check_refused("name,size_bytes,Buffer\n", "line 1: the header has the column 'name' twice");
}

static void a_bad_row_names_the_cause_and_the_line(void **state) {
    (void)state;
    check_refused("name,size_bytes\na,1\nb\n", "line 3: the row has 1 field, but the header has 2");
    check_refused("name,size_bytes\n\"a,1\nb,2\n", "line 2: field 1 has a quote that is never");
    check_refused("name,size_bytes\na,\"1\"2\n", "line 2: field 2 has text after its closing");
    check_refused("name,size_bytes\n\"a\"x,1\n\"b\",2\n", "line 2: field 1 has text after its");
    check_refused("name,size_bytes\na,\n", "line 2: size_bytes '' is empty");
    check_refused("name;size_bytes\na;4.096\n", "line 2: size_bytes '4.096' is ambiguous");
}

static void an_unquoted_thousands_comma_is_never_misread(void **state) {
    (void)state;
    check_refused("name,size_bytes\na,4,096\n", "line 2: the row has 3 fields");
    check_refused("name,size_bytes,note\na,4,096,\n", "line 2: the row has 4 fields");
}

static void a_long_value_is_cut_between_characters_in_a_message(void **state) {
    (void)state;
    check_refused(padded("name,size_bytes\na,", 'x', 39, "\u00e9\u00e9"), "x...' is not a number");
}

static void files_that_are_not_text_are_named(void **state) {
    (void)state;
    check_refused("PK\x03\x04", "a workbook or a zip archive");
    check_refused("\x1f\x8b\x08", "gzip");
    static const char binary[] = "name,size_bytes\na,1\0002\n";
    assert_status(read_bytes(binary, sizeof binary - 1), TN_INVALID_ARGUMENT);
    assert_message_has("line 2: a NUL byte");
}

static void the_limits_are_exact(void **state) {
    (void)state;
    const char *start = "name,size_bytes\na,1";
    check_rows(padded(start, ',', TN_CSV_MAX_ROW_BYTES - 3, "\n"), "[2 a=1]");
    check_refused(padded(start, ',', TN_CSV_MAX_ROW_BYTES - 2, "\n"),
                  "line 2: the row is longer than the limit of 65536 bytes");
    check_refused(padded("name,size_bytes\n\"", '\n', TN_CSV_MAX_ROW_BYTES, ""),
                  "is a quote left open?");
    check_rows(padded("", '\n', TN_CSV_MAX_HEADER_LINE - 1, start), "[101 a=1]");
    check_refused(padded("", '\n', TN_CSV_MAX_HEADER_LINE, start), "no header");
}

/* Under the sanitizers this also checks every bound. */
static void any_one_damaged_byte_gives_rows_or_a_line(void **state) {
    (void)state;
    static const char text[] = "sep=;\r\nname;size_bytes\r\n\"a\"\"\n\";1 024\r\nb\u00a0;2e3";
    static const char damage[] = "\",;\t\r\n \xc2\xff.e";
    for (size_t at = 0; at < sizeof text - 1; at++) {
        for (size_t i = 0; i < sizeof damage; i++) {
            memcpy(file, text, sizeof text);
            file[at] = damage[i];
            if (read_bytes(file, sizeof text - 1) == TN_OK) {
                assert_int_equal(rows[0], '[');
            } else {
                assert_memory_equal(tn_status_message(), "line ", 5);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_dialect_gives_the_same_rows),
        cmocka_unit_test(skipped_rows_still_count_as_lines),
        cmocka_unit_test(quotes_keep_separators_quotes_and_line_ends),
        cmocka_unit_test(an_optional_column_is_read_when_present),
        cmocka_unit_test(a_line_end_split_between_reads_counts_once),
        cmocka_unit_test(utf16_is_read_in_both_byte_orders),
        cmocka_unit_test(a_utf16_character_split_between_reads_is_whole),
        cmocka_unit_test(a_bad_header_names_the_cause),
        cmocka_unit_test(a_bad_row_names_the_cause_and_the_line),
        cmocka_unit_test(an_unquoted_thousands_comma_is_never_misread),
        cmocka_unit_test(a_long_value_is_cut_between_characters_in_a_message),
        cmocka_unit_test(files_that_are_not_text_are_named),
        cmocka_unit_test(the_limits_are_exact),
        cmocka_unit_test(any_one_damaged_byte_gives_rows_or_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
