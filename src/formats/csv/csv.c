#include "formats/csv/csv.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/arithmetic.h"
#include "base/text.h"
#include "formats/csv/fields.h"

enum {
    MAX_SHOWN_BYTES = 40
};

#define ABSENT SIZE_MAX

/* What one line would give as the header. */
typedef struct header {
    uint64_t line;
    char separator;
    size_t field_count;
    size_t found_count;
    size_t positions[TN_CSV_MAX_WANTED_COLUMNS];
    size_t last_position;
    const char *missing;  /* The first required column that it lacks. */
    const char *repeated; /* A wanted column that it has twice. */
} header;

struct tn_csv {
    const tn_csv_column *columns;
    size_t column_count;
    header header;
    const char *texts[TN_CSV_MAX_WANTED_COLUMNS]; /* Point into `fields`. */
    tn_lines lines;
    tn_fields fields;
};

static bool is_same_name(const char *a, const char *b) {
    static const char ignored[] = " _-.#()[]";
    for (;; a++, b++) {
        a += strspn(a, ignored);
        b += strspn(b, ignored);
        if (*a == '\0' || strncasecmp(a, b, 1) != 0) {
            return *a == '\0' && *b == '\0';
        }
    }
}

static bool names_column(const char *text, const tn_csv_column *column) {
    for (size_t i = 0; i < TN_COUNT_OF(column->aliases) && column->aliases[i] != NULL; i++) {
        if (is_same_name(text, column->aliases[i])) {
            return true;
        }
    }
    return is_same_name(text, column->name);
}

static header try_header(tn_csv *csv, char separator) {
    header found = {.line = csv->lines.first_line, .separator = separator};
    tn_fields_start_row(&csv->fields, separator);
    if (tn_fields_split(&csv->fields, csv->lines.text) == TN_SPLIT_DONE) {
        found.field_count = csv->fields.count;
    }
    for (size_t column = 0; column < csv->column_count; column++) {
        const tn_csv_column *wanted = &csv->columns[column];
        size_t match_count = 0;
        found.positions[column] = ABSENT;
        const char *value = csv->fields.values;
        for (size_t at = 0; at < found.field_count; at++, value += strlen(value) + 1) {
            if (names_column(value, wanted)) {
                match_count++;
                found.positions[column] = at;
                found.last_position = tn_max(found.last_position, at);
            }
        }
        found.found_count += match_count > 0;
        if (match_count > 1) {
            found.repeated = wanted->name;
        } else if (match_count == 0 && !wanted->is_optional && found.missing == NULL) {
            found.missing = wanted->name;
        }
    }
    return found;
}

/* The X of Excel's first line "sep=X", which may be quoted; else zero. */
static char find_declared_separator(const char *line) {
    line += *line == '"';
    if (strncasecmp(line, "sep=", 4) != 0 || line[4] == '"') {
        return '\0';
    }
    return line[4];
}

/* `closest` is the line that named the most columns. */
static tn_status explain_no_header(const tn_csv *csv, const header *closest, bool has_text) {
    if (!has_text) {
        return tn_fail(TN_INVALID_ARGUMENT, "the file is empty");
    }
    char names[TN_MESSAGE_BYTES / 2] = "";
    for (size_t column = 0; column < csv->column_count; column++) {
        size_t length = strlen(names);
        (void)snprintf(names + length, sizeof names - length, "%s%s", column == 0 ? "" : ",",
                       csv->columns[column].name);
    }
    if (closest->found_count > 0) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "line %" PRIu64 ": the header has no column '%s' (expected %s)",
                       closest->line, closest->missing, names);
    }
    return tn_fail(TN_INVALID_ARGUMENT,
                   "line 1: no header here or up to line %d: expected %s, separated by commas, "
                   "semicolons or tabs",
                   TN_CSV_MAX_HEADER_LINE, names);
}

static tn_status find_header(tn_csv *csv) {
    char separators[] = "?,;\t"; /* The first is for a declared one. */
    const char *first_separator = separators + 1;
    header closest = {0};
    bool has_text = false;
    bool has_line = true;
    for (int line = 1; line <= TN_CSV_MAX_HEADER_LINE && has_line; line++) {
        TN_TRY(tn_lines_next(&csv->lines, &has_line));
        const char *text = csv->lines.text;
        has_text = has_text || text[strspn(text, " \t")] != '\0';
        char declared = find_declared_separator(text);
        if (declared != '\0') {
            separators[0] = declared;
            first_separator = separators;
        }
        for (const char *separator = first_separator; *separator != '\0'; separator++) {
            csv->header = try_header(csv, *separator);
            if (csv->header.missing == NULL) {
                return TN_OK;
            }
            closest = csv->header.found_count > closest.found_count ? csv->header : closest;
        }
    }
    return explain_no_header(csv, &closest, has_text || has_line);
}

static tn_status start(tn_csv *csv, FILE *stream) {
    tn_fields_initialize(&csv->fields);
    TN_TRY(tn_lines_start(&csv->lines, stream));
    TN_TRY(find_header(csv));
    if (csv->header.repeated != NULL) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "line %" PRIu64 ": the header has the column '%s' twice: remove one",
                       csv->header.line, csv->header.repeated);
    }
    return TN_OK;
}

tn_status tn_csv_open(FILE *stream, const tn_csv_column *columns, size_t column_count,
                      tn_csv **out_csv) {
    *out_csv = NULL;
    if (column_count > TN_CSV_MAX_WANTED_COLUMNS) {
        return tn_fail(TN_INVALID_ARGUMENT, "%s: too many columns are wanted", __func__);
    }
    tn_csv *csv = calloc(1, sizeof *csv);
    TN_REQUIRE_MEMORY(csv, "no host memory to read a table");
    csv->columns = columns;
    csv->column_count = column_count;
    tn_status status = start(csv, stream);
    if (status != TN_OK) {
        tn_csv_close(csv);
        return status;
    }
    *out_csv = csv;
    return TN_OK;
}

void tn_csv_close(tn_csv *csv) {
    if (csv != NULL) {
        tn_fields_destroy(&csv->fields);
        tn_lines_destroy(&csv->lines);
        free(csv);
    }
}

/* Splits the current line, taking in more lines while a quote is open. */
static tn_status split_row(tn_csv *csv) {
    tn_lines *lines = &csv->lines;
    tn_fields_start_row(&csv->fields, csv->header.separator);
    tn_split_result result = tn_fields_split(&csv->fields, lines->text);
    for (bool has_line = true; result == TN_SPLIT_OPEN_QUOTE && has_line;) {
        size_t start = lines->length + 1;
        TN_TRY(tn_lines_extend(lines, &has_line));
        result = tn_fields_split(&csv->fields, lines->text + start);
    }
    if (result == TN_SPLIT_NO_MEMORY) {
        return tn_fail(TN_OUT_OF_MEMORY, "no host memory to read a table");
    }
    if (result != TN_SPLIT_DONE) {
        return tn_fail(TN_INVALID_ARGUMENT, "line %" PRIu64 ": field %zu has %s", lines->first_line,
                       csv->fields.count + 1,
                       result == TN_SPLIT_OPEN_QUOTE ? "a quote that is never closed"
                                                     : "text after its closing quote");
    }
    return TN_OK;
}

/* Finds the wanted values, and returns the number of fields up to the last that is not empty. */
static size_t pick_values(tn_csv *csv, size_t field_count) {
    size_t filled_count = 0;
    const char *value = csv->fields.values;
    for (size_t at = 0; at < field_count; at++, value += strlen(value) + 1) {
        filled_count = *value == '\0' ? filled_count : at + 1;
        for (size_t column = 0; column < csv->column_count; column++) {
            if (csv->header.positions[column] == at) {
                csv->texts[column] = value;
            }
        }
    }
    return filled_count;
}

tn_status tn_csv_next(tn_csv *csv, bool *out_found) {
    *out_found = false;
    size_t field_count = 0;
    size_t filled_count = 0;
    while (filled_count == 0) {
        bool has_line = false;
        TN_TRY(tn_lines_next(&csv->lines, &has_line));
        if (!has_line) {
            return TN_OK;
        }
        TN_TRY(split_row(csv));
        field_count = csv->fields.count;
        filled_count = pick_values(csv, field_count);
    }
    /* An unquoted 1,024 pushes values to the right, so a long row is safe only if nothing at all
     * follows the wanted columns. */
    size_t needed_count = csv->header.last_position + 1;
    bool is_shifted = field_count > csv->header.field_count && filled_count > needed_count;
    if (field_count < needed_count || is_shifted) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "line %" PRIu64 ": the row has %zu field%s, but the header has %zu%s",
                       csv->lines.first_line, field_count, field_count == 1 ? "" : "s",
                       csv->header.field_count,
                       is_shifted ? ": does a value hold an unquoted separator?" : "");
    }
    *out_found = true;
    return TN_OK;
}

uint64_t tn_csv_get_line(const tn_csv *csv) {
    return csv->lines.first_line;
}

const char *tn_csv_get_text(const tn_csv *csv, size_t column) {
    return csv->texts[column];
}

tn_status tn_csv_blame(const tn_csv *csv, size_t column, const char *problem) {
    const char *text = csv->texts[column];
    int shown = tn_text_fit(text, MAX_SHOWN_BYTES);
    return tn_fail(TN_INVALID_ARGUMENT, "line %" PRIu64 ": %s '%.*s%s' %s", csv->lines.first_line,
                   csv->columns[column].name, shown, text, text[shown] == '\0' ? "" : "...",
                   problem);
}

static tn_status require_whole(const tn_csv *csv, size_t column, tn_number_kind kind) {
    static const char *const problems[] = {
        [TN_NUMBER_FRACTION] = "is not a whole number",
        [TN_NUMBER_AMBIGUOUS] = "is ambiguous (decimals or thousands?): save it as plain digits",
        [TN_NUMBER_ROUNDED] = "may have been rounded: save the column with all its digits",
        [TN_NUMBER_NEGATIVE] = "is negative",
        [TN_NUMBER_TOO_LARGE] = "is too large: it does not fit in 64 bits",
        [TN_NUMBER_INVALID] = "is not a number: use the digits 0 to 9",
    };
    if (kind != TN_NUMBER_WHOLE) {
        return tn_csv_blame(csv, column, *csv->texts[column] == '\0' ? "is empty" : problems[kind]);
    }
    return TN_OK;
}

tn_status tn_csv_get_whole(const tn_csv *csv, size_t column, uint64_t *out_value) {
    return require_whole(csv, column, tn_number_parse(csv->texts[column], out_value));
}

tn_status tn_csv_get_signed(const tn_csv *csv, size_t column, int64_t *out_value) {
    return require_whole(csv, column, tn_number_parse_signed(csv->texts[column], out_value));
}
