#include "formats/csv/fields.h"

#include <string.h>

static bool is_wide_space(const char *at) {
    return at[0] == '\xc2' && at[1] == '\xa0';
}

/* libcsv trims only outside quotes, and not the no-break space that spreadsheets write. */
static void add_value(void *text, size_t length, void *context) {
    tn_fields *fields = context;
    const char *start = text;
    const char *end = start + length;
    while (*start == ' ' || *start == '\t' || is_wide_space(start)) {
        start += is_wide_space(start) ? 2 : 1;
    }
    while (end > start && (end[-1] == ' ' || end[-1] == '\t' || end[-1] == '\n' ||
                           (end - start > 1 && is_wide_space(end - 2)))) {
        end -= end[-1] == '\xa0' ? 2 : 1;
    }
    memcpy(fields->values + fields->length, start, (size_t)(end - start));
    fields->length += (size_t)(end - start);
    fields->values[fields->length++] = '\0';
    fields->count++;
}

void tn_fields_initialize(tn_fields *fields) {
    (void)csv_init(&fields->parser, 0);
}

void tn_fields_start_row(tn_fields *fields, char separator) {
    (void)csv_fini(&fields->parser, NULL, NULL, NULL);
    csv_set_delim(&fields->parser, (unsigned char)separator);
    fields->count = fields->length = 0;
}

static size_t parse(tn_fields *fields, const char *text, size_t length, unsigned char options) {
    (void)csv_set_opts(&fields->parser, options | CSV_APPEND_NULL);
    return csv_parse(&fields->parser, text, length, add_value, NULL, fields);
}

/* Only strict parsing keeps a stray quote from swallowing the next rows, but it also stops at the
 * harmless one in 5" disk, which is then passed alone. */
tn_split_result tn_fields_split(tn_fields *fields, const char *line) {
    const char *end = line + strlen(line);
    while ((line += parse(fields, line, (size_t)(end - line), CSV_STRICT)) != end) {
        if (csv_error(&fields->parser) == CSV_EPARSE && fields->parser.quoted) {
            return TN_SPLIT_TEXT_AFTER_QUOTE;
        }
        if (parse(fields, line++, 1, 0) != 1) {
            return TN_SPLIT_NO_MEMORY;
        }
    }
    if (parse(fields, "\n", 1, CSV_STRICT) != 1) {
        return TN_SPLIT_NO_MEMORY;
    }
    return fields->parser.quoted ? TN_SPLIT_OPEN_QUOTE : TN_SPLIT_DONE;
}

void tn_fields_destroy(tn_fields *fields) {
    csv_free(&fields->parser);
}
