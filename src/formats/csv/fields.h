/* Splitting one row into its values, with libcsv. */
#ifndef TN_FORMATS_CSV_FIELDS_H
#define TN_FORMATS_CSV_FIELDS_H

#include <csv.h>

#include "formats/csv/lines.h"

typedef enum tn_split_result {
    TN_SPLIT_DONE,
    TN_SPLIT_OPEN_QUOTE,       /* The row goes on in the next line. */
    TN_SPLIT_TEXT_AFTER_QUOTE, /* As in "12"3. */
    TN_SPLIT_NO_MEMORY,
} tn_split_result;

typedef struct tn_fields {
    struct csv_parser parser;
    size_t count;
    size_t length;
    /* One string after another, unquoted and without the spaces around them. */
    char values[TN_CSV_MAX_ROW_BYTES + 1];
} tn_fields;

void tn_fields_initialize(tn_fields *fields);

void tn_fields_start_row(tn_fields *fields, char separator);

/* Takes a line without its end. The lines of a row must together be within the limit. */
tn_split_result tn_fields_split(tn_fields *fields, const char *line);

void tn_fields_destroy(tn_fields *fields);

#endif
