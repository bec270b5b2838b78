/* A saved text file as lines of UTF-8, whatever its byte-order mark and line ends. Bytes that are
 * not UTF-16 pass through unchanged, so text in a legacy code page does no harm. */
#ifndef TN_FORMATS_CSV_LINES_H
#define TN_FORMATS_CSV_LINES_H

#include <iconv.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/status.h"

enum {
    TN_CSV_MAX_ROW_BYTES = 65536
};

typedef struct tn_lines {
    char text[TN_CSV_MAX_ROW_BYTES + 1]; /* Without the line end. */
    size_t length;
    uint64_t first_line; /* Of `text`, from 1. */

    FILE *stream;
    iconv_t decoder; /* From UTF-16, or NULL. */
    uint64_t line_count;
    bool after_return;
    size_t chunk_at;
    size_t chunk_end;
    char chunk[16384];
    size_t raw_length;
    char raw[8192]; /* Not yet decoded. It fits in `chunk` when it is. */
} tn_lines;

/* Finds the encoding, and names the common kinds of file that are not text. Borrows `stream`. */
TN_MUST_CHECK tn_status tn_lines_start(tn_lines *lines, FILE *stream);

/* Needed after a failed start too. */
void tn_lines_destroy(tn_lines *lines);

/* Replaces `text` with the next line. `*out_found` is false at the end of the file. */
TN_MUST_CHECK tn_status tn_lines_next(tn_lines *lines, bool *out_found);

/* Adds a line feed and the next line to `text`, for a quoted value that goes on. */
TN_MUST_CHECK tn_status tn_lines_extend(tn_lines *lines, bool *out_found);

#endif
