/* The one reader of tables that users save. It streams, in constant memory.
 *
 * The header is the first line that names every required column, and it decides the separator:
 * comma, semicolon, tab, or the one in a "sep=" line above it. Titles above the header, blank rows
 * and columns that were not asked for are skipped. Messages start with the line, where there is
 * one. After a failure a reader can only be closed. One thread at a time may use it. */
#ifndef TN_FORMATS_CSV_CSV_H
#define TN_FORMATS_CSV_CSV_H

#include "formats/csv/lines.h"
#include "formats/csv/number.h"

enum {
    TN_CSV_MAX_HEADER_LINE = 100,
    TN_CSV_MAX_WANTED_COLUMNS = 16
};

typedef struct tn_csv tn_csv;

/* Names match whatever their case, spaces and punctuation: "Time (us)" is "time_us". */
typedef struct tn_csv_column {
    const char *name;
    bool is_optional;
    const char *aliases[3];
} tn_csv_column;

/* Reads as far as the header. Borrows `stream` and `columns`; below, `column` indexes the latter.
 */
TN_MUST_CHECK tn_status tn_csv_open(FILE *stream, const tn_csv_column *columns, size_t column_count,
                                    tn_csv **out_csv);

/* Takes NULL. Leaves the stream open. */
void tn_csv_close(tn_csv *csv);

/* Moves to the next row. `*out_found` is false at the end of the file. */
TN_MUST_CHECK tn_status tn_csv_next(tn_csv *csv, bool *out_found);

/* Where the row starts, from 1. */
uint64_t tn_csv_get_line(const tn_csv *csv);

/* Borrows a value until the next row. NULL for an optional column that the header lacks. */
const char *tn_csv_get_text(const tn_csv *csv, size_t column);

/* Fails, with the cause, unless the column is present and its value is a TN_NUMBER_WHOLE. */
TN_MUST_CHECK tn_status tn_csv_get_whole(const tn_csv *csv, size_t column, uint64_t *out_value);

/* The same, but the value may be negative. */
TN_MUST_CHECK tn_status tn_csv_get_signed(const tn_csv *csv, size_t column, int64_t *out_value);

/* Gives TN_INVALID_ARGUMENT, with "line 7: NAME 'VALUE' " and then `problem`. */
tn_status tn_csv_blame(const tn_csv *csv, size_t column, const char *problem);

#endif
