#include "formats/csv/lines.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/arithmetic.h"

static void read_raw(tn_lines *lines) {
    if (!feof(lines->stream) && !ferror(lines->stream)) {
        lines->raw_length += fread(lines->raw + lines->raw_length, 1,
                                   sizeof lines->raw - lines->raw_length, lines->stream);
    }
}

/* A character that the end of `raw` cuts in two stays there. */
static void refill(tn_lines *lines) {
    read_raw(lines);
    char *from = lines->raw;
    char *to = lines->chunk;
    if (lines->decoder == NULL) {
        memcpy(to, from, lines->raw_length);
        to += lines->raw_length;
        lines->raw_length = 0;
    } else {
        (void)iconv(lines->decoder, &from, &lines->raw_length, &to, &(size_t){sizeof lines->chunk});
        memmove(lines->raw, from, lines->raw_length);
    }
    lines->chunk_at = 0;
    lines->chunk_end = (size_t)(to - lines->chunk);
}

static tn_status check_stream(const tn_lines *lines) {
    if (ferror(lines->stream)) {
        return tn_fail(TN_IO_ERROR, "cannot read the file: %s", strerror(errno));
    }
    return TN_OK;
}

/* At EOF, bytes that are left in `raw` could not be decoded. */
static int read_byte(tn_lines *lines) {
    if (lines->chunk_at == lines->chunk_end) {
        refill(lines);
    }
    return lines->chunk_at == lines->chunk_end ? EOF : (uint8_t)lines->chunk[lines->chunk_at++];
}

static bool starts_with(const tn_lines *lines, const char *prefix) {
    return strncmp(lines->raw, prefix, strlen(prefix)) == 0;
}

tn_status tn_lines_start(tn_lines *lines, FILE *stream) {
    static const struct {
        const char *prefix;
        const char *advice;
    } containers[] = {
        {"PK\x03\x04", "a workbook or a zip archive, not text: save it as CSV"},
        {"\xd0\xcf\x11\xe0", "an Excel workbook, not text: save it as CSV"},
        {"\x1f\x8b", "compressed with gzip, not text: unpack it first"},
    };
    memset(lines, 0, sizeof *lines);
    lines->stream = stream;
    read_raw(lines);
    TN_TRY(check_stream(lines));
    for (size_t i = 0; i < TN_COUNT_OF(containers); i++) {
        if (starts_with(lines, containers[i].prefix)) {
            return tn_fail(TN_INVALID_ARGUMENT, "the file is %s", containers[i].advice);
        }
    }
    if (starts_with(lines, "\xff\xfe") || starts_with(lines, "\xfe\xff")) {
        iconv_t decoder = iconv_open("UTF-8", "UTF-16");
        if ((intptr_t)decoder == -1) {
            return tn_fail(TN_UNSUPPORTED, "cannot decode UTF-16 (%s): save the file as UTF-8",
                           strerror(errno));
        }
        lines->decoder = decoder;
    } else if (starts_with(lines, "\ufeff")) {
        refill(lines);
        lines->chunk_at = strlen("\ufeff");
    }
    return TN_OK;
}

void tn_lines_destroy(tn_lines *lines) {
    if (lines->decoder != NULL) {
        (void)iconv_close(lines->decoder);
    }
}

static tn_status append_byte(tn_lines *lines, int byte) {
    if (lines->length == TN_CSV_MAX_ROW_BYTES) {
        return tn_fail(TN_INVALID_ARGUMENT,
                       "line %" PRIu64 ": the row is longer than the limit of %d bytes%s",
                       lines->first_line, TN_CSV_MAX_ROW_BYTES,
                       lines->first_line <= lines->line_count ? ": is a quote left open?" : "");
    }
    lines->text[lines->length++] = (char)byte;
    return TN_OK;
}

static tn_status append_line(tn_lines *lines, bool *out_found) {
    int byte = read_byte(lines);
    if (byte == '\n' && lines->after_return) {
        byte = read_byte(lines);
    }
    *out_found = byte != EOF;
    for (; byte != EOF && byte != '\n' && byte != '\r'; byte = read_byte(lines)) {
        if (byte == 0) {
            return tn_fail(TN_INVALID_ARGUMENT,
                           "line %" PRIu64 ": a NUL byte, so the file is binary and not text: "
                           "save it as CSV in UTF-8",
                           lines->line_count + 1);
        }
        TN_TRY(append_byte(lines, byte));
    }
    lines->text[lines->length] = '\0';
    lines->after_return = byte == '\r';
    lines->line_count++;
    TN_TRY(byte == EOF ? check_stream(lines) : TN_OK);
    if (byte == EOF && lines->raw_length != 0) {
        return tn_fail(TN_INVALID_ARGUMENT, "line %" PRIu64 ": the UTF-16 text is damaged",
                       lines->line_count);
    }
    return TN_OK;
}

tn_status tn_lines_next(tn_lines *lines, bool *out_found) {
    lines->length = 0;
    lines->first_line = lines->line_count + 1;
    return append_line(lines, out_found);
}

tn_status tn_lines_extend(tn_lines *lines, bool *out_found) {
    *out_found = false;
    TN_TRY(append_byte(lines, '\n'));
    return append_line(lines, out_found);
}
